"""Real clients through the gateway, and the example orchestrators."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from relay_build.core.targets import CLIENT_NAMES
from tests.clients.mock_model import encode_script
from tests.gateway_fixture import make_hook
from tests.helpers import (
    REPOSITORY_ROOT,
    find_free_port,
    make_agent,
    make_stub_server_config,
    read_logged_calls,
    run_cli,
    start_gateway,
    write_file,
    write_pool,
    write_settings,
)


@pytest.mark.parametrize(
    ("first", "second"), list(zip(CLIENT_NAMES, CLIENT_NAMES[1:] + CLIENT_NAMES[:1], strict=True))
)
@pytest.mark.parametrize("is_compiled", [True, False])
def test_two_clients_exchange_message(make_harness, tmp_path, first, second, is_compiled):
    sender, receiver = make_harness(first), make_harness(second)
    settings = {"gateway": {"port": find_free_port()}} if is_compiled else {}
    write_settings(servers={"relay": make_stub_server_config(sender.call_log)}, **settings)
    write_pool(
        {"worker": make_agent(tools=["send_message"]), "lead": make_agent(tools=["get_messages"])}
    )
    with start_gateway(tmp_path / "gateway.log", *([] if is_compiled else ["--port=0"])):
        impersonation = sender.make_call("send_message", agent_id="lead", content="forged")
        message = encode_script(
            impersonation, sender.make_call("send_message", content="the build is green")
        )
        assert sender.run_agent(message, approve=False) == ["send_message"]
        reading = encode_script(receiver.make_call("get_messages", agent_id="lead"))
        assert receiver.run_agent(reading, approve=False, agent_id="lead") == ["get_messages"]
    assert sender.has_received_text("cannot act as another agent")
    assert receiver.has_received_text("the build is green")
    assert not receiver.has_received_text("forged")


@pytest.mark.parametrize("client", CLIENT_NAMES)
def test_memory_reaches_model_verbatim(harness):
    note = 'Keep ${X}, $HOME, {env:HOME}, {file:x}, @package.json, "한국어" and \\n.'
    write_file(".relay/memory/agents/worker.md", note)
    harness.run_agent(encode_script())
    assert harness.has_received_text(note)


@pytest.mark.parametrize(  # the clients that time out after 60 s by default
    ("client", "has_gateway"),
    [("claude", True), ("gemini", True), ("opencode", True), ("opencode", False)],
)
def test_client_waits_over_a_minute_for_hook(harness, tmp_path, has_gateway):
    hook = make_hook("import time; time.sleep(65); print('slow hook failed'); exit(1)")
    harness.write_pool(tools=["update_task"], hooks={"after_task": hook})
    settings = {"gateway": {"port": find_free_port()}} if has_gateway else {}
    write_settings(servers={"relay": make_stub_server_config(harness.call_log)}, **settings)
    with start_gateway(tmp_path / "gateway.log") if has_gateway else nullcontext():
        harness.run_agent(
            encode_script(harness.make_call("update_task", task_id="t", status="done"))
        )
    assert harness.has_received_text("(exit 1): slow hook failed")


@pytest.mark.parametrize("client", ["claude"])
def test_agent_is_not_treated_as_orchestrator(harness):
    """The hook tests for the orchestrator's state file as relay's edit guard and Stop hook do."""
    command = 'set -- "${RELAY_DIR:-.relay}"/orchestrator-*.json; echo "[$(cat "$1")]" >> hook.log'
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
    write_file(".claude/settings.json", json.dumps({"hooks": hooks}))
    write_file(".relay/orchestrator-s1.json", "active")
    harness.run_unrestricted(encode_script())
    harness.run_agent(encode_script(harness.make_call("send_message")))
    assert Path("hook.log").read_text().split() == ["[active]", "[]"]
    assert read_logged_calls(harness.call_log)[0]["env"]["RELAY_DIR"] == str(Path.cwd() / ".relay")


@pytest.mark.parametrize(
    ("client", "example"), [("claude", "claude_agent_sdk_team"), ("codex", "openai_agents_team")]
)
def test_example_orchestrator_enforces_allowlist(harness, example):
    harness.env |= {"OPENAI_BASE_URL": f"{harness.model.url}/v1", "OPENAI_API_KEY": "mock"}
    harness.env["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
    harness.declare_unrestricted_servers()

    def run_example(tools):
        harness.write_pool(tools=tools, systemPrompt="Keep ${X} and 한국어.", builtin_tools=[])
        run_cli("pack", "-o", "team.zip", "--target", "claude")
        names = ["send_message", "create_task"]
        calls = [
            harness.make_call(n) if harness.client == "claude" else (n, {"agent_id": "worker"})
            for n in names
        ]
        program = REPOSITORY_ROOT / f"examples/{example}.py"
        return harness.capture_process(
            [sys.executable, program, "team.zip", "worker", encode_script(*calls)]
        )

    assert run_example(["send_message"]) == ["send_message"]
    assert harness.has_received_text("Keep ${X} and 한국어.")
    assert "Bash" not in harness.model.requests[-1].tools
    assert run_example(["send_message", "create_task"]) == ["send_message", "create_task"]
