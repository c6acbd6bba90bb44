"""A thread-safe JSON-RPC client for the gateway's relay process."""

import itertools
import json
import logging
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from relay_build.core.diagnostics import create_build_error
from relay_build.core.version import VERSION
from relay_build.runtime.messages import CALL_METHOD, INVALID_PARAMS, METHOD_NOT_FOUND, JsonObject

PROTOCOL_VERSION = "2025-06-18"
STARTUP_TIMEOUT_SECONDS = 60
logger = logging.getLogger(__name__)


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.document = {"code": code, "message": message, **({"data": data} if data else {})}


class RelayStoppedError(Exception):
    """relay exited before it replied."""


@dataclass
class RelayClient:
    requests: IO[bytes]
    replies: IO[bytes]
    root: str
    stopped: threading.Event = field(default_factory=threading.Event)
    _pending: dict[int, Future[JsonObject]] = field(default_factory=dict)
    _request_ids: "itertools.count[int]" = field(default_factory=itertools.count)
    _write_lock: threading.Lock = field(default_factory=threading.Lock)

    def initialize_session(self) -> list[JsonObject]:
        """Performs the handshake, and returns relay's tools."""
        threading.Thread(target=self._read_replies, name="relay replies", daemon=True).start()
        handshake = {
            "protocolVersion": PROTOCOL_VERSION,
            "capabilities": {"roots": {}},
            "clientInfo": {"name": "relay-build", "version": VERSION},
        }
        try:
            self.send_request("initialize", handshake).result(STARTUP_TIMEOUT_SECONDS)
            self._send_message({"method": "notifications/initialized"})
            page = self.send_request("tools/list", {}).result(STARTUP_TIMEOUT_SECONDS)
            tools = list(page["tools"])
            while cursor := page.get("nextCursor"):
                future = self.send_request("tools/list", {"cursor": cursor})
                tools += (page := future.result(STARTUP_TIMEOUT_SECONDS))["tools"]
        except (RpcError, RelayStoppedError, TimeoutError):
            hint = "relay's output, if any, is above"
            raise create_build_error("relay did not start", hint) from None
        return tools

    def send_request(self, method: str, params: JsonObject) -> Future[JsonObject]:
        request_id, future = next(self._request_ids), Future[JsonObject]()
        future.set_running_or_notify_cancel()  # a sent request cannot be cancelled
        self._pending[request_id] = future
        try:
            self._send_message({"id": request_id, "method": method, "params": params})
        except (ValueError, RecursionError) as error:  # such as 1e999, which parses as infinity
            self._pending.pop(request_id, None)
            raise RpcError(INVALID_PARAMS, str(error)) from None
        if self.stopped.is_set():
            self._fail_pending_requests()
        return future

    def send_call(self, tool: str, arguments: JsonObject) -> Future[JsonObject]:
        return self.send_request(CALL_METHOD, {"name": tool, "arguments": arguments})

    def call_tool(self, tool: str, arguments: JsonObject) -> JsonObject:
        return self.send_call(tool, arguments).result()

    def _send_message(self, message: JsonObject) -> None:
        data = json.dumps({"jsonrpc": "2.0", **message}, allow_nan=False).encode() + b"\n"
        # If the pipe is closed, _read_replies fails the request.
        with self._write_lock, suppress(OSError, ValueError):
            try:
                self.requests.write(data)
                self.requests.flush()
            except OSError:
                self.requests.close()  # else its finalizer prints the error, from Python 3.13

    def _read_replies(self) -> None:
        try:
            with suppress(OSError, ValueError):  # the pipe was closed at shutdown
                for line in self.replies:
                    try:
                        self._dispatch_message(json.loads(line))
                    except ValueError:
                        logger.warning("warning: relay wrote a line that is not JSON")
        finally:
            self.stopped.set()
            self._fail_pending_requests()

    def _dispatch_message(self, message: object) -> None:
        match message:
            case {"method": "roots/list", "id": request_id}:
                roots = [{"uri": Path(self.root).as_uri()}]
                self._send_message({"id": request_id, "result": {"roots": roots}})
            case {"method": "ping", "id": request_id}:
                self._send_message({"id": request_id, "result": {}})
            case {"method": _, "id": request_id}:
                error = RpcError(METHOD_NOT_FOUND, "Method not found")
                self._send_message({"id": request_id, "error": error.document})
            case {"id": int(request_id), "result": dict(result)}:
                if future := self._pending.pop(request_id, None):
                    future.set_result(result)
            case {"id": int(request_id), "error": {"code": code, "message": text} as details}:
                if future := self._pending.pop(request_id, None):
                    future.set_exception(RpcError(code, text, details.get("data")))

    def _fail_pending_requests(self) -> None:
        with suppress(KeyError):
            while True:
                self._pending.popitem()[1].set_exception(RelayStoppedError())
