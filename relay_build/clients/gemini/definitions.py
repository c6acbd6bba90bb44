"""Gemini CLI's built-in tools, reserved names and settings."""

from relay_build.clients.setting_types import (
    create_builtin_tools_field,
    create_count_type,
    create_range_type,
)
from relay_build.core.fields import SINGLE_LINE_STRING, FieldSpec

TOOL_GROUPS = {
    "read": ("read_file", "read_many_files", "list_directory", "glob", "grep_search"),
    "write": ("write_file", "replace"),
    "shell": ("run_shell_command", "list_background_processes", "read_background_output"),
    "web": ("web_fetch", "google_web_search", "browser_agent"),
}
# In a group, but without its capability when alone.
AUXILIARY_TOOLS = ("list_directory", "glob", "list_background_processes", "read_background_output")
UNGROUPED_TOOLS = ("activate_skill", "write_todos")
MAIN_AGENT_TOOLS = ("list_background_processes", "read_background_output", "browser_agent")
ALWAYS_ALLOWED_TOOLS = ("invoke_agent", "complete_task", "update_topic", "write_todos")
RESERVED_AGENT_NAMES = ("generalist", "codebase_investigator", "cli_help", "browser_agent")
UNSUPPORTED_ID_PATTERN = "^_|[A-Z]"

SETTING_FIELDS = {
    "model": FieldSpec(SINGLE_LINE_STRING, "The model."),
    "temperature": FieldSpec(
        create_range_type("temperature", 2), "The installed agent's sampling temperature."
    ),
    "max_turns": FieldSpec(create_count_type("max_turns"), "The installed agent's turn limit."),
    "timeout_mins": FieldSpec(
        create_count_type("timeout_mins"), "The installed agent's timeout, in minutes."
    ),
    "display_name": FieldSpec(SINGLE_LINE_STRING, "The installed agent's display name."),
    "builtin_tools": create_builtin_tools_field("gemini", TOOL_GROUPS, UNGROUPED_TOOLS),
}
