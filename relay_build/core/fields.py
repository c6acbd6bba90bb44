"""Field types: how a YAML value is parsed, and its JSON Schema."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from relay_build.core import relay
from relay_build.core.diagnostics import DiagnosticCollector, find_closest_match
from relay_build.core.memo import Memo
from relay_build.core.model import BUILTIN_CAPABILITIES
from relay_build.core.paste_artifacts import get_paste_artifact_hint
from relay_build.core.servers import ProjectSettings
from relay_build.core.yaml_node import QUOTE_HINT, MappingEntries, YamlNode

Schema = dict[str, Any]
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
SCALAR_SCHEMA: Schema = {"type": ["string", "number", "boolean"]}
TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
INVALID_VALUE = object()


class InvalidValueError(Exception):
    """A value has an error, which has been reported."""


class ParseContext(NamedTuple):
    diagnostics: DiagnosticCollector
    settings: ProjectSettings
    memo: Memo


class FieldType(NamedTuple):
    parse: Callable[[YamlNode, ParseContext], Any]
    get_schema: Callable[[ProjectSettings], Schema]


class FieldSpec(NamedTuple):
    field_type: FieldType
    description: str


class ParsedField(NamedTuple):
    """A field as written. `value` is None for null, and INVALID_VALUE after an error."""

    value: Any
    key: YamlNode
    node: YamlNode


ParsedFields = dict[str, ParsedField]


def report_invalid_value(
    node: YamlNode, context: ParseContext, expected: str, hint: str = ""
) -> InvalidValueError:
    actual = {list: "a list", dict: "a mapping"}.get(type(node.value))
    actual = actual or ("null" if node.is_null else f"'{str(node.value)[:40]}'")
    hint = get_paste_artifact_hint(node) or hint
    context.diagnostics.add_error(node, f"expected {expected}, found {actual}", hint)
    return InvalidValueError()


def parse_string(node: YamlNode, context: ParseContext) -> str:
    if not isinstance(node.value, str):
        raise report_invalid_value(node, context, "a string", QUOTE_HINT)
    return node.value


def parse_single_line_string(node: YamlNode, context: ParseContext) -> str:
    """A string that no client expands when it appears in a command or a config."""
    string = parse_string(node, context)
    if not string or not string.isprintable() or "${" in string:
        raise report_invalid_value(node, context, "a single-line string without ${VAR}")
    return string


def parse_mapping(node: YamlNode, context: ParseContext, expected: str) -> MappingEntries:
    if not isinstance(node.value, dict):
        hint = "write each entry as `key: value`, indented on its own line"
        raise report_invalid_value(node, context, expected, hint)
    return node.value


def parse_boolean(node: YamlNode, context: ParseContext) -> bool:
    value = BOOLEANS.get(node.value.lower()) if isinstance(node.value, str) else None
    if value is None:
        hint = "yes, no, on and off are also accepted"
        raise report_invalid_value(node, context, "true or false", hint)
    return value


def parse_number(node: YamlNode, context: ParseContext) -> int | float:
    string = parse_string(node, context)
    if len(string) > 15 or not string.replace(".", "", 1).isdecimal():
        raise report_invalid_value(node, context, "a number, such as 20 or 0.3")
    return float(string) if "." in string else int(string)


def parse_string_list(node: YamlNode, context: ParseContext) -> dict[str, YamlNode]:
    """A list or a comma-separated string, without duplicates: each item, and its node."""
    if isinstance(node.value, str):
        return {name: node for part in node.value.split(",") if (name := part.strip())}
    if isinstance(node.value, dict):
        raise report_invalid_value(node, context, "a list", "write it as [one, two]")
    items = {}
    for item in node.value:
        if isinstance(item.value, str) and item.value:
            items[item.value] = item
        else:
            hint = "quote a name that contains ': ' or a bracket"
            report_invalid_value(item, context, "a name", hint)
    return items


def parse_choice_list(
    node: YamlNode, context: ParseContext, choices: Collection[str] | None, item_label: str
) -> tuple[str, ...]:
    """Sorted names from `choices` or, if that is None, any valid tool names."""
    items = parse_string_list(node, context)
    for name, item in items.items():
        if choices is None:
            if not TOOL_NAME.fullmatch(name):
                hint = "name each tool in full; there are no wildcards"
                message = f"'{name}' is not a tool name"
                context.diagnostics.add_error(item.find_text(name), message, hint)
        elif name not in choices:
            if (replacement := relay.REMOVED_TOOL_REPLACEMENTS.get(name)) in choices:
                hint = f"relay removed it; use '{replacement}'"
            else:
                hint = context.diagnostics.suggest_spelling(name.rpartition("__")[2], choices)
            hint = hint or f"choose from {', '.join(sorted(choices))}"
            location = item.find_text(name) if item is node else item
            context.diagnostics.add_error(location, f"unknown {item_label} '{name}'", hint)
    return tuple(sorted(items))


def parse_fields(
    entries: MappingEntries,
    specs: Mapping[str, FieldSpec],
    context: ParseContext,
    strict_key_label: str = "",
) -> ParsedFields:
    """Parses the keys in `specs`. With `strict_key_label`, any other key is an error."""
    fields, diagnostics = {}, context.diagnostics
    for name, (key, node) in entries.items():
        if name in specs:
            try:
                value = None if node.is_null else specs[name].field_type.parse(node, context)
            except InvalidValueError:
                value = INVALID_VALUE
            fields[name] = ParsedField(value, key, node)
        elif name.startswith("x-"):
            continue
        elif name[:1].isspace():  # may be an allowlist of the preceding agent, wrongly indented
            diagnostics.add_error(key, f"unknown key '{name}'", get_paste_artifact_hint(key))
        elif match := find_closest_match(name, specs, 0.75 if len(name) <= 4 else 0.8):
            diagnostics.add_error(key, f"unknown key '{name}'", f"did you mean '{match}'?")
            fields.setdefault(match, ParsedField(INVALID_VALUE, key, node))
        elif strict_key_label:
            hint = f"use {', '.join(specs)}"
            diagnostics.add_error(key, f"'{name}' is not {strict_key_label}", hint)
        else:
            hint = f"the valid keys are {', '.join(specs)}; start a custom key with 'x-'"
            diagnostics.add_warning(key, f"unknown key '{name}' is ignored", hint)
    return fields


def create_list_schema(choices: Collection[str] | None = None) -> Schema:
    items = {"enum": sorted(choices)} if choices is not None else SCALAR_SCHEMA
    return {"anyOf": [{"type": "array", "items": items}, SCALAR_SCHEMA]}


def create_mapping_schema(specs: Mapping[str, FieldSpec], settings: ProjectSettings) -> Schema:
    properties = {
        name: {
            "description": spec.description,
            "anyOf": [spec.field_type.get_schema(settings), {"type": "null"}],
        }
        for name, spec in specs.items()
    }
    return {
        "type": "object",
        "properties": properties,
        "patternProperties": {"^x-": {}},
        "additionalProperties": False,
    }


def create_mapping_type(
    specs: Mapping[str, FieldSpec], strict_key_label: str = "", keep_null: bool = False
) -> FieldType:
    """A mapping of these fields, parsed to its values in key order.

    A key without a value is left out, and so is an explicit null unless `keep_null` is set.
    """

    def parse_values(node: YamlNode, context: ParseContext) -> dict[str, Any]:
        entries = parse_mapping(node, context, f"a mapping with any of {', '.join(specs)}")
        fields = sorted(parse_fields(entries, specs, context, strict_key_label).items())
        return {
            name: value
            for name, (value, _, value_node) in fields
            if value is not INVALID_VALUE
            and (value is not None or (keep_null and value_node.value))
        }

    return FieldType(parse_values, lambda settings: create_mapping_schema(specs, settings))


def create_enum_type(*choices: str) -> FieldType:
    def parse_choice(node: YamlNode, context: ParseContext) -> str:
        if (string := parse_string(node, context)) not in choices:
            raise report_invalid_value(node, context, f"one of {', '.join(choices)}")
        return string

    return FieldType(parse_choice, lambda settings: {"enum": list(choices)})


_BOOLEAN_PATTERN = "|".join("".join(f"[{c}{c.upper()}]" for c in name) for name in BOOLEANS)
BOOLEAN = FieldType(
    parse_boolean,
    lambda settings: {"type": ["boolean", "string"], "pattern": f"^({_BOOLEAN_PATTERN})$"},
)
STRING = FieldType(parse_string, lambda settings: SCALAR_SCHEMA)
SINGLE_LINE_STRING = FieldType(parse_single_line_string, lambda settings: SCALAR_SCHEMA)
STRING_LIST = FieldType(
    lambda node, context: tuple(parse_string_list(node, context)),
    lambda settings: create_list_schema(),
)
CAPABILITY_LIST = FieldType(
    lambda node, context: parse_choice_list(
        node, context, BUILTIN_CAPABILITIES, "built-in capability"
    ),
    lambda settings: create_list_schema(BUILTIN_CAPABILITIES),
)
