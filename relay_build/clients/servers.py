"""The translations of a server's settings that several clients share."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from relay_build.bundle_format.servers import wrap_server
from relay_build.clients.context import ClientContext
from relay_build.core import relay
from relay_build.core.servers import McpServerConfig
from relay_build.system.files import compute_digest

PROCESS_STARTUP_SECONDS = 60
MAX_TIMER_MILLISECONDS = 2**31 - 1  # a longer JavaScript timer fires at once
MAX_TOOL_NAME_LENGTH = 63


class InlineServer(NamedTuple):
    """A server that an installed agent's file declares for that agent alone."""

    name: str
    tools: tuple[str, ...]
    proxy: McpServerConfig


def wrap_remote_server(context: ClientContext, name: str) -> McpServerConfig:
    """The server behind the proxy. A stdio server is already behind it."""
    server, agent = context.servers[name], context.agent
    if not server.url:
        return server
    return wrap_server(name, server, agent.id, context.grants[name], agent.hooks)


def list_inline_servers(
    context: ClientContext, format_tool_name: Callable[[str, str], str]
) -> list[InlineServer]:
    """All but relay, which the team shares, and servers that need the client's OAuth login.

    Each has a name of its own: given an existing server's name, Claude Code and Gemini grant the
    agent every tool of that server.
    """
    suffix = context.agent.id
    if not re.fullmatch("[a-z0-9-]{1,16}", suffix):
        suffix = compute_digest(suffix.encode())[:8]
    servers = [
        InlineServer(f"{name}--{suffix}", context.grants[name], wrap_remote_server(context, name))
        for name, server in context.servers.items()
        if name != relay.NAME and not server.oauth
    ]
    return [
        server
        for server in servers
        if all(len(format_tool_name(server.name, t)) <= MAX_TOOL_NAME_LENGTH for t in server.tools)
    ]


def create_timeout_option(server: McpServerConfig, default_seconds: float) -> dict[str, int]:
    """`timeout`, for a client that applies one value to both the startup and the calls."""
    if server.startup_timeout is None and server.tool_timeout is None:
        return {}
    # For a process, the proxy enforces a shorter tool_timeout.
    startup_seconds = server.startup_timeout or (0 if server.url else PROCESS_STARTUP_SECONDS)
    seconds = max(startup_seconds, server.tool_timeout or default_seconds)
    return {"timeout": convert_to_milliseconds(seconds)}


def convert_to_milliseconds(seconds: float) -> int:
    return math.ceil(min(seconds * 1000, MAX_TIMER_MILLISECONDS))


def select_set_options(**options: object) -> dict[str, object]:
    return {key: value for key, value in options.items() if value}
