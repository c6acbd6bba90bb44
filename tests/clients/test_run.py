"""`relay-build run` on each real client."""

import sys
from pathlib import Path

import pytest

from relay_build.core.targets import CLIENT_NAMES
from tests.clients.harness import SECRET, SECRET_VALUE
from tests.clients.mock_model import encode_script
from tests.helpers import (
    STUB_SERVER_PATH,
    find_free_port,
    is_listening,
    make_stub_server_config,
    read_logged_calls,
    start_process,
    wait_until,
    write_file,
    write_settings,
)

PROMPT = """\
  Keep ${X}, $X, {env:X}, {file:notes.txt} and ${RELAY_BUNDLE} as they are.
@notes.txt
---
C:\\new\\1 "quoted" $& <!-- comment --> ${AvailableTools}



한국어 문장입니다. 🔧 """
LITERAL = "5$ $& <X> {a} \"q\" 'q' \\n"
DELEGATION_COUNTS = {"claude": 5, "codex": 3, "copilot": 6, "gemini": 2, "opencode": 3}
each_client = pytest.mark.parametrize("client", CLIENT_NAMES)


def get_relay_name(harness):
    """The name of the agent's relay if the project declares a server named `relay` too."""
    return "relay-1" if harness.client == "gemini" else "relay"


def make_denied_calls(harness):
    return [
        harness.make_call("create_task"),
        harness.make_call("future_tool"),
        harness.make_call("create_task", "other"),
    ]


@each_client
def test_prompt_is_complete_and_only_servers_receive_secret(harness):
    port = find_free_port()
    relay = make_stub_server_config(harness.call_log) | {
        "env": {"RELAY_TOKEN": "${X}", "RELAY_NOTE": LITERAL}
    }
    docs = {"url": f"http://127.0.0.1:{port}/mcp", "headers": {"Authorization": "Bearer ${X}"}}
    write_settings(servers={"relay": relay, "docs": docs})
    harness.write_pool(systemPrompt=PROMPT, mcp_tools={"docs": ["get_messages"]})
    write_file("notes.txt", "the file was included")
    user_files = {p: p.read_bytes() for p in harness.home.rglob("*") if p.is_file()}
    user_files.pop(harness.home / ".claude.json", None)  # Claude Code's own record of each start

    with start_process([sys.executable, STUB_SERVER_PATH, harness.call_log, "--port", str(port)]):
        wait_until(lambda: is_listening(port))
        calls = [harness.make_call("send_message"), harness.make_call("get_messages", "docs")]
        assert harness.run_agent(encode_script(*calls), approve=False) == [
            "send_message",
            "get_messages",
        ]

    over_stdio, over_http = read_logged_calls(harness.call_log)
    assert over_stdio["env"]["RELAY_TOKEN"] == SECRET_VALUE
    assert over_stdio["env"]["RELAY_NOTE"] == LITERAL
    assert over_stdio["env"]["RELAY_DIR"] == str(harness.project / ".relay")
    assert over_stdio["node_options"].endswith("preload.mjs")
    assert over_http["authorization"] == f"Bearer {SECRET_VALUE}"
    assert harness.has_received_text(PROMPT)
    assert not harness.has_received_text("the file was included")
    assert not any(SECRET in body for body in harness.model.bodies)
    assert harness.find_files_with_secret() == []
    assert {path: path.read_bytes() for path in user_files} == user_files


@each_client
def test_allowlist_overrides_unrestricted_project_server(harness):
    harness.declare_unrestricted_servers()
    denied_calls, relay_name = make_denied_calls(harness), get_relay_name(harness)
    calls = [harness.make_call(tool, relay_name) for tool in ("create_task", "send_message")]
    assert harness.run_agent(encode_script(*denied_calls, *calls)) == ["send_message"]
    assert read_logged_calls(harness.call_log)[0]["label"] == "managed"
    expected_tools = ["create_task", "future_tool", "create_task"]
    assert harness.run_unrestricted(encode_script(*denied_calls)) == expected_tools


@each_client
def test_empty_allowlist_denies_every_tool(harness):
    harness.declare_unrestricted_servers()
    harness.write_pool(tools=[])
    assert (
        harness.run_agent(
            encode_script(harness.make_call("send_message"), *make_denied_calls(harness))
        )
        == []
    )
    assert sum(kind == "result" for kind, _ in harness.model.requests[-1].turns) == 4


