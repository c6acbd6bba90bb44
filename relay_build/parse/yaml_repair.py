"""Rewrites the text that relay's YAML 1.2 parser reads and libyaml rejects or misreads.

A masked character or name is replaced by a token, which `restore_scalar` converts back.
"""

import re
from typing import NamedTuple

from relay_build.system.files import compute_digest

# libyaml reads these as line breaks.
_LINE_SEPARATOR = "[\x85\u2028\u2029]"
# libyaml ends an anchor's name at the first character that is not a letter, a digit, '_' or '-'.
_UNUSUAL_NAME = r"""[A-Za-z0-9_-]*+[^\s,\[\]{}"'\\A-Za-z0-9_-][^\s,\[\]{}"'\\]*+"""
_ANCHOR = rf"(?m)(?:(?:^|[:?-][ \t]|[\[{{,]|![^\s!]*+[ \t])[ \t]*+)&({_UNUSUAL_NAME})"
_REFERENCE = rf"(?<![^\s\[{{,])([&*])({_UNUSUAL_NAME})"
# JSON writers escape an emoji as a UTF-16 surrogate pair, which libyaml rejects.
_HIGH_SURROGATE = r"\\u[dD][89abAB][0-9a-fA-F]{2}"
_SURROGATE_PAIR = rf"(?<!\\)((?:\\\\)*+)({_HIGH_SURROGATE}\\u[dD][c-fC-F][0-9a-fA-F]{{2}})"
# libyaml reads a tab in each of these positions as indentation.
_BLANK_LINE = r"(?m)^ *+\t[ \t]*+$"
_TAB_BEFORE_COMMENT = r"(?m)^( *+)\t[ \t]*+(?=#)"
_TAB_AFTER_DASH = r"(?m)^( *+-) *+\t[ \t]*+"
_TAB_STARTING_BLOCK = (
    r"(?m)((?:^|[ \t])[|>][+-]?(?:[ \t]++#[^\n]{0,500}+)?[ \t]*+\n(?: *+\n)*+ ++)\t"
)


class RepairedYaml(NamedTuple):
    """`text` has the lines of the original, at the same line numbers."""

    text: str
    token_pattern: re.Pattern[str]
    masked_strings: list[str]
    tabbed_lines: list[str]  # the lines before their tabs were repaired, if they were

    def restore_scalar(self, value: str, *, has_escapes: bool = False) -> str:
        def restore_string(match: re.Match[str]) -> str:
            string = self.masked_strings[int(match[1])]
            if has_escapes and string.startswith("\\u"):
                return bytes.fromhex(string.replace("\\u", "")).decode("utf-16-be")
            return string

        return self.token_pattern.sub(restore_string, value)

    def extract_block_scalar(self, value: str, start: tuple[int, int], end_line: int) -> str | None:
        """A document with only this block scalar and its tabs, or None if it has no tab.

        `value` is what the repaired text gave. Lines and columns start at 0.
        """
        lines = self.tabbed_lines[start[0] : end_line + 1]
        if not any("\t" in line for line in lines) or not value.strip():
            return None
        # `start` is at the anchor or the tag, if the scalar has one.
        lines[0] = lines[0][start[1] :]
        while not (header := re.search(r"(?:^|\s)([|>])\d?([+-]?)", lines[0].partition(" #")[0])):
            del lines[0]
        first_line = next(line for line in lines[1:] if line.strip(" \t\n"))
        indent = _count_spaces(first_line) - _count_spaces(value.lstrip("\n"))
        # An explicit indentation makes libyaml accept a tab. An under-indented line is blank.
        body = (line[indent - 1 :] if _count_spaces(line) >= indent else "\n" for line in lines[1:])
        return f"- {header[1]}1{header[2]}\n{''.join(body)}"


def needs_masking(data: bytes) -> bool:
    """A quick test for `repair_yaml`. Each search starts with a fixed byte, for `re`'s speed."""
    patterns = (r"\xc2\x85", r"\xe2\x80[\xa8\xa9]", f"&(?!& ){_UNUSUAL_NAME}", _HIGH_SURROGATE)
    return any(re.search(pattern.encode(), data) for pattern in patterns)


def repair_yaml(text: str, *, repair_tabs: bool) -> RepairedYaml:
    prefix = "z" + compute_digest(text.encode())[:12]  # no text contains its own digest
    indexes: dict[str, int] = {}

    def mask_string(string: str) -> str:
        return f"{prefix}{indexes.setdefault(string, len(indexes))}z"

    text = re.sub(_LINE_SEPARATOR, lambda match: mask_string(match[0]), re.sub("\r\n?", "\n", text))
    text = re.sub(_SURROGATE_PAIR, lambda match: match[1] + mask_string(match[2]), text)
    names = {name for name in re.findall(_ANCHOR, text) if prefix not in name}
    text = re.sub(_REFERENCE, lambda m: m[1] + (mask_string(m[2]) if m[2] in names else m[2]), text)
    tabbed_lines = re.findall(r"[^\n]*\n|[^\n]+", text) if repair_tabs else []
    if repair_tabs:
        text = re.sub(_BLANK_LINE, "", text)
        text = re.sub(_TAB_STARTING_BLOCK, lambda match: match[1] + mask_string("\t"), text)
        text = re.sub(_TAB_AFTER_DASH, r"\1 ", re.sub(_TAB_BEFORE_COMMENT, r"\1", text))
    return RepairedYaml(text, re.compile(rf"{prefix}(\d+)z"), list(indexes), tabbed_lines)


def _count_spaces(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
