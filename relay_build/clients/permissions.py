"""What an agent can do on a client. Every adapter and every report derives from this module."""

import json
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from relay_build.clients import get_definitions
from relay_build.core import relay
from relay_build.core.model import BUILTIN_CAPABILITIES, Agent, ToolGrants

BUILTIN_PREFIX = "built-in/"  # of a capability's display name
ToolGroups = Mapping[str, tuple[str, ...]]  # capability -> the client's built-in tools


class EffectivePermissions(NamedTuple):
    mcp_tools: ToolGrants
    builtin_tools: tuple[str, ...]  # the client's own names; capability names on Codex
    capabilities: tuple[str, ...]  # those of which the agent has at least one tool
    is_restricted: bool  # if False, the agent also has default tools that have no name here
    privileges: tuple[str, ...] = ()  # settings that widen what the tools may do
    conditions: Mapping[str, str] = {}  # tool -> the rules on its calls

    def list_mcp_names(self) -> list[str]:
        return [
            format_mcp_tool(name, tool) for name, tools in self.mcp_tools.items() for tool in tools
        ]

    def list_builtin_names(self) -> list[str]:
        """Display names. A name that only one of two agents has is a difference in permissions."""
        tools = [tool + self.conditions.get(tool, "") for tool in self.builtin_tools]
        return [*tools, *([] if self.is_restricted else ["*"]), *self.privileges]


def format_mcp_tool(server: str, tool: str) -> str:
    return tool if server == relay.NAME else f"{server}/{tool}"


def get_effective_permissions(
    agent: Agent, client: str | None, *, is_installed: bool = False
) -> EffectivePermissions:
    """`client` is None for a framework. `is_installed` selects the agent file over the launch."""
    settings = agent.clients.get(client or "", {})
    groups = get_tool_groups(client)
    tools = settings.get("builtin_tools")
    is_restricted = tools is not None or agent.builtin_tools is not None
    if not is_restricted:
        tools = list_known_tools(client)
    elif tools is None:
        tools = [t for name in groups if name in (agent.builtin_tools or ()) for t in groups[name]]
    if client == "gemini" and is_installed:
        tools = [tool for tool in tools if tool not in get_definitions(client).MAIN_AGENT_TOOLS]
    if client == "opencode":
        tools = [tool for tool in tools if _get_last_rule(settings, tool) != "deny"]
    capabilities = tuple(name for name in groups if not set(groups[name]).isdisjoint(tools))
    permissions = EffectivePermissions(agent.grants, tuple(tools), capabilities, is_restricted)
    if client == "opencode":
        return _add_opencode_rules(permissions, settings)
    return permissions._replace(
        is_restricted=is_restricted or is_installed,
        privileges=_list_privileges(client, settings, capabilities),
    )


def get_tool_groups(client: str | None) -> ToolGroups:
    """The tools of each capability, as `clients.<client>.builtin_tools` spells them."""
    if client in (None, "codex"):
        return {capability: (capability,) for capability in BUILTIN_CAPABILITIES}
    groups: ToolGroups = get_definitions(str(client)).TOOL_GROUPS
    return groups


def list_known_tools(client: str | None) -> list[str]:
    ungrouped = getattr(get_definitions(client), "UNGROUPED_TOOLS", ()) if client else ()
    return [*(tool for tools in get_tool_groups(client).values() for tool in tools), *ungrouped]


def _list_privileges(
    client: str | None, settings: Mapping[str, Any], capabilities: tuple[str, ...]
) -> tuple[str, ...]:
    if settings.get("permissionMode") == "acceptEdits":
        return ("permissionMode=acceptEdits",)
    can_write = "write" in capabilities or "shell" in capabilities
    if client == "codex" and can_write and settings.get("sandbox_mode") != "read-only":
        return ("writable-sandbox",)
    return ()


def _select_rules(settings: Mapping[str, Any], tool: str) -> list[object]:
    """The entries of OpenCode's `permission` setting whose key matches `tool`, in order."""
    return [rule for key, rule in settings.get("permission", {}).items() if fnmatchcase(tool, key)]


def _get_last_rule(settings: Mapping[str, Any], tool: str) -> object:
    return next(reversed(_select_rules(settings, tool)), None)


def _add_opencode_rules(
    permissions: EffectivePermissions, settings: Mapping[str, Any]
) -> EffectivePermissions:
    """Rules are part of a tool's name, so that a report shows any change or removal of one."""
    conditions = {
        tool: json.dumps(rules, ensure_ascii=False)
        for tool in permissions.builtin_tools
        if (rules := _select_rules(settings, tool))
    }
    privileges = tuple(
        name + json.dumps(rules, ensure_ascii=False)
        for name in ("external_directory", "doom_loop")
        if "allow" in str(rules := _select_rules(settings, name))
    )
    return permissions._replace(privileges=privileges, conditions=conditions)
