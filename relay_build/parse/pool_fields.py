"""The pool's keys, declared once: validation, hints and the JSON Schema derive from them."""

from contextlib import suppress
from functools import cache

from relay_build.clients import get_setting_fields
from relay_build.core import fields, relay
from relay_build.core.fields import (
    BOOLEAN,
    STRING,
    STRING_LIST,
    FieldSpec,
    FieldType,
    ParseContext,
    Schema,
)
from relay_build.core.list_edits import ListValue, create_editable_schema, parse_editable_list
from relay_build.core.model import BUILTIN_CAPABILITIES
from relay_build.core.servers import ProjectSettings
from relay_build.core.targets import CLIENT_NAMES
from relay_build.core.yaml_node import YamlNode
from relay_build.parse.include_field import INCLUDE_LIST


def _parse_relay_tools(node: YamlNode, context: ParseContext) -> ListValue:
    declared_tools = context.settings.servers[relay.NAME].tools
    return parse_editable_list(node, context, declared_tools, "relay tool")


def _parse_mcp_tools(node: YamlNode, context: ParseContext) -> dict[str, ListValue]:
    servers, diagnostics = context.settings.servers, context.diagnostics
    entries = fields.parse_mapping(node, context, "server: [tools]")
    grants: dict[str, ListValue] = {}
    for name, (key, tools) in sorted(entries.items()):
        if name == relay.NAME:
            message = "`mcp_tools` cannot contain the server 'relay'"
            diagnostics.add_error(key, message, "list its tools under `tools`")
        elif name not in servers:
            hint = diagnostics.suggest_spelling(name, servers)
            hint = hint or f"declare it as [servers.{name}] in .relay/build.toml"
            diagnostics.add_error(key, f"unknown MCP server '{name}'", hint)
        elif tools.is_null:
            grants[name] = ()
        else:
            with suppress(fields.InvalidValueError):
                choices = servers[name].tools
                grants[name] = parse_editable_list(tools, context, choices, f"{name} tool")
    return grants


def _create_mcp_tools_schema(settings: ProjectSettings) -> Schema:
    servers = {name: create_editable_schema(s.tools) for name, s in settings.servers.items()}
    return {
        "type": "object",
        "properties": servers | {relay.NAME: False},
        "additionalProperties": create_editable_schema(),
    }


def _is_false(node: YamlNode) -> bool:
    return node.is_plain and fields.BOOLEANS.get(str(node.value).lower()) is False


def _parse_commands(node: YamlNode, context: ParseContext) -> tuple[str, ...]:
    items = node.value if isinstance(node.value, list) else [] if _is_false(node) else [node]
    return tuple(fields.parse_string(item, context) for item in items)


_COMMANDS = FieldType(_parse_commands, STRING_LIST.get_schema)
_HOOKS = fields.create_mapping_type(
    {
        "before_task": FieldSpec(_COMMANDS, "Commands that relay runs before claim_task."),
        "after_task": FieldSpec(_COMMANDS, "Commands that relay runs when a task is marked done."),
    }
)


@cache
def _get_clients_type() -> FieldType:
    specs = {
        name: FieldSpec(
            fields.create_mapping_type(
                get_setting_fields(name), f"a setting of {name}", keep_null=True
            ),
            f"Settings for {name}.",
        )
        for name in CLIENT_NAMES
    }
    return fields.create_mapping_type(specs, "a client", keep_null=True)


def _parse_blocks(node: YamlNode, context: ParseContext) -> dict[str, YamlNode]:
    entries = fields.parse_mapping(node, context, "name: text")
    for _, block in entries.values():
        if not isinstance(block.value, str) or block.is_null:
            hint = 'write it after "|", or "" for an empty block'
            fields.report_invalid_value(block, context, "a string", hint)
    return {name: block for name, (_, block) in entries.items()}


def _create_agents_schema(settings: ProjectSettings) -> Schema:
    return {
        "type": "object",
        "propertyNames": {"pattern": "^[a-zA-Z0-9_-]{1,64}$"},
        "additionalProperties": fields.create_mapping_schema(AGENT_FIELDS, settings)
        | {"type": ["object", "null"]},
    }


AGENT_FIELDS = {
    "name": FieldSpec(STRING, "The display name."),
    "emoji": FieldSpec(STRING, "Displayed beside the name."),
    "tools": FieldSpec(
        FieldType(
            _parse_relay_tools,
            lambda settings: create_editable_schema(settings.servers[relay.NAME].tools),
        ),
        "The relay tools that the agent may call; [] for none.",
    ),
    "systemPrompt": FieldSpec(STRING, "The prompt; {{name}} inserts a shared block."),
    "systemPromptFile": FieldSpec(STRING, "A file that contains the prompt, relative to this one."),
    "description": FieldSpec(STRING, "The agent's purpose."),
    "tags": FieldSpec(
        FieldType(parse_editable_list, lambda settings: create_editable_schema()),
        "Keywords for selecting a team.",
    ),
    "language": FieldSpec(STRING, 'The response language; "" for no directive.'),
    "disabled": FieldSpec(BOOLEAN, "Excludes the agent from the build."),
    "extends": FieldSpec(
        STRING, "The agent to inherit from; its own id overrides an included agent."
    ),
    "validate_prompt": FieldSpec(STRING, "Criteria to verify before marking a task done."),
    "review_checklist": FieldSpec(STRING, "Criteria for the reviewer of this agent's work."),
    "hooks": FieldSpec(
        FieldType(
            lambda node, context: {} if _is_false(node) else _HOOKS.parse(node, context),
            lambda settings: {"anyOf": [_HOOKS.get_schema(settings), {"const": False}]},
        ),
        "Commands to run before and after a task; false removes inherited ones.",
    ),
    "mcp_tools": FieldSpec(
        FieldType(_parse_mcp_tools, _create_mcp_tools_schema), "Tools of other MCP servers."
    ),
    "builtin_tools": FieldSpec(
        FieldType(
            lambda node, context: parse_editable_list(
                node, context, BUILTIN_CAPABILITIES, "built-in capability"
            ),
            lambda settings: create_editable_schema(BUILTIN_CAPABILITIES),
        ),
        "The client's built-in tools that are allowed. Absent: its default set.",
    ),
    "clients": FieldSpec(
        FieldType(
            lambda node, context: _get_clients_type().parse(node, context),
            lambda settings: _get_clients_type().get_schema(settings),
        ),
        "Settings for each client, such as the model.",
    ),
}

POOL_FIELDS = {
    "include": FieldSpec(
        INCLUDE_LIST, "Pool fragments and Markdown agents, relative to this file."
    ),
    "agents": FieldSpec(
        FieldType(
            lambda node, context: fields.parse_mapping(node, context, "id: agent"),
            _create_agents_schema,
        ),
        "The agents, by id.",
    ),
    "language": FieldSpec(STRING, "The default response language."),
    "shared_blocks": FieldSpec(
        FieldType(
            _parse_blocks,
            lambda settings: {"type": "object", "additionalProperties": fields.SCALAR_SCHEMA},
        ),
        "Strings that prompts insert as {{name}}. In them, {agent_id} is the agent's id.",
    ),
    "review_checklist": FieldSpec(STRING, "The default for agents without one."),
}


def create_pool_schema(settings: ProjectSettings) -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "relay agent pool or session file",
        **fields.create_mapping_schema(POOL_FIELDS, settings),
        "anyOf": [{"required": [key]} for key in ("agents", "include", "shared_blocks")],
    }
