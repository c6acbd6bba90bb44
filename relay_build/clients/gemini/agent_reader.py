"""Reads the frontmatter of a Gemini CLI agent file."""

import re

from relay_build.clients.agent_reading import (
    AgentFormat,
    ClientAgent,
    Document,
    create_server_filter,
    get_mapping,
    list_entries,
    split_mcp_name,
)
from relay_build.clients.gemini import definitions
from relay_build.clients.permissions import list_known_tools
from relay_build.core.diagnostics import create_build_error
from relay_build.core.servers import ProjectSettings

_TOOLS_BY_NAME = {
    tool: tool for tool in list_known_tools("gemini") if tool not in definitions.MAIN_AGENT_TOOLS
} | {"search_file_content": "grep_search"}


def read_agent(document: Document, settings: ProjectSettings) -> ClientAgent:
    if document.get("kind", "local") != "local":
        raise create_build_error("a remote agent, which has no prompt to import")
    entries = list_entries(document.get("tools", "*"))
    mcp_names = [entry.removeprefix("mcp_") for entry in entries if entry.startswith("mcp_")]
    builtin_entries = [entry for entry in entries if not entry.startswith("mcp_") and entry != "*"]
    builtin_tools = [_TOOLS_BY_NAME[entry] for entry in builtin_entries if entry in _TOOLS_BY_NAME]
    filters = [
        create_server_filter(
            get_mapping(document, "mcp_servers"), "include_tools", "exclude_tools"
        ),
        create_server_filter(get_mapping(document, "mcpServers"), "includeTools", "excludeTools"),
    ]
    return ClientAgent(
        document,
        None if "*" in entries else builtin_tools,
        mcp_entries=[split_mcp_name(name, settings) for name in mcp_names],
        is_mcp_tool_denied=lambda server, tool: any(
            is_denied(server, tool) for is_denied in filters
        ),
        inherits_mcp_tools="*" in entries,
        omitted_tools=[entry for entry in builtin_entries if entry not in _TOOLS_BY_NAME],
    )


def count_native_values(document: Document) -> int:
    tools = list_entries(document.get("tools"))
    count = sum(tool in _TOOLS_BY_NAME or bool(re.match("mcp_[^_]", tool)) for tool in tools)
    return count + str(document.get("model")).startswith("gemini-")


AGENT_FORMAT = AgentFormat(
    client="gemini",
    path_pattern=r"/\.gemini/agents/",
    auxiliary_tools=definitions.AUXILIARY_TOOLS,
    keys=("tools", "kind"),
    harmless_keys=("mcp_servers", "mcpServers"),
    read_agent=read_agent,
    count_native_values=count_native_values,
)
