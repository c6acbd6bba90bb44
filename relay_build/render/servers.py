"""An agent's MCP servers, as mcp.json and the client files declare them."""

from relay_build.bundle_format.documents import McpConfigDocument
from relay_build.bundle_format.proxy_arguments import TOKEN_VARIABLE, format_endpoint
from relay_build.bundle_format.servers import (
    compute_client_timeout,
    create_server_entry,
    wrap_server,
)
from relay_build.core import relay
from relay_build.core.model import Agent
from relay_build.core.servers import McpServerConfig, ProjectSettings, Transport


def create_mcp_config(
    agent: Agent, settings: ProjectSettings, session_id: str | None
) -> McpConfigDocument:
    """Every server is behind the proxy or the gateway, so no consumer has to filter tools."""
    entries = {}
    for name in agent.grants:
        if name == relay.NAME and settings.gateway_port:
            server = _create_gateway_endpoint(agent, settings)
        else:
            server = _wrap_granted_server(name, agent, settings, session_id)
        entries[name] = create_server_entry(server)
    return {"mcpServers": entries}


def get_client_servers(
    agent: Agent, settings: ProjectSettings, session_id: str | None, *, use_gateway: bool = True
) -> dict[str, McpServerConfig]:
    """Every declared server. Remote ones stay direct, so that a client's OAuth login works."""
    servers = dict(settings.servers)
    for name in agent.grants:
        if name == relay.NAME and settings.gateway_port and use_gateway:
            servers[name] = _create_gateway_endpoint(agent, settings)
        elif servers[name].command:
            servers[name] = _wrap_granted_server(name, agent, settings, session_id)
    return servers


def _wrap_granted_server(
    name: str, agent: Agent, settings: ProjectSettings, session_id: str | None
) -> McpServerConfig:
    server = settings.servers[name]
    return wrap_server(name, server, agent.id, agent.grants[name], agent.hooks, session_id)


def _create_gateway_endpoint(agent: Agent, settings: ProjectSettings) -> McpServerConfig:
    server = settings.servers[relay.NAME]
    return McpServerConfig(
        url=format_endpoint(f"http://127.0.0.1:{settings.gateway_port}", agent.id),
        headers={"Authorization": f"Bearer ${{{TOKEN_VARIABLE}}}"},
        transport=Transport.HTTP,
        tools=server.tools,
        tool_timeout=compute_client_timeout(server, [agent.hooks]),
    )
