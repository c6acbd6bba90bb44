"""The project plugin and the packed plugin on real Claude Code, with a stand-in for relay."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from relay_build.core.targets import CLAUDE_PLUGIN_DIRECTORY
from tests.clients.drivers.claude import declare_plugin, make_delegation_call
from tests.clients.mock_model import encode_script
from tests.helpers import (
    POOL_PATH,
    dump_yaml,
    make_agent,
    make_stub_server_config,
    read_logged_calls,
    run_cli,
    write_file,
    write_pool,
    write_settings,
)

STAND_IN_PATH = str(Path(__file__).with_name("relay_stand_in.py"))
AGENTS = {
    "pm": make_agent(tools=["create_task", "send_message"]),
    "fe": make_agent(
        tools=["send_message"],
        systemPrompt="You build the pages.",
        builtin_tools=["read"],
        clients={"claude": {"model": "frontend-model"}},
    ),
}


def make_call(tool, agent_id, server="plugin_relay_relay", **arguments):
    return f"mcp__{server}__{tool}", {"agent_id": agent_id, **arguments}


def make_spawn_call(agent_type, *calls):
    return make_delegation_call(agent_type, encode_script(*calls))


def make_session_calls(harness):
    """What relay's skill does before it spawns the team."""
    session = {"agents": {"pm": {"extends": "pm"}, "fe2": {"extends": "fe"}}}
    path = harness.project / ".relay/session-agents-s1.yml"
    path.unlink(missing_ok=True)
    return [
        make_call("start_session", "orchestrator", session_id="s1"),
        ("Write", {"file_path": str(path), "content": dump_yaml(session)}),
        make_call("list_agents", "orchestrator", session_id="s1"),
    ]


def run_conversation(harness, *calls, options=(), approve=True):
    """Returns "AGENT_ID TOOL" for each call that reached a server."""
    harness.start_client(["claude", *options], encode_script(*calls), approve)
    logged_calls = read_logged_calls(harness.call_log)
    return [f"{call['arguments']['agent_id']} {call['tool']}" for call in logged_calls]


@pytest.fixture
def harness(make_harness):
    harness = make_harness("claude")
    write_pool(AGENTS)
    return harness


@pytest.fixture
def installed(harness):
    argv = [sys.executable, STAND_IN_PATH, str(harness.call_log)]
    declare_plugin(harness.home, harness.project, argv)
    run_cli("install", "--target", "claude")
    return harness


def test_general_purpose_subagent_has_only_its_agents_tools(installed):
    spawn_call = make_spawn_call(
        "general-purpose",
        make_call("create_task", "fe2"),
        make_call("create_task", "pm"),
        make_call("send_message", "orchestrator"),
        make_spawn_call("general-purpose", make_call("create_task", "pm")),
        make_call("send_message", "fe2"),
    )
    calls = [spawn_call, make_call("create_task", "orchestrator")]
    assert run_conversation(installed, *make_session_calls(installed), *calls)[2:] == [
        "fe2 send_message",
        "orchestrator create_task",
    ]
    assert installed.has_received_text("You may not call create_task.")

    shutil.rmtree(CLAUDE_PLUGIN_DIRECTORY)  # the control
    assert run_conversation(installed, *make_session_calls(installed), *calls)[2:] == [
        "fe2 create_task",
        "pm create_task",
        "orchestrator send_message",
        "pm create_task",
        "fe2 send_message",
        "orchestrator create_task",
    ]


def test_installed_agent_acts_as_session_instance(installed):
    calls = [make_call("send_message", agent_id) for agent_id in ("pm", "fe2", "fe")]
    spawn_call = make_spawn_call("fe", *calls)
    received = run_conversation(installed, *make_session_calls(installed), spawn_call)
    assert received[2:] == ["fe2 send_message"]
    assert installed.has_received_text('- fe2: subagent_type "fe"')
    assert installed.has_received_text("You build the pages.")
    assert installed.has_received_text("shared by these agents: fe2, fe.")
    assert "frontend-model" in installed.model.models


