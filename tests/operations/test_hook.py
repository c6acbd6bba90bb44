"""`hook`, with events in the shape that Claude Code sends."""

import io
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from relay_build.clients.claude.plugin import render_project_plugin
from relay_build.core.targets import CLAUDE_PLUGIN_DIRECTORY
from relay_build.operations.hook import run_hook
from tests.helpers import (
    POOL_PATH,
    make_agent,
    posix_only,
    read_json,
    run_cli,
    write_file,
    write_pool,
    write_settings,
)

TOOL_PREFIX = "mcp__plugin_relay_relay__"
SESSION_PATH = ".relay/session-agents-s1.yml"
AGENTS = {
    "pm": make_agent(tools=["create_task", "send_message"], description="Plans"),
    "fe": make_agent(tools=["send_message", "request_review", "read_memory", "write_memory"]),
    "qa": make_agent(tools=["submit_review"]),
    "fe-ko": {"extends": "fe"},
}


def make_event(tool, arguments, subagent="s1", agent_type="general-purpose", name="PreToolUse"):
    event = {
        "session_id": "conversation",
        "transcript_path": str(Path("transcript.jsonl").absolute()),
        "hook_event_name": name,
        "tool_name": tool if tool.startswith("mcp__") else TOOL_PREFIX + tool,
        "tool_input": arguments,
        "agent_id": subagent,
        "agent_type": agent_type,
    }
    return {key: value for key, value in event.items() if value is not None}


class HookClient:
    def __init__(self, monkeypatch, capsys):
        self.monkeypatch, self.capsys = monkeypatch, capsys
        self.plugin_directory = CLAUDE_PLUGIN_DIRECTORY

    def send_event(self, event):
        stdin = io.TextIOWrapper(io.BytesIO(json.dumps(event).encode()))
        self.monkeypatch.setattr(sys, "stdin", stdin)
        assert run_hook(self.plugin_directory) == 0
        output = self.capsys.readouterr().out
        return json.loads(output)["hookSpecificOutput"] if output else {}

    def get_denial(self, tool, agent_id, subagent="s1", agent_type="general-purpose", **arguments):
        arguments |= {"agent_id": agent_id} if agent_id else {}
        output = self.send_event(make_event(tool, arguments, subagent, agent_type))
        assert not output or output["permissionDecision"] == "deny"
        return output.get("permissionDecisionReason", "")

    def get_context(self, event):
        return self.send_event(event).get("additionalContext", "")

    def start_session(self, agents=None, session_id="s1"):
        """Returns the orchestrator's context after `list_agents` or `list_pool_agents`."""
        arguments = {"agent_id": "orchestrator", "session_id": session_id}
        self.send_event(make_event("start_session", arguments, None, None, "PostToolUse"))
        if agents:
            write_pool(agents, f".relay/session-agents-{session_id}.yml")
        tool, arguments = ("list_agents", arguments) if agents else ("list_pool_agents", {})
        return self.get_context(make_event(tool, arguments, None, None, "PostToolUse"))


def write_plugin(agent_ids=tuple(AGENTS), session_path=None):
    for path, data in render_project_plugin(agent_ids, None, session_path).items():
        write_file(path, data)


@pytest.fixture(autouse=True)
def hook(project, monkeypatch, capsys):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    monkeypatch.delenv("RELAY_SESSION_ID", raising=False)
    write_pool(AGENTS)
    write_plugin()
    return HookClient(monkeypatch, capsys)


@pytest.mark.parametrize("agent_type", ["general-purpose", "fe"])
def test_subagent_may_call_only_its_agents_tools(hook, agent_type):
    assert hook.get_denial("send_message", "fe", agent_type=agent_type) == ""
    assert "may not call create_task" in hook.get_denial("create_task", "fe", agent_type=agent_type)


