"""Lists that a child may write as `{add: [...], remove: [...]}` over the inherited value."""

from collections.abc import Collection

from relay_build.core.fields import (
    ParseContext,
    Schema,
    create_list_schema,
    parse_choice_list,
    parse_string_list,
    report_invalid_value,
)
from relay_build.core.yaml_node import YamlNode

OPERATIONS = ("add", "remove")


class ListEdit:
    def __init__(
        self, add: tuple[str, ...], remove: tuple[str, ...], node: YamlNode, has_known_names: bool
    ) -> None:
        self.add = add
        self.remove = remove
        self.node = node
        self.has_known_names = has_known_names  # validated against a set of choices


ListValue = tuple[str, ...] | ListEdit


def parse_editable_list(
    node: YamlNode,
    context: ParseContext,
    choices: Collection[str] | None = None,
    item_label: str = "",
) -> ListValue:
    """Tool names as `parse_choice_list` accepts them or, without `item_label`, any strings."""

    def parse_names(list_node: YamlNode) -> tuple[str, ...]:
        if item_label:
            return parse_choice_list(list_node, context, choices, item_label)
        return tuple(parse_string_list(list_node, context))

    if not isinstance(node.value, dict):
        return parse_names(node)
    if not node.value:
        raise report_invalid_value(node, context, "a list", "write [] for an empty list")
    names = dict.fromkeys(OPERATIONS, tuple[str, ...]())
    for operation, (key, list_node) in node.value.items():
        if operation not in OPERATIONS:
            hint = "write a list as [one, two], or a change as {add: [one], remove: [two]}"
            context.diagnostics.add_error(key, f"expected add or remove, found '{operation}'", hint)
        elif not list_node.is_null:
            names[operation] = parse_names(list_node)
    for name in set(names["add"]).intersection(names["remove"]):
        context.diagnostics.add_error(node, f"'{name}' is in both `add` and `remove`")
    return ListEdit(names["add"], names["remove"], node, choices is not None)


def create_editable_schema(choices: Collection[str] | None = None) -> Schema:
    list_schema = create_list_schema(choices)
    edit_schema = {
        "type": "object",
        "properties": {name: {"anyOf": [list_schema, {"type": "null"}]} for name in OPERATIONS},
        "additionalProperties": False,
        "minProperties": 1,
    }
    return {"anyOf": [*list_schema["anyOf"], edit_schema]}
