"""Converts an agent, as its client reads it, to pool fields. No agent gains a capability."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from relay_build.clients import get_setting_fields
from relay_build.clients.agent_reading import AgentFormat, ClientAgent, Document, matches_wildcard
from relay_build.clients.permissions import get_tool_groups
from relay_build.core import relay
from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.fields import BOOLEANS, TOOL_NAME, InvalidValueError, ParseContext
from relay_build.core.memo import Memo
from relay_build.core.servers import ProjectSettings
from relay_build.core.source import SourceFile
from relay_build.core.yaml_node import YamlNode

COMMON_KEYS = ("name", "description", "emoji")
UNDECLARED_TOOLS_KEY = "x-undeclared-tools"
_READ_ONLY = re.compile(r"(?i)(is.?)?read.?only")
_RESTRICTING_KEY = re.compile(
    r"(?i)tool|permi[st]|allow|den(y|ied)|block|forbid|restrict|sandbox|approv|polic|exclu"
    r"|disable|access$|hook|read.?only|^profile$"
    r"|(^|_|-|^can|^no)(bash|shell|edit|write|web|network)s?$"
)


@dataclass(frozen=True)
class ConvertedAgent:
    fields: dict[str, Any]  # by pool key
    notes: list[str]  # every loss


def convert_agent(
    agent_format: AgentFormat, document: Document, settings: ProjectSettings
) -> ConvertedAgent:
    """Raises BuildError, with the reason, if the client would not run the agent locally."""
    agent = agent_format.read_agent(document, settings)
    groups = get_tool_groups(agent_format.client)
    client_settings, errors = _parse_settings(agent_format.client, agent.settings, settings)
    known_keys = {*COMMON_KEYS, *agent_format.keys, *get_setting_fields(agent_format.client)}
    unknown_keys = [key for key in document if key not in known_keys - {"builtin_tools"}]
    notes = [*agent.notes, *(f"`{key}` is not imported: {error}" for key, error in errors.items())]
    notes += _format_note("not imported", unknown_keys)
    for key in [*unknown_keys, *errors]:
        value = document.get(key, agent.settings.get(key))
        if key not in agent_format.harmless_keys and _may_restrict_tools(key, value):
            is_read_only = any(_READ_ONLY.fullmatch(text) for text in (key, str(value)))
            agent = _keep_tools(agent, groups["read"] if is_read_only else ())
            extent = "only its read tools" if is_read_only else "no tools"
            notes.append(f"has {extent}, since `{key}` may restrict them")

    fields, mcp_notes = _convert_mcp_tools(agent, settings)
    if agent.builtin_tools is not None:
        tools = list(dict.fromkeys([*agent.builtin_tools, *agent.implied_tools]))
        fields["builtin_tools"] = capabilities = _list_capabilities(agent_format, agent)
        shared_tools = {tool for capability in capabilities for tool in groups[capability]}
        if set(tools) != shared_tools:
            client_settings["builtin_tools"] = tools
        own_tools = [tool for tool in tools if tool not in shared_tools]
        notes += _format_note(f"only on {agent_format.client}", own_tools)
    if client_settings:
        fields["clients"] = {agent_format.client: client_settings}
    notes += _format_note("omitted tools that an allowlist cannot express", agent.omitted_tools)
    return ConvertedAgent(fields, notes + mcp_notes)


def _format_note(label: str, names: Sequence[str]) -> list[str]:
    return [f"{label}: {', '.join(names)}"] if names else []


def _parse_settings(
    client: str, values: Document, settings: ProjectSettings
) -> tuple[dict[str, Any], dict[str, str]]:
    """The values that a pool accepts under `clients.<client>`, and the error of each other."""
    parsed, errors = {}, {}
    for key, spec in get_setting_fields(client).items():
        if values.get(key) and key != "builtin_tools":
            context = ParseContext(DiagnosticCollector(), settings, Memo())
            with suppress(InvalidValueError):
                parsed[key] = spec.field_type.parse(_create_node(values[key]), context)
            if diagnostics := context.diagnostics.get_sorted():
                parsed.pop(key, None)
                errors[key] = diagnostics[0].message
    return parsed, errors


def _create_node(value: Any) -> YamlNode:
    if isinstance(value, dict):
        value = {key: (_create_node(key), _create_node(item)) for key, item in value.items()}
    elif isinstance(value, list):
        value = [_create_node(item) for item in value]
    return YamlNode(SourceFile("value", b""), 1, 1, value, False, 0)


def _may_restrict_tools(key: str, value: object) -> bool:
    if _READ_ONLY.fullmatch(key):
        return BOOLEANS.get(str(value).lower(), True)
    return bool(_RESTRICTING_KEY.search(key) or _READ_ONLY.fullmatch(str(value)))


def _keep_tools(agent: ClientAgent, allowed_tools: Sequence[str]) -> ClientAgent:
    tools = allowed_tools if agent.builtin_tools is None else agent.builtin_tools
    builtin_tools = [tool for tool in tools if tool in allowed_tools]
    return replace(agent, builtin_tools=builtin_tools, implied_tools=(), mcp_entries=())


def _list_capabilities(agent_format: AgentFormat, agent: ClientAgent) -> list[str]:
    """A capability needs one of its main tools, and no restriction on any of them."""
    capabilities = []
    for capability, group in get_tool_groups(agent_format.client).items():
        main_tools = set(group).difference(agent_format.auxiliary_tools)
        # Denying a search tool hides no file, so only the first tool of `read` counts.
        required_tools = {group[0]} if capability == "read" else main_tools
        is_allowed = required_tools.isdisjoint(agent.restricted_tools)
        if is_allowed and main_tools.intersection(agent.builtin_tools or ()):
            capabilities.append(capability)
    return capabilities


def _convert_mcp_tools(
    agent: ClientAgent, settings: ProjectSettings
) -> tuple[dict[str, Any], list[str]]:
    grants: dict[str, list[str]] = {}
    undeclared_tools, denied_tools = [], []
    for name, tool in sorted(set(_expand_mcp_entries(agent, settings))):
        server = settings.servers.get(name)
        if agent.is_mcp_tool_denied(name, tool):
            denied_tools.append(f"{name}/{tool}")
        elif server and TOOL_NAME.fullmatch(tool) and tool in (server.tools or [tool]):
            grants.setdefault(name, []).append(tool)
        else:
            undeclared_tools.append(f"{name}/{tool}")
    fields: dict[str, Any] = {"tools": grants.pop(relay.NAME, [])}
    if grants:
        fields["mcp_tools"] = grants
    if undeclared_tools:
        fields[UNDECLARED_TOOLS_KEY] = undeclared_tools
    notes = _format_note("omitted MCP tools that the file also restricts", denied_tools)
    notes += _format_note("omitted tools that .relay/build.toml does not declare", undeclared_tools)
    if agent.inherits_mcp_tools:
        notes.append("omitted the MCP tools that it inherited, which the pool must list")
    return fields, notes


def _expand_mcp_entries(agent: ClientAgent, settings: ProjectSettings) -> Iterator[tuple[str, str]]:
    """(server, tool), with a wildcard expanded if the server declares its tools."""
    for server, pattern in agent.mcp_entries:
        for name in settings.servers if server == "*" else [server]:
            declared_tools = settings.servers[name].tools if name in settings.servers else None
            tools = [tool for tool in declared_tools or () if matches_wildcard(tool, pattern)]
            yield from ((name, tool) for tool in tools or [pattern])
