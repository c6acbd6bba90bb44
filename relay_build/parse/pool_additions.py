"""Finds the agents and blocks that relay's skill added to the generated pool."""

from typing import NamedTuple

from relay_build.core.diagnostics import BuildError, DiagnosticCollector
from relay_build.core.pool import GENERATED_NAME_KEYS
from relay_build.core.source import SourceFile
from relay_build.core.yaml_node import MappingEntries, YamlNode
from relay_build.parse.yaml_parser import parse_yaml

_VALUE_INDENT = b" " * 4  # of each line in a generated agent or block, after its key


class PoolAdditions(NamedTuple):
    agent_ids: list[str]
    # The file without the additions. It equals the generated text if nothing else was edited.
    remaining_data: bytes


def find_pool_additions(source: SourceFile) -> PoolAdditions:
    """Finds none in a file that is not a generated pool, or not valid YAML."""
    try:
        top_level = _get_entries(parse_yaml(source, DiagnosticCollector()))
    except BuildError:
        top_level = {}
    is_added_by_line = {key.line: False for key, _ in top_level.values()}
    added_names: dict[str, list[str]] = {}
    for section, names_key in GENERATED_NAME_KEYS.items():
        if section in top_level and names_key in top_level:
            generated_names = set(str(top_level[names_key][1].value).split())
            entries = _get_entries(top_level[section][1])
            added_names[section] = [name for name in entries if name not in generated_names]
            is_added_by_line |= {k.line: n not in generated_names for n, (k, _) in entries.items()}

    lines = source.data.splitlines()
    remaining_lines, blank_lines, is_added = lines[:1], [], False
    for line_number, line in enumerate(lines[1:], 2):
        is_added = is_added_by_line.get(line_number, is_added)
        is_value = line.startswith(_VALUE_INDENT)
        if not is_value and not line.strip():
            blank_lines.append(line)  # generated only between two lines of a value
            continue
        if not is_added and (is_value or not line.lstrip().startswith(b"#")):
            remaining_lines += [*blank_lines, line] if is_value else [line]
        blank_lines = []
    return PoolAdditions(added_names.get("agents", []), b"\n".join([*remaining_lines, b""]))


def _get_entries(node: YamlNode | None) -> MappingEntries:
    return node.value if node and isinstance(node.value, dict) else {}
