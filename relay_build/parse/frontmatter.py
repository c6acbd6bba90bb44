"""Parses Markdown with frontmatter, as leniently as the clients do."""

import re
from contextlib import suppress
from typing import Any

from relay_build.core.diagnostics import BuildError, DiagnosticCollector, create_build_error
from relay_build.core.source import SourceFile
from relay_build.core.yaml_node import YamlNode
from relay_build.parse.yaml_parser import parse_yaml

_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
# A description often continues, unindented, with an example dialogue.
_FIELD_START = re.compile(r"(?m)^(?=(?!user:|assistant:)[a-z][\w-]*[ \t]*:)")
# A key that restricts tools, on a line that would otherwise be read as another key's text.
_MISPLACED_RESTRICTION = re.compile(
    r"(?im)^(?:\x1b\[[\d;]{0,20}m|[^\w\n#*-]){0,100}"
    r"((?:(?:dis)?allowed[-_]?)?tools|permission\w{0,4}|hooks)[^\w\n*]{0,8}:"
)


def parse_frontmatter(source: SourceFile) -> tuple[dict[str, Any], str]:
    """The fields, with every scalar as a string, and the body."""
    text = source.decode_text().replace("\r\n", "\n")
    match = _FRONTMATTER.match(text)
    if not match:
        return {}, text
    fields = _parse_mapping(source, match[1])
    if fields is None:  # invalid YAML, such as an unquoted colon: parse each field separately
        fields = {}
        preamble, *chunks = _FIELD_START.split(match[1])
        _reject_misplaced_restriction(preamble, "before its first key")
        for chunk in chunks:
            name, _, raw_value = (part.strip() for part in chunk.partition(":"))
            if name in fields:
                raise create_build_error(f"the frontmatter sets `{name}` twice", path=source.path)
            field = _parse_mapping(source, chunk) or {}
            fields[name] = field[name] if list(field) == [name] else raw_value
            if list(field) != [name]:
                _reject_misplaced_restriction(chunk.partition("\n")[2], f"under `{name}`")
    return fields, text[match.end() :]


def _reject_misplaced_restriction(text: str, position: str) -> None:
    if match := _MISPLACED_RESTRICTION.search(text):
        message = (
            f"the frontmatter is invalid YAML, with `{match[1]}` indented or misspelt {position}"
        )
        raise create_build_error(message)


def _parse_mapping(source: SourceFile, text: str) -> dict[str, Any] | None:
    diagnostics = DiagnosticCollector()
    with suppress(BuildError):
        node = parse_yaml(SourceFile(source.path, text.encode()), diagnostics)
        if node and isinstance(node.value, dict) and not diagnostics.get_sorted():
            return dict(convert_node(node))
    return None


def convert_node(node: YamlNode) -> Any:
    if isinstance(node.value, dict):
        return {name: convert_node(value) for name, (_, value) in node.value.items()}
    if isinstance(node.value, list):
        return [convert_node(item) for item in node.value]
    return "" if node.is_null else node.value
