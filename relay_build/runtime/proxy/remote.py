"""An HTTP or SSE upstream, through the transports of the MCP SDK, version 1 or 2."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib import import_module
from inspect import signature
from queue import SimpleQueue
from typing import Any

import anyio
import anyio.to_thread
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCMessage
from pydantic import TypeAdapter

from relay_build.runtime import messages
from relay_build.runtime.proxy.routing_headers import IS_SDK_VERSION_2, RoutingHeaders
from relay_build.runtime.upstream import Endpoint

LineHandler = Callable[[bytes], None]

MESSAGE_ADAPTER: TypeAdapter[Any] = TypeAdapter(JSONRPCMessage)
CONNECT_TIMEOUT_SECONDS = 30
ACCEPTED_STATUS = 202
AUTHENTICATION_STATUS = 401


class AuthenticationError(Exception):
    """The server rejected the credentials, so every later request would fail too."""


class RemoteUpstream:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._outgoing_lines: SimpleQueue[bytes] = SimpleQueue()  # b"" ends the connection
        self._routing_headers = RoutingHeaders()
        self._is_closed = threading.Event()

    def send_line(self, line: bytes) -> None:
        self._outgoing_lines.put(line)

    def close_input(self) -> None:
        self._outgoing_lines.put(b"")

    def stop(self) -> None:
        """Gives the transport a second to end its HTTP session."""
        self.close_input()
        self._is_closed.wait(1)

    def receive_lines(self, handle_line: LineHandler) -> str:
        """Returns why the connection ended."""
        logging.disable()  # the SDK logs URLs and tracebacks, which may contain secrets
        try:
            asyncio.run(self._exchange_messages(handle_line))
            return "closed the connection"
        except Exception as error:
            return _describe_error(error)
        finally:
            self._is_closed.set()

    async def _exchange_messages(self, handle_line: LineHandler) -> None:
        async with (
            self._open_streams(handle_line) as (incoming, outgoing, *_),
            anyio.create_task_group() as tasks,
        ):

            async def send_messages() -> None:
                get_line = self._outgoing_lines.get
                while line := await anyio.to_thread.run_sync(get_line, abandon_on_cancel=True):
                    message = json.loads(line)
                    try:
                        await outgoing.send(self._convert_message(message))
                    except ValueError:
                        _fail_request(
                            message,
                            handle_line,
                            "the request is not valid MCP",
                            messages.INVALID_REQUEST,
                        )
                tasks.cancel_scope.cancel()

            tasks.start_soon(send_messages)
            async for item in incoming:
                if isinstance(item, Exception):
                    raise item
                message = item.message.model_dump(mode="json", by_alias=True, exclude_unset=True)
                self._routing_headers.observe_response(message)
                handle_line(messages.encode_message(message))
            tasks.cancel_scope.cancel()

    def _convert_message(self, message: dict[str, Any]) -> SessionMessage:
        """Raises ValueError for a message that is valid JSON-RPC but not valid MCP."""
        if isinstance(message.get("id"), float):  # the SDK would send it as a notification
            raise ValueError("a fractional id")
        metadata = self._routing_headers.create_metadata(message)
        return SessionMessage(MESSAGE_ADAPTER.validate_python(message), metadata)

    @asynccontextmanager
    async def _open_streams(self, handle_line: LineHandler) -> AsyncIterator[tuple[Any, ...]]:
        url, client = self._endpoint.url, create_mcp_http_client(dict(self._endpoint.headers))
        # Only tool_timeout and the client limit a call: the SDK's read timeout is 5 minutes.
        client.timeout = type(client.timeout)(CONNECT_TIMEOUT_SECONDS, read=None)
        client.event_hooks["response"].append(_check_authentication)
        if self._endpoint.is_sse or not IS_SDK_VERSION_2:
            _isolate_request_failures(client, handle_line)
        connect: Callable[..., Any] = (
            sse_client if self._endpoint.is_sse else streamable_http_client
        )
        # Version 2 limits an event to 1 MiB, and can fail one request rather than the connection.
        options = {"max_sse_event_size": None, "keep_open_on_network_error": True}
        options = {k: v for k, v in options.items() if k in signature(connect).parameters}
        if self._endpoint.is_sse:
            async with connect(url, httpx_client_factory=lambda **_: client, **options) as streams:
                yield streams
        else:
            async with client, connect(url, http_client=client, **options) as streams:
                yield streams


async def _check_authentication(response: Any) -> None:
    if response.status_code == AUTHENTICATION_STATUS:
        raise AuthenticationError


def _isolate_request_failures(client: Any, handle_line: LineHandler) -> None:
    """Fails one request after a network error or a status such as 429, not the connection.

    Of the SDK's transports, only streamable HTTP in version 2 does so itself.
    """
    http_library = import_module("httpx2" if IS_SDK_VERSION_2 else "httpx")
    send_request = client.send

    async def send_or_fail(request: Any, **options: Any) -> Any:
        if request.method != "POST":
            return await send_request(request, **options)
        try:
            response = await send_request(request, **options)
            if response.is_error:
                await response.aclose()
                response.raise_for_status()
            return response
        except http_library.HTTPError as error:
            text = f"the server {_describe_error(error)}"
            _fail_request(json.loads(request.content), handle_line, text, messages.INTERNAL_ERROR)
            return http_library.Response(ACCEPTED_STATUS, request=request)

    client.send = send_or_fail


def _fail_request(message: dict[str, Any], handle_line: LineHandler, text: str, code: int) -> None:
    if "method" in message and "id" in message:
        response = messages.create_error_response(message["id"], code, text)
        handle_line(messages.encode_message(response))


def _describe_error(error: BaseException) -> str:
    """Never `str(error)`, which may contain the URL or a header's value."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, AuthenticationError):
        return "answered HTTP 401: check its token. The proxy cannot do an OAuth login"
    if response := getattr(error, "response", None):
        return f"answered HTTP {response.status_code}"
    if isinstance(error, ValueError):
        return "sent a response that is not MCP"
    return f"is not reachable: {type(error).__name__}"
