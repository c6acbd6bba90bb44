"""Input files, and locations in them."""

from __future__ import annotations

from codecs import BOM_UTF8

from relay_build.core.diagnostics import (
    BuildError,
    Diagnostic,
    format_display_path,
    replace_control_characters,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relay_build.core.diagnostics import Severity

EXCERPT_WIDTH = 120
MAX_SEARCHED_LINES = 1_000_000  # per file; many errors in one long string would be quadratic


class SourceFile:
    """The bytes of a file, read once so that the hashed bytes are the compiled bytes."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self.searched_line_count = 0
        self._lines: list[str] | None = None

    @property
    def display_path(self) -> str:
        return format_display_path(self.path)

    def decode_text(self) -> str:
        data = self.data.removeprefix(BOM_UTF8)
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            hint = "save it as UTF-8, not as UTF-16 or a legacy code page such as CP949"
            line = data.count(b"\n", 0, error.start) + 1
            diagnostic = Diagnostic("this file is not UTF-8", hint, self.display_path, line, 1)
            raise BuildError(diagnostic) from None
        # Treat CR as a line terminator only if the file contains no LF.
        return text if "\n" in text else text.replace("\r", "\n")

    def get_line(self, line_number: int) -> str | None:
        if self._lines is None:
            lines = self.data.removeprefix(BOM_UTF8).splitlines()
            self._lines = [line.decode(errors="replace") for line in lines]
        return self._lines[line_number - 1] if 0 < line_number <= len(self._lines) else None


class SessionFile:
    def __init__(self, session_id: str, source: SourceFile) -> None:
        self.id = session_id
        self.source = source


class SourceLocation:
    __slots__ = ("column", "line", "source")

    def __init__(self, source: SourceFile, line: int, column: int) -> None:
        self.source = source
        self.line = line
        self.column = column

    @staticmethod
    def from_prefix(source: SourceFile, prefix: str) -> SourceLocation:
        """The location of the character after `prefix`, a prefix of the file's text."""
        return SourceLocation(source, prefix.count("\n") + 1, len(prefix) - prefix.rfind("\n"))

    def __str__(self) -> str:
        return f"{self.source.display_path}:{self.line}:{self.column}"

    def find_text(self, text: str) -> SourceLocation:
        """The first occurrence of `text` from here, in this line or those indented under it."""
        source, line_number, start, key_indent = self.source, self.line, self.column - 1, 0
        while (
            source.searched_line_count < MAX_SEARCHED_LINES
            and (line := source.get_line(line_number)) is not None
        ):
            source.searched_line_count += 1 + len(line) // 1000
            indent = len(line) - len(line.lstrip(" "))
            if line_number == self.line:
                key_indent = indent
            elif indent <= key_indent and indent < len(line):
                break
            if (index := line.find(text, start)) >= 0:
                return SourceLocation(source, line_number, index + 1)
            line_number, start = line_number + 1, 0
        return self

    def create_diagnostic(
        self, message: str, hint: str = "", severity: Severity = "error"
    ) -> Diagnostic:
        path, excerpt = self.source.display_path, self._format_excerpt()
        return Diagnostic(message, hint, path, self.line, self.column, excerpt, severity)

    def _format_excerpt(self) -> str:
        from unicodedata import east_asian_width

        start = max(0, self.column - EXCERPT_WIDTH * 2 // 3)
        line = (self.source.get_line(self.line) or "")[start : start + EXCERPT_WIDTH]
        line = replace_control_characters(line.replace("\t", " "))
        width = sum(1 + (east_asian_width(c) in "WF") for c in line[: self.column - 1 - start])
        return f"    {line}\n    {' ' * width}^" if line.strip() else ""