@pytest.mark.parametrize("other_id", ["pm", "orchestrator"])
def test_subagent_cannot_change_id_after_denied_call(hook, other_id):
    assert "may not call create_task" in hook.get_denial("create_task", "fe")
    assert "cannot act as another agent" in hook.get_denial("send_message", other_id)
    assert hook.get_denial("create_task", "pm", subagent="s2") == ""


@pytest.mark.parametrize("agent_id", ["orchestrator", "nobody", ["fe"], None])
def test_subagent_cannot_claim_undeclared_id(hook, agent_id):
    assert "The valid ids are: fe, fe-ko, pm, qa." in hook.get_denial("send_message", agent_id)


@pytest.mark.parametrize("subagent", ["s1", None], ids=["subagent", "main-agent"])
@pytest.mark.parametrize("other_id", ["pm", "fe-ko", "orchestrator"])
def test_installed_agent_is_bound_to_its_id(hook, subagent, other_id):
    assert 'You are "fe"' in hook.get_denial("send_message", other_id, subagent, "fe")


@pytest.mark.parametrize("agent_type", [None, "users-own-agent"])
def test_main_conversation_is_unaffected_by_broken_pool(hook, agent_type):
    write_file(POOL_PATH, "agents: [")
    assert hook.get_denial("start_session", "orchestrator", None, agent_type) == ""


def test_session_instance_has_session_tools(hook):
    fe2 = {"extends": "fe", "tools": ["get_messages"]}
    hook.start_session({"fe": {"extends": "fe"}, "fe2": fe2, "fe3": {"extends": "fe2"}})
    assert hook.get_denial("get_messages", "fe3", agent_type="fe") == ""
    assert "may not call send_message" in hook.get_denial("send_message", "fe2", "s2")
    assert 'You are "pm"' in hook.get_denial("send_message", "fe2", "s3", "pm")
    assert "does not identify you" in hook.get_denial("create_task", "pm", "s4")


def test_started_session_without_file_ignores_other_session_files(hook):
    write_pool({"fe": {"tools": ["create_task"]}, "fe2": {"extends": "fe"}}, SESSION_PATH)
    hook.start_session(session_id="single-agent")
    assert hook.get_denial("send_message", "fe") == ""
    assert "does not identify you" in hook.get_denial("create_task", "fe2", "s2")


def test_session_that_was_not_started_adds_ids_but_no_tools(hook):
    write_pool({"fe": {"tools": ["create_task"]}, "pm2": {"extends": "pm"}}, SESSION_PATH)
    assert "may not call create_task" in hook.get_denial("create_task", "fe")
    assert hook.get_denial("create_task", "pm2", "s2") == ""


def test_installed_session_is_the_default_team(hook):
    write_pool({"fe2": {"extends": "fe", "tools": ["create_task"]}}, "team.yml")
    write_plugin(["fe2"], "team.yml")
    assert hook.get_denial("create_task", "fe2", agent_type="fe2") == ""


@pytest.mark.parametrize("path", [POOL_PATH, SESSION_PATH])
def test_revocation_applies_to_next_call(hook, path):
    hook.start_session({"fe": {"extends": "fe"}})
    assert hook.get_denial("send_message", "fe") == ""
    write_pool({"fe": make_agent(tools=["get_messages"])}, path)
    assert "may not call send_message" in hook.get_denial("send_message", "fe")


@pytest.mark.parametrize("path", [POOL_PATH, SESSION_PATH, ".relay/build.toml"])
def test_input_error_denies_call_with_its_location(hook, path):
    hook.start_session({"fe": {"extends": "fe"}})
    assert hook.get_denial("send_message", "fe") == ""
    write_file(path, "agents: [")
    assert f"{Path(path).name}:" in hook.get_denial("send_message", "fe")


