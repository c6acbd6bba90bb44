"""OpenCode's built-in tools, reserved names and settings."""

from relay_build.clients.setting_types import (
    create_builtin_tools_field,
    create_count_type,
    create_pattern_type,
    create_range_type,
)
from relay_build.core.fields import (
    BOOLEAN,
    SINGLE_LINE_STRING,
    FieldSpec,
    FieldType,
    ParseContext,
    Schema,
    create_enum_type,
    parse_mapping,
    parse_single_line_string,
)
from relay_build.core.servers import ProjectSettings
from relay_build.core.yaml_node import YamlNode

TOOL_GROUPS = {
    "read": ("read", "glob", "grep", "lsp", "skill"),
    "write": ("edit",),  # also the permission for `write` and `apply_patch`
    "shell": ("bash",),
    "web": ("webfetch", "websearch"),
}
# In a group, but without its capability when alone.
AUXILIARY_TOOLS = ("glob", "lsp", "skill")
UNGROUPED_TOOLS = ("todowrite",)
AGENT_MODES = ("primary", "subagent", "all")
RESERVED_AGENT_NAMES = ("build", "plan", "general", "explore", "title", "summary", "compaction")
# An integer key sorts first in JavaScript and becomes the default agent; the others crash it.
UNSUPPORTED_ID_PATTERN = (
    r"^(0|[1-9]\d*|constructor|to(Locale)?String|valueOf|\w+(Property|Of|Enumerable)|__\w+__)$"
)

_ACTION = create_enum_type("allow", "ask", "deny")
# OpenCode does not start if one of these permissions has patterns.
PERMISSIONS_WITHOUT_PATTERNS = ("todowrite", "question", "webfetch", "websearch", "doom_loop")


def _parse_permission(node: YamlNode, context: ParseContext) -> dict[str, object]:
    """Keeps the order of the rules, since the last match applies."""
    rules: dict[str, object] = {}
    for key, rule in parse_mapping(node, context, "tool: action").values():
        name = parse_single_line_string(key, context)
        if isinstance(rule.value, dict) and name not in PERMISSIONS_WITHOUT_PATTERNS:
            rules[name] = {
                parse_single_line_string(pattern, context): _ACTION.parse(action, context)
                for pattern, action in rule.value.values()
            }
        else:
            rules[name] = _ACTION.parse(rule, context)
    return rules


def _create_permission_schema(settings: ProjectSettings) -> Schema:
    action = _ACTION.get_schema(settings)
    patterns = {"type": "object", "additionalProperties": action}
    return {"type": "object", "additionalProperties": {"anyOf": [action, patterns]}}


SETTING_FIELDS = {
    "model": FieldSpec(
        create_pattern_type("[^/ ]+/.+", "provider/model for `model`"),
        "The model, as provider/model.",
    ),
    "variant": FieldSpec(SINGLE_LINE_STRING, "The model's variant."),
    "temperature": FieldSpec(create_range_type("temperature", 2), "The sampling temperature."),
    "top_p": FieldSpec(create_range_type("top_p", 1), "Nucleus sampling."),
    "steps": FieldSpec(create_count_type("steps"), "The limit of tool-calling steps in a turn."),
    "reasoningEffort": FieldSpec(SINGLE_LINE_STRING, "The provider's reasoning effort."),
    "textVerbosity": FieldSpec(SINGLE_LINE_STRING, "The provider's length of responses."),
    "mode": FieldSpec(create_enum_type(*AGENT_MODES), "How the installed agent is started."),
    "hidden": FieldSpec(BOOLEAN, "Omits the installed subagent from the @ menu."),
    "color": FieldSpec(
        create_pattern_type(
            "#[0-9a-fA-F]{6}|primary|secondary|accent|success|warning|error|info",
            "#RRGGBB or a theme colour for `color`",
        ),
        "The agent's colour.",
    ),
    "permission": FieldSpec(
        FieldType(_parse_permission, _create_permission_schema),
        "OpenCode's permission rules. They cannot allow a tool that the agent lacks.",
    ),
    "builtin_tools": create_builtin_tools_field("opencode", TOOL_GROUPS, UNGROUPED_TOOLS),
}
