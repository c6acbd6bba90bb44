"""Hints for text left by pasting or merging, whose cause a parser's message does not name."""

from relay_build.core.source import SourceLocation


def get_paste_artifact_hint(location: SourceLocation) -> str:
    """Also checks the preceding lines, since a parser may report an error two lines late."""
    line_numbers = range(location.line - 9, location.line + 1)
    # Truncated, since one very long line can have thousands of errors.
    *preceding_lines, line = ((location.source.get_line(n) or "")[:2000] for n in line_numbers)
    content_lines = [text for text in preceding_lines if text and not text.startswith("#")][-2:]
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "resolve this merge conflict"
    if line.startswith("```"):
        return "remove the ``` lines of the Markdown code block around it"
    if any(space in text for text in (*content_lines, line) for space in "\xa0\u202f\u3000"):
        return "this or a preceding line has a no-break or wide space: replace it with U+0020"
    return ""
