"""Renders Claude Code plugins whose hooks enforce the pool on subagents."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from relay_build.bundle_format.plugin import PLUGIN_CONFIG_FILE
from relay_build.core import relay
from relay_build.core.model import FileContents
from relay_build.core.serialization import serialize_json
from relay_build.core.targets import CLAUDE_PLUGIN_DIRECTORY
from relay_build.system.files import compute_digest

if TYPE_CHECKING:
    from relay_build.bundle_format.plugin import PluginConfig

PROJECT_PLUGIN_NAME = "relay-build"
PLUGIN_MANIFEST_FILE = ".claude-plugin/plugin.json"
_HOOK_COMMAND = 'relay-build hook "${CLAUDE_PLUGIN_ROOT}"'
# The shell excludes the main conversation, which must keep working without relay-build. It uses
# the same shell as relay's own hooks. In JSON, an unescaped "agent_type" can only be a key.
_SUBAGENT_HOOK_COMMAND = (
    """event=$(cat); case $event in *'"agent_type":'*) ;; *) exit 0 ;; esac; """
    f"""printf %s "$event" | {_HOOK_COMMAND} || exit 2"""
)
# In a subdirectory, Claude Code loads the project's agent files, but not its plugin.
SUBDIRECTORY_HOOK_COMMAND = (
    f'[ -d "$CLAUDE_PROJECT_DIR/{CLAUDE_PLUGIN_DIRECTORY}" ] || '
    f"relay-build hook {CLAUDE_PLUGIN_DIRECTORY} || exit 2"
)
_RELAY_PREFIXES = [f"mcp__{server}__" for server in (relay.NAME, relay.PLUGIN_SERVER_NAME)]
RELAY_TOOL_PATTERN = f"^(?:{'|'.join(_RELAY_PREFIXES)})"


def render_project_plugin(
    agent_ids: Iterable[str], pool_path: str | None, session_path: str | None
) -> FileContents:
    """The plugin beside installed agents. Paths, in and out, are relative to the project root."""
    config: PluginConfig = {
        "servers": dict.fromkeys(_RELAY_PREFIXES, relay.NAME),
        "agent_types": {agent_id: agent_id for agent_id in sorted(agent_ids)},
        "pool": pool_path,
        "session": session_path,
        "members": None,
    }
    roster_pattern = f"{RELAY_TOOL_PATTERN}(?:start_session|list_agents|list_pool_agents)$"
    hooks = {
        "PreToolUse": create_hook(
            RELAY_TOOL_PATTERN, command=_SUBAGENT_HOOK_COMMAND, onFailure="block"
        ),
        "PostToolUse": create_hook(roster_pattern, command=_HOOK_COMMAND),
        "SubagentStart": create_hook("", command=_HOOK_COMMAND),
    }
    description = "Enforces the agent pool on subagents' calls to relay"
    files = render_plugin_files(PROJECT_PLUGIN_NAME, description, config, hooks, {})
    return {f"{CLAUDE_PLUGIN_DIRECTORY}/{path}": data for path, data in files.items()}


def create_hook(matcher: str, **options: object) -> list[dict[str, object]]:
    return [{"matcher": matcher, "hooks": [{"type": "command", **options}]}]


def render_plugin_files(
    name: str,
    description: str,
    config: PluginConfig,
    hooks: Mapping[str, object],
    components: FileContents,
) -> FileContents:
    """Adds the manifest, the hooks and their configuration to `components`."""
    files = components | {
        "hooks/hooks.json": serialize_json({"hooks": hooks}),
        PLUGIN_CONFIG_FILE: serialize_json(config),
    }
    # Claude Code updates a marketplace's plugin only if its version differs.
    digest = compute_digest(b"".join(components.values()))[:12]
    manifest = {
        "name": name,
        "version": f"1.0.0-h{digest}" if components else "1.0.0",
        "description": description,
        "author": {"name": "relay-build"},
    }
    return {PLUGIN_MANIFEST_FILE: serialize_json(manifest), **files}
