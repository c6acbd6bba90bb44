"""An agent's connection to a gateway, and the check that it works."""

import json
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from relay_build.bundle_format.proxy_arguments import (
    GATEWAY_URL_VARIABLE,
    TOKEN_VARIABLE,
    format_endpoint,
)
from relay_build.core.diagnostics import create_build_error
from relay_build.runtime.gateway.address import LOOPBACK_HOSTS

REQUEST_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class GatewayConnection:
    url: str
    agent_id: str
    token: str = field(repr=False)

    @property
    def endpoint(self) -> str:
        return format_endpoint(self.url, self.agent_id)

    @property
    def variables(self) -> dict[str, str]:
        return {GATEWAY_URL_VARIABLE: self.url, TOKEN_VARIABLE: self.token}

    def check_access(self) -> None:
        """Claude Code and OpenCode would start without relay's tools, and exit with 0."""
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        try:
            status, reply = request_json(self.endpoint, message, self.token)
        except OSError as error:
            problem = f"cannot connect to the gateway at {self.url}: {error}"
            raise create_build_error(problem, "start it with `relay-build serve`") from None
        match status, reply:
            case 200, {"result": {"tools": [_, *_]}}:
                return
            case 200, {"result": {"tools": []}}:
                problem = f"grants '{self.agent_id}' no tools"
                hint = "serve a bundle that has this agent, or rebuild the one that it serves"
            case 401, _:
                problem = f"rejected the token for '{self.agent_id}'"
                hint = f"unset {TOKEN_VARIABLE}, or set it to `relay-build token {self.agent_id}`"
            case 421, _:
                problem, hint = "rejected that host name", "start it with --allowed-host"
            case _:
                problem = f"sent no tool list (HTTP status {status})"
                hint = f"check {GATEWAY_URL_VARIABLE}, and which program uses that port"
        raise create_build_error(f"the gateway at {self.url} {problem}", hint)


def request_json(url: str, body: object = None, token: str = "") -> tuple[int, Any]:
    """(status, JSON reply or None). Sends a POST if there is a `body`. Raises OSError."""
    # These imports take 30 ms, and most launches have no gateway.
    from http.client import HTTPException
    from urllib import error, request

    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    http_request = request.Request(url, json.dumps(body).encode() if body else None, headers)
    if token:
        http_request.add_unredirected_header("Authorization", f"Bearer {token}")
    proxies = request.ProxyHandler({} if urlsplit(url).hostname in LOOPBACK_HOSTS else None)
    try:
        with request.build_opener(proxies).open(
            http_request, None, REQUEST_TIMEOUT_SECONDS
        ) as reply:
            return reply.status, json.load(reply)
    except error.HTTPError as response:
        response.close()
        return response.code, None
    except error.URLError as failure:
        raise OSError(getattr(failure.reason, "strerror", None) or failure.reason) from None
    except (ValueError, HTTPException):
        return 0, None
