"""Hooks and memory writes, through the proxy."""

import json
import os
import sys
from pathlib import Path

import pytest

from relay_build.bundle_format.proxy_arguments import HOOK_TIMEOUT_SECONDS, ProxyConfig
from relay_build.bundle_format.servers import create_server_entry, wrap_server, wrap_shared_relay
from relay_build.core.servers import McpServerConfig
from relay_build.runtime.hooks import CallSupervisor
from relay_build.runtime.messages import create_tool_result
from relay_build.runtime.proxy import session
from relay_build.system.child_process import ProcessSpec
from tests.gateway_fixture import STUB_RELAY_PATH
from tests.helpers import CLI_EXECUTABLE, wait_until, write_file
from tests.proxy_fixture import build_agent

TOOLS = ["claim_task", "get_all_tasks", "update_task", "write_memory"]
TASK = {"status": "todo", "created_by": "pm", "assignee": "fe"}
TASKS = [TASK | {"id": "open"}, TASK | {"id": "blocked", "depends_on": ["open"]}]
RELAY_SERVER = {
    "command": sys.executable,
    "args": [STUB_RELAY_PATH],
    "env": {"STUB_RELAY_TASKS": json.dumps(TASKS)},
}
HOOK_SCRIPT = """
import os, sys, time
names = ("RELAY_AGENT_ID", "RELAY_TASK_ID", "RELAY_SESSION_ID", "RELAY_GATEWAY_SECRET")
with open("hook.log", "a") as log:
    print(sys.argv[1], *(os.environ.get(name) for name in names), file=log)
while sys.argv[1] == "wait" and not os.path.exists("resume"):
    time.sleep(0.02)
sys.stderr.write("err ")
sys.stdout.write("x" * 3000 if sys.argv[1] == "long" else " out ")
sys.exit(0 if sys.argv[1] == "pass" else 4)
"""


def make_hook(*modes):
    write_file("hook.py", HOOK_SCRIPT)
    return [f'"{sys.executable}" hook.py {mode}' for mode in modes]


def read_hook_log():
    path = Path("hook.log")
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def get_task_status(client):
    return client.call_tool("get_all_tasks", agent_id="fe")["tasks"][0]["status"]


@pytest.fixture
def connect_with_hooks(connect_entry):
    def connect_agent(**hooks):
        agent = build_agent({"relay": RELAY_SERVER}, tools=TOOLS, hooks=hooks)
        return connect_entry(
            agent.mcp_servers()["relay"], cwd="dist", RELAY_GATEWAY_SECRET="s3cret"
        )

    return connect_agent


def test_hooks_run_once_in_the_project_root_with_relays_variables(connect_with_hooks):
    client = connect_with_hooks(before_task=make_hook("pass"), after_task=make_hook("pass"))
    client.call_tool("claim_task", agent_id="fe", task_id="open")
    for status in ("in_review", "done"):
        assert client.call_tool("update_task", agent_id="fe", task_id="open", status=status)[
            "success"
        ]
    assert get_task_status(client) == "done"
    assert read_hook_log() == ["pass fe open generated None"] * 2


def test_failed_before_task_blocks_the_claim_and_later_commands(connect_with_hooks):
    client = connect_with_hooks(before_task=make_hook("pass", "fail", "pass"))
    assert client.call_tool("claim_task", agent_id="fe", task_id="open") == {
        "success": True,
        "claimed": False,
        "reason": "before_task hook failed (exit 4): out err",
    }
    assert (get_task_status(client), len(read_hook_log())) == ("todo", 2)


@pytest.mark.parametrize("changes", [{}, {"assignee": "be"}])
def test_failed_after_task_reverts_the_task(connect_with_hooks, changes):
    client = connect_with_hooks(after_task=make_hook("long"))
    result = client.call_tool(
        "update_task", agent_id="fe", task_id="open", status="done", **changes
    )
    error = f"after_task hook failed (exit 4): {'x' * 2000}\n...[truncated]"
    assert result == {"success": False, "hook_failed": True, "error": error}
    assert get_task_status(client) == "in_review"


def test_no_hook_runs_for_a_call_that_relay_would_stop_first(connect_with_hooks):
    client = connect_with_hooks(before_task=make_hook("pass"), after_task=make_hook("pass"))
    claim = client.call_tool("claim_task", agent_id="fe", task_id="blocked")
    update = client.call_tool("update_task", agent_id="fe", task_id="unknown", status="done")
    assert (claim["reason"], update["error"]) == ("Unmet dependencies: open", "task not found")
    assert "needs agent_id and task_id" in client.call_tool("claim_task", task_id="open")
    assert read_hook_log() == []


