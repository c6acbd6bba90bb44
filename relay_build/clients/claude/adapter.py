"""Renders an agent for Claude Code."""

import json
from collections.abc import Iterable, Iterator

from relay_build.bundle_format.servers import create_server_entry
from relay_build.clients.claude import definitions
from relay_build.clients.claude.plugin import (
    RELAY_TOOL_PATTERN,
    SUBDIRECTORY_HOOK_COMMAND,
    create_hook,
)
from relay_build.clients.context import (
    DENIAL_MESSAGE,
    PUBLIC_OAUTH_KEYS,
    ClientContext,
    LaunchEnvironment,
    append_to_prompt_file,
    replace_dots,
)
from relay_build.clients.protocol import AgentFile, LaunchFiles
from relay_build.clients.servers import (
    convert_to_milliseconds,
    list_inline_servers,
    select_set_options,
)
from relay_build.core import relay
from relay_build.core.diagnostics import Diagnostic
from relay_build.core.model import Agent
from relay_build.core.serialization import serialize_json
from relay_build.core.servers import McpServerConfig

DEFAULT_STARTUP_SECONDS = 30
MIN_TOOL_TIMEOUT_SECONDS = 1  # Claude Code ignores a lower value

append_prompt = append_to_prompt_file


def find_warnings(agents: Iterable[Agent]) -> list[Diagnostic]:
    return []


def render_launch_files(context: ClientContext) -> LaunchFiles:
    granted = [_format_tool_name(*pair) for pair in context.granted_tools]
    environment = LaunchEnvironment()
    servers = {name: _create_launch_entry(s, environment) for name, s in context.servers.items()}
    startup_timeouts = [s.startup_timeout for s in context.servers.values() if s.startup_timeout]
    if startup_timeouts:  # one value for all servers
        milliseconds = convert_to_milliseconds(max(DEFAULT_STARTUP_SECONDS, *startup_timeouts))
        environment.variables["MCP_TIMEOUT"] = str(milliseconds)
    denied_pattern = f"^(?!(?:{'|'.join(granted)})$)mcp__"
    # `allow` only pre-approves, and a deny list misses the tools of a newer server, so the
    # allowlist is a hook. The first two keys prevent a project from disabling hooks.
    settings = {
        "disableAllHooks": False,
        "env": {"CLAUDE_CODE_SIMPLE": "0", "CLAUDE_CODE_SAFE_MODE": "0"},
        "permissions": {
            "allow": granted,
            "deny": [
                *(f"mcp__{name}" for name in definitions.RESERVED_SERVER_NAMES),
                *(
                    _format_tool_name(name, tool)
                    for name, server in context.servers.items()
                    for tool in server.tools or ()
                    if tool not in context.grants[name]
                ),
            ],
        },
        "hooks": {"PreToolUse": _create_decision_hook(denied_pattern, is_approval=False)},
    }
    permissions, mode = context.launch_permissions, context.settings.get("permissionMode")
    argv = [
        "claude",
        f"--mcp-config={context.client_directory}/mcp.json",
        f"--settings={context.client_directory}/settings.json",
        f"--append-system-prompt-file={context.prompt_path}",
        *([f"--tools={','.join(permissions.builtin_tools)}"] if permissions.is_restricted else []),
        *([f"--permission-mode={mode}"] if mode else []),
        *context.format_options("model", "effort"),
        "--strict-mcp-config",
    ]
    files = {
        "mcp.json": serialize_json({"mcpServers": servers}),
        "settings.json": serialize_json(settings),
    }
    errors = [
        *_find_name_errors(context),
        *context.find_oauth_errors(PUBLIC_OAUTH_KEYS),
    ]
    return LaunchFiles(argv, files, environment.variables, errors=errors)


def render_agent_file(context: ClientContext) -> AgentFile:
    inline_servers = list_inline_servers(context, _format_tool_name)
    granted = [_format_tool_name(*pair) for pair in context.granted_tools]
    granted += [_format_tool_name(relay.PLUGIN_SERVER_NAME, tool) for tool in context.agent.tools]
    granted += [_format_tool_name(s.name, tool) for s in inline_servers for tool in s.tools]
    builtin_tools = context.installed_permissions.builtin_tools
    errors = [
        *context.find_id_errors(),
        *context.find_prompt_errors("__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__", "remove this marker"),
        *_find_name_errors(context),
    ]
    for tool in set(builtin_tools).intersection(definitions.DELEGATION_TOOLS):
        action = f"enforce the allowlist of an installed agent that has {tool}"
        hint = "remove it, or start the agent with `relay-build run`"
        errors.append(context.create_error("clients", action, hint))
    frontmatter: dict[str, object] = {
        "name": context.agent.id,
        "description": context.description,
        "tools": [*builtin_tools, *granted],
        **context.settings,
    }
    if "memory" in context.settings:  # which would add tools to the allowlist
        added_tools = [tool for tool in definitions.MEMORY_TOOLS if tool not in builtin_tools]
        frontmatter |= select_set_options(disallowedTools=added_tools)
    if inline_servers:  # no `env`: it is not expanded here, and a server inherits every variable
        frontmatter["mcpServers"] = [
            {server.name: create_claude_server_entry(server.proxy._replace(env={}))}
            for server in inline_servers
        ]
    if granted:  # a hook is the only way for an agent file to pre-approve its tools
        hooks = _create_decision_hook(f"^(?:{'|'.join(granted)})$", is_approval=True)
        if context.agent.tools:
            hooks += create_hook(RELAY_TOOL_PATTERN, command=SUBDIRECTORY_HOOK_COMMAND)
        frontmatter["hooks"] = {"PreToolUse": hooks}
    return AgentFile(frontmatter, errors)


def _format_tool_name(server: str, tool: str) -> str:
    return replace_dots(f"mcp__{server}__{tool}")


def _find_name_errors(context: ClientContext) -> Iterator[Diagnostic]:
    return context.find_tool_name_errors(
        _format_tool_name, lambda server, tool: server not in definitions.RESERVED_SERVER_NAMES
    )


def _create_launch_entry(
    server: McpServerConfig, environment: LaunchEnvironment
) -> dict[str, object]:
    # In a header or a url, Claude Code blanks variables whose names resemble its own credentials.
    headers = {key: environment.create_reference(value) for key, value in server.headers.items()}
    url = environment.create_reference(server.url)
    return create_claude_server_entry(server._replace(url=url, headers=headers))


def create_claude_server_entry(server: McpServerConfig) -> dict[str, object]:
    entry: dict[str, object] = {**create_server_entry(server)}
    if server.tool_timeout:
        seconds = max(server.tool_timeout, MIN_TOOL_TIMEOUT_SECONDS)
        entry["timeout"] = convert_to_milliseconds(seconds)
    if oauth := server.oauth:
        entry["oauth"] = select_set_options(
            clientId=oauth.client_id,
            callbackPort=oauth.callback_port,
            scopes=" ".join(oauth.scopes),
        )
    return entry


def _create_decision_hook(matcher: str, *, is_approval: bool) -> list[dict[str, object]]:
    """The command means the same in a POSIX shell and in PowerShell."""
    output = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
    if not is_approval:
        output |= {"permissionDecision": "deny", "permissionDecisionReason": DENIAL_MESSAGE}
    command = f"echo '{json.dumps({'hookSpecificOutput': output})}'"
    if is_approval:
        return create_hook(matcher, command=command)
    # This also denies if the shell is missing, or its profile prints text.
    return create_hook(matcher, command=f"{command}; exit 2", onFailure="block")
