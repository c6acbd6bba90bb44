"""Checks the arguments and the managed settings with which Claude Code would start."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from relay_build.bundle_format.proxy_arguments import PROJECT_ROOT_VARIABLE, format_endpoint
from relay_build.bundle_format.servers import is_proxy_entry
from relay_build.clients.agent_reading import get_mapping
from relay_build.clients.arguments import find_listed_argument
from relay_build.clients.protocol import LaunchSetup
from relay_build.core import relay
from relay_build.core.diagnostics import create_build_error
from relay_build.system import managed_policies
from relay_build.system.paths import get_home_directory

MINIMUM_VERSION = "2.1.358"
REJECTED_ARGUMENTS = (
    # These replace an option of the launch, disable its hook, or add servers.
    "--agent", "--agents", "--append-system-prompt-file", "--bare", "--managed-settings",
    "--mcp-config", "--safe-mode", "--settings", "--system-prompt-snapshot", "--tools",
    # These run the conversation in another process.
    "--background", "--bg", "--cloud", "--desktop", "--environment", "--remote", "--teleport",
    "agents", "attach", "remote-control", "respawn", "ultrareview",
)  # fmt: skip


def find_rejected_argument(arguments: Sequence[str], launch_argv: Sequence[str]) -> str | None:
    return find_listed_argument(arguments, REJECTED_ARGUMENTS)


def plan_launch(client_directory: Path, argv: Sequence[str], env: Mapping[str, str]) -> LaunchSetup:
    _check_managed_settings(client_directory, env)
    relay_directory = env.get("RELAY_DIR") or f"{env.get(PROJECT_ROOT_VARIABLE) or '.'}/.relay"
    return LaunchSetup(
        # A resumed conversation would otherwise keep the prompt of the agent that started it.
        argv=[*argv, "--system-prompt-snapshot=off"],
        # relay's edit guard and Stop hook are shell scripts that find no orchestrator's state file
        # below a missing directory. relay's server normalizes the path, and so is unaffected.
        env={"RELAY_DIR": f"{relay_directory}/not-the-orchestrator/.."},
    )


def _check_managed_settings(client_directory: Path, env: Mapping[str, str]) -> None:
    """The proxy and the gateway enforce the allowlist themselves; other servers need the hook."""
    servers = json.loads((client_directory / "mcp.json").read_bytes())["mcpServers"]
    gateway_path = format_endpoint("", client_directory.parent.name)
    direct_names = [
        name
        for name, entry in servers.items()
        if not is_proxy_entry(entry)
        and not (name == relay.NAME and entry.get("url", "").endswith(gateway_path))
    ]
    policies = _read_managed_settings(env)
    direct_names += [name for p in policies.values() for name in p.get("managedMcpServers") or ()]
    for source, policy in policies.items():
        if direct_names and (key := _find_hook_restriction(policy)):
            message = (
                f"the managed setting {key} disables the hook that enforces the agent's allowlist"
                f" on the server '{direct_names[0]}'"
            )
            hint = "ask your administrator to allow hooks, or use another client"
            raise create_build_error(message, hint, source)


def _find_hook_restriction(policy: Mapping[str, Any]) -> str | None:
    surfaces = policy.get("strictPluginOnlyCustomization")
    restrictions = {
        "allowManagedHooksOnly": policy.get("allowManagedHooksOnly"),
        "disableAllHooks": policy.get("disableAllHooks"),
        "strictPluginOnlyCustomization": "hooks" in surfaces
        if type(surfaces) is list
        else surfaces,
    }
    for name in ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"):
        value = str(get_mapping(policy, "env").get(name) or "0")
        restrictions[f"env.{name}"] = value.lower() not in ("0", "false", "no", "off")
    return next((key for key, is_set in restrictions.items() if is_set), None)


def _read_managed_settings(env: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    directory = managed_policies.select_system_directory(
        "/etc/claude-code", "/Library/Application Support/ClaudeCode", "C:/Program Files/ClaudeCode"
    )
    user_directory = Path(env.get("CLAUDE_CONFIG_DIR") or Path(get_home_directory(), ".claude"))
    paths = [
        directory / "managed-settings.json",
        *sorted(directory.glob("managed-settings.d/*.json")),
        user_directory / "remote-settings.json",  # the cache of server-managed settings
    ]
    documents: dict[str, str | bytes] = {str(p): p.read_bytes() for p in paths if p.is_file()}
    documents |= managed_policies.read_registry_policies("ClaudeCode", "Settings")
    policies = managed_policies.read_managed_preferences("com.anthropic.claudecode")
    for source, document in documents.items():
        try:
            policies[source] = dict(json.loads(document.strip() or "{}"))
        except (ValueError, TypeError):
            message = "cannot check whether hooks are allowed: the settings are not a JSON object"
            raise create_build_error(
                message, "ask your administrator to fix them", source
            ) from None
    return policies
