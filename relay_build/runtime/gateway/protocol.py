"""MCP's methods over streamable HTTP, with the `initialize` handshake and without it.

The SDK's server spends milliseconds on each call, and pins a version of `mcp` that some
frameworks reject. A server that has only tools needs little of it.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from starlette.responses import Response, StreamingResponse

from relay_build.core import relay
from relay_build.core.version import VERSION
from relay_build.runtime.gateway.calls import CallDispatcher
from relay_build.runtime.gateway.relay_client import RpcError
from relay_build.runtime.messages import (
    METHOD_NOT_FOUND,
    InvalidMessageError,
    JsonObject,
    create_notification,
    create_response,
    parse_message,
)

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSIONS = ("2026-07-28",)
UNSUPPORTED_VERSION = -32022
META_PREFIX = "io.modelcontextprotocol/"
SERVER_INFO = {"name": relay.NAME, "version": VERSION}
CAPABILITIES = {"tools": {"listChanged": True}}
NOT_CACHEABLE = {"ttlMs": 0, "cacheScope": "private"}

PROGRESS_INTERVAL_SECONDS = 2  # a call that takes longer is answered as an event stream
POLL_INTERVAL_SECONDS = 0.25
KEEPALIVE_INTERVAL_SECONDS = 15
KEEPALIVE_EVENT = ": keepalive\n\n"


@dataclass(frozen=True)
class RpcRequest:
    agent_id: str
    id: str | int
    method: str
    params: JsonObject
    meta: JsonObject
    accepts_stream: bool

    @property
    def version(self) -> object:
        """None for a client that uses the handshake."""
        return self.meta.get(f"{META_PREFIX}protocolVersion")

    def create_reply(self, result: JsonObject) -> JsonObject:
        result_type = {"resultType": "complete"} if self.version else {}
        return create_response(self.id, result | result_type)

    def create_error_reply(self, error: RpcError) -> JsonObject:
        return {"jsonrpc": "2.0", "id": self.id, "error": error.document}


@dataclass(frozen=True, repr=False)
class McpHandler:
    """Keeps no state for a client, so a client survives a restart of the gateway."""

    dispatcher: CallDispatcher
    instance_id: str

    async def handle_message(self, agent_id: str, body: bytes, accepts_stream: bool) -> Response:
        try:
            message = parse_message(body)
        except InvalidMessageError as error:
            return _create_json_response(error.response, 400)
        if "id" not in message or "method" not in message:
            return Response(status_code=202)  # relay handles no notification, and sends no request
        params = message.get("params") or {}
        meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
        return await self._handle_request(
            RpcRequest(agent_id, message["id"], message["method"], params, meta, accepts_stream)
        )

    def open_event_stream(self, agent_id: str) -> Response:
        return _create_stream_response(self._stream_tool_changes(agent_id, {}))

    async def _handle_request(self, request: RpcRequest) -> Response:
        if request.version and request.version not in STATELESS_VERSIONS:
            data = {"supported": STATELESS_VERSIONS, "requested": request.version}
            error = RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", data)
            return _create_json_response(request.create_error_reply(error), 400)
        result: JsonObject
        headers = {}
        match request.method:
            case "tools/call":
                return await self._answer_call(request)
            case "tools/list":
                result = {"tools": await self.dispatcher.list_tools(request.agent_id)}
                result |= NOT_CACHEABLE if request.version else {}
            case "initialize":
                version = request.params.get("protocolVersion")
                version = version if version in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
                result = {"protocolVersion": version, "capabilities": CAPABILITIES}
                result["serverInfo"] = SERVER_INFO
                # The Python SDK opens the event stream only if it has a session id.
                headers = {"Mcp-Session-Id": self.instance_id}
            case "server/discover" if request.version:
                result = {"supportedVersions": STATELESS_VERSIONS, "capabilities": CAPABILITIES}
                result |= {"_meta": {f"{META_PREFIX}serverInfo": SERVER_INFO}, **NOT_CACHEABLE}
            case "subscriptions/listen" if request.version:
                return _create_stream_response(self._stream_subscription(request))
            case "ping":
                result = {}
            case _:
                error = RpcError(METHOD_NOT_FOUND, "Method not found")
                status = 404 if request.version else 200
                return _create_json_response(request.create_error_reply(error), status)
        return _create_json_response(request.create_reply(result), 200, headers)

    async def _answer_call(self, request: RpcRequest) -> Response:
        # A task of its own, so that a client that disconnects does not interrupt a hook.
        call = asyncio.create_task(self._call_tool(request))
        timeout = PROGRESS_INTERVAL_SECONDS if request.accepts_stream else None
        await asyncio.wait([call], timeout=timeout)
        if call.done():
            return _create_json_response(call.result())
        return _create_stream_response(_stream_progress(request, call))

    async def _call_tool(self, request: RpcRequest) -> JsonObject:
        tool, arguments = request.params["name"], request.params.get("arguments") or {}
        try:
            result = await self.dispatcher.call_tool(request.agent_id, tool, arguments)
        except RpcError as error:
            return request.create_error_reply(error)
        return request.create_reply(result)

    async def _stream_subscription(self, request: RpcRequest) -> AsyncIterator[str]:
        meta = {"_meta": {f"{META_PREFIX}subscriptionId": request.id}}
        requested = request.params.get("notifications")
        is_subscribed = isinstance(requested, dict) and requested.get("toolsListChanged")
        accepted = {"notifications": {"toolsListChanged": True} if is_subscribed else {}}
        acknowledgement = _format_notification("subscriptions/acknowledged", meta | accepted)
        async for event in self._stream_tool_changes(request.agent_id, meta, acknowledgement):
            yield event if is_subscribed or event is acknowledgement else KEEPALIVE_EVENT
        yield _format_event(request.create_reply(meta))

    async def _stream_tool_changes(
        self, agent_id: str, params: JsonObject, first_event: str = KEEPALIVE_EVENT
    ) -> AsyncIterator[str]:
        tools, keepalive_time = await self.dispatcher.list_tools(agent_id), time.monotonic()
        yield first_event
        while not self.dispatcher.relay_client.stopped.is_set():
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
            previous_tools, tools = tools, await self.dispatcher.list_tools(agent_id)
            if tools != previous_tools:
                yield _format_notification("tools/list_changed", params)
            elif time.monotonic() - keepalive_time > KEEPALIVE_INTERVAL_SECONDS:
                keepalive_time = time.monotonic()
                yield KEEPALIVE_EVENT


async def _stream_progress(
    request: RpcRequest, call: asyncio.Task[JsonObject]
) -> AsyncIterator[str]:
    """Clients abandon a request that is silent for 60 s, and a hook may take longer."""
    token, progress = request.meta.get("progressToken"), 0
    while not call.done():
        progress += 1
        params = {"progressToken": token, "progress": progress}
        yield KEEPALIVE_EVENT if token is None else _format_notification("progress", params)
        await asyncio.wait([call], timeout=PROGRESS_INTERVAL_SECONDS)
    yield _format_event(call.result())


def _create_json_response(
    message: JsonObject, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    return Response(json.dumps(message), status, headers, "application/json")


def _create_stream_response(events: AsyncIterator[str]) -> Response:
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}  # the second is for nginx
    return StreamingResponse(events, headers=headers, media_type="text/event-stream")


def _format_notification(name: str, params: JsonObject) -> str:
    return _format_event(create_notification(f"notifications/{name}", **params))


def _format_event(message: JsonObject) -> str:
    return f"event: message\ndata: {json.dumps(message)}\n\n"
