"""Writes users' text into Markdown, where it must stay text."""

import re

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&$#@!]|(?<!\w)_++|(?<!_)_++(?!\w)|(?<=:)/")
# Control and bidirectional characters, which hide or reorder what a reviewer reads.
_CONTROL_CHARACTER = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
)


def escape_markdown(text: str) -> str:
    """One line that is safe in a table cell, without control or bidirectional characters."""
    line = _CONTROL_CHARACTER.sub("", " ".join(text.split()))
    return _MARKDOWN_SYNTAX.sub(lambda match: "\\" + "\\".join(match[0]), line)


def format_code_block(lines: list[str], language: str) -> list[str]:
    """The fence is longer than any run of backticks in `lines`."""
    longest_run = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return [fence + language, *lines, fence]
