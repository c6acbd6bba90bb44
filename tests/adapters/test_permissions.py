"""The reported permissions are those that each client's files grant."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relay_build import build
from relay_build.clients.permissions import (
    get_effective_permissions,
    get_tool_groups,
    list_known_tools,
)
from relay_build.core.targets import AGENT_FILE_PATTERNS, CLIENT_NAMES
from relay_build.pipeline.install import install_agents
from relay_build.pipeline.loader import load_validated_project
from relay_build.pipeline.project import load_project
from tests.adapters.file_parsers import AGENT_PARSERS, LAUNCH_PARSERS
from tests.helpers import make_agent, read_json, write_pool, write_settings
from tests.strategies import enter_temporary_directory

CAPABILITIES = ["read", "write", "shell", "web"]
MCP_TOOLS = {
    "relay": ["send_message", "get_messages", "create_task"],
    "docs": ["get", "get_all", "search"],
    "site": ["open", "bash"],
}
SERVERS = {"docs": {"command": "docs"}, "site": {"url": "https://site.example/mcp"}}
CLIENT_SETTINGS = {
    "claude": {"memory": st.just("project"), "model": st.just("opus")},
    "codex": {"sandbox_mode": st.just("read-only")},
    "opencode": {
        "permission": st.dictionaries(
            st.sampled_from(["*", "bash", "bash**", "edit", "web*", "docs_*"]),
            st.sampled_from(["allow", "ask", "deny", {"git *": "allow"}]),
            max_size=3,
        )
    },
}


def select_subset(names):
    return st.lists(st.sampled_from(names), unique=True, max_size=4)


def generate_client_settings(client):
    tools = {"builtin_tools": select_subset(list_known_tools(client))}
    return st.fixed_dictionaries({}, optional=tools | CLIENT_SETTINGS.get(client, {}))


permission_fields = st.fixed_dictionaries(
    {},
    optional={
        "tools": select_subset(MCP_TOOLS["relay"]),
        "mcp_tools": st.fixed_dictionaries(
            {}, optional={name: select_subset(MCP_TOOLS[name]) for name in SERVERS}
        ),
        "builtin_tools": select_subset(CAPABILITIES),
        "clients": st.fixed_dictionaries(
            {}, optional={client: generate_client_settings(client) for client in CLIENT_NAMES}
        ),
    },
)


def load_agents():
    return load_validated_project(load_project(None)).team.agents


def list_allowed_tools(is_allowed, client):
    """Try every known tool, and tools and a server that nothing declares."""
    mcp_tools = [
        (server, tool)
        for server in (*MCP_TOOLS, "other")
        for tool in (*MCP_TOOLS.get(server, ()), "future_tool")
    ]
    candidates = [*mcp_tools, *((None, tool) for tool in list_known_tools(client))]
    return {pair for pair in candidates if is_allowed(*pair)}


def list_reported_tools(permissions):
    grants = {**permissions.mcp_tools, None: permissions.builtin_tools}
    return {(server, tool) for server in grants for tool in grants[server]}


@settings(max_examples=40)
@given(permission_fields, permission_fields)
def test_reported_permissions_equal_those_in_client_files(parent_fields, child_fields):
    with enter_temporary_directory():
        write_settings(servers=SERVERS)
        write_pool({"a": make_agent(**parent_fields), "b": {"extends": "a", **child_fields}})
        build(targets=CLIENT_NAMES)
        for client in AGENT_PARSERS:
            install_agents(client)
        for agent in load_agents().values():
            report = read_json(f"dist/agents/{agent.id}/tools.json")
            for client, parse_launch in LAUNCH_PARSERS.items():
                is_allowed = parse_launch(Path("dist/agents", agent.id, client))
                actual = list_allowed_tools(is_allowed, client)
                assert actual == list_reported_tools(get_effective_permissions(agent, client))
                assert_report_matches(report, client, actual)
            for client, parse_agent in AGENT_PARSERS.items():
                is_allowed = parse_agent(AGENT_FILE_PATTERNS[client].format(agent.id))
                permissions = get_effective_permissions(agent, client, is_installed=True)
                assert list_allowed_tools(is_allowed, client) == list_reported_tools(permissions)


def assert_report_matches(report, client, allowed_tools):
    grants = {"relay": report["allow"], **report.get("servers", {})}
    reported_tools = {(server, tool) for server in grants for tool in grants[server]}
    assert reported_tools == {pair for pair in allowed_tools if pair[0]}
    capabilities = report.get("clients", {}).get(client, report).get("builtin", CAPABILITIES)
    assert set(capabilities) == {
        capability
        for capability, tools in get_tool_groups(client).items()
        if any((None, tool) in allowed_tools for tool in tools)
    }


@pytest.mark.parametrize(
    ("client", "narrow_settings", "wide_settings", "expected_gains"),
    [
        ("claude", {}, {"permissionMode": "acceptEdits"}, {"permissionMode=acceptEdits"}),
        ("claude", {"builtin_tools": ["Read"]}, {"builtin_tools": ["Read", "Bash"]}, {"Bash"}),
        ("codex", {"sandbox_mode": "read-only"}, {}, {"writable-sandbox"}),
        ("opencode", {"permission": {"bash": "deny"}}, {}, {"bash"}),
        ("opencode", {"permission": {"bash": {"*": "deny", "ls": "allow"}}}, {}, {"bash"}),
        (
            "opencode",
            {},
            {"permission": {"external_directory": "allow"}},
            {'external_directory["allow"]'},
        ),
    ],
)
def test_wider_setting_is_a_gain(client, narrow_settings, wide_settings, expected_gains):
    settings_by_id = {"narrow": narrow_settings, "wide": wide_settings}
    write_pool({name: make_agent(clients={client: v}) for name, v in settings_by_id.items()})
    narrow, wide = (
        set(get_effective_permissions(load_agents()[name], client).list_builtin_names())
        for name in settings_by_id
    )
    assert wide - narrow == expected_gains
