"""Composes a YamlNode tree from the events of PyYAML's C parser.

PyYAML's composer overflows the C stack on deep nesting, has no size limit, and rejects a
redefined anchor.
"""

from collections.abc import Iterator
from typing import Any

import yaml

from relay_build.core import limits
from relay_build.core.diagnostics import BuildError, DiagnosticCollector
from relay_build.core.paste_artifacts import get_paste_artifact_hint
from relay_build.core.pool import create_expansion_error
from relay_build.core.source import SourceFile, SourceLocation
from relay_build.core.yaml_node import QUOTE_HINT, MappingEntries, YamlNode, YamlValue
from relay_build.parse.yaml_repair import RepairedYaml, needs_masking, repair_yaml

MAX_INTERNED_SIZE = limits.VALUE_OVERHEAD_BYTES + 40
NESTING_MESSAGE = f"nesting exceeds the limit of {limits.MAX_NESTING_DEPTH} levels"


def parse_yaml(
    source: SourceFile, diagnostics: DiagnosticCollector, data: bytes | None = None
) -> YamlNode | None:
    """The only document, or None if it is empty. Raises BuildError on a syntax error.

    `data` is the part of the file that is YAML, at the same line numbers. The default is all.
    """
    data = source.data if data is None else data
    if not data[:1].isascii():
        source.decode_text()  # the parser would accept UTF-16, which relay cannot read
    try:
        documents = [
            node for node in _parse_documents(source, data, diagnostics) if not node.is_null
        ]
    except yaml.MarkedYAMLError as error:
        raise _convert_syntax_error(source, error) from None
    except yaml.reader.ReaderError as error:
        prefix = source.decode_text().partition(chr(error.character))[0]
        message = f"YAML forbids the control character U+{error.character:04X}"
        hint = "remove it; a file with many of them was saved as UTF-16, not as UTF-8"
        location = SourceLocation.from_prefix(source, prefix)
        raise BuildError(location.create_diagnostic(message, hint)) from None
    except UnicodeDecodeError:  # from a %-escape in a tag
        location = SourceLocation(source, 1, 1)
        raise BuildError(location.create_diagnostic("a YAML tag is not UTF-8")) from None
    if len(documents) > 1:
        hint = "remove the '---' above, or indent it if it is part of a string"
        raise BuildError(documents[1].create_diagnostic("a second YAML document starts here", hint))
    return documents[0] if documents else None


def _parse_documents(
    source: SourceFile, data: bytes, diagnostics: DiagnosticCollector
) -> list[YamlNode]:
    """Repairs tabs only after an error, so that no valid file changes its meaning."""
    try:
        if not needs_masking(data):
            return _compose_documents(source, _iter_events(data), diagnostics)
        return _compose_documents(source, _iter_repaired_events(source, data, False), diagnostics)
    except yaml.scanner.ScannerError:
        if b"\t" not in data:
            raise
    return _compose_documents(source, _iter_repaired_events(source, data, True), diagnostics)


def _iter_events(data: bytes | str) -> Iterator[Any]:
    if yaml.__with_libyaml__:
        return iter(yaml.CBaseLoader(data).get_event, None)
    return _iter_python_events(data)


def _iter_python_events(data: bytes | str) -> Iterator[Any]:
    """PyYAML's own parser, which unlike libyaml does not validate escaped code points."""
    loader = yaml.BaseLoader(data)
    try:
        while event := loader.get_event():  # type: ignore[no-untyped-call]
            getattr(event, "value", "").encode()
            yield event
    except (OverflowError, ValueError):
        problem = "found invalid Unicode character escape code"
        mark = loader.get_mark()
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark) from None


def _iter_repaired_events(source: SourceFile, data: bytes, repair_tabs: bool) -> Iterator[Any]:
    repaired = repair_yaml(SourceFile(source.path, data).decode_text(), repair_tabs=repair_tabs)
    for event in _iter_events(repaired.text):
        if type(event) is yaml.ScalarEvent:
            if repair_tabs and event.style in ("|", ">"):
                event.value = _reparse_block_scalar(event, repaired)
            event.value = repaired.restore_scalar(event.value, has_escapes=event.style == '"')
        if getattr(event, "anchor", None):
            event.anchor = repaired.restore_scalar(event.anchor)
        yield event


def _reparse_block_scalar(event: Any, repaired: RepairedYaml) -> str:
    start, end = event.start_mark, event.end_mark
    last_line = end.line if end.column else end.line - 1
    document = repaired.extract_block_scalar(event.value, (start.line, start.column), last_line)
    events = _iter_events(document) if document else [event]
    return str(next(item.value for item in events if type(item) is yaml.ScalarEvent))


