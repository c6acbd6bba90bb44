"""Reads the frontmatter of an OpenCode agent file, in which the last matching rule applies."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from relay_build.clients.agent_reading import (
    AgentFormat,
    ClientAgent,
    Document,
    get_mapping,
    is_true,
    matches_wildcard,
    split_mcp_name,
)
from relay_build.clients.context import replace_dots
from relay_build.clients.opencode import definitions
from relay_build.clients.permissions import list_known_tools
from relay_build.core.diagnostics import create_build_error
from relay_build.core.servers import ProjectSettings

BUILTIN_TOOLS = list_known_tools("opencode")
# Built-in permissions that contain an underscore, as the name of an MCP tool does.
OTHER_PERMISSIONS = ("external_directory", "doom_loop", "plan_enter", "plan_exit")
EDIT_ALIASES = ("write", "patch")  # in `tools` they set the permission `edit`
REMOVED_TOOLS = ("list", "todoread")
ACTIONS = ("allow", "ask", "deny")
ALLOWED = {"*": "allow"}


class Rule(NamedTuple):
    permission: str  # a tool's name, or a wildcard
    pattern: str  # of its argument, such as a command or a path
    action: str


def read_agent(document: Document, settings: ProjectSettings) -> ClientAgent:
    if is_true(document.get("disable")):
        raise create_build_error("it is disabled")
    rules = [rule for rule in _list_rules(document) if rule.permission not in REMOVED_TOOLS]
    actions = {tool: _evaluate_rules(rules, tool) for tool in BUILTIN_TOOLS}
    builtin_tools = [tool for tool in BUILTIN_TOOLS if not _is_denied(actions[tool])]
    client_settings = {**document, "permission": _select_conditions(rules, builtin_tools)}
    if "maxSteps" in document:
        client_settings.setdefault("steps", document["maxSteps"])

    named_permissions = {rule.permission for rule in rules}
    granting_names = dict.fromkeys(
        rule.permission
        for rule in rules
        if rule.action != "deny" and rule.permission not in (*BUILTIN_TOOLS, "*")
    )
    mcp_names = [name for name in granting_names if "_" in name and name not in OTHER_PERMISSIONS]
    return ClientAgent(
        client_settings,
        builtin_tools if any(rule.action != "allow" for rule in rules) else None,
        restricted_tools=[
            tool
            for tool in BUILTIN_TOOLS
            if actions[tool] != ALLOWED and (tool in builtin_tools or tool in named_permissions)
        ],
        mcp_entries=[split_mcp_name(name, settings) for name in mcp_names],
        # Granted MCP tools are pre-approved, so `ask` grants nothing.
        is_mcp_tool_denied=lambda server, tool: (
            _evaluate_rules(rules, replace_dots(f"{server}_{tool}")) != ALLOWED
        ),
        inherits_mcp_tools=not _is_denied(_evaluate_rules(rules, "server_tool")),
        omitted_tools=[
            name
            for name in granting_names
            if name not in mcp_names
            and (name not in OTHER_PERMISSIONS or "allow" in _evaluate_rules(rules, name).values())
        ],
        notes=[
            f"`{key}` is not a valid mapping, so it denies every tool"
            for key in ("tools", "permission", "permissions")
            if not isinstance(document.get(key) or {}, dict) and document[key] not in ACTIONS
        ],
    )


def count_native_values(document: Document) -> int:
    tools = get_mapping(document, "tools").keys() & {*BUILTIN_TOOLS, *EDIT_ALIASES, "task", "*"}
    return len(tools) + ("/" in str(document.get("model")))


def _list_rules(document: Document) -> list[Rule]:
    tools = document.get("tools") or {}
    permission = {"*": "deny"}  # for a `tools` that is no mapping, which OpenCode rejects
    if isinstance(tools, dict):
        permission = {}
        for name, is_enabled in tools.items():
            name = "edit" if name in EDIT_ALIASES else name
            permission[name] = "allow" if is_true(is_enabled) else "deny"
    rules = list(_iter_rules(permission | _expand_shorthand(document.get("permission"))))
    # OpenCode ignores `permissions`, and an alias outside `tools`. Their denials still apply here.
    ignored_rules = [
        *(rule for rule in rules if rule.permission in EDIT_ALIASES),
        *_iter_rules(_expand_shorthand(document.get("permissions"))),
    ]
    return [rule for rule in rules if rule.permission not in EDIT_ALIASES] + [
        Rule("edit" if name in EDIT_ALIASES else name, pattern, "deny")
        for name, pattern, action in ignored_rules
        if action != "allow"
    ]


def _expand_shorthand(permission: object) -> dict[str, object]:
    return permission if isinstance(permission, dict) else {"*": permission} if permission else {}


def _iter_rules(permission: Document) -> Iterator[Rule]:
    for name, rule in permission.items():
        for pattern, action in (rule if isinstance(rule, dict) else {"*": rule}).items():
            yield Rule(name.removesuffix(" *"), pattern, action if action in ACTIONS else "deny")


def _evaluate_rules(rules: Iterable[Rule], tool: str) -> dict[str, str]:
    """Argument pattern -> action for one tool, without the rules that a later one overrides."""
    return _merge_rules([Rule(tool, "*", "allow"), *_select_rules(rules, tool)])


def _select_rules(rules: Iterable[Rule], tool: str) -> list[Rule]:
    return [rule for rule in rules if matches_wildcard(tool, rule.permission)]


def _merge_rules(rules: Iterable[Rule]) -> dict[str, str]:
    actions: dict[str, str] = {}
    for _, pattern, action in rules:
        if pattern == "*":
            actions.clear()
        actions.pop(pattern, None)
        actions[pattern] = action
    return ALLOWED if actions.get("*") == "allow" and len(set(actions.values())) == 1 else actions


def _is_denied(actions: dict[str, str]) -> bool:
    return set(actions.values()) == {"deny"}


def _select_conditions(rules: list[Rule], builtin_tools: list[str]) -> dict[str, object]:
    """The rules that an allowlist cannot express, as the `permission` setting."""
    other_rules: dict[str, list[Rule]] = {}  # wildcards, custom tools, external_directory
    for rule in rules:
        # An allowlist already denies delegation, and every other name with an underscore.
        is_covered = rule.permission in (*BUILTIN_TOOLS, "task") or (
            "_" in rule.permission and not rule.permission.startswith(("doom", "external", "*"))
        )
        if rule.action != "allow" and not is_covered:
            other_rules.setdefault(rule.permission, []).append(rule)
    conditions = {name: _merge_rules(group) for name, group in other_rules.items()}
    for tool in builtin_tools:
        tool_rules = _select_rules(rules, tool)
        if any(rule.action != "allow" for rule in tool_rules):
            conditions[tool] = _merge_rules(tool_rules)
    return {name: _format_rule(name, actions) for name, actions in conditions.items()}


def _format_rule(permission: str, actions: dict[str, str]) -> object:
    if list(actions) == ["*"] or permission in definitions.PERMISSIONS_WITHOUT_PATTERNS:
        return max(actions.values(), key=ACTIONS.index)  # the narrowest
    return actions


AGENT_FORMAT = AgentFormat(
    client="opencode",
    path_pattern=r"/\.?opencode/agents?/",
    auxiliary_tools=definitions.AUXILIARY_TOOLS,
    keys=("tools", "permissions", "maxSteps", "disable"),
    read_agent=read_agent,
    count_native_values=count_native_values,
    requires_name=False,
)