@pytest.mark.parametrize("agent_type", ["general-purpose", "fe"])
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("send_message", {"content": "Done. Review requested: peer, artifact a"}),
        ("request_review", {"reviewer": "peer"}),
    ],
)
def test_ad_hoc_reviewer_has_requesters_tools(hook, tool, arguments, agent_type):
    hook.start_session({"fe": {"extends": "fe"}})
    assert hook.get_denial("send_message", "peer", "s2", agent_type).endswith(('"fe".', ": fe."))
    assert hook.get_denial(tool, "fe", **arguments) == ""
    assert hook.get_denial("send_message", "peer", "s2", agent_type) == ""
    assert "may not call create_task" in hook.get_denial("create_task", "peer", "s2", agent_type)


def test_requested_pool_agent_outside_session_has_its_own_tools(hook):
    hook.start_session({"fe": {"extends": "fe"}})
    hook.get_denial("send_message", "fe", content="Review requested: qa")
    assert hook.get_denial("submit_review", "qa", "s2") == ""


def test_orchestrator_cannot_be_requested_as_reviewer(hook):
    hook.get_denial("request_review", "fe", reviewer="orchestrator")
    assert "does not identify you" in hook.get_denial("send_message", "orchestrator", "s2")


def test_read_memory_does_not_bind_subagent(hook):
    assert hook.get_denial("read_memory", "fe-ko") == ""
    assert hook.get_denial("send_message", "fe") == ""
    assert hook.get_denial("read_memory", "pm") == ""
    assert "only your own memory" in hook.get_denial("write_memory", "pm")


def test_call_without_id_needs_permission_of_every_candidate(hook):
    assert "does not identify you" in hook.get_denial("write_memory", None)
    assert hook.get_denial("write_memory", None, "s2", "fe") == ""
    assert "may not call write_memory" in hook.get_denial("write_memory", None, "s3", "pm")


def test_nested_subagent_acts_as_its_ancestor(hook):
    write_file("transcript/subagents/agent-s1.meta.json", '{"agentType": "fe"}')
    write_file("transcript/subagents/agent-s2.meta.json", '{"parentAgentId": "s1"}')
    assert 'You are "fe"' in hook.get_denial("send_message", "pm", "s2", "pm")


def test_concurrent_first_calls_bind_one_id():
    def is_denied(agent_id):
        event = json.dumps(make_event("send_message", {"agent_id": agent_id}))
        return '"deny"' in run_cli("hook", CLAUDE_PLUGIN_DIRECTORY, input=event).stdout

    with ThreadPoolExecutor() as executor:
        assert sorted(executor.map(is_denied, ["fe", "pm", "fe-ko"])) == [False, True, True]


def test_orchestrator_is_told_each_subagent_type(hook):
    context = hook.start_session(
        {
            "fe2": {"extends": "fe"},
            "pm": {"systemPrompt": "Other."},
            "qa": {"extends": "fe-ko"},
            "guest": make_agent(),
        }
    )
    assert [line for line in context.splitlines() if line.startswith("- ")] == [
        '- fe2: subagent_type "fe"',
        '- guest: subagent_type "general-purpose"; include its systemPrompt',
        '- pm: subagent_type "pm"; include its systemPrompt',
        '- qa: subagent_type "fe-ko"',
    ]


def test_orchestrator_is_told_of_agent_that_is_not_installed(hook):
    write_plugin(["fe", "fe-ko", "pm"])
    assert '\n- qa: subagent_type "general-purpose"' in hook.start_session()


def test_installed_agent_is_told_its_instances_and_team(hook):
    hook.start_session({"fe2": {"extends": "fe"}, "pm": {"extends": "pm"}})
    context = hook.get_context(make_event("", {}, "s1", "fe", "SubagentStart"))
    assert "these agents: fe2, fe." in context
    assert "- pm (A) Plans" in context
    assert hook.get_context(make_event("", {}, "s2", "Explore", "SubagentStart")) == ""


