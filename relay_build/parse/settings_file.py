"""The top level of .relay/build.toml, and the validation of any table in it.

An unchanged build imports this module, but not settings.py.
"""

from __future__ import annotations

import os

from relay_build.core.diagnostics import DiagnosticCollector, find_closest_match
from relay_build.core.source import SourceFile, SourceLocation
from relay_build.core.targets import TARGET_NAMES
from relay_build.system.paths import convert_to_filesystem_string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import Any

    from relay_build.core.diagnostics import Severity

KeyPath = tuple[str, ...]
TOP_LEVEL_TYPES = {
    "out": str,
    "targets": list,
    "templates": str,
    "servers": dict,
    "gateway": dict,
    "lint": dict,
}
TYPE_NAMES = {
    str: "a string",
    list: "an array of strings",
    dict: "a table",
    int: "an integer",
    float: "a number",
}


class SettingsFile:
    """The parsed TOML of .relay/build.toml, not yet validated."""

    def __init__(self, source: SourceFile, document: dict[str, Any]) -> None:
        self.source = source
        self.document = document
        # `diff` reads a base revision whose server values today's rules may reject.
        self.is_historical = False


class BuildOptions:
    """The settings that locate a build's inputs and outputs."""

    def __init__(
        self, output_directory: str, targets: tuple[str, ...], template_directory: str | None
    ) -> None:
        self.output_directory = output_directory
        self.targets = targets
        self.template_directory = template_directory


class SettingsValidator:
    """Its diagnostics have no excerpt, since any line of the file may contain a secret."""

    def __init__(self, file: SettingsFile, diagnostics: DiagnosticCollector) -> None:
        self.file = file
        self.diagnostics = diagnostics
        self._uncommented_text: str | None = None

    def validate_top_level(self) -> dict[str, Any]:
        return self.validate_table(self.file.document, TOP_LEVEL_TYPES)

    def validate_table(
        self,
        table: dict[str, Any],
        key_types: Mapping[str, type],
        table_path: KeyPath = (),
        *,
        strict: bool = False,
    ) -> dict[str, Any]:
        """The entries with a known key and the right type. `strict` rejects every other key."""
        values = {}
        for key, value in table.items():
            key_path = (*table_path, key)
            if key not in key_types:
                match = find_closest_match(key, key_types, 0.75)
                hint = f"did you mean '{match}'?" if match else f"use {', '.join(key_types)}"
                severity: Severity = "error" if match or strict else "warning"
                self.report_diagnostic(key_path, f"unknown key '{key}'", hint, severity)
                continue
            expected_type = key_types[key]
            strings = value if expected_type is list else [value] if expected_type is str else []
            actual_type = float if (type(value), expected_type) == (int, float) else type(value)
            if actual_type is not expected_type or not all(isinstance(s, str) for s in strings):
                self.report_diagnostic(key_path, f"`{key}` must be {TYPE_NAMES[expected_type]}")
            elif any("\0" in string for string in strings):
                self.report_diagnostic(key_path, f"`{key}` contains a NUL character")
            else:
                values[key] = value
        return values

    def validate_choices(
        self, key: str, names: list[str], choices: Collection[str], item_label: str
    ) -> tuple[str, ...]:
        for name in set(names).difference(choices):
            hint = f"choose from {', '.join(choices)}"
            self.report_diagnostic((key, name), f"unknown {item_label} '{name}'", hint)
        return tuple(name for name in names if name in choices)

    def report_diagnostic(
        self, key_path: KeyPath, message: str, hint: str = "", severity: Severity = "error"
    ) -> None:
        diagnostic = self._locate_key(key_path).create_diagnostic(message, hint, severity)
        self.diagnostics.add(diagnostic.replace_fields(excerpt=""))

    def _locate_key(self, key_path: KeyPath) -> SourceLocation:
        """tomllib records no positions, so this searches for each part after the previous one."""
        import re

        if self._uncommented_text is None:
            self._uncommented_text = re.sub(r"(?m)^[ \t]*#.*", "", self.file.source.decode_text())
        text, offset = self._uncommented_text, 0
        for part in key_path:
            pattern = re.compile(rf"(?<![\w-]){re.escape(part)}(?=[\"']|\s*[.=\]])")
            if match := pattern.search(text, offset):
                offset = match.start()
        return SourceLocation.from_prefix(self.file.source, text[:offset])


def parse_build_options(
    file: SettingsFile | None, root: str, diagnostics: DiagnosticCollector
) -> BuildOptions:
    """An invalid value is reported to `diagnostics`, and replaced by its default."""
    default_output_directory = os.path.join(root, "dist")
    if not file:
        return BuildOptions(default_output_directory, (), None)
    validator = SettingsValidator(file, diagnostics)
    values = validator.validate_top_level()

    def parse_directory(key: str, *, must_exist: bool) -> str | None:
        if key not in values:
            return None
        relative_path = os.path.expanduser(convert_to_filesystem_string(values[key]))
        path = os.path.normpath(os.path.join(root, relative_path))
        if not values[key] or (must_exist and not os.path.isdir(path)):
            message = f"`{key}` is not a directory: '{values[key]}'"
            validator.report_diagnostic((key,), message, "use a path relative to the project root")
            return None
        return path

    return BuildOptions(
        parse_directory("out", must_exist=False) or default_output_directory,
        validator.validate_choices("targets", values.get("targets", []), TARGET_NAMES, "target"),
        parse_directory("templates", must_exist=True),
    )