def test_cancelled_call_still_reverts_the_task(connect_with_hooks):
    client = connect_with_hooks(after_task=make_hook("wait"))
    arguments = {"agent_id": "fe", "task_id": "open", "status": "done"}
    client.send_request("tools/call", name="update_task", arguments=arguments)
    wait_until(read_hook_log)
    client.send_notification("notifications/cancelled", requestId=1)
    assert get_task_status(client) == "done"
    write_file("resume", "")
    wait_until(lambda: get_task_status(client) == "in_review")


def test_shared_relay_runs_the_hooks_of_each_caller(connect_entry):
    hooks = {"before_task": make_hook("fail")}
    hooks_by_agent = {"fe": hooks, "pm": {}, "be": hooks}
    server = wrap_shared_relay(McpServerConfig(**RELAY_SERVER), TOOLS, hooks_by_agent, "s1")
    client = connect_entry(create_server_entry(server) | {"command": CLI_EXECUTABLE})
    for agent_id in hooks_by_agent:
        client.call_tool("claim_task", agent_id=agent_id, task_id="open")
    assert read_hook_log() == ["fail fe open s1 None", "fail be open s1 None"]


def test_hook_timeout_is_a_failure(monkeypatch, project):
    monkeypatch.setitem(HOOK_TIMEOUT_SECONDS, "before_task", 0.2)
    spec = ProcessSpec([], {**os.environ, "RELAY_PROJECT_ROOT": str(project)}, str(project))
    arguments, hooks = {"agent_id": "fe", "task_id": "open"}, {"before_task": make_hook("wait")}
    supervisor = CallSupervisor(lambda *_: create_tool_result("{}"), hooks, spec)
    result = supervisor.call_tool("claim_task", arguments)
    reason = json.loads(result["content"][0]["text"])["reason"]
    assert reason.startswith("before_task hook failed (exit timeout): Hook timed out after 200ms")


def test_slow_hook_reports_progress(monkeypatch, project):
    monkeypatch.setattr(session, "PROGRESS_INTERVAL_SECONDS", 0.01)

    def answer_request(line):
        response = {"id": json.loads(line)["id"], "result": create_tool_result("{}")}
        proxy.handle_upstream_line(json.dumps(response).encode())

    hooks, received = {"fe": {"before_task": make_hook("wait")}}, []
    config = ProxyConfig(server="relay", agent_id="fe", allowed_tools=TOOLS, hooks_by_agent=hooks)
    spec = ProcessSpec([], {**os.environ, "RELAY_PROJECT_ROOT": str(project)}, str(project))
    proxy = session.ProxySession(
        config, lambda x: received.append(json.loads(x)), answer_request, spec
    )
    params = {"name": "claim_task", "arguments": {"agent_id": "fe", "task_id": "open"}}
    params["_meta"] = {"progressToken": 0}
    proxy.handle_client_line(
        json.dumps({"id": 1, "method": "tools/call", "params": params}).encode()
    )
    wait_until(lambda: len(received) >= 2)
    write_file("resume", "")
    wait_until(lambda: any("result" in message for message in received))
    assert [message["params"] for message in received[:2]] == [
        {"progressToken": 0, "progress": progress} for progress in (1, 2)
    ]


def test_client_timeout_covers_every_hook_command():
    hooks = {"before_task": ["a"], "after_task": ["a", "b"]}
    assert wrap_server("relay", McpServerConfig("node"), "fe", TOOLS, hooks).tool_timeout == 300
    assert wrap_server("relay", McpServerConfig("node"), "fe", TOOLS, {}).tool_timeout is None


def test_concurrent_memory_writes_of_two_relays_are_all_kept(connect_entry):
    entry = build_agent({"relay": RELAY_SERVER}, tools=TOOLS).mcp_servers()["relay"]
    clients = [connect_entry(entry), connect_entry(entry)] * 15
    for index, client in enumerate(clients):
        arguments = {"key": index, "content": ""}
        client.send_request("tools/call", name="write_memory", arguments=arguments)
    assert all("result" in client.receive_message() for client in clients)
    keys = Path(".relay/memory/project.md").read_text(encoding="utf-8").split()[1::2]
    assert sorted(map(int, keys)) == list(range(30))
