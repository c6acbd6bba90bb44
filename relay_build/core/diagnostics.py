"""Errors and warnings, and the exceptions that carry them."""

from __future__ import annotations

import os

from relay_build.core import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Literal, TypedDict, Unpack

    from relay_build.core.source import SourceLocation

    Severity = Literal["error", "warning"]

    class DiagnosticDocument(TypedDict, total=False):
        """A diagnostic in `--json` output and in the cache."""

        message: str
        hint: str
        path: str
        line: int
        column: int
        excerpt: str
        severity: Severity


MAX_SPELLING_COMPARISONS = 30_000
_BIDIRECTIONAL_CONTROLS = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_CONTROL_CHARACTERS = dict.fromkeys(
    [*range(0x20), *range(0x7F, 0xA0), *_BIDIRECTIONAL_CONTROLS], "\ufffd"
)


class Diagnostic:
    """An error or a warning. `line` and `column` start at 1, and are 0 without a position."""

    def __init__(
        self,
        message: str,
        hint: str = "",
        path: str = "",
        line: int = 0,
        column: int = 0,
        excerpt: str = "",
        severity: Severity = "error",
    ) -> None:
        self.message = message
        self.hint = hint
        self.path = path
        self.line = line
        self.column = column
        self.excerpt = excerpt
        self.severity = severity

    @property
    def is_error(self) -> bool:
        return self.severity == "error"

    def to_document(self) -> DiagnosticDocument:
        return {
            "message": self.message,
            "hint": self.hint,
            "path": self.path,
            "line": self.line,
            "column": self.column,
            "excerpt": self.excerpt,
            "severity": self.severity,
        }

    def replace_fields(self, **changes: Unpack[DiagnosticDocument]) -> Diagnostic:
        return Diagnostic(**(self.to_document() | changes))

    def _format_summary(self) -> str:
        location = f"{self.path}:{self.line}:{self.column}" if self.line else self.path
        return f"{location or 'relay-build'}: {self.severity}: {self.message}"

    def __str__(self) -> str:
        lines = [replace_control_characters(self._format_summary())]
        lines += [self.excerpt] if self.excerpt else []
        lines += [replace_control_characters(f"  hint: {self.hint}")] if self.hint else []
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Diagnostic {self._format_summary()!r}>"


class BuildError(Exception):
    """The input has errors. `diagnostics` contains each error and warning."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def get_first_error(self) -> Diagnostic:
        return next(diagnostic for diagnostic in self.diagnostics if diagnostic.is_error)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class BundleError(BuildError):
    """A bundle cannot be read, or differs from its manifest."""


class DiagnosticCollector:
    """Collects diagnostics without duplicates, so that one run reports all of them."""

    def __init__(self) -> None:
        self._diagnostics: dict[tuple[str, int, int, str], Diagnostic] = {}

    def add(self, *diagnostics: Diagnostic) -> None:
        for item in diagnostics:
            self._diagnostics[item.path, item.line, item.column, item.message] = item
        if len(self._diagnostics) > limits.MAX_DIAGNOSTIC_COUNT:
            message = f"stopped at the limit of {limits.MAX_DIAGNOSTIC_COUNT} diagnostics"
            raise BuildError(*self.get_sorted(), Diagnostic(message))

    def add_error(self, location: SourceLocation, message: str, hint: str = "") -> None:
        self.add(location.create_diagnostic(message, hint))

    def add_warning(self, location: SourceLocation, message: str, hint: str = "") -> None:
        self.add(location.create_diagnostic(message, hint, "warning"))

    def get_sorted(self) -> list[Diagnostic]:
        return [self._diagnostics[key] for key in sorted(self._diagnostics)]

    def raise_errors(self) -> None:
        if any(diagnostic.is_error for diagnostic in self._diagnostics.values()):
            raise BuildError(*self.get_sorted())

    def suggest_spelling(self, name: str, choices: Collection[str]) -> str:
        """`format_spelling_hint`, bounded so that many errors do not take quadratic time."""
        is_within_limit = len(self._diagnostics) * len(choices) < MAX_SPELLING_COMPARISONS
        return format_spelling_hint(name, choices) if is_within_limit else ""


def create_build_error(message: str, hint: str = "", path: str = "") -> BuildError:
    return BuildError(Diagnostic(message, hint, path and format_display_path(path)))


def create_bundle_error(bundle_path: str, message: str, hint: str = "") -> BundleError:
    return BundleError(Diagnostic(message, hint, format_display_path(bundle_path)))


def convert_os_error(error: OSError) -> BuildError:
    return create_build_error(error.strerror or str(error), path=os.fsdecode(error.filename or ""))


def format_display_path(path: str) -> str:
    """`path` relative to the working directory, unless it is three or more levels above."""
    try:
        relative_path = os.path.relpath(path).replace(os.sep, "/")
    except ValueError:  # on another Windows drive
        return path
    return path if relative_path.startswith("../../../") else relative_path


def replace_control_characters(text: str) -> str:
    """Returns one line without terminal escape sequences or bidirectional overrides."""
    return text if text.isprintable() else text.translate(_CONTROL_CHARACTERS)


def format_spelling_hint(name: str, choices: Collection[str]) -> str:
    match = find_closest_match(name, choices, 0.7)
    return f"did you mean '{match}'?" if match else ""


def find_closest_match(name: str, choices: Collection[str], similarity_cutoff: float) -> str | None:
    from difflib import get_close_matches

    def normalize_name(text: str) -> str:
        return text[:100].lower().replace("_", "").replace("-", "")

    normalized = {normalize_name(choice): choice for choice in choices}
    letters = sorted(normalize_name(name))
    anagrams = [key for key in normalized if len(key) == len(letters) and sorted(key) == letters]
    matches = get_close_matches(normalize_name(name), anagrams or normalized, 1, similarity_cutoff)
    return normalized[matches[0]] if matches else None
