"""A value that a client cannot express is an error with a source location."""

import pytest

from relay_build import BuildError, build
from relay_build.pipeline.install import install_agents
from tests.helpers import make_agent, run_cli, write_pool, write_settings


@pytest.mark.parametrize(
    ("client", "fields", "expected_message"),
    [
        ("codex", {"systemPrompt": "x" * 140_000}, "128 KiB"),
        ("codex", {"mcp_tools": {"web": ["get"]}}, "variable in its url"),
        ("copilot", {"mcp_tools": {"web": ["get"]}}, "whole url"),
        ("codex", {"mcp_tools": {"sse": ["get"]}}, "over SSE"),
        *(
            (client, {"mcp_tools": {server: ["get"]}}, message)
            for client in ("claude", "codex", "copilot")
            for server, message in (("secret", "client_secret"), ("id", "variable in oauth"))
        ),
        ("copilot", {"systemPrompt": "a\r\nb"}, "unaltered"),
        ("copilot", {"mcp_tools": {"ide": ["a.b"]}}, "ide/a.b"),
        ("claude", {"mcp_tools": {"ide": ["get"]}}, "ide/get"),
        ("gemini", {"mcp_tools": {"ide": ["x" * 60]}}, "name the tool"),
        (
            "opencode",
            {"mcp_tools": {"relay_send": ["message"]}},
            "'relay/send_message' and 'relay_send/message'",
        ),
    ],
)
def test_unsupported_launch_value_has_position(client, fields, expected_message):
    stdio = {"command": "x"}
    servers = {
        "web": {"url": "${URL}", "oauth": True},
        "sse": {"type": "sse", "url": "https://x.example/sse", "oauth": True},
        "secret": {
            "url": "https://x.example",
            "oauth": {"client_id": "a", "client_secret": "${S}"},
        },
        "id": {"url": "https://x.example", "oauth": {"client_id": "${ID}"}},
    }
    write_settings(servers={**servers, "ide": stdio, "relay_send": stdio})
    write_pool({"a": make_agent(**fields)})
    build()
    with pytest.raises(
        BuildError, match=rf"pool.yml:\d+:\d+: error: {client} cannot .*{expected_message}"
    ):
        build(targets=[client])


@pytest.mark.parametrize(
    ("client", "name", "fields"),
    [
        ("claude", "-x", {}),
        ("claude", "Plan", {}),
        ("claude", "a", {"clients": {"claude": {"builtin_tools": ["Agent"]}}}),
        ("gemini", "QA", {}),
        ("gemini", "a", {"systemPrompt": "Use ${HOME}."}),
        ("opencode", "123", {}),
        ("opencode", "constructor", {}),
        ("copilot", "explore", {}),
        ("copilot", "a", {"systemPrompt": "In {{cwd}}."}),
    ],
)
def test_unsupported_agent_file_value_has_position(client, name, fields):
    write_pool({name: make_agent(**fields)})
    with pytest.raises(BuildError, match=rf"pool.yml:\d+:\d+: error: {client} cannot"):
        install_agents(client)


def test_error_in_block_text_is_located_at_referencing_agent():
    marker = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__"
    agents = {"a": make_agent(systemPrompt="{{b}}"), "b": make_agent(description=marker)}
    lines = write_pool(agents, shared_blocks={"b": marker}).read_text().splitlines()
    with pytest.raises(BuildError) as raised:
        install_agents("claude")
    (diagnostic,) = raised.value.diagnostics
    assert "{{b}}" in lines[diagnostic.line - 1]


def test_copilot_install_warns_about_inherited_display_name():
    parent = make_agent(clients={"copilot": {"name": "C# Expert"}})
    write_pool({"a": parent, "b": {"extends": "a"}})
    result = run_cli("install", "--target", "copilot")
    assert "the subagents 'a' and 'b', which are both named 'C# Expert'" in result.stderr
