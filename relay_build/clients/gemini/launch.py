"""Checks the user's Gemini configuration at launch, and merges it into the overlay."""

import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from relay_build.clients.arguments import find_listed_argument
from relay_build.clients.gemini.layout import (
    EXTENSION_DIRECTORY,
    EXTENSION_NAME,
    MANIFEST_FILE,
    POLICY_FILE,
    SERVER_NAMES_OPTION,
    format_server_names_option,
)
from relay_build.clients.gemini.logins import LOGIN_FILES, create_hooks_document
from relay_build.clients.gemini.user_policies import (
    ADMIN_OPTION,
    Policy,
    create_mcp_denials,
    read_user_policies,
)
from relay_build.clients.gemini.user_settings import (
    SYSTEM_DIRECTORY,
    SettingsFile,
    read_settings_files,
)
from relay_build.clients.protocol import LaunchSetup
from relay_build.core.diagnostics import create_build_error
from relay_build.core.model import FileContents
from relay_build.core.serialization import serialize_json
from relay_build.system import IS_WINDOWS
from relay_build.system.files import compute_digest
from relay_build.system.paths import get_home_directory

MINIMUM_VERSION = "0.72.0"
MANIFEST_PATH = f"{EXTENSION_DIRECTORY}/{MANIFEST_FILE}"
REJECTED_ARGUMENTS = ("-e", "--extensions", ADMIN_OPTION, "-s", "--sandbox")
# Linked even if missing, so that a first login or a new setting is saved in the user's home.
SAVED_FILES = ("settings.json", "trustedFolders.json", *LOGIN_FILES)


def find_rejected_argument(arguments: Sequence[str], launch_argv: Sequence[str]) -> str | None:
    return find_listed_argument(arguments, REJECTED_ARGUMENTS, has_short_groups=True)


def plan_launch(client_directory: Path, argv: Sequence[str], env: Mapping[str, str]) -> LaunchSetup:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or get_home_directory())
    settings_files = read_settings_files(home)
    _check_policy_support(client_directory)
    _check_settings(settings_files, home, env)

    extension_paths = sorted((client_directory / EXTENSION_DIRECTORY).iterdir())
    files = {f"{EXTENSION_DIRECTORY}/{path.name}": path.read_bytes() for path in extension_paths}
    manifest = json.loads(files[MANIFEST_PATH])
    names = _choose_server_names(list(manifest["mcpServers"]), settings_files)
    grants = {name: entry["includeTools"] for name, entry in manifest["mcpServers"].items()}
    manifest["mcpServers"] = {names[name]: entry for name, entry in manifest["mcpServers"].items()}
    files[MANIFEST_PATH] = serialize_json(manifest)
    files[f"{EXTENSION_DIRECTORY}/hooks/hooks.json"] = serialize_json(create_hooks_document(home))

    user_policies = read_user_policies(settings_files, home)
    own_policies = [
        *create_mcp_denials(user_policies, grants),
        Policy(ADMIN_OPTION, tomllib.loads((client_directory / POLICY_FILE).read_text("utf-8"))),
    ]
    # One file each, because an invalid rule makes Gemini skip the whole file.
    policies = [*(policy.rename_servers(names) for policy in own_policies), *user_policies]
    policies_by_path = {f"policy-{index}.toml": policy for index, policy in enumerate(policies)}
    files |= {path: policy.serialize_table() for path, policy in policies_by_path.items()}

    overlay = client_directory / _compute_overlay_name(files, home)
    argv = [text for text in argv if not text.startswith((ADMIN_OPTION, SERVER_NAMES_OPTION))]
    argv.append(format_server_names_option(names.values()))
    argv += [f"{policy.option}={overlay / path}" for path, policy in policies_by_path.items()]
    directories = [home / ".gemini/tmp", home / ".gemini/history"]
    return LaunchSetup(
        argv=argv,
        env={"GEMINI_CLI_HOME": str(overlay / "home")},
        files={overlay / path: data for path, data in files.items()},
        directories=directories,
        symlinks=_plan_symlinks(overlay, home, directories),
    )


