"""Checks the user's OpenCode configuration at launch, and merges it with the agent's."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from relay_build.clients.arguments import find_listed_argument, parse_options
from relay_build.clients.opencode.adapter import CONFIG_VARIABLE, format_deny_pattern
from relay_build.clients.protocol import LaunchSetup
from relay_build.core.diagnostics import create_build_error
from relay_build.system.managed_policies import select_system_directory
from relay_build.system.paths import (
    get_config_directory,
    get_home_directory,
    iter_ancestor_directories,
)

MINIMUM_VERSION = "1.19.5"
# A command can select another agent, and a running server has its own config.
REJECTED_ARGUMENTS = ("--agent", "--command", "--attach", "attach")


def find_rejected_argument(arguments: Sequence[str], launch_argv: Sequence[str]) -> str | None:
    checked_tools = _find_custom_tools(".")
    for option in parse_options(arguments):
        is_project = option.name in ("", "dir", "project") and os.path.isdir(option.value)
        if is_project and _find_custom_tools(option.value) - checked_tools:
            return f"directory {option.value}, which has custom tools,"
    return find_listed_argument(arguments, REJECTED_ARGUMENTS, has_short_groups=True)


def plan_launch(client_directory: Path, argv: Sequence[str], env: Mapping[str, str]) -> LaunchSetup:
    _check_managed_config()
    agent_config = env[CONFIG_VARIABLE]
    has_shell = format_deny_pattern("bash") not in json.loads(agent_config)["permission"]
    # Only an allowlist could deny a custom tool, and it would pre-approve the tools that it lists.
    if not has_shell and (tool_paths := _find_custom_tools(".")):
        message = "opencode cannot deny this custom tool to an agent without `shell`"
        raise create_build_error(message, "move it, or use another client", str(min(tool_paths)))
    return LaunchSetup(env={CONFIG_VARIABLE: _merge_user_config(agent_config)})


def _check_managed_config() -> None:
    """It is merged after the agent's config, so these keys would replace the agent's rules."""
    directory = select_system_directory(
        "/etc/opencode", "/Library/Application Support/opencode", "C:/ProgramData/opencode"
    )
    for path in directory.glob("opencode.json*"):
        # Searched, not parsed: the file may have comments and trailing commas.
        if match := re.search(rb'"(default_agent|mode(?="\s*:\s*\{))"', path.read_bytes()):
            message = f"the managed setting {match[1].decode()} overrides the agent's allowlist"
            raise create_build_error(message, "use `relay-build install`", str(path))


def _find_custom_tools(project_directory: str) -> set[Path]:
    parents = [*iter_ancestor_directories(project_directory), get_home_directory()]
    directories = [Path(parent, ".opencode") for parent in parents]
    directories.append(Path(get_config_directory(), "opencode"))
    directories += map(Path, filter(None, [os.environ.get("OPENCODE_CONFIG_DIR")]))
    return {path for directory in directories for path in directory.glob("tool*/*.[jt]s")}


def _merge_user_config(agent_config: str) -> str:
    """Joins the JSON as text: decoding it would undo the escapes that keep {env:X} literal."""
    user_config = os.environ.get(CONFIG_VARIABLE, "").strip() or "{}"
    try:
        user_keys = json.loads(user_config).keys()
        conflict = ", ".join(sorted(user_keys & json.loads(agent_config).keys()))
    except (ValueError, AttributeError):
        conflict = "a value that is not a JSON object"
    if conflict:
        message = f"{CONFIG_VARIABLE} sets {conflict}, which conflicts with the agent's config"
        raise create_build_error(message, "move those settings into opencode.json")
    return f"{user_config[:-1]},{agent_config[1:]}" if user_keys else agent_config
