"""Splits a Markdown agent into its frontmatter and its prompt."""

import re

from relay_build.core import limits
from relay_build.core.diagnostics import BuildError
from relay_build.core.source import SourceFile, SourceLocation
from relay_build.core.yaml_node import TextNode

_OPENING_DELIMITER = re.compile(r"\s*---[ \t]*\n")
_CLOSING_DELIMITER = re.compile(r"\n---[ \t]*(?:\n|\Z)")


def has_frontmatter(source: SourceFile) -> bool:
    return bool(_OPENING_DELIMITER.match(_decode_lines(source)))


def split_markdown_agent(source: SourceFile) -> tuple[bytes, TextNode | None]:
    """The frontmatter as YAML with the file's line numbers, and the body unless it is blank."""
    text, start = _decode_lines(source), SourceLocation(source, 1, 1)
    if not (opening := _OPENING_DELIMITER.match(text)):
        hint = "start it with the agent's keys between two '---' lines"
        raise BuildError(start.create_diagnostic("this Markdown agent has no frontmatter", hint))
    if not (closing := _CLOSING_DELIMITER.search(text, opening.end() - 1)):
        hint = "end it with an unindented '---' line"
        raise BuildError(start.create_diagnostic("the frontmatter is never closed", hint))
    frontmatter = "\n" * opening[0].count("\n") + text[opening.end() : closing.start() + 1]
    body = text[closing.end() :]
    if not body.strip():
        return frontmatter.encode(), None
    body_start, prompt = trim_blank_lines(body)
    line = text.count("\n", 0, closing.end() + body_start) + 1
    return frontmatter.encode(), _create_text_node(source, line, prompt)


def trim_blank_lines(body: str) -> tuple[int, str]:
    """The offset and the text of the lines from the first to the last that is not blank."""
    start = body.rfind("\n", 0, len(body) - len(body.lstrip())) + 1
    end = (body + "\n").index("\n", len(body.rstrip()))
    return start, body[start:end] + "\n"


def parse_prompt_file(source: SourceFile) -> TextNode:
    return _create_text_node(source, 1, _decode_lines(source))


def _decode_lines(source: SourceFile) -> str:
    text = source.decode_text().replace("\r\n", "\n")
    if "\0" in text:
        location = SourceLocation.from_prefix(source, text.partition("\0")[0])
        hint = "save it as UTF-8, not as UTF-16"
        raise BuildError(location.create_diagnostic("this file contains a NUL character", hint))
    return text


def _create_text_node(source: SourceFile, line: int, text: str) -> TextNode:
    return TextNode(source, line, 1, text, False, len(text) + limits.VALUE_OVERHEAD_BYTES)