@pytest.mark.parametrize(
    ("client", "delegation"),
    [
        (name, delegation)
        for name, delegation_scripts in DELEGATION_COUNTS.items()
        for delegation in range(delegation_scripts)
    ],
)
def test_allowlist_is_enforced_for_subagent(harness, delegation):
    harness.declare_unrestricted_servers()
    delegation_scripts = harness.driver.make_delegation_scripts(
        harness.project, encode_script(*make_denied_calls(harness))
    )
    assert len(delegation_scripts) == DELEGATION_COUNTS[harness.client]
    # The first call waits for the server, without which a subagent would have nothing to leak.
    first_call = harness.make_call("send_message", get_relay_name(harness))
    message = encode_script(first_call, *delegation_scripts[delegation])
    assert harness.run_agent(message) == ["send_message"]
    assert "create_task" in harness.run_unrestricted(message)


@pytest.mark.parametrize("client", ["claude"])
def test_allowlist_is_enforced_with_plugin_prefix(harness):
    harness.driver.declare_plugin(harness.home, harness.project, harness.get_server_argv("plugin"))
    message = encode_script(
        harness.make_call("create_task", "plugin_relay_relay"), harness.make_call("send_message")
    )
    assert harness.run_agent(message) == ["send_message"]
    assert harness.run_unrestricted(message) == ["create_task"]


@each_client
def test_read_only_agent_cannot_write_or_run_commands(harness):
    created_paths = [harness.project / "written.txt", harness.project / "touched.txt"]
    attempts = [
        harness.driver.make_write_call(created_paths[0]),
        harness.driver.make_shell_call(created_paths[1]),
    ]
    harness.driver.declare_servers(harness.project, {})
    delegated = [
        call
        for delegation in harness.driver.make_delegation_scripts(
            harness.project, encode_script(*attempts)
        )
        for call in delegation
    ]
    read = harness.driver.make_read_call(
        write_file(harness.project / "notes.txt", "what the file says")
    )

    harness.write_pool(builtin_tools=["read"])
    assert harness.run_agent(
        encode_script(*attempts, read, *delegated, harness.make_call("send_message"))
    ) == ["send_message"]
    assert not any(map(Path.exists, created_paths))
    assert harness.has_received_text("what the file says") == (
        harness.client != "codex"
    )  # it reads through its shell

    harness.write_pool()
    harness.run_agent(encode_script(*attempts))
    assert all(map(Path.exists, created_paths))


@each_client
def test_builtin_tools_require_approval(harness):
    if (
        harness.client == "codex"
    ):  # its default sandbox may write anywhere in the temporary directory
        settings = harness.home / ".codex/config.toml"
        write_file(settings, 'sandbox_mode = "read-only"\n' + settings.read_text())
    if harness.client == "opencode":  # it asks only where the user has said so
        harness.driver.write_config(harness.project, {"permission": {"edit": "ask"}})
    harness.run_agent(
        encode_script(harness.driver.make_write_call(harness.project / "written.txt")),
        approve=False,
    )
    assert not (harness.project / "written.txt").exists()


@each_client
def test_model_setting_is_used(harness):
    model = "mock/other" if harness.client == "opencode" else "gemini-2.5-flash"
    harness.write_pool(clients={harness.client: {"model": model}})
    harness.run_agent("Hello.")
    assert any(model.removeprefix("mock/") in sent for sent in harness.model.models)


@pytest.mark.parametrize(
    ("client", "tool"),
    [
        ("claude", "Bash"),
        ("copilot", "bash"),
        ("gemini", "run_shell_command"),
        ("opencode", "bash"),
    ],
)
def test_native_tool_names_replace_capabilities(harness, tool):
    harness.write_pool(builtin_tools=["write"], clients={harness.client: {"builtin_tools": [tool]}})
    message = encode_script(
        harness.driver.make_write_call(harness.project / "written.txt"),
        harness.driver.make_shell_call(harness.project / "touched.txt"),
    )
    harness.run_agent(message)
    assert [path.name for path in harness.project.glob("*.txt")] == ["touched.txt"]


@each_client
def test_memory_arrives_verbatim(harness):
    memory = 'Keep ${X}, $X, {env:X}, {{cwd}}, "quotes" and @notes.txt as they are.'
    write_file(".relay/memory/project.md", memory)
    write_file("notes.txt", "the file was included")
    harness.run_agent("Hello.")
    assert harness.has_received_text(memory)
    assert not harness.has_received_text("the file was included")
