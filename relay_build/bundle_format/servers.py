"""Server entries in the common `mcpServers` format, direct or through the proxy."""

from collections.abc import Iterable, Mapping, Sequence

from relay_build.bundle_format.documents import ServerEntry
from relay_build.bundle_format.proxy_arguments import (
    FORWARDING_PREFIX,
    GATEWAY_URL_VARIABLE,
    HOOK_TIMEOUT_SECONDS,
    PROJECT_ROOT_VARIABLE,
    PROXY_COMMAND,
    PROXY_SUBCOMMAND,
    RELAY_HOME_VARIABLE,
    TOKEN_VARIABLE,
    ProxyConfig,
    format_proxy_arguments,
    parse_proxy_arguments,
)
from relay_build.core import relay
from relay_build.core.references import list_required_variables, list_variables
from relay_build.core.servers import McpServerConfig, OAuthConfig, Transport

Hooks = Mapping[str, Sequence[str]]

GATEWAY_VARIABLES = (GATEWAY_URL_VARIABLE, TOKEN_VARIABLE)
LOCAL_RELAY_VARIABLES = (*relay.VARIABLES, "CLAUDE_CONFIG_DIR")
DEFAULT_CLIENT_TIMEOUT_SECONDS = 60


def wrap_server(
    name: str,
    server: McpServerConfig,
    agent_id: str,
    tools: Sequence[str],
    hooks: Hooks,
    session_id: str | None = None,
) -> McpServerConfig:
    """The proxy in front of `server`, as a stdio server. Its timeouts are for the client."""
    config = ProxyConfig(server=name, allowed_tools=tools)
    if name == relay.NAME:
        config.agent_id, config.hooks_by_agent = agent_id, {agent_id: hooks}
    return _create_proxy_server(config, server, session_id)


def wrap_shared_relay(
    server: McpServerConfig,
    tools: Sequence[str],
    hooks_by_agent: Mapping[str, Hooks],
    session_id: str | None = None,
) -> McpServerConfig:
    """One relay for all subagents of a client, which must itself check each call's `agent_id`."""
    config = ProxyConfig(
        server=relay.NAME, is_shared=True, allowed_tools=tools, hooks_by_agent=hooks_by_agent
    )
    return _create_proxy_server(config, server, session_id)


def compute_client_timeout(server: McpServerConfig, agent_hooks: Iterable[Hooks]) -> float | None:
    """The time that a client must wait for a call, which may run a hook. None: its default."""
    seconds = [HOOK_TIMEOUT_SECONDS[n] * len(hooks[n]) for hooks in agent_hooks for n in hooks]
    if not any(seconds):
        return server.tool_timeout
    return max(seconds) + (server.tool_timeout or DEFAULT_CLIENT_TIMEOUT_SECONDS)


def create_server_entry(server: McpServerConfig) -> ServerEntry:
    entry: ServerEntry
    if server.url:
        entry = {"type": "sse" if server.transport is Transport.SSE else "http", "url": server.url}
        if server.headers:
            entry["headers"] = dict(server.headers)
    else:
        entry = {"command": server.command, "args": list(server.args)}
        if server.env:
            entry["env"] = dict(server.env)
    return entry


def is_proxy_entry(entry: ServerEntry) -> bool:
    return entry.get("command") == PROXY_COMMAND and entry["args"][:1] == [PROXY_SUBCOMMAND]


def read_server_entry(entry: ServerEntry) -> McpServerConfig:
    """The upstream server of a proxy entry, or the server of a direct entry."""
    if is_proxy_entry(entry):
        config = parse_proxy_arguments(entry["args"][1:])
    else:
        config = ProxyConfig(**entry, is_sse=entry.get("type") == "sse")
    remote_transport = Transport.SSE if config.is_sse else Transport.HTTP
    return McpServerConfig(
        command=config.command,
        args=tuple(config.args),
        env=config.env,
        cwd=config.cwd,
        url=config.url,
        headers=config.headers,
        transport=remote_transport if config.url else Transport.STDIO,
        oauth=OAuthConfig() if config.needs_oauth else None,
        startup_timeout=config.startup_timeout,
        tool_timeout=config.tool_timeout,
    )


def _create_proxy_server(
    config: ProxyConfig, server: McpServerConfig, session_id: str | None
) -> McpServerConfig:
    config.command, config.args, config.cwd = server.command, server.args, server.cwd
    config.url, config.headers, config.env = server.url, server.headers, server.env
    config.is_sse, config.needs_oauth = server.transport is Transport.SSE, server.oauth is not None
    config.startup_timeout, config.tool_timeout = server.startup_timeout, server.tool_timeout
    if config.server == relay.NAME and server.command and session_id:
        config.env = {**server.env, "RELAY_SESSION_ID": session_id}
    return McpServerConfig(
        command=PROXY_COMMAND,
        args=tuple(format_proxy_arguments(config)),
        env=_create_forwarding_environment(config),
        tools=server.tools,
        startup_timeout=server.startup_timeout,
        tool_timeout=compute_client_timeout(server, config.hooks_by_agent.values()),
    )


def _create_forwarding_environment(config: ProxyConfig) -> dict[str, str]:
    """Many clients pass a server only the variables that its entry names.

    The prefix keeps a client that expands no references from overwriting an inherited value.
    """
    strings = config.list_strings()
    names, required_names = set(list_variables(strings)), set(list_required_variables(strings))
    if config.command:
        names.add(PROJECT_ROOT_VARIABLE)
    if config.server == relay.NAME:
        names.update(GATEWAY_VARIABLES if config.agent_id else ())
        names.update(LOCAL_RELAY_VARIABLES if config.command else ())
        required_names.discard(RELAY_HOME_VARIABLE)  # relay may be a plugin, or behind a gateway
    return {
        FORWARDING_PREFIX + name: f"${{{name}}}" if name in required_names else f"${{{name}:-}}"
        for name in sorted(names)
    }
