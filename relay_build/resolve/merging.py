"""Combines an agent's own fields with its parent's."""

from collections.abc import Mapping
from typing import Any

from relay_build.clients.permissions import get_tool_groups
from relay_build.core import limits
from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.fields import INVALID_VALUE, ParsedField, ParsedFields
from relay_build.core.list_edits import ListEdit, ListValue
from relay_build.core.model import BUILTIN_CAPABILITIES, ToolGrants
from relay_build.core.yaml_node import YamlNode

ClientSettings = dict[str, dict[str, Any]]
ALLOWLIST_KEY = "builtin_tools"


def merge_fields(
    parent: ParsedFields | None, declared: ParsedFields, diagnostics: DiagnosticCollector
) -> ParsedFields:
    """`parent` is None for an agent without `extends`. The result contains no ListEdit."""
    merged = (parent or {}) | declared
    for name in ("tools", "tags", ALLOWLIST_KEY, "mcp_tools"):
        field = declared.get(name)
        if (
            field
            and not isinstance(field.value, tuple)
            and field.value not in (None, INVALID_VALUE)
        ):
            value = _resolve_edits(name, field.value, parent, diagnostics)
            merged[name] = _replace_value(field, value)
    if "clients" in merged and ("clients" in declared or ALLOWLIST_KEY in declared):
        merged["clients"] = _replace_value(merged["clients"], _merge_clients(parent, declared))
    return merged


def get_field_value(fields: ParsedFields | None, name: str) -> Any:
    """None if the field is absent, null or invalid."""
    field = fields.get(name) if fields else None
    return field.value if field and field.value is not INVALID_VALUE else None


def _resolve_edits(
    name: str, value: Any, parent: ParsedFields | None, diagnostics: DiagnosticCollector
) -> Any:
    inherited = get_field_value(parent, name)
    edits = [value] if name != "mcp_tools" else [v for v in value.values() if type(v) is ListEdit]
    # The client's default set is the one value that an agent has without a parent.
    if edits and parent is None and (name != ALLOWLIST_KEY or value.add):
        message = f"`{name}` has no inherited value to add to or remove from"
        diagnostics.add_error(edits[0].node, message, "write the whole list, or set `extends`")
        return INVALID_VALUE
    if name == "mcp_tools":
        return _merge_grants(inherited if edits and inherited else {}, value, diagnostics)
    if name == ALLOWLIST_KEY and inherited is None:
        if not value.remove:
            return None
        inherited = BUILTIN_CAPABILITIES
    names = _apply_edit(inherited or (), value, diagnostics)
    return names if name == "tags" else tuple(sorted(names))


def _apply_edit(
    inherited: tuple[str, ...], edit: ListEdit, diagnostics: DiagnosticCollector
) -> tuple[str, ...]:
    removed = set(edit.remove)
    # A known name may be absent, so that an override outlives its removal from the parent.
    for name in () if edit.has_known_names else sorted(removed.difference(inherited)):
        message = f"cannot remove '{name}', which the agent does not inherit"
        hint = diagnostics.suggest_spelling(name, inherited)
        diagnostics.add_error(edit.node.find_text(name), message, hint)
    return tuple(name for name in dict.fromkeys(inherited + edit.add) if name not in removed)


def _merge_grants(
    inherited: ToolGrants, declared: Mapping[str, ListValue], diagnostics: DiagnosticCollector
) -> ToolGrants:
    grants = dict(inherited)
    for server, value in declared.items():
        if isinstance(value, ListEdit):
            value = tuple(sorted(_apply_edit(inherited.get(server, ()), value, diagnostics)))
        grants[server] = value
    return {server: tools for server, tools in sorted(grants.items()) if tools}


def _merge_clients(parent: ParsedFields | None, declared: ParsedFields) -> ClientSettings | None:
    """Merges by client and key. Only an explicit null drops a value: a blank one inherits."""
    field = declared.get("clients")
    if field and field.value is None and field.node.value:
        return None
    inherited = get_field_value(parent, "clients") or {}
    merged = {client: dict(settings) for client, settings in inherited.items()}
    if ALLOWLIST_KEY in declared:
        edit = declared[ALLOWLIST_KEY].value
        for client, settings in merged.items():
            allowlist = settings.pop(ALLOWLIST_KEY, None)
            if allowlist is not None and isinstance(edit, ListEdit):
                settings[ALLOWLIST_KEY] = _edit_client_allowlist(client, allowlist, edit)
    for client, settings in (get_field_value(declared, "clients") or {}).items():
        if settings is None:
            merged.pop(client, None)
        else:
            merged[client] = _merge_settings(merged.get(client, {}), settings)
    return {
        client: {key: value for key, value in sorted(settings.items()) if value is not None}
        for client, settings in sorted(merged.items())
    }


def _merge_settings(inherited: dict[str, Any], declared: dict[str, Any]) -> dict[str, Any]:
    """A mapping, such as OpenCode's `permission`, keeps the parent's rules before the child's."""
    merged = inherited | declared
    for key, value in declared.items():
        if isinstance(value, dict) and isinstance(rules := inherited.get(key), dict):
            merged[key] = {name: rule for name, rule in rules.items() if name not in value} | value
    return merged


def _edit_client_allowlist(client: str, names: tuple[str, ...], edit: ListEdit) -> tuple[str, ...]:
    """Applies an edit of capabilities to a list of the client's own tool names."""
    groups = get_tool_groups(client)
    if edit.remove:  # a tool in no group is dropped too, since it may have a removed capability
        kept = {name for key, group in groups.items() if key not in edit.remove for name in group}
        names = tuple(name for name in names if name in kept)
    return tuple(dict.fromkeys([*names, *(n for key in edit.add for n in groups.get(key, ()))]))


def _replace_value(field: ParsedField, value: Any) -> ParsedField:
    """The node of the result has the size of `value`, which may exceed what was written."""
    node = field.node
    resized = YamlNode(
        node.source, node.line, node.column, node.value, node.is_plain, _measure_value(value)
    )
    return ParsedField(value, field.key, resized)


def _measure_value(value: object) -> int:
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple):
        return limits.VALUE_OVERHEAD_BYTES + sum(map(_measure_value, value))
    return limits.VALUE_OVERHEAD_BYTES + (len(value) if isinstance(value, str) else 0)