def test_installed_agent_keeps_its_id_when_started_in_subdirectory(installed, monkeypatch):
    subprocess.run(["git", "init", "--quiet"], check=True)
    os.mkdir("src")
    monkeypatch.chdir("src")
    calls = [make_call("send_message", agent_id) for agent_id in ("pm", "fe")]
    assert run_conversation(installed, make_spawn_call("fe", *calls)) == ["fe send_message"]
    assert installed.has_received_text("cannot act as another agent")


def test_ad_hoc_reviewer_has_requesters_tools(installed):
    review_request = make_call("send_message", "fe2", content="Review requested: peer")
    reviewer_calls = [make_call("create_task", "peer"), make_call("send_message", "peer")]
    received = run_conversation(
        installed,
        *make_session_calls(installed),
        make_spawn_call("general-purpose", *reviewer_calls),
        make_spawn_call("general-purpose", review_request),
        make_spawn_call("general-purpose", *reviewer_calls),
    )
    assert received[2:] == ["fe2 send_message", "peer send_message"]


def test_single_agent_without_session_file_keeps_other_servers(installed):
    installed.driver.declare_servers(
        installed.project, {"other": installed.get_server_argv("other")}
    )
    spawn_call = make_spawn_call(
        "general-purpose",
        make_call("create_task", "fe"),
        make_call("send_message", "fe"),
        make_call("update_task", "anyone", "other"),
    )
    start_call = make_call("start_session", "orchestrator", session_id="s2")
    received = run_conversation(installed, start_call, spawn_call)
    assert received[1:] == ["fe send_message", "anyone update_task"]


@pytest.mark.parametrize("expected_reason", ["agents.pool.yml:", "not found"])
def test_failure_denies_only_subagents(installed, expected_reason):
    if expected_reason == "not found":
        directories = installed.env["PATH"].split(":")
        installed.env["PATH"] = ":".join(
            path for path in directories if not os.path.exists(f"{path}/relay-build")
        )
    else:
        write_file(POOL_PATH, "agents: [")
    received = run_conversation(
        installed,
        make_spawn_call("general-purpose", make_call("send_message", "fe")),
        make_call("start_session", "orchestrator", session_id="s1"),
    )
    assert received == ["orchestrator start_session"]
    assert installed.has_received_text(expected_reason)


@pytest.mark.parametrize("output", ["team", "team.zip"])
def test_packed_plugin_enforces_allowlists_without_pool(harness, tmp_path, output):
    write_settings(servers={n: make_stub_server_config(harness.call_log) for n in ("relay", "db")})
    write_pool(AGENTS | {"dba": make_agent(mcp_tools={"db": ["get_messages"]})})
    run_cli("pack", "--format", "claude-plugin", "-o", tmp_path / output)
    shutil.rmtree(".relay")
    relay_calls = [
        make_call(tool, agent_id, "plugin_team_relay")
        for tool, agent_id in [
            ("send_message", "fe"),
            ("create_task", "fe"),
            ("send_message", "pm"),
        ]
    ]
    db_calls = [make_call(t, "db", "plugin_team_db") for t in ("get_messages", "create_task")]
    options = [f"--plugin-dir={tmp_path / output}"]
    for agent_type, expected_calls in [
        ("team:fe", ["fe send_message"]),
        ("general-purpose", ["fe send_message"]),
        ("team:dba", ["db get_messages"]),
    ]:
        calls = db_calls if agent_type == "team:dba" else [*relay_calls, *db_calls]
        spawn_call = make_spawn_call(agent_type, *calls)
        assert (
            run_conversation(harness, spawn_call, options=options, approve=False) == expected_calls
        )


def test_plugins_pass_validation(installed):
    run_cli("pack", "--format", "claude-plugin", "-o", "team")
    for directory in ("team", CLAUDE_PLUGIN_DIRECTORY):
        argv = ["claude", "plugin", "validate", "--strict", directory]
        result = subprocess.run(argv, env=installed.env, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, result.stdout + result.stderr