def test_packed_plugin_enforces_every_server_without_pool(hook):
    write_settings(servers={"db": {"command": "db-server"}})
    write_pool(AGENTS | {"dba": make_agent(mcp_tools={"db": ["sql.query"]})})
    run_cli("pack", "--format", "claude-plugin", "-o", "team")
    os.remove(POOL_PATH)
    hook.plugin_directory = "team"
    query_tool, message_tool = (
        "mcp__plugin_team_db__sql_query",
        "mcp__plugin_team_relay__send_message",
    )
    output = hook.send_event(make_event(query_tool, {}, "s1", "team:dba"))
    assert output["permissionDecision"] == "allow"
    assert "may not call sql_query" in hook.get_denial(query_tool, None, "s2", "team:fe")
    assert "does not identify you" in hook.get_denial(query_tool, "dba", "s3")
    assert 'You are "fe"' in hook.get_denial(message_tool, "pm", "s2", "team:fe")


@posix_only
@pytest.mark.parametrize(("subagent", "expected_status"), [("s1", 2), (None, 0)])
def test_missing_command_denies_only_subagents(tmp_path, subagent, expected_status):
    (tmp_path / "cat").symlink_to("/bin/cat")
    hooks = read_json(f"{CLAUDE_PLUGIN_DIRECTORY}/hooks/hooks.json")["hooks"]
    arguments = {"agent_id": "fe", "content": '"agent_type": "x"'}
    result = subprocess.run(
        ["/bin/sh", "-c", hooks["PreToolUse"][0]["hooks"][0]["command"]],
        input=json.dumps(make_event("send_message", arguments, subagent, subagent and "fe")),
        env={"PATH": str(tmp_path)},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == expected_status
    assert ("not found" in result.stderr) == bool(subagent)


def test_unchanged_inputs_are_not_parsed_again(hook):
    hook.get_denial("send_message", "fe")
    result = run_cli(
        "hook",
        CLAUDE_PLUGIN_DIRECTORY,
        input=json.dumps(make_event("send_message", {"agent_id": "fe"})),
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "relay_build.operations.hook" in modules
    assert not modules & {"yaml", "jinja2", "argparse", "dataclasses"}


def test_agent_that_skill_appended_to_generated_pool_joins_session(hook):
    os.rename(POOL_PATH, ".relay/pool.yml")
    run_cli("install", "--target", "relay")
    assert hook.get_denial("send_message", "fe") == ""
    entry = "  ux: {name: UX, emoji: x, tools: [get_messages], systemPrompt: Draw.}\n"
    write_file(POOL_PATH, Path(POOL_PATH).read_bytes() + entry.encode())
    context = hook.start_session({"ux": {"name": "UX"}, "ux2": {"extends": "ux"}})
    assert '- ux2: subagent_type "general-purpose"; include its systemPrompt' in context
    assert hook.get_denial("get_messages", "ux2", subagent="s2") == ""
    assert "may not call send_message" in hook.get_denial("send_message", "ux2", subagent="s2")


def test_session_edits_apply_to_running_subagent(hook):
    hook.start_session({"fe2": {"extends": "fe"}})
    assert hook.get_denial("send_message", "fe2") == ""
    write_file(SESSION_PATH, "")
    assert "this file has no agents" in hook.get_denial("send_message", "fe2")
    write_pool({"fe2": {"extends": "qa"}}, SESSION_PATH)
    assert "may not call send_message" in hook.get_denial("send_message", "fe2")
    os.remove(SESSION_PATH)
    assert '"fe2" is no longer in the team' in hook.get_denial("send_message", "fe2")


def test_relative_plugin_directory_is_searched_for_above_start_directory(hook, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(write_file("src/main.py", "").parent.absolute()))
    assert "cannot act as another agent" in hook.get_denial("send_message", "pm", agent_type="fe")


def test_agent_file_outside_a_project_with_plugin_is_not_checked(hook, monkeypatch, project):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.parent))
    assert hook.get_denial("send_message", "pm", agent_type="fe") == ""