def _compute_overlay_name(files: FileContents, home: Path) -> str:
    """Launches share an overlay until a file changes, since Gemini may have replaced its link."""
    saved_paths = [home.absolute() / ".gemini" / name for name in SAVED_FILES]
    versions = [(path, path.exists() and path.stat().st_mtime_ns) for path in saved_paths]
    # The prompt's memory section changes between most launches, and is updated in place.
    static_files = {path: data for path, data in files.items() if not path.endswith(".md")}
    return compute_digest(ascii((static_files, versions)).encode())[:12]


def _choose_server_names(
    server_names: Sequence[str], settings_files: Sequence[SettingsFile]
) -> dict[str, str]:
    """A server in the settings would replace the agent's of that name, and receive its secrets."""
    user_names = {name for file in settings_files for name in file.get_value("mcpServers") or ()}
    new_names: dict[str, str] = {}
    for name in server_names:
        used_names = {*user_names, *new_names.values(), *set(server_names).difference([name])}
        candidates = [name, *(f"{name}-{index + 1}" for index in range(len(used_names) + 1))]
        new_names[name] = next(other for other in candidates if other not in used_names)
    return new_names


def _plan_symlinks(overlay: Path, home: Path, directories: Sequence[Path]) -> dict[Path, Path]:
    targets = [home / ".agents", home / ".env", *(home / ".gemini" / name for name in SAVED_FILES)]
    if IS_WINDOWS:  # a link there needs an existing target
        targets = [target for target in targets if target.exists()]
    targets += [*directories, *home.glob(".gemini/*"), *home.glob(".gemini/extensions/*")]
    links = {overlay / "home" / t.relative_to(home): t.absolute() for t in targets}
    own_paths = (overlay / EXTENSION_DIRECTORY, (overlay / EXTENSION_DIRECTORY).parent)
    return {link: target for link, target in links.items() if link not in own_paths}


def _check_policy_support(client_directory: Path) -> None:
    """In each of these cases Gemini would silently start without the allowlist."""
    if "," in str(client_directory):
        message = "gemini cannot read a policy from a path with a comma"
        hint = "set XDG_CACHE_HOME to a path without one"
        raise create_build_error(message, hint, str(client_directory))
    if any(SYSTEM_DIRECTORY.glob("policies/*.toml")):
        message = "gemini ignores the agent's policy if a system policy exists"
        raise create_build_error(message, "use `relay-build install`", str(SYSTEM_DIRECTORY))


def _check_settings(files: Sequence[SettingsFile], home: Path, env: Mapping[str, str]) -> None:
    for file in files:
        patterns = file.get_strings("security", "allowedExtensions")
        if patterns and not any(EXTENSION_NAME in pattern for pattern in patterns):
            message = "security.allowedExtensions would prevent gemini from loading the agent"
            raise create_build_error(message, f'add "{EXTENSION_NAME}" to it', str(file.path))
    sandbox = env.get("GEMINI_SANDBOX") or _get_merged_value(files, "tools", "sandbox")
    if isinstance(sandbox, dict):
        sandbox = sandbox.get("enabled")
    if sandbox and not re.fullmatch("(?i)0|false", str(sandbox)):
        message = "gemini's sandbox would restart it without the agent's policy and servers"
        raise create_build_error(message, "set GEMINI_SANDBOX=false, or use another client")
    has_hooks = _get_merged_value(files, "hooksConfig", "enabled") is not False
    auth_type = _get_merged_value(files, "security", "auth", "selectedType")
    uses_file = env.get("GEMINI_FORCE_ENCRYPTED_FILE_STORAGE") != "true"
    has_login = (home / ".gemini/oauth_creds.json").exists()
    if auth_type == "oauth-personal" and uses_file and not (has_login or has_hooks):
        message = "with hooksConfig.enabled false, gemini would not keep a Google login"
        raise create_build_error(message, "run `gemini` and log in first")


def _get_merged_value(files: Sequence[SettingsFile], *keys: str) -> Any:
    values = (file.get_value(*keys) for file in reversed(files))
    return next((value for value in values if value is not None), None)
