"""The locations of the policies that an administrator sets for other programs."""

import os
import plistlib
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_PREFERENCES_DIRECTORY = Path("/Library/Managed Preferences")


def select_system_directory(linux: str, macos: str, windows: str) -> Path:
    return Path({"darwin": macos, "win32": windows}.get(sys.platform, linux))


def read_managed_preferences(domain: str) -> dict[str, dict[str, Any]]:
    """The macOS configuration profiles for `domain`, by path."""
    user_directory = _PREFERENCES_DIRECTORY / os.environ.get("USER", "")
    paths = [parent / f"{domain}.plist" for parent in (_PREFERENCES_DIRECTORY, user_directory)]
    return {str(path): plistlib.loads(path.read_bytes()) for path in paths if path.is_file()}


def read_registry_policies(key_name: str, value_name: str) -> dict[str, str]:
    """The Windows group policy values of the machine and of the user, by key path."""
    policies: dict[str, str] = {}
    if sys.platform == "win32":
        import winreg

        for root_name in ("HKEY_LOCAL_MACHINE", "HKEY_CURRENT_USER"):
            path = rf"SOFTWARE\Policies\{key_name}"
            with suppress(OSError), winreg.OpenKey(getattr(winreg, root_name), path) as key:
                policies[rf"{root_name}\{path}"] = winreg.QueryValueEx(key, value_name)[0]
    return policies
