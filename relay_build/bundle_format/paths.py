"""Paths in a bundle, relative to its root."""

from __future__ import annotations

from relay_build.core import relay
from relay_build.core.targets import CATALOG_TARGET, CLIENT_NAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MANIFEST_FILE = "manifest.json"
CATALOG_FILE = "catalog.md"
GATEWAY_FILE = "gateway.json"
SHARED_FILES = (".gitattributes", ".gitignore", CATALOG_FILE, GATEWAY_FILE)
AGENTS_DIRECTORY = "agents"
SESSIONS_DIRECTORY = "sessions"
STATE_DIRECTORY = ".relay-build"

PROMPT_FILE = "system-prompt.md"
TOOLS_FILE = "tools.json"
MCP_CONFIG_FILE = "mcp.json"
METADATA_FILE = "agent.json"
AGENT_FILES = (PROMPT_FILE, TOOLS_FILE, MCP_CONFIG_FILE, METADATA_FILE)
LAUNCH_FILE = "launch.json"  # in each client's directory

BUNDLE_VARIABLE = "RELAY_BUNDLE"
BUNDLE_PLACEHOLDER = "${RELAY_BUNDLE}"
MAX_PATH_LENGTH = 249


def get_agent_path(agent_id: str, *parts: str) -> str:
    return "/".join((AGENTS_DIRECTORY, agent_id, *parts))


def get_session_path(session_id: str) -> str:
    return f"{SESSIONS_DIRECTORY}/{session_id}"


def get_agent_id(path: str) -> str:
    """The agent that `path` belongs to, or "" for a shared file."""
    return path.split("/")[1] if path.startswith(f"{AGENTS_DIRECTORY}/") else ""


def is_allowed_path(path: str) -> bool:
    """A manifest from git or from an archive is untrusted, and may list only such paths."""
    parts = path.split("/")
    return path in SHARED_FILES or (
        len(parts) > 2
        and len(path) <= MAX_PATH_LENGTH
        and parts[0] == AGENTS_DIRECTORY
        and relay.is_valid_id(parts[1])
        and all(
            relay.is_valid_id(segment)
            for part in parts[2:]
            for segment in part.removeprefix(".").split(".")
        )
    )


def is_generated_agent_path(path: str) -> bool:
    """Whether a build could have written `path` for an agent, unlike a user's file beside it."""
    if not get_agent_id(path) or not is_allowed_path(path):
        return False
    name, *rest = path.split("/")[2:]
    return name in CLIENT_NAMES and rest[-1] != ".DS_Store" if rest else name in AGENT_FILES


def find_built_targets(paths: Iterable[str]) -> set[str]:
    """The targets of the bundle that consists of `paths`."""
    targets = set()
    for path in paths:
        if path == CATALOG_FILE:
            targets.add(CATALOG_TARGET)
        elif path.endswith(LAUNCH_FILE) and (client := path.split("/")[-2:][0]) in CLIENT_NAMES:
            targets.add(client)
    return targets
