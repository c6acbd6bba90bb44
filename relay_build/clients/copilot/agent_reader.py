"""Reads the frontmatter of a Copilot agent file, written for the CLI or for VS Code."""

import re

from relay_build.clients.agent_reading import (
    AgentFormat,
    ClientAgent,
    Document,
    create_server_filter,
    get_mapping,
    is_true,
    list_entries,
)
from relay_build.clients.copilot import definitions
from relay_build.clients.permissions import list_known_tools
from relay_build.core.servers import ProjectSettings

# The prefixes of VS Code's built-in tools, as in `edit/editFiles`. Any other is an MCP server.
TOOL_SETS = ("agent", "edit", "execute", "read", "runCommands", "search", "vscode", "web")
_TOOLS_BY_NAME = {tool: (tool,) for tool in list_known_tools("copilot")} | definitions.TOOL_ALIASES


def read_agent(document: Document, settings: ProjectSettings) -> ClientAgent:
    entries = list_entries(document.get("tools", "*"))
    builtin_tools: list[str] = []
    mcp_entries, omitted_tools = [], []
    for entry in entries:
        prefix, _, name = entry.rpartition("/")
        if prefix and (prefix in settings.servers or prefix not in TOOL_SETS):
            mcp_entries.append((prefix, name))
        elif name.lower() in _TOOLS_BY_NAME:
            builtin_tools += _TOOLS_BY_NAME[name.lower()]
        elif entry != "*":
            omitted_tools.append(entry)

    client_settings, notes = dict(document), []
    if "infer" in document:
        is_disabled = str(not is_true(document["infer"]))
        client_settings.setdefault("disable-model-invocation", is_disabled)
    if isinstance(document.get("model"), list) and (models := list_entries(document["model"])):
        client_settings["model"] = models[0]
        notes += (
            [f"fallback models are not imported: {', '.join(models[1:])}"] if models[1:] else []
        )
    return ClientAgent(
        client_settings,
        None if "*" in entries else builtin_tools,
        mcp_entries=mcp_entries,
        is_mcp_tool_denied=create_server_filter(get_mapping(document, "mcp-servers"), "tools"),
        inherits_mcp_tools="*" in entries,
        omitted_tools=omitted_tools,
        notes=notes,
    )


def count_native_values(document: Document) -> int:
    # Copilot also accepts Claude Code's capitalised names, which are no evidence for it.
    tools = [entry for entry in list_entries(document.get("tools")) if not entry[0].isupper()]
    count = sum(
        re.fullmatch("[^(]+/.+", t) is not None or t.lower() in _TOOLS_BY_NAME for t in tools
    )
    return count + bool(re.match(r"(?i:gpt-)|(Claude|Gemini) ", str(document.get("model"))))


AGENT_FORMAT = AgentFormat(
    client="copilot",
    path_pattern=r"/\.(github|copilot)/(agents|chatmodes)/|\.(agent|chatmode)\.md$",
    auxiliary_tools=definitions.AUXILIARY_TOOLS,
    keys=("tools", "infer"),
    harmless_keys=("mcp-servers", "handoffs", "agents"),
    read_agent=read_agent,
    count_native_values=count_native_values,
    requires_name=False,
    is_named_by_file=True,
)
