"""Copilot CLI's built-in tools, reserved names and settings."""

from relay_build.clients.setting_types import create_builtin_tools_field
from relay_build.core.fields import BOOLEAN, SINGLE_LINE_STRING, STRING, FieldSpec, create_enum_type

TOOL_GROUPS = {
    "read": ("view", "grep", "rg", "glob"),
    "write": ("create", "edit", "apply_patch"),
    "shell": ("bash", "read_bash", "stop_bash", "list_bash"),
    "web": ("web_fetch",),
}
# In a group, but without its capability when alone.
AUXILIARY_TOOLS = ("glob", "read_bash", "stop_bash", "list_bash")
# Without `task`, whose subagents have every tool.
UNGROUPED_TOOLS = ("skill", "sql", "update_todo", "ask_user")
# What an entry of an agent file's `tools` enables, by its lower-case name after any slash.
TOOL_ALIASES = {
    alias: tools
    for aliases, tools in {
        "read readfile notebookread": ("view",),
        "search codebase": ("grep", "rg", "glob"),
        "grep textsearch": ("grep", "rg"),
        "filesearch": ("glob",),
        "edit write multiedit notebookedit": TOOL_GROUPS["write"],
        "editfiles": ("edit", "apply_patch"),
        "createfile createdirectory": ("create",),
        "execute shell bash powershell runcommands runinterminal": TOOL_GROUPS["shell"],
        "web fetch webfetch websearch": TOOL_GROUPS["web"],
        "todo todos todowrite": ("update_todo",),
    }.items()
    for alias in aliases.split()
}
RESERVED_AGENT_NAMES = (
    "general-purpose", "explore", "task", "code-review", "research", "security-review",
    "rem-agent", "rubber-duck",
)  # fmt: skip
UNSUPPORTED_ID_PATTERN = ""

SETTING_FIELDS = {
    "model": FieldSpec(SINGLE_LINE_STRING, "The model."),
    "reasoning-effort": FieldSpec(SINGLE_LINE_STRING, "The reasoning effort."),
    "name": FieldSpec(SINGLE_LINE_STRING, "The installed agent's name in menus and delegation."),
    "user-invocable": FieldSpec(BOOLEAN, "Whether a user can select the installed agent."),
    "disable-model-invocation": FieldSpec(BOOLEAN, "Stops the model from delegating to it."),
    "target": FieldSpec(create_enum_type("vscode", "github-copilot"), "Where it is available."),
    "argument-hint": FieldSpec(STRING, "The placeholder of the chat input in VS Code."),
    "builtin_tools": create_builtin_tools_field("copilot", TOOL_GROUPS, UNGROUPED_TOOLS),
}
