"""The gateway's HTTP routes: checks the host and authenticates the agent."""

import hmac
import logging
import re
from collections.abc import Collection
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from relay_build.core.limits import MIB
from relay_build.runtime.gateway.protocol import McpHandler
from relay_build.runtime.gateway.tokens import derive_token

AGENT_ROUTE = re.compile(r"/agents/([\w-]{1,64})/mcp/?", re.ASCII)
MAX_BODY_BYTES = 4 * MIB
logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class GatewayApplication:
    """An ASGI application. Every request for an agent presents that agent's token."""

    handler: McpHandler
    secret: bytes
    allowed_hosts: Collection[str]  # lowercase; HOST matches any port, HOST:PORT only that one

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._route_request(Request(scope, receive))
        except ClientDisconnect:
            return
        await response(scope, receive, send)

    async def _route_request(self, request: Request) -> Response:
        path, headers = request.scope["path"], request.headers
        if path == "/healthz":  # before the host check: probes address a container by its IP
            is_stopped = self.handler.dispatcher.relay_client.stopped.is_set()
            health = {"status": "stopped" if is_stopped else "ok"}
            health["instance"] = self.handler.instance_id
            return JSONResponse(health, 503 if is_stopped else 200)
        if not self._is_allowed_host(headers.get("host", "")):
            logger.warning("refused: a Host header that no --allowed-host matches")
            return PlainTextResponse("Start the gateway with --allowed-host for this host.", 421)
        if (origin := headers.get("origin")) and not self._is_allowed_host(origin.split("//")[-1]):
            return PlainTextResponse("This Origin is not allowed.", 403)
        if not (route := AGENT_ROUTE.fullmatch(path)):
            return PlainTextResponse("An agent's endpoint is /agents/ID/mcp.", 404)
        agent_id = route[1]
        if not self._is_authorized(agent_id, headers.get("authorization", "")):
            logger.warning("%s - refused: invalid token", agent_id)
            text = f"Send the token that `relay-build token {agent_id}` prints."
            return PlainTextResponse(text, 401, {"WWW-Authenticate": "Bearer"})
        if request.method == "POST":
            return await self._handle_post(agent_id, request)
        if request.method == "GET":
            return self.handler.open_event_stream(agent_id)
        return Response(status_code=405, headers={"Allow": "GET, POST"})

    async def _handle_post(self, agent_id: str, request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                return PlainTextResponse(f"The body exceeds {MAX_BODY_BYTES // MIB} MiB.", 413)
        accepts_stream = "text/event-stream" in request.headers.get("accept", "")
        return await self.handler.handle_message(agent_id, bytes(body), accepts_stream)

    def _is_allowed_host(self, authority: str) -> bool:
        authority = authority.lower()
        return authority in self.allowed_hosts or (
            re.sub(r":\d+$", "", authority) in self.allowed_hosts
        )

    def _is_authorized(self, agent_id: str, authorization: str) -> bool:
        scheme, _, token = authorization.partition(" ")
        expected_token = derive_token(self.secret, agent_id)
        return scheme.lower() == "bearer" and hmac.compare_digest(
            token.encode(), expected_token.encode()
        )
