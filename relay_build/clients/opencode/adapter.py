"""Renders an agent for OpenCode.

The last matching permission applies, and a merge keeps an existing key's position. So each rule
uses a pattern that no other config would, which sorts it last: "NAME *" and "NAME**" match NAME.
"""

import json
import re
from collections.abc import Iterable, Iterator

from relay_build.bundle_format.documents import EscapeMode
from relay_build.clients.context import ClientContext, append_to_prompt_file, replace_dots
from relay_build.clients.permissions import EffectivePermissions, list_known_tools
from relay_build.clients.protocol import AgentFile, LaunchFiles
from relay_build.clients.servers import create_timeout_option, select_set_options
from relay_build.core.diagnostics import Diagnostic
from relay_build.core.model import Agent
from relay_build.core.serialization import serialize_json
from relay_build.core.servers import McpServerConfig

CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
DEFAULT_TIMEOUT_SECONDS = 60
AGENT_FILE_SETTINGS = ("mode", "hidden")

append_prompt = append_to_prompt_file


def find_warnings(agents: Iterable[Agent]) -> list[Diagnostic]:
    return []


def format_deny_pattern(tool: str) -> str:
    return f"{tool}**"


def render_launch_files(context: ClientContext) -> LaunchFiles:
    rules = _create_permission_rules(context, context.launch_permissions)
    settings = {k: v for k, v in context.settings.items() if k not in AGENT_FILE_SETTINGS}
    config = {
        "mcp": {name: _create_server_entry(server) for name, server in context.servers.items()},
        "instructions": [context.prompt_path],  # in an inline prompt, {env:X} would be expanded
        "default_agent": "build",
        "subagent_depth": 0,
        "permission": rules,
        # `mode` is merged after `agent`, so it takes precedence.
        "mode": {
            "build": {**settings, "disable": False, "permission": _prepend_rules(context, rules)},
            "plan": {"permission": rules},
        },
    }
    # The launch expands references: OpenCode's {env:X} fails on a quote, and prints the value.
    text = re.sub(r"\{(?=env:|file:)", r"\\u007b", json.dumps(config, ensure_ascii=False))
    return LaunchFiles(
        argv=["opencode"],
        files={"opencode.json": serialize_json(config)},  # an indented copy, for review
        env={CONFIG_VARIABLE: text},
        escape_modes={CONFIG_VARIABLE: EscapeMode.JSON},
        errors=[*_find_name_errors(context)],
    )


def render_agent_file(context: ClientContext) -> AgentFile:
    rules = _create_permission_rules(context, context.installed_permissions)
    frontmatter = {
        "description": context.description,
        "mode": "all",
        **context.settings,
        "permission": _prepend_rules(context, rules),
    }
    return AgentFile(frontmatter, [*context.find_id_errors(), *_find_name_errors(context)])


def _format_tool_name(server: str, tool: str) -> str:
    return replace_dots(f"{server}_{tool}")


def _find_name_errors(context: ClientContext) -> Iterator[Diagnostic]:
    return context.find_tool_name_errors(_format_tool_name, lambda server, tool: True)


def _create_mcp_deny_rules() -> dict[str, object]:
    """Denies every name that contains '_', as SERVER_TOOL does. `*_*` would also override the
    user's rules for doom_loop and external_directory, so names of those shapes are excluded."""
    rules: dict[str, object] = {"?" * length + "_*": "deny" for length in (0, 1, 2, 3, 5, 6, 7)}
    rules["?" * 9 + "*_*"] = "deny"
    for prefix_length, suffix_length in ((4, 4), (8, 9)):
        prefix = "?" * prefix_length + "_"
        rules |= {prefix + "?" * length: "deny" for length in range(suffix_length)}
        rules[prefix + "?" * (suffix_length + 1) + "*"] = "deny"
        # An MCP call's pattern is "*", which is one character.
        rules[prefix + "?" * suffix_length] = {"?": "deny"}
    return rules


_MCP_DENY_RULES = _create_mcp_deny_rules()


def _create_permission_rules(
    context: ClientContext, permissions: EffectivePermissions
) -> dict[str, object]:
    denied_tools = [t for t in list_known_tools("opencode") if t not in permissions.builtin_tools]
    # A subagent's own permissions would override these, so `task` is denied too.
    denied = dict.fromkeys(map(format_deny_pattern, ["task", *denied_tools]), "deny")
    allowed = {f"{_format_tool_name(*pair)} *": "allow" for pair in context.granted_tools}
    return _MCP_DENY_RULES | denied | allowed


def _prepend_rules(context: ClientContext, rules: dict[str, object]) -> dict[str, object]:
    """The agent's `permission` setting comes first, so that it cannot widen the allowlist."""
    agent_rules = context.settings.get("permission", {})
    return {key: rule for key, rule in agent_rules.items() if key not in rules} | rules


def _create_server_entry(server: McpServerConfig) -> dict[str, object]:
    entry: dict[str, object]
    if server.url:  # OpenCode tries streamable HTTP, then SSE
        entry = {"type": "remote", "url": server.url, "headers": server.headers}
    else:  # the proxy inherits every variable
        entry = {"type": "local", "command": [server.command, *server.args]}
    if oauth := server.oauth:
        entry["oauth"] = select_set_options(
            clientId=oauth.client_id,
            clientSecret=oauth.client_secret,
            scope=" ".join(oauth.scopes),
            callbackPort=oauth.callback_port,
        )
    return entry | create_timeout_option(server, DEFAULT_TIMEOUT_SECONDS) | {"enabled": True}
