"""Renders a team as a self-contained Claude Code plugin: agents, MCP servers and the hook."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

from relay_build.bundle_format.plugin import create_member
from relay_build.bundle_format.servers import wrap_server, wrap_shared_relay
from relay_build.clients.claude import adapter
from relay_build.clients.claude.plugin import create_hook, render_plugin_files
from relay_build.clients.context import PUBLIC_OAUTH_KEYS, ClientContext, replace_dots
from relay_build.core import relay
from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.model import Agent, FileContents
from relay_build.core.serialization import serialize_json
from relay_build.core.servers import McpServerConfig

if TYPE_CHECKING:
    from relay_build.bundle_format.plugin import PluginConfig

_IGNORED_FRONTMATTER_KEYS = ("hooks", "mcpServers", "permissionMode")  # in a plugin's agent


def render_team_plugin(
    name: str,
    contexts: Sequence[ClientContext],
    declared_servers: Mapping[str, McpServerConfig],
    diagnostics: DiagnosticCollector,
) -> FileContents:
    agents = [context.agent for context in contexts]
    servers = _wrap_shared_servers(agents, declared_servers)
    prefixes = {server: replace_dots(f"mcp__plugin_{name}_{server}__") for server in servers}
    config: PluginConfig = {
        "servers": {prefix: server for server, prefix in prefixes.items()},
        "agent_types": {f"{name}:{agent.id}": agent.id for agent in agents},
        "pool": None,
        "session": None,
        "members": {agent.id: create_member(agent) for agent in agents},
    }
    hook = create_hook(
        f"^(?:{'|'.join(prefixes.values())})",
        command="relay-build",
        args=["hook", "${CLAUDE_PLUGIN_ROOT}"],
        onFailure="block",
    )
    description = f"A team of {len(agents)} agents, each limited to its own tools"
    files = {}
    if servers:
        entries = {
            server: adapter.create_claude_server_entry(value) for server, value in servers.items()
        }
        files[".mcp.json"] = serialize_json({"mcpServers": entries})
    for context in contexts:
        files[f"agents/{context.agent.id}.md"] = _render_agent(context, prefixes, diagnostics)
    hooks = {"PreToolUse": hook} if servers else {}
    return render_plugin_files(name, description, config, hooks, files)


def _wrap_shared_servers(
    agents: Sequence[Agent], declared_servers: Mapping[str, McpServerConfig]
) -> dict[str, McpServerConfig]:
    """A plugin's agents share its servers, so each proxy allows the union of their tools."""
    servers = {}
    for name, server in declared_servers.items():
        tools = {tool for agent in agents for tool in agent.grants.get(name, ())}
        if tools and name == relay.NAME:
            tools.update(server.tools or ())  # for the main conversation, which orchestrates
            hooks = {agent.id: agent.hooks for agent in agents}
            servers[name] = wrap_shared_relay(server, sorted(tools), hooks)
        elif tools:  # a remote server stays direct, so that its OAuth login works
            servers[name] = (
                server if server.url else wrap_server(name, server, "", sorted(tools), {})
            )
    return servers


def _render_agent(
    context: ClientContext, prefixes: Mapping[str, str], diagnostics: DiagnosticCollector
) -> bytes:
    agent_file = adapter.render_agent_file(context)
    diagnostics.add(*agent_file.errors, *context.find_oauth_errors(PUBLIC_OAUTH_KEYS))
    for key in context.settings.keys() & _IGNORED_FRONTMATTER_KEYS:
        hint = "remove it, or use `relay-build install --target claude`"
        diagnostics.add(context.create_error("clients", f"apply `{key}` in a plugin", hint))
    frontmatter = {
        k: v for k, v in agent_file.frontmatter.items() if k not in _IGNORED_FRONTMATTER_KEYS
    }
    tools = [t for t in cast(list[str], frontmatter["tools"]) if not t.startswith("mcp__")]
    tools += [prefixes[server] + replace_dots(tool) for server, tool in context.granted_tools]
    return context.format_markdown(frontmatter | {"tools": tools})
