"""Parses and validates one file of a pool: a YAML file, or a Markdown agent."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from relay_build.core import relay
from relay_build.core.diagnostics import BuildError
from relay_build.core.fields import (
    INVALID_VALUE,
    InvalidValueError,
    ParseContext,
    ParsedField,
    ParsedFields,
    parse_boolean,
    parse_fields,
    parse_mapping,
)
from relay_build.core.identifiers import RESERVED_NAME_RULE, is_reserved_name
from relay_build.core.pool import AgentDeclaration
from relay_build.core.source import SourceFile, SourceLocation
from relay_build.core.yaml_node import YamlNode
from relay_build.parse.include_field import Include
from relay_build.parse.markdown_agent import split_markdown_agent
from relay_build.parse.pool_fields import AGENT_FIELDS, POOL_FIELDS
from relay_build.parse.yaml_memo import load_yaml


class PoolFile(NamedTuple):
    """What one file declares. The only field of a disabled agent is `disabled`."""

    size: int  # of its values, with aliases expanded
    fields: Mapping[str, ParsedField] = {}
    agents: Mapping[str, AgentDeclaration] = {}
    blocks: Mapping[str, YamlNode] = {}
    includes: Sequence[Include] = ()


def parse_yaml_file(source: SourceFile, context: ParseContext, is_fragment: bool) -> PoolFile:
    """Reports errors to `context`, and raises BuildError only for a syntax error."""
    root = load_yaml(
        source, source.data, context.diagnostics, context.memo, is_root=not is_fragment
    )
    if is_fragment and root and not isinstance(root.value, dict):
        hint = f"its top-level keys are {', '.join(POOL_FIELDS)}"
        raise BuildError(root.create_diagnostic("this file is not a pool fragment", hint))
    entries = root.value if root and isinstance(root.value, dict) else {}
    fields = parse_fields(entries, POOL_FIELDS, context)
    if not is_fragment and all(
        name not in fields or fields[name].value is None for name in ("agents", "include")
    ):
        location = fields["agents"].key if "agents" in fields else root
        hint = "list them by id under `agents:`, or write `agents: {}` for none"
        location_or_start = location or SourceLocation(source, 1, 1)
        context.diagnostics.add_error(location_or_start, "this file has no agents", hint)
    values = {name: f.value for name, f in fields.items() if f.value not in (None, INVALID_VALUE)}
    agents = {
        agent_id: _parse_agent(key, node, context)
        for agent_id, (key, node) in values.get("agents", {}).items()
    }
    blocks, includes = values.get("shared_blocks", {}), values.get("include", [])
    return PoolFile(root.size if root else 0, fields, agents, blocks, includes)


def parse_markdown_file(source: SourceFile, context: ParseContext, agent_id: str) -> PoolFile:
    frontmatter, body = split_markdown_agent(source)
    key = YamlNode(source, 1, 1, agent_id, False, 0)
    node = load_yaml(source, frontmatter, context.diagnostics, context.memo, is_root=False)
    declaration = _parse_agent(key, node or YamlNode(source, 1, 1, {}, False, 0), context)
    if body and declaration.fields is not None and not is_disabled(declaration):
        set_prompt(declaration.fields, body, "a body", context)
    return PoolFile(node.size if node else 0, agents={agent_id: declaration})


def is_disabled(declaration: AgentDeclaration) -> bool:
    fields = declaration.fields or {}
    return "disabled" in fields and fields["disabled"].value is True


def set_prompt(fields: ParsedFields, node: YamlNode, origin: str, context: ParseContext) -> None:
    """Stores text from outside the YAML as the field `systemPrompt`."""
    for name in ("systemPrompt", "systemPromptFile"):
        if (other := fields.pop(name, None)) and other.value is not None:
            message = f"the agent has both `{name}` and {origin}"
            context.diagnostics.add_error(other.key, message, "keep one of the two prompts")
    fields["systemPrompt"] = ParsedField(node.value, node, node)


def _parse_agent(key: YamlNode, node: YamlNode, context: ParseContext) -> AgentDeclaration:
    if disabled_field := _find_disabled_field(node, context):
        return AgentDeclaration(key, {"disabled": disabled_field})
    agent_id = str(key.value)
    if not relay.is_valid_id(agent_id) or is_reserved_name(agent_id):
        hint = RESERVED_NAME_RULE if is_reserved_name(agent_id) else relay.ID_RULE
        context.diagnostics.add_error(key, f"'{agent_id}' is not a valid agent id", hint)
    try:
        entries = {} if node.is_null else parse_mapping(node, context, "an agent's fields")
    except InvalidValueError:
        return AgentDeclaration(key, None)
    fields = parse_fields(entries, AGENT_FIELDS, context)
    allowlist = fields.get("builtin_tools")
    if allowlist and allowlist.node.is_null and not allowlist.node.value:
        hint = "write [] for no built-in tools, or null for the client's default set"
        message = "a blank `builtin_tools` could mean none or all"
        context.diagnostics.add_error(allowlist.key, message, hint)
    return AgentDeclaration(key, fields)


def _find_disabled_field(node: YamlNode, context: ParseContext) -> ParsedField | None:
    if isinstance(node.value, dict) and "disabled" in node.value:
        key, value_node = node.value["disabled"]
        with suppress(InvalidValueError):
            if not value_node.is_null and parse_boolean(value_node, context):
                return ParsedField(True, key, value_node)
    return None
