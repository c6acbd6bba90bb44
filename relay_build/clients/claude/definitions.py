"""Claude Code's built-in tools, reserved names and settings."""

import re

from relay_build.clients.setting_types import create_count_type
from relay_build.core.fields import (
    BOOLEAN,
    SINGLE_LINE_STRING,
    STRING,
    STRING_LIST,
    FieldSpec,
    FieldType,
    ParseContext,
    create_enum_type,
    parse_string_list,
)
from relay_build.core.yaml_node import YamlNode

TOOL_GROUPS = {
    "read": ("Read", "Glob", "Grep"),
    "write": ("Write", "Edit", "NotebookEdit"),
    "shell": ("Bash", "Monitor", "TaskStop"),
    "web": ("WebFetch", "WebSearch"),
}
# In a group, but without its capability when alone.
AUXILIARY_TOOLS = ("Glob", "NotebookEdit", "Monitor", "TaskStop")
# In no group: a skill can run commands, and entering a worktree writes files.
UNGROUPED_TOOLS = (
    "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree", "Skill",
    "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TodoWrite", "ToolSearch",
)  # fmt: skip
DEFAULT_TOOLS = (*(tool for tools in TOOL_GROUPS.values() for tool in tools), *UNGROUPED_TOOLS)
DELEGATION_TOOLS = ("Agent", "Task", "Workflow")
MEMORY_TOOLS = ("Read", "Write", "Edit")  # `memory` adds them to an agent file's `tools`
BUILTIN_TOOL_NAME = re.compile("[A-Z][A-Za-z]*")
RESERVED_SERVER_NAMES = ("workspace", "computer-use", "claude-in-chrome", "ide")
RESERVED_AGENT_NAMES = ("Plan", "Explore", "general-purpose", "claude", "statusline-setup", "fork")
UNSUPPORTED_ID_PATTERN = "^-"
# Without `auto` and `bypassPermissions`, which run any tool without the user's approval.
PERMISSION_MODES = ("default", "manual", "acceptEdits", "dontAsk", "plan")


def _parse_builtin_tools(node: YamlNode, context: ParseContext) -> tuple[str, ...]:
    items = parse_string_list(node, context)
    for name, item in items.items():
        if not BUILTIN_TOOL_NAME.fullmatch(name):
            hint = "name tools such as Read or Bash; MCP tools go under `tools` or `mcp_tools`"
            context.diagnostics.add_error(item, f"'{name}' is not a built-in tool of claude", hint)
    return tuple(items)


SETTING_FIELDS = {
    "model": FieldSpec(SINGLE_LINE_STRING, "An alias such as opus, or a model's full name."),
    "effort": FieldSpec(SINGLE_LINE_STRING, "The reasoning effort."),
    "color": FieldSpec(SINGLE_LINE_STRING, "The installed agent's colour."),
    "permissionMode": FieldSpec(create_enum_type(*PERMISSION_MODES), "How calls are approved."),
    "skills": FieldSpec(STRING_LIST, "The skills that the installed agent preloads."),
    "maxTurns": FieldSpec(create_count_type("maxTurns"), "The installed agent's turn limit."),
    "memory": FieldSpec(
        create_enum_type("user", "project", "local"),
        "The scope of the installed agent's memory. It needs Write and Edit in the allowlist.",
    ),
    "background": FieldSpec(BOOLEAN, "Runs the installed agent as a background task."),
    "isolation": FieldSpec(create_enum_type("worktree"), "Runs the installed agent in a worktree."),
    "initialPrompt": FieldSpec(STRING, "The first user message under `claude --agent`."),
    "omitClaudeMd": FieldSpec(BOOLEAN, "Runs the installed agent without CLAUDE.md files."),
    "autoCompactWindow": FieldSpec(
        create_count_type("autoCompactWindow"), "The token count at which a subagent compacts."
    ),
    "builtin_tools": FieldSpec(
        FieldType(_parse_builtin_tools, STRING_LIST.get_schema),
        "Claude Code's built-in tools by name; overrides the agent's builtin_tools.",
    ),
}
