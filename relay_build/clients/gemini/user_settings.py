"""Reads the settings files that Gemini CLI would load."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relay_build.core.diagnostics import create_build_error
from relay_build.system.managed_policies import select_system_directory

SYSTEM_DIRECTORY = select_system_directory(
    "/etc/gemini-cli", "/Library/Application Support/GeminiCli", "C:/ProgramData/gemini-cli"
)
_STRING_OR_COMMENT = re.compile(r'(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/')


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    values: dict[str, Any]
    is_project_file: bool

    def get_value(self, *keys: str) -> Any:
        value: Any = self.values
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def get_strings(self, *keys: str) -> list[str]:
        value = self.get_value(*keys) or []
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            message = f"{'.'.join(keys)} is not a list of strings"
            raise create_build_error(message, 'write it as ["..."]', str(self.path))
        return value


def read_settings_files(home: Path) -> list[SettingsFile]:
    """In ascending precedence."""
    system_path = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
    system = Path(system_path or SYSTEM_DIRECTORY / "settings.json")
    defaults_path = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
    defaults = Path(defaults_path or system.with_name("system-defaults.json"))
    project = Path(".gemini/settings.json")
    return [
        SettingsFile(path, _parse_settings(path), path is project)
        for path in (defaults, home / ".gemini/settings.json", project, system)
        if path.is_file()
    ]


def _parse_settings(path: Path) -> dict[str, Any]:
    try:
        text = _STRING_OR_COMMENT.sub(lambda match: match[1] or " ", path.read_text("utf-8-sig"))
        return dict(json.loads(text.strip() or "{}"))
    except (ValueError, TypeError):
        message = "gemini's settings are not a JSON object in UTF-8"
        raise create_build_error(message, "correct the file's syntax", str(path)) from None