def _compose_documents(
    source: SourceFile, events: Iterator[Any], diagnostics: DiagnosticCollector
) -> list[YamlNode]:
    anchors: dict[str, YamlNode] = {}
    open_collections: list[tuple[YamlNode, list[YamlNode], str | None]] = []
    children: list[YamlNode] = []
    interned: dict[str, str] = {}  # keys and tool names repeat for every agent
    total_size = 0
    for event in events:
        event_type, mark = type(event), event.start_mark
        if event_type is yaml.ScalarEvent:
            string = event.value
            size = len(string) + limits.VALUE_OVERHEAD_BYTES
            if size < MAX_INTERNED_SIZE:
                string = interned.setdefault(string, string)
            node = YamlNode(source, mark.line + 1, mark.column + 1, string, not event.style, size)
            total_size += size
            if event.tag:
                _apply_tag(node, event.tag, diagnostics)
            if event.anchor:
                anchors[event.anchor] = node
        elif event_type is yaml.MappingStartEvent or event_type is yaml.SequenceStartEvent:
            empty: YamlValue = {} if event_type is yaml.MappingStartEvent else []
            is_flow = bool(event.flow_style)
            node = YamlNode(source, mark.line + 1, mark.column + 1, empty, is_flow, total_size)
            total_size += limits.VALUE_OVERHEAD_BYTES
            open_collections.append((node, children, event.anchor))
            children = []
            if len(open_collections) > limits.MAX_NESTING_DEPTH:
                raise BuildError(node.create_diagnostic(NESTING_MESSAGE))
            continue
        elif event_type is yaml.MappingEndEvent or event_type is yaml.SequenceEndEvent:
            items = children
            node, children, anchor = open_collections.pop()
            node.size = total_size - node.size
            is_mapping = event_type is yaml.MappingEndEvent
            node.value = _build_mapping(items, diagnostics) if is_mapping else items
            if anchor:  # registered at the end, so that no node can contain itself
                anchors[anchor] = node
        elif event_type is yaml.AliasEvent:
            if event.anchor not in anchors:
                hint = f"define &{event.anchor} above, or quote a value that starts with '*'"
                message = f"anchor '{event.anchor}' is undefined, or contains this alias"
                raise BuildError(_get_location(source, mark).create_diagnostic(message, hint))
            node = anchors[event.anchor]
            total_size += node.size
        else:
            continue
        if total_size > limits.MAX_EXPANDED_BYTES:
            raise create_expansion_error(_get_location(source, mark))
        children.append(node)
    return children


def _apply_tag(node: YamlNode, tag: str, diagnostics: DiagnosticCollector) -> None:
    if tag in ("!", "tag:yaml.org,2002:str"):
        node.is_plain = False
    elif tag.rpartition(":")[2] not in ("null", "bool", "int", "float", "timestamp"):
        diagnostics.add_error(node, f"'{tag}' is parsed as a YAML tag", QUOTE_HINT)


def _build_mapping(items: list[YamlNode], diagnostics: DiagnosticCollector) -> MappingEntries:
    entries: MappingEntries = {}
    merged_entries: MappingEntries = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        name = key.value
        if not isinstance(name, str):
            message = "this collection is parsed as a mapping key, which must be a string"
            diagnostics.add_error(key, message, QUOTE_HINT)
        elif name == "<<" and key.is_plain:
            for base in value.value if isinstance(value.value, list) else [value]:
                if isinstance(base.value, dict):
                    for merged_name, entry in base.value.items():
                        merged_entries.setdefault(merged_name, entry)
                else:
                    hint = "write it as `<<: *anchor`"
                    diagnostics.add_error(key, "'<<' merges mappings only", hint)
        elif name in entries:
            hint = f"the first is on line {entries[name][0].line}; remove or rename one"
            diagnostics.add_error(key, f"duplicate key '{name}'", hint)
        else:
            entries[name] = key, value
    return merged_entries | entries if merged_entries else entries


def _get_location(source: SourceFile, mark: Any) -> SourceLocation:
    return SourceLocation(source, mark.line + 1, mark.column + 1)


def _convert_syntax_error(source: SourceFile, error: yaml.MarkedYAMLError) -> BuildError:
    problem, context = error.problem or "", error.context or ""
    is_unclosed = "end of stream" in problem or "could not find" in problem
    location = _get_location(source, (is_unclosed and error.context_mark) or error.problem_mark)
    if "nesting depth" in problem:  # the scanner reads ahead, and may reach its own limit first
        return BuildError(location.create_diagnostic(NESTING_MESSAGE))
    line = source.get_line(location.line) or ""
    indent = line[: len(line) - len(line.lstrip())]
    start_line = error.context_mark.line + 1 if error.context_mark else location.line
    hints = (
        ("\t" in indent or "tab" in problem, "indent with spaces, not tabs"),
        (artifact_hint := get_paste_artifact_hint(location), artifact_hint),
        ("Unicode character escape" in problem, "type the character itself, or use \\U0001F527"),
        ("escape" in problem or "hexdecimal" in problem, "in double quotes, write \\ as \\\\"),
        ("mapping values" in problem, f"if the ': ' is part of a value, {QUOTE_HINT}"),
        ("quoted scalar" in context, f"the quote opened on line {start_line} is never closed"),
        ("flow" in context, f"check the commas, quotes and brackets from line {start_line} on"),
        ("cannot start" in problem or "alias" in context or "anchor" in context, QUOTE_HINT),
        (True, "check the indentation; a value that starts with a quote must end with it"),
    )
    hint = next(hint for applies, hint in hints if applies)
    return BuildError(location.create_diagnostic(f"invalid YAML: {problem}", hint))
