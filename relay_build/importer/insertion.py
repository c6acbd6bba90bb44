"""Inserts entries into a pool's text without modifying any existing byte."""

import re
from collections.abc import Iterator, Mapping

from relay_build.core.diagnostics import BuildError, DiagnosticCollector
from relay_build.core.source import SourceFile
from relay_build.core.yaml_emitter import dump_block_mapping, dump_flow_value
from relay_build.core.yaml_node import YamlNode
from relay_build.parse.yaml_parser import parse_yaml

_EMPTY_VALUE = re.compile(r" *\{\s*\}|(?<=:) +(~|null|Null|NULL)")


def iter_insertion_candidates(
    source: SourceFile, additions: Mapping[str, Mapping[str, object]]
) -> Iterator[bytes]:
    """The text with `additions` at the end of each top-level mapping, and then at its start.

    Appending is more readable, but can alter a trailing scalar, so the caller verifies each.
    """
    root = parse_yaml(source, DiagnosticCollector())
    entries = root.value if root and isinstance(root.value, dict) else {}
    additions = {name: values for name, values in additions.items() if values}
    for at_end in (True, False):
        lines = [line.decode() for line in source.data.splitlines(keepends=True)]
        newline = lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
        new_mappings = {name: additions[name] for name in additions if name not in entries}
        # From the bottom up, so that the remaining line numbers stay valid.
        for name in sorted(additions.keys() & entries, key=lambda name: -entries[name][0].line):
            key, node = entries[name]
            if (node.line, node.column) < (key.line, key.column):
                message = f"cannot add to `{name}`, which is an alias"
                hint = "write its entries here, since other keys may share the anchor"
                raise BuildError(key.create_diagnostic(message, hint))
            if node.is_plain and node.value and not node.is_null:
                _insert_into_flow_mapping(lines, node, name, additions[name])
                continue
            if node.is_plain:  # the entries replace `{}` or null
                lines[node.line - 1] = _EMPTY_VALUE.sub("", lines[node.line - 1], count=1)
            body = (line for line in lines[key.line :] if line.strip()[:1] not in ("", "#"))
            first_line = "" if node.is_plain else next(body)
            indent = len(first_line) - len(first_line.lstrip(" ")) if first_line else key.column + 1
            index = _find_mapping_end(lines, key) if at_end else key.line
            _insert_text(lines, index, dump_block_mapping(additions[name], " " * indent), newline)
        if new_mappings:
            first_key = min((key for key, _ in entries.values()), key=lambda key: key.line)
            text = dump_block_mapping(new_mappings, " " * (first_key.column - 1))
            _insert_text(lines, len(lines) if at_end else first_key.line - 1, text, newline)
        yield "".join(lines).encode()


def _insert_text(lines: list[str], index: int, text: str, newline: str) -> None:
    if index and not lines[index - 1].endswith(("\n", "\r")):
        lines[index - 1] += newline
    lines[index:index] = [line + newline for line in text.split("\n")[:-1]]


def _find_mapping_end(lines: list[str], key: YamlNode) -> int:
    """The index after the last line that is indented under `key`."""
    end_index = key.line
    for index in range(key.line, len(lines)):
        content = lines[index].strip()
        if content and lines[index].startswith(" " * key.column):
            end_index = index + 1
        elif content and not content.startswith("#"):
            break
    return end_index


def _insert_into_flow_mapping(
    lines: list[str], node: YamlNode, name: str, entries: Mapping[str, object]
) -> None:
    if name == "agents":
        message = "prompts cannot be added as block scalars inside { }"
        hint = "write each agent on its own lines, without the outer { }"
        raise BuildError(node.create_diagnostic(message, hint))
    line = lines[node.line - 1]
    offset = line.index("{", node.column - 1) + 1 if "{" in line[node.column - 1 :] else len(line)
    lines[node.line - 1] = f"{line[:offset]}{dump_flow_value(entries)[1:-1]}, {line[offset:]}"
