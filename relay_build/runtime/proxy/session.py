"""Relays messages between one client and one upstream server, enforcing the allowlist."""

from __future__ import annotations

import json
import os
import sys
import threading
from queue import SimpleQueue

from relay_build.runtime import messages
from relay_build.runtime.hooks import CallSupervisor, needs_supervision
from relay_build.runtime.policy import get_allowlist_denial_reason, get_denial_reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relay_build.bundle_format.proxy_arguments import Hooks, ProxyConfig
    from relay_build.runtime.messages import JsonObject, RequestId
    from relay_build.system.child_process import ProcessSpec

    LineWriter = Callable[[bytes], None]  # thread-safe

PROGRESS_INTERVAL_SECONDS = 5.0
CANCEL_METHOD = "notifications/cancelled"


class ProxySession:
    """One thread calls each `handle_` method. A line that passes is forwarded byte for byte."""

    def __init__(
        self,
        config: ProxyConfig,
        send_to_client: LineWriter,
        send_to_upstream: LineWriter,
        relay_spec: ProcessSpec | None = None,
        *,
        is_gateway: bool = False,
    ) -> None:
        self.config = config
        self.send_to_client = send_to_client
        self.send_to_upstream = send_to_upstream
        self.relay_spec = relay_spec  # set if the upstream is a relay that this process started
        self.is_gateway = is_gateway
        self.allowed_tools = frozenset(config.allowed_tools)
        self.has_upstream_responded = False
        self.pending_requests: dict[RequestId, threading.Timer | None] = {}  # with their timeouts
        self._initial_gateway_tools: set[str] = set()
        self._timed_out_ids: set[RequestId] = set()
        self._own_requests: dict[RequestId, SimpleQueue[JsonObject]] = {}

    def handle_client_line(self, line: bytes) -> None:
        if not line.rstrip(b"\r\n"):
            return
        try:
            message = messages.parse_message(line)
        except messages.InvalidMessageError as error:
            return self._send_message(error.response)
        method, params = message.get("method"), message.get("params") or {}
        if method == messages.CALL_METHOD:
            if not self._admit_call(message["id"], params):
                return
        elif method == CANCEL_METHOD and messages.is_valid_id(params.get("requestId")):
            self._finish_request(params["requestId"])
        elif method is not None and "id" in message:
            self.pending_requests[message["id"]] = None
        # Between JSON tokens a CR is white space, but some servers would split the line at it.
        self.send_to_upstream(line.rstrip(b"\r\n").replace(b"\r", b" ") + b"\n")

    def handle_upstream_line(self, line: bytes) -> None:
        try:
            value = json.loads(line.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            value = None
        if isinstance(value, dict):
            self._handle_upstream_message(value, line.rstrip(b"\n") + b"\n")
        elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
            for message in value:
                self._handle_upstream_message(message, messages.encode_message(message))
        else:  # a log line, which would corrupt the client's stream
            print(line.decode(errors="replace").rstrip(), file=sys.stderr, flush=True)

    def fail_pending_requests(self, text: str) -> None:
        for request_id in list(self.pending_requests):
            self._send_response(
                messages.create_error_response(request_id, messages.INTERNAL_ERROR, text)
            )

    def _admit_call(self, request_id: RequestId, params: JsonObject) -> bool:
        """Returns whether the caller must forward the request."""
        config, tool, arguments = self.config, params["name"], params.get("arguments") or {}
        if config.agent_id:
            reason = get_denial_reason(config.agent_id, self.allowed_tools, tool, arguments)
        else:
            reason = get_allowlist_denial_reason(self.allowed_tools, tool)
        if reason:
            result = messages.create_tool_result(reason, is_error=True)
            self._send_message(messages.create_response(request_id, result))
            return False
        self.pending_requests[request_id] = None
        hooks = config.hooks_by_agent.get(config.agent_id or str(arguments.get("agent_id")), {})
        if self.relay_spec and needs_supervision(tool, arguments, hooks):
            start_thread(lambda: self._supervise_call(request_id, params, hooks))
            return False
        if config.tool_timeout:
            timeout = min(config.tool_timeout, threading.TIMEOUT_MAX)
            timer = threading.Timer(timeout, self._expire_call, [request_id, tool])
            timer.daemon = True
            self.pending_requests[request_id] = timer
            timer.start()
        return True

    def _handle_upstream_message(self, message: JsonObject, line: bytes) -> None:
        if "method" not in message and messages.is_valid_id(request_id := message.get("id", "")):
            self.has_upstream_responded = True
            if request_id in self._own_requests:
                return self._own_requests.pop(request_id).put(message)
            if not self._finish_request(request_id) and request_id in self._timed_out_ids:
                return self._timed_out_ids.remove(request_id)
        if (tools := messages.get_listed_tools(message)) is not None:
            if self.is_gateway:
                self._allow_added_tools({tool["name"] for tool in tools})
            message["result"]["tools"] = [t for t in tools if t["name"] in self.allowed_tools]
            line = messages.encode_message(message)
        self.send_to_client(line)

    def _allow_added_tools(self, listed_names: set[str]) -> None:
        """Follows a rebuild. A gateway that granted more than the entry from the start does not
        widen it: the entry may be from a session that restricts the agent.
        """
        self._initial_gateway_tools = self._initial_gateway_tools or listed_names
        self.allowed_tools |= listed_names - self._initial_gateway_tools

    def _expire_call(self, request_id: RequestId, tool: str) -> None:
        text = f"{tool} timed out after {self.config.tool_timeout} s, and may have taken effect."
        self._timed_out_ids.add(request_id)
        self._send_response(
            messages.create_response(request_id, messages.create_tool_result(text, is_error=True))
        )
        notification = messages.create_notification(
            CANCEL_METHOD, requestId=request_id, reason=text
        )
        self.send_to_upstream(messages.encode_message(notification))

    def _supervise_call(self, request_id: RequestId, params: JsonObject, hooks: Hooks) -> None:
        """Runs to its end even if the client cancels, so that a failed hook reverts the task."""

        def call_tool(tool: str, arguments: JsonObject) -> JsonObject:
            return self._call_upstream({**params, "name": tool, "arguments": arguments})

        assert self.relay_spec
        is_finished = threading.Event()
        start_thread(lambda: self._report_progress(request_id, params.get("_meta"), is_finished))
        tool, arguments = params["name"], params.get("arguments") or {}
        try:
            result = CallSupervisor(call_tool, hooks, self.relay_spec).call_tool(tool, arguments)
        except Exception as error:  # the client would otherwise wait indefinitely
            result = messages.create_tool_result(f"{tool} failed: {error}", is_error=True)
        is_finished.set()
        self._send_response(messages.create_response(request_id, result))

    def _report_progress(
        self, request_id: RequestId, metadata: object, is_finished: threading.Event
    ) -> None:
        """Progress resets the timeout of most clients, which is shorter than a hook's."""
        token = metadata.get("progressToken") if isinstance(metadata, dict) else None
        progress = 0
        while token is not None and not is_finished.wait(PROGRESS_INTERVAL_SECONDS):
            progress += 1
            if request_id in self.pending_requests:
                params = {"progressToken": token, "progress": progress}
                self._send_message(messages.create_notification("notifications/progress", **params))

    def _call_upstream(self, params: JsonObject) -> JsonObject:
        """The id is random, so that no request or cancellation of the client's matches it."""
        request_id = f"relay-build-{os.urandom(12).hex()}"
        responses = self._own_requests[request_id] = SimpleQueue()
        request = messages.create_notification(messages.CALL_METHOD) | {"params": params}
        self.send_to_upstream(messages.encode_message(request | {"id": request_id}))
        response = responses.get()
        if "result" not in response:
            return messages.create_tool_result(json.dumps(response.get("error")), is_error=True)
        return dict(response["result"])

    def _finish_request(self, request_id: RequestId) -> bool:
        """Returns whether the request was pending."""
        try:
            timer = self.pending_requests.pop(request_id)
        except KeyError:
            return False
        if timer:
            timer.cancel()
        return True

    def _send_response(self, response: JsonObject) -> None:
        if self._finish_request(response["id"]):
            self._send_message(response)

    def _send_message(self, message: JsonObject) -> None:
        self.send_to_client(messages.encode_message(message))


def start_thread(function: Callable[[], object]) -> None:
    threading.Thread(target=function, daemon=True).start()
