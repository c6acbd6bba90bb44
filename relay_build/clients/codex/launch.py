"""Checks that no argument and no managed policy overrides a setting of the agent on Codex."""

import base64
import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from relay_build.clients.arguments import Option, find_listed_argument, parse_options
from relay_build.clients.protocol import LaunchSetup
from relay_build.core.diagnostics import create_build_error
from relay_build.system import IS_WINDOWS, managed_policies
from relay_build.system.paths import get_home_directory

Settings = dict[str, object]  # by dotted key

MINIMUM_VERSION = "0.170.0"  # up to 0.160.1, a -c of the user's discards all of the launch's
REJECTED_ARGUMENTS = (
    # These continue a conversation, which keeps the prompt that it started with.
    "agents", "fork", "queue", "resume",
    # These run the conversation in another process.
    "--cloud", "--remote", "remote-control",
)  # fmt: skip
# normalized option name -> the setting that it overrides, where {} is the option's value
OPTION_SETTINGS = {
    "c": "{}",
    "config": "{}",
    "enable": "features.{}=true",
    "disable": "features.{}=false",
    "s": "sandbox_mode={}",
    "sandbox": "sandbox_mode={}",
    "search": "web_search=live",
    "approveforme": "sandbox_mode=workspace-write",
    "notsoyolo": "sandbox_mode=workspace-write",
    "fullauto": "sandbox_mode=workspace-write",
    "yolo": "sandbox_mode=danger-full-access",
    "dangerouslybypassapprovalsandsandbox": "sandbox_mode=danger-full-access",
}
# key -> the other keys that control the same behaviour
EQUIVALENT_KEYS = {
    "agents.enabled": ("features.multi_agent", "features.collab"),
    "features.hooks": ("features.codex_hooks",),
    "features.image_generation": ("features.imagegenext",),
    "features.view_image": ("tools.view_image",),
    "sandbox_mode": ("default_permissions",),
    "web_search": ("tools.web_search", "features.web_search", "features.web_search_request"),
}


def find_rejected_argument(arguments: Sequence[str], launch_argv: Sequence[str]) -> str | None:
    protected = _get_protected_settings(launch_argv)
    for option in parse_options(arguments):
        key, value = _get_overridden_setting(option)
        replaces_table = any(name.startswith(f"{key}.") for name in protected)
        if replaces_table or _is_conflict(key, value, protected):
            return f"{option.spelling} ({key})"
    return find_listed_argument(arguments, REJECTED_ARGUMENTS)


def plan_launch(client_directory: Path, argv: Sequence[str], env: Mapping[str, str]) -> LaunchSetup:
    if IS_WINDOWS:
        message = "on Windows, codex would skip the hook that enforces the agent's allowlist"
        raise create_build_error(message, "use WSL, or another client")
    protected = _get_protected_settings(argv) | {"allow_managed_hooks_only": False}
    del protected["hooks.PreToolUse"]  # the hooks of all layers run
    for source, data in _read_managed_policies(env):
        try:
            policy = _flatten_table(tomllib.loads(data.decode("utf-8-sig")))
        except ValueError as error:
            raise create_build_error(f"cannot check this policy: {error}", "", source) from None
        for key, value in policy.items():
            if _is_conflict(key, value, protected):
                message = f"the managed setting {key} overrides the agent's prompt or allowlist"
                hint = "ask your administrator to remove it, or use another client"
                raise create_build_error(message, hint, source)
    return LaunchSetup()


def _get_protected_settings(launch_argv: Sequence[str]) -> Settings:
    """The settings of the launch, except those that select the model."""
    lines = [text for flag, text in pairwise(launch_argv) if flag == "-c"]
    table = tomllib.loads("\n".join(line for line in lines if not line.startswith("model")))
    settings = _flatten_table(table)
    equivalents = {
        other: v for key, v in settings.items() for other in EQUIVALENT_KEYS.get(key, ())
    }
    return settings | equivalents


def _get_overridden_setting(option: Option) -> tuple[str, object]:
    key, _, text = OPTION_SETTINGS.get(option.name, "").format(option.value).partition("=")
    try:
        return key.strip(), tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:  # Codex then takes the text as a string
        return key.strip(), text.strip()


def _is_conflict(key: str, value: object, protected: Settings) -> bool:
    is_strictest_sandbox = value in ("read-only", ":read-only") and key != "developer_instructions"
    return protected.get(key, value) != value and not is_strictest_sandbox


def _flatten_table(table: Mapping[str, object], prefix: str = "") -> Settings:
    settings: Settings = {}
    for key, value in table.items():
        if isinstance(value, dict):
            settings |= _flatten_table(value, f"{prefix}{key}.")
        else:
            settings[prefix + key] = value
    return settings


def _read_managed_policies(env: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
    """(source, TOML) for each layer that takes precedence over -c."""
    for path in (Path("/etc/codex/requirements.toml"), Path("/etc/codex/managed_config.toml")):
        if path.is_file():
            yield str(path), path.read_bytes()
    for source, values in managed_policies.read_managed_preferences("com.openai.codex").items():
        for key in values.keys() & {"requirements_toml_base64", "config_toml_base64"}:
            yield source, base64.b64decode(values[key])
    home = Path(env.get("CODEX_HOME") or Path(get_home_directory(), ".codex"))
    for path in home.glob("cloud-config-bundle-cache*.json"):
        try:
            bundle = json.loads(path.read_bytes())["signed_payload"]["bundle"]
            fragments = bundle["requirements_toml"]["enterprise_managed"]
            yield from ((str(path), fragment["contents"].encode()) for fragment in fragments)
        except (ValueError, LookupError, TypeError):
            continue  # Codex also ignores a cache that it cannot read
