"""Server entries: their text, their variables, and the upstream that they start."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay_build import BuildError, build, open_bundle
from relay_build.bundle_format.proxy_arguments import ProxyConfig
from relay_build.bundle_format.servers import create_server_entry, read_server_entry, wrap_server
from relay_build.core.servers import McpServerConfig, OAuthConfig, Transport
from relay_build.runtime.proxy.entries import resolve_entry
from relay_build.runtime.proxy.main import read_variables
from relay_build.runtime.relay_process import find_relay_home
from relay_build.runtime.upstream import find_project_root, resolve_process
from tests.helpers import (
    CLI_EXECUTABLE,
    make_agent,
    run_cli,
    write_executable,
    write_file,
    write_pool,
    write_settings,
)
from tests.proxy_fixture import MINIMAL_SERVER_PATH, build_agent, build_docs_entry, make_server

FRAGMENTS = [
    "${A}",
    "${A:-",
    "}",
    "{",
    "$",
    "env:",
    "%",
    "<",
    ">",
    "#36",
    "A",
    "=",
    "--",
    "\n",
    "한",
]
TEXT = st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join)
DEFAULT_SCRIPT = "packages/server/dist/index.js"


def build_copied_entry(server):
    """The entry of mcp.json, for a client that expands no references."""
    agent = build_agent({"docs": server}, mcp_tools={"docs": ["search"]})
    return agent.mcp_config["mcpServers"]["docs"] | {"command": CLI_EXECUTABLE}


def install_plugin(directory, *records):
    for record in records:
        write_file(Path(record["installPath"], DEFAULT_SCRIPT), "")
    document = {"version": 2, "plugins": {"other@relay": [{}], "relay@team": records}}
    write_file(Path(directory, "plugins/installed_plugins.json"), json.dumps(document))


@given(st.lists(TEXT, max_size=3), TEXT, TEXT)
def test_entry_round_trips_and_has_nothing_that_a_client_expands(arguments, value, cwd):
    server = McpServerConfig("run", tuple(arguments), {"KEY": value}, cwd=cwd, tool_timeout=1.5)
    entry = create_server_entry(wrap_server("docs", server, "fe", ["search"], {}))
    assert read_server_entry(entry) == server
    assert not any(re.search(r"[$\n]|\{env:|%\w+%", argument) for argument in entry["args"])


def test_remote_entry_round_trips():
    server = McpServerConfig(
        url="https://${HOST:-docs.example}/sse?a=b",
        headers={"Authorization": "Bearer ${TOKEN}"},
        transport=Transport.SSE,
        oauth=OAuthConfig(),
        startup_timeout=20,
    )
    entry = create_server_entry(wrap_server("docs", server, "fe", ["search"], {}))
    assert read_server_entry(entry) == server
    assert entry["env"] == {
        "RELAY_BUILD_ENV_HOST": "${HOST:-}",
        "RELAY_BUILD_ENV_TOKEN": "${TOKEN}",
    }


def test_copied_entry_expands_inherited_variables_once(connect_entry):
    arguments = ["${A}", "${B:-default}", "${C:-default}", "5$ <A> a b\n\"'", ""]
    entry = build_copied_entry(make_server(*arguments, env={"KEY": "x${A}"}))
    process = connect_entry(entry, A="${C} <C>", C="c").call_tool("search")
    assert process["argv"] == ["${C} <C>", "default", "c", *arguments[3:]]
    assert process["env"]["KEY"] == "x${C} <C>"


def test_copied_entry_names_a_missing_variable(connect_entry):
    status, stderr = connect_entry(build_copied_entry(make_server("${A}"))).wait_for_exit()
    assert status == 1
    assert "A is not set, and the server 'docs' needs it" in stderr


def test_mcp_servers_keeps_a_secret_out_of_the_arguments(connect_entry, monkeypatch):
    monkeypatch.setenv("PASSWORD", "s3cret")
    entry = build_docs_entry(make_server(env={"DB_PASSWORD": "${PASSWORD}"}))
    assert "s3cret" not in json.dumps(entry["args"])
    assert connect_entry(entry, PATH="").call_tool("search")["env"]["DB_PASSWORD"] == "s3cret"


def test_upstream_never_receives_gateway_credentials(connect_entry):
    variables = {"RELAY_GATEWAY_SECRET": "s3cret", "RELAY_AGENT_TOKEN": "s3cret"}
    process = connect_entry(build_docs_entry(make_server()), **variables).call_tool("search")
    assert "s3cret" not in json.dumps(process)


def test_direct_entry_of_version_0_1_is_wrapped(connect_entry):
    entry = resolve_entry("docs", make_server(), "fe", ["search"], {}, os.environ)
    assert connect_entry(entry).call_tool("drop_table").startswith("You may not call drop_table.")


@pytest.mark.parametrize(("cwd", "script"), [("", "tools/server.py"), ("tools", "./server.py")])
def test_relative_paths_start_at_the_project_root(connect_entry, project, cwd, script):
    os.makedirs("tools/nested")
    shutil.copy(MINIMAL_SERVER_PATH, "tools/server.py")
    server = {"command": sys.executable, "args": [script, "log"]} | ({"cwd": cwd} if cwd else {})
    client = connect_entry(build_copied_entry(server), cwd="tools/nested")
    assert os.path.samefile(client.call_tool("search")["cwd"], project / cwd)


@pytest.mark.parametrize("name", [".relay/pool.yml", ".relay/agents.pool.yml", "agents.pool.yml"])
def test_any_pool_file_marks_the_project_root(project, monkeypatch, name):
    write_file(name, "agents: {}\n")
    os.mkdir("src")
    monkeypatch.chdir("src")
    assert os.path.samefile(find_project_root({}), project)


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        (McpServerConfig("no-such-${A}"), "needs no-such-${A}, not found"),
        (McpServerConfig(sys.executable, ("${A}.py",)), "needs ${A}.py, not found"),
        (McpServerConfig(sys.executable, cwd="${A}"), "needs the directory ${A}, not found"),
    ],
)
def test_missing_path_is_reported_without_its_value(server, expected):
    with pytest.raises(BuildError, match=re.escape(expected)):
        resolve_process("docs", server, {"A": "s3cret"})


def test_relay_under_bun_is_rejected(project):
    server = McpServerConfig(str(write_executable(project / "bun", "")))
    with pytest.raises(BuildError, match="under bun, relay's dashboard would be open"):
        resolve_process("relay", server, {})


def test_relay_is_found_in_the_current_plugin_version(tmp_path):
    server = McpServerConfig(sys.executable, (f"${{RELAY_HOME}}/{DEFAULT_SCRIPT}",))
    for version in ("0.20.4", "0.21.0"):
        install_plugin(Path.home() / ".claude", {"installPath": str(tmp_path / version)})
        spec = resolve_process("relay", server, {"RELAY_HOME": ""})
        assert Path(spec.argv[1]) == tmp_path / version / DEFAULT_SCRIPT


def test_relay_home_prefers_the_variable_then_this_project_then_the_user(tmp_path):
    homes = {name: str(tmp_path / name) for name in ("other", "user", "this", "checkout")}
    install_plugin(
        "config",
        {"installPath": homes["other"], "projectPath": "/other"},
        {"installPath": homes["user"]},
        {"installPath": homes["this"], "projectPath": "/this"},
    )
    variables = {"CLAUDE_CONFIG_DIR": "config"}
    assert find_relay_home(variables | {"RELAY_HOME": homes["checkout"]}) == homes["checkout"]
    assert find_relay_home(variables, "/this") == homes["this"]
    assert find_relay_home(variables, "/third") == homes["user"]


@pytest.mark.parametrize("text", ["", "[]", '{"plugins": {"relay@relay": [1]}}'])
def test_unreadable_plugin_list_asks_for_relay_home(text):
    write_file(Path.home() / ".claude/plugins/installed_plugins.json", text)
    with pytest.raises(BuildError, match="RELAY_HOME is not set"):
        resolve_process("relay", McpServerConfig("node", ("${RELAY_HOME}/index.js",)), {})


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--server=docs --deny=x -- run", "invalid proxy option '--deny'"),
        ("--server=docs", "either --url=URL or `-- COMMAND`"),
        ("--server=relay -- run", "needs either --agent=ID or --shared"),
        ("--server=docs --after-task=x -- run", "a hook needs"),
        ("--server=docs --tool-timeout=nan -- run", "'nan' is not a positive number"),
    ],
)
def test_invalid_arguments_start_nothing(arguments, expected):
    assert expected in run_cli("proxy", *arguments.split(), status=1).stderr


@pytest.mark.parametrize(
    ("forwarded", "inherited", "expected"),
    [
        ("new", "old", "new"),
        ("${A}", "old", "old"),
        ("", "old", "old"),
        ("", None, ""),
        ("${A}", None, None),
    ],
)
def test_forwarded_variable_overrides_unless_unexpanded_or_empty(forwarded, inherited, expected):
    environment = {"RELAY_BUILD_ENV_A": forwarded, "RELAY_BUILD_ENV_OPTIONAL": ""}
    environment |= {"A": inherited} if inherited else {}
    variables = read_variables(ProxyConfig(command="${A}"), environment)
    assert variables == ({} if expected is None else {"A": expected})


def test_agents_with_equal_tools_get_their_own_id_and_hooks():
    write_settings(servers={"docs": {"command": "run", "args": ["AGENT_ID"]}})
    fields = {"tools": ["update_task"], "mcp_tools": {"docs": ["search"]}}
    agents = {"a": make_agent(**fields), "b": make_agent(**fields)}
    agents["c"] = make_agent(**fields, hooks={"after_task": "echo AGENT_ID"})
    write_pool(agents | {"d": make_agent(mcp_tools=fields["mcp_tools"])})
    configs = [agent.mcp_config["mcpServers"] for agent in open_bundle(build().out).values()]
    assert [config["relay"]["args"][2:5] for config in configs[:3]] == [
        ["--agent=a", "--allow=update_task", "--"],
        ["--agent=b", "--allow=update_task", "--"],
        ["--agent=c", "--allow=update_task", "--after-task=echo AGENT_ID"],
    ]
    assert [config["docs"]["args"][-1] for config in configs] == ["AGENT_ID"] * 4
