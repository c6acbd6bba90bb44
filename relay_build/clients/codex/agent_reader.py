"""Reads a Codex role."""

from collections.abc import Mapping
from typing import Any

from relay_build.clients.agent_reading import (
    AgentFormat,
    ClientAgent,
    Document,
    create_server_filter,
    get_mapping,
    list_entries,
)
from relay_build.clients.codex import definitions
from relay_build.core.model import BUILTIN_CAPABILITIES
from relay_build.core.servers import ProjectSettings

PROFILE_SANDBOX_MODES = {
    ":read-only": "read-only",
    ":workspace": "workspace-write",
    ":danger-full-access": "danger-full-access",
}
# Older names of the settings that disable a tool.
LEGACY_KEYS = {
    "tools.view_image": "read",
    "tools.web_search": "web",
    "features.web_search_request": "web",
}
# (key, value) -> the capability that it disables
_DISABLED_CAPABILITIES = {
    (key, str(value).lower()): capability
    for capability, (disabling_settings, _) in definitions.DISABLING_SETTINGS.items()
    for key, value in disabling_settings.items()
} | {(key, "false"): capability for key, capability in LEGACY_KEYS.items()}


def parse_role(table: Mapping[str, object]) -> tuple[dict[str, Any], object]:
    """The keys of a role, in the form of frontmatter, and its prompt."""
    document = {key: _convert_scalars(value) for key, value in table.items()}
    for name in ("agents", "features", "tools"):
        if flags := get_mapping(document, name):
            del document[name]
            document |= {f"{name}.{key}": value for key, value in flags.items()}
    return document, document.pop("developer_instructions", "")


def _convert_scalars(value: object) -> Any:
    if isinstance(value, dict):
        return {key: _convert_scalars(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_convert_scalars(item) for item in value]
    return value if isinstance(value, str) else str(value).lower()


def read_agent(document: Document, settings: ProjectSettings) -> ClientAgent:
    denied = {c for (key, value), c in _DISABLED_CAPABILITIES.items() if document.get(key) == value}
    if "shell" in denied:  # Codex reads text only through its shell
        denied.add("read")
    client_settings = {key: value for key, value in document.items() if key != "sandbox_mode"}
    restricted, notes = set(denied), []
    modes = [document["sandbox_mode"]] if "sandbox_mode" in document else []
    if "default_permissions" in document:
        modes.append(PROFILE_SANDBOX_MODES.get(str(document["default_permissions"])))
    if any(mode not in PROFILE_SANDBOX_MODES.values() for mode in modes):
        denied.update(BUILTIN_CAPABILITIES)
        notes.append("has no built-in tools, since its sandbox or permission profile is unknown")
    elif "read-only" in modes:
        client_settings["sandbox_mode"] = "read-only"
        denied.add("write")
        restricted.update(("shell", "web"))  # no other client has that sandbox
    elif "workspace-write" in modes:
        client_settings["sandbox_mode"] = "workspace-write"
        notes.append("its sandbox applies only on codex")
    elif modes:
        notes.append("`danger-full-access` is not imported, since it removes the sandbox")
    if document.get("web_search", "disabled") != "disabled":
        notes.append("the `web_search` mode is not imported")
    # A disabled feature may be delegation, which only an explicit allowlist removes.
    is_restricted = bool(denied) or "false" in document.values()

    servers = get_mapping(document, "mcp_servers")
    is_excluded = create_server_filter(servers, "enabled_tools", "disabled_tools")

    def is_mcp_tool_denied(server: str, tool: str) -> bool:
        """Granted MCP tools are pre-approved, so one that needs an approval is not granted."""
        definition = get_mapping(servers, server)
        mode = get_mapping(get_mapping(definition, "tools"), tool).get("approval_mode")
        mode = mode or definition.get("default_tools_approval_mode", "auto")
        return is_excluded(server, tool) or mode not in ("auto", "approve")

    return ClientAgent(
        client_settings,
        [c for c in BUILTIN_CAPABILITIES if c not in denied] if is_restricted else None,
        restricted_tools=restricted,
        mcp_entries=[
            (name, tool)
            for name in servers
            if get_mapping(servers, name).get("enabled") != "false"
            for tool in list_entries(get_mapping(servers, name).get("enabled_tools", "*"))
        ],
        is_mcp_tool_denied=is_mcp_tool_denied,
        inherits_mcp_tools=True,
        notes=notes,
    )


AGENT_FORMAT = AgentFormat(
    client="codex",
    path_pattern=r"(?i)\.toml$",
    auxiliary_tools=(),
    keys=("default_permissions", "mcp_servers", *(key for key, _ in _DISABLED_CAPABILITIES)),
    harmless_keys=(
        "approval_policy",
        "sandbox_workspace_write",
        "shell_environment_policy",
        "tool_output_token_limit",
    ),
    read_agent=read_agent,
)
