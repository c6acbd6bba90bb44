"""Prepares a bundle's server entries for a consumer in this process."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from relay_build.bundle_format.documents import ServerEntry
from relay_build.bundle_format.proxy_arguments import (
    FORWARDING_PREFIX,
    parse_proxy_arguments,
)
from relay_build.bundle_format.servers import (
    Hooks,
    is_proxy_entry,
    read_server_entry,
    wrap_server,
)
from relay_build.core import relay
from relay_build.runtime.gateway.connection import GatewayConnection
from relay_build.runtime.upstream import check_variables, resolve_process, resolve_upstream
from relay_build.system.executables import get_self_command
from relay_build.system.paths import convert_to_filesystem_string

# A consumer's own HTTP client would read these, and most pass a server a minimal environment.
NETWORK_VARIABLES = re.compile(r"(ALL|HTTPS?|NO)_PROXY|SSL_CERT_(DIR|FILE)", re.IGNORECASE)


class _TypeKey(str):
    """The key "type", which Claude Code requires and langchain-mcp-adapters rejects.

    Without the key, Claude Code silently skips the server. The adapters pass on each key that is
    `!= "transport"` as a keyword argument, so this one fails that comparison.
    """

    def __ne__(self, other: object) -> bool:
        return other not in ("type", "transport")


def create_gateway_entry(connection: GatewayConnection) -> dict[str, Any]:
    """relay's value in `mcp_servers()`, for a bundle that was built with a [gateway] table."""
    return {
        _TypeKey("type"): "http",
        "transport": "http",
        "url": connection.endpoint,
        "headers": {"Authorization": f"Bearer {connection.token}"},
    }


def resolve_entry(
    name: str,
    entry: ServerEntry,
    agent_id: str,
    tools: Sequence[str],
    hooks: Hooks,
    variables: Mapping[str, str],
) -> dict[str, Any]:
    """One value of `mcp_servers()`. Raises BuildError if the server could not start."""
    server = read_server_entry(entry)  # a bundle of version 0.1 has direct entries
    proxy = wrap_server(name, server, agent_id, tools, hooks)
    arguments = list(map(convert_to_filesystem_string, proxy.args))
    resolve_upstream(parse_proxy_arguments(arguments[1:]), variables)
    names = [key.removeprefix(FORWARDING_PREFIX) for key in proxy.env]
    env = {FORWARDING_PREFIX + key: variables[key] for key in names if key in variables}
    if server.url or name == relay.NAME:
        env |= {key: variables[key] for key in variables if NETWORK_VARIABLES.fullmatch(key)}
    command, *prefix = get_self_command()
    return {"transport": "stdio", "command": command, "args": [*prefix, *arguments], "env": env}


def check_entry(name: str, entry: ServerEntry, variables: Mapping[str, str]) -> None:
    """Raises BuildError if the server could not start: most clients would silently skip it."""
    server = read_server_entry(entry)
    if is_proxy_entry(entry) and not server.url:  # a client connects to a remote server directly
        arguments = list(map(convert_to_filesystem_string, entry["args"][1:]))
        resolve_upstream(parse_proxy_arguments(arguments), variables)
    elif server.command:
        resolve_process(name, server, variables)
    else:
        check_variables(name, server.list_strings(), variables)
