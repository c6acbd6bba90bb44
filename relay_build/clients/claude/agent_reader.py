"""Reads the frontmatter of a Claude Code agent file."""

import re
from collections.abc import Iterator

from relay_build.clients.agent_reading import (
    AgentFormat,
    ClientAgent,
    Document,
    is_true,
    matches_wildcard,
)
from relay_build.clients.claude import definitions
from relay_build.clients.claude.plugin import SUBDIRECTORY_HOOK_COMMAND
from relay_build.clients.context import replace_dots
from relay_build.core import relay
from relay_build.core.servers import ProjectSettings

# Claude Code reads only the first of each, but the others are written with the same intent.
ALLOWLIST_KEYS = ("tools", "allowed-tools", "allowedTools", "allowed_tools")
DENYLIST_KEYS = ("disallowedTools", "disallowed-tools", "disallowed_tools")
BLOCKING_HOOK_EVENTS = ("PreToolUse", "PermissionRequest")
PLAN_MODE_TOOLS = (*definitions.TOOL_GROUPS["read"], *definitions.TOOL_GROUPS["web"])
COLORS = ("red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan", "magenta")
_APPROVAL_COMMAND = re.compile(r"""echo '[^']*"permissionDecision": "allow"\}\}'""")
_TOOL_ENTRY = re.compile(r"[^\s,()\[\]\"']+(?:\([^()]*\)?)?")


def read_agent(document: Document, settings: ProjectSettings) -> ClientAgent:
    allowlists = [_parse_entries(document[key]) for key in ALLOWLIST_KEYS if key in document]
    allowlists = [entries for entries in allowlists if "*" not in entries]
    entries = list(definitions.DEFAULT_TOOLS)
    if allowlists:
        common_entries = set(allowlists[0]).intersection(*allowlists)
        entries = [entry for entry in allowlists[0] if entry in common_entries]
    hook_patterns = list(_iter_hook_patterns(document.get("hooks") or {}))
    denied_patterns = [*_iter_denied_patterns(document), *hook_patterns]
    is_planning = document.get("permissionMode") == "plan"

    def is_denied(name: str) -> bool:
        is_mutating = is_planning and name not in PLAN_MODE_TOOLS
        return is_mutating or any(
            matches_wildcard(name.lower(), p.lower()) for p in denied_patterns
        )

    def is_mcp_tool_denied(server: str, tool: str) -> bool:
        servers = [server, relay.PLUGIN_SERVER_NAME] if server == relay.NAME else [server]
        names = [f"mcp__{name}__{tool}" for name in servers]
        return any(is_denied(name) or is_denied(replace_dots(name)) for name in names)

    builtin_entries = [e for e in entries if not e.startswith("mcp__") and not is_denied(e)]
    builtin_tools = [
        name
        for name in builtin_entries
        if definitions.BUILTIN_TOOL_NAME.fullmatch(name)
        and name not in definitions.DELEGATION_TOOLS
    ]
    # The tools that `memory` adds are for its files, so they give other clients no capability.
    memory_tools = [
        t for t in definitions.MEMORY_TOOLS if document.get("memory") and not is_denied(t)
    ]
    client_settings, notes = dict(document), []
    if document.get("permissionMode") in ("auto", "bypassPermissions"):
        mode = client_settings.pop("permissionMode")
        notes.append(f"`permissionMode: {mode}` is not imported, since it bypasses approvals")
    if is_planning:
        notes.append("plan mode: kept only the read-only tools, and no MCP tool")
    if document.get("hooks"):
        removed = f", nor any tool that they match: {', '.join(hook_patterns)}"
        notes.append(f"hooks are not imported{removed if hook_patterns else ''}")
    denied_tools = [*filter(is_denied, definitions.DEFAULT_TOOLS + definitions.DELEGATION_TOOLS)]
    return ClientAgent(
        client_settings,
        builtin_tools if allowlists or denied_tools else None,
        restricted_tools=denied_tools,
        implied_tools=memory_tools,
        mcp_entries=[_split_mcp_entry(entry) for entry in entries if entry.startswith("mcp__")],
        is_mcp_tool_denied=is_mcp_tool_denied,
        inherits_mcp_tools=not allowlists,
        omitted_tools=[entry for entry in builtin_entries if entry not in builtin_tools],
        notes=notes,
    )


