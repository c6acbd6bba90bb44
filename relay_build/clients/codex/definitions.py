"""Codex's built-in tools and settings."""

from typing import Any

from relay_build.core.fields import CAPABILITY_LIST, SINGLE_LINE_STRING, FieldSpec, create_enum_type

# capability -> the settings that disable it, and its tool's name in a hook
DISABLING_SETTINGS: dict[str, tuple[dict[str, Any], str]] = {
    "read": ({"features.view_image": False}, "view_image"),
    "write": ({"features.image_generation": False}, "apply_patch"),
    "shell": ({"features.shell_tool": False}, "Bash"),
    "web": ({"web_search": "disabled"}, "web_search"),
}
SANDBOX_MODES = ("read-only", "workspace-write")

SETTING_FIELDS = {
    "model": FieldSpec(SINGLE_LINE_STRING, "The model."),
    "model_reasoning_effort": FieldSpec(SINGLE_LINE_STRING, "The reasoning effort."),
    "model_reasoning_summary": FieldSpec(SINGLE_LINE_STRING, "The reasoning summary's detail."),
    "model_verbosity": FieldSpec(SINGLE_LINE_STRING, "The length of responses."),
    "sandbox_mode": FieldSpec(create_enum_type(*SANDBOX_MODES), "The sandbox for commands."),
    "builtin_tools": FieldSpec(CAPABILITY_LIST, "Overrides the agent's builtin_tools on Codex."),
}
