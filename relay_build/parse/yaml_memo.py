"""Reuses the YAML tree of an unchanged file, without importing the parser."""

from typing import Any

from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.memo import Memo
from relay_build.core.source import SourceFile
from relay_build.core.yaml_node import YamlNode
from relay_build.system.files import compute_digest

MAX_SELF_CONTAINED_BYTES = 1 << 16
EncodedNode = tuple[int, int, Any, bool, int]  # YamlNode's arguments after `source`


def load_yaml(
    source: SourceFile, data: bytes, diagnostics: DiagnosticCollector, memo: Memo, is_root: bool
) -> YamlNode | None:
    """`parse_yaml`, memoized by the digest of `data`."""
    # A pool in one file changes with every edit, so storing a large one would only cost time.
    is_large_root = is_root and len(data) > MAX_SELF_CONTAINED_BYTES
    is_memoized = not is_large_root or b"\ninclude:" in b"\n" + data or b"systemPromptFile" in data
    key = is_memoized and compute_digest(data)
    if key and (stored := memo.find_value("yaml", source.path, key)) is not None:
        return _decode_node(source, stored, {}) if stored else None

    from relay_build.parse.yaml_parser import parse_yaml

    parser_diagnostics = DiagnosticCollector()
    try:
        node = parse_yaml(source, parser_diagnostics, data)
    finally:
        diagnostics.add(*(errors := parser_diagnostics.get_sorted()))
    if key and not errors:
        memo.store_value("yaml", source.path, key, _encode_node(node, {}) if node else ())
    return node


# Both functions convert an aliased collection once, so time and recursion depth follow the text
# and not its expansion. marshal preserves shared references.
def _encode_node(node: YamlNode, collections: dict[int, EncodedNode]) -> EncodedNode:
    value: Any = node.value
    if type(value) is str:
        return node.line, node.column, value, node.is_plain, node.size
    if id(node) not in collections:
        if type(value) is list:
            value = [_encode_node(item, collections) for item in value]
        else:
            value = {
                name: (_encode_node(key, collections), _encode_node(item, collections))
                for name, (key, item) in value.items()
            }
        collections[id(node)] = node.line, node.column, value, node.is_plain, node.size
    return collections[id(node)]


def _decode_node(
    source: SourceFile, encoded: EncodedNode, collections: dict[int, YamlNode]
) -> YamlNode:
    line, column, value, is_plain, size = encoded
    if type(value) is str:
        return YamlNode(source, line, column, value, is_plain, size)
    if id(encoded) not in collections:
        if type(value) is list:
            value = [_decode_node(source, item, collections) for item in value]
        else:
            value = {
                name: (YamlNode(source, *key), _decode_node(source, item, collections))
                for name, (key, item) in value.items()
            }
        collections[id(encoded)] = YamlNode(source, line, column, value, is_plain, size)
    return collections[id(encoded)]
