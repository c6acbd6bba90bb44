"""Field types for client settings. They reject the values that would stop a client."""

import re
from collections.abc import Iterable, Mapping

from relay_build.core import fields
from relay_build.core.fields import FieldSpec, FieldType, ParseContext
from relay_build.core.yaml_node import YamlNode


def create_pattern_type(pattern: str, expected: str) -> FieldType:
    def parse_match(node: YamlNode, context: ParseContext) -> str:
        if not re.fullmatch(pattern, string := fields.parse_single_line_string(node, context)):
            raise fields.report_invalid_value(node, context, expected)
        return string

    return FieldType(parse_match, lambda settings: {"type": "string", "pattern": f"^({pattern})$"})


def create_count_type(key: str) -> FieldType:
    def parse_count(node: YamlNode, context: ParseContext) -> int:
        if not re.fullmatch("[1-9][0-9]{0,8}", string := fields.parse_string(node, context)):
            raise fields.report_invalid_value(node, context, f"a positive integer for `{key}`")
        return int(string)

    return FieldType(parse_count, lambda settings: {"type": "integer", "minimum": 1})


def create_range_type(key: str, maximum: int) -> FieldType:
    def parse_in_range(node: YamlNode, context: ParseContext) -> float:
        if (number := fields.parse_number(node, context)) > maximum:
            raise fields.report_invalid_value(node, context, f"0 to {maximum} for `{key}`")
        return number

    schema = {"type": "number", "minimum": 0, "maximum": maximum}
    return FieldType(parse_in_range, lambda settings: schema)


def create_builtin_tools_field(
    client: str, groups: Mapping[str, Iterable[str]], ungrouped_tools: Iterable[str]
) -> FieldSpec:
    names = [*(tool for tools in groups.values() for tool in tools), *ungrouped_tools]
    field_type = FieldType(
        lambda node, context: fields.parse_choice_list(node, context, names, f"{client} tool"),
        lambda settings: fields.create_list_schema(names),
    )
    description = f"{client}'s built-in tools by name; overrides the agent's builtin_tools."
    return FieldSpec(field_type, description)