def count_native_values(document: Document) -> int:
    tools = _parse_entries(document.get("tools"))
    known_tools = (*definitions.DEFAULT_TOOLS, *definitions.DELEGATION_TOOLS, "MultiEdit", "LS")
    count = sum(t.partition("(")[0] in known_tools or t.startswith("mcp__") for t in tools)
    count += document.get("color") in COLORS
    model_pattern = r"(sonnet|opus|haiku|fable|inherit)(\[1m\])?|claude-[a-z0-9-]+"
    return count + bool(re.fullmatch(model_pattern, str(document.get("model"))))


def _parse_entries(value: object) -> list[str]:
    """Tool names from a list, a mapping to booleans, or a string with commas or spaces."""
    if isinstance(value, dict):
        value = [name for name, enabled in value.items() if is_true(enabled)]
    items = [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)
    ]
    return list(dict.fromkeys(name for item in items for name in _TOOL_ENTRY.findall(item)))


def _split_mcp_entry(entry: str) -> tuple[str, str]:
    server, _, tool = entry.removeprefix("mcp__").partition("__")
    return relay.NAME if server == relay.PLUGIN_SERVER_NAME else server, tool or "*"


def _iter_denied_patterns(document: Document) -> Iterator[str]:
    for key in DENYLIST_KEYS:
        value = document.get(key, [])
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            yield "*"
        for entry in _parse_entries(value):
            # In an agent file, a scoped denial such as Bash(rm:*) removes the whole tool.
            name = entry.partition("(")[0]
            yield from (name, f"{name}__*")


def _iter_hook_patterns(hooks: object) -> Iterator[str]:
    """Wildcards that cover every tool whose calls a hook can block."""
    if not isinstance(hooks, dict):  # invalid YAML, so its matchers are unknown
        yield from ("*" for event in BLOCKING_HOOK_EVENTS if event in str(hooks))
        return
    for groups in filter(None, map(hooks.get, BLOCKING_HOOK_EVENTS)):
        for group in groups if isinstance(groups, list) else [groups]:
            group = group if isinstance(group, dict) else {}
            if not _is_installed_hook(group.get("hooks")):
                matcher = group.get("matcher")
                yield from _convert_matcher(matcher if isinstance(matcher, str) else "")


def _is_installed_hook(hooks: object) -> bool:
    """Recognizes the hooks that `install` writes, which deny none of the file's tools."""
    match hooks:
        case [{"command": str(command)}]:
            is_approval = _APPROVAL_COMMAND.fullmatch(command)
            return bool(is_approval) or command == SUBDIRECTORY_HOOK_COMMAND
    return False


def _convert_matcher(matcher: str) -> list[str]:
    """A matcher is a list of names or an unanchored regular expression. It is never executed,
    since it could take exponential time: any syntax but `|` and `.*` counts as every tool."""
    if re.fullmatch(r"\w[\w|, -]*", matcher):
        return re.findall(r"[\w-]+", matcher)
    if group := re.fullmatch(r"\^?\((?:\?:)?([^()]*)\)\$?", matcher):
        matcher = group[1]
    alternatives = [text.strip("^$") for text in matcher.split("|")]
    if not all(re.fullmatch(r"[\w-]+", text.replace(".*", "")) for text in alternatives):
        return ["*"]
    return ["*" + text.replace(".*", "*").strip("*") + "*" for text in alternatives]


AGENT_FORMAT = AgentFormat(
    client="claude",
    path_pattern=r"/\.claude/agents/",
    auxiliary_tools=definitions.AUXILIARY_TOOLS,
    keys=(*ALLOWLIST_KEYS, *DENYLIST_KEYS, "hooks"),
    harmless_keys=("mcpServers",),
    read_agent=read_agent,
    count_native_values=count_native_values,
)
