"""The names that `--target` accepts, available without importing a client adapter."""

from __future__ import annotations

from relay_build.core.diagnostics import create_build_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# client -> the path of an installed agent file, or "" if such a file cannot enforce an allowlist
AGENT_FILE_PATTERNS = {
    "claude": ".claude/agents/{}.md",
    "codex": "",  # a role has its parent's tools, regardless of its file
    "copilot": ".github/agents/{}.agent.md",
    "gemini": ".gemini/agents/{}.md",
    "opencode": ".opencode/agents/{}.md",
}
CLIENT_NAMES = tuple(AGENT_FILE_PATTERNS)
CATALOG_TARGET = "catalog"
TARGET_NAMES = (*CLIENT_NAMES, CATALOG_TARGET)
RELAY_TARGET = "relay"  # for `install` only: the pool that relay reads
INSTALL_TARGETS = (*filter(AGENT_FILE_PATTERNS.get, CLIENT_NAMES), RELAY_TARGET)
CLAUDE_PLUGIN_DIRECTORY = ".claude/skills/relay-build"


def validate_target_names(
    names: Iterable[str], choices: tuple[str, ...] = TARGET_NAMES
) -> tuple[str, ...]:
    selected_names = (names,) if isinstance(names, str) else tuple(names)
    for name in selected_names:
        if name not in choices:
            hint = f"choose from {', '.join(choices)}"
            raise create_build_error(f"unknown target '{name}'", hint)
    return selected_names
