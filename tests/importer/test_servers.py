"""`import` of an .mcp.json."""

import json
import tomllib
from pathlib import Path

import pytest

from relay_build import BuildError
from relay_build.importer.agents import import_agents
from tests.helpers import POOL_PATH, run_cli, write_file
from tests.importer.helpers import load_agents, write_agent_file

SETTINGS_PATH = ".relay/build.toml"
PASSWORD = "autumn31"


def import_servers(servers, *other_paths):
    write_file(".mcp.json", json.dumps({"mcpServers": servers}))
    return import_agents([".mcp.json", *other_paths])


def read_servers():
    return tomllib.loads(Path(SETTINGS_PATH).read_text(encoding="utf-8"))["servers"]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (
            {"type": "stdio", "command": "x", "args": [80], "env": {}},
            {"command": "x", "args": ["80"]},
        ),
        ({"type": "sse", "url": "https://h/${P:-p}"}, {"type": "sse", "url": "https://h/${P:-p}"}),
        ({"httpUrl": "https://h", "timeout": 90000}, {"url": "https://h", "tool_timeout": 90}),
        (
            {"url": "https://h", "oauth": {"clientId": "app", "scopes": "a b"}},
            {"url": "https://h", "oauth": {"client_id": "app", "scopes": ["a", "b"]}},
        ),
        (
            {"command": "~/x", "env": {"TOKEN": "${input:my-token}", "B": "$B"}},
            {"command": "${HOME}/x", "env": {"TOKEN": "${MY_TOKEN}", "B": "${B}"}},
        ),
        (
            {"url": "https://h", "transport": "sse", "timeout": 30, "startup_timeout_sec": 5},
            {"url": "https://h", "type": "sse", "tool_timeout": 30, "startup_timeout": 5},
        ),
        (
            {"type": "local", "command": ["npx", "x"], "environment": {"A": "b"}},
            {"command": "npx", "args": ["x"], "env": {"A": "b"}},
        ),
        (
            {"command": "x", "includeTools": ["get", "put"], "excludeTools": ["put"]},
            {"command": "x", "tools": ["get"]},
        ),
        (
            {"command": "x", "env": {"PASSWORD": f"${{DB_PW:-{PASSWORD}}}"}},
            {"command": "x", "env": {"PASSWORD": "${DB_PW}"}},
        ),
        ({"command": "sh", "args": ["-c", "x $A"]}, {"command": "sh", "args": ["-c", "x $A"]}),
    ],
)
def test_import_converts_server(entry, expected):
    import_servers({"s": entry})
    assert read_servers() == {"s": expected}
    assert not Path(POOL_PATH).exists()


@pytest.mark.parametrize(
    ("entry", "expected_text"),
    [
        ({"command": "x", "env": {"PASSWORD": PASSWORD}}, '"${S_PASSWORD}"'),
        ({"command": "x", "env": {"PASSWORD": f"${PASSWORD}"}}, '"${S_PASSWORD}"'),
        ({"command": "x", "args": [f"--password={PASSWORD}"]}, '"--password=${S_ARG_0}"'),
        ({"command": "x", "args": [f"postgres://me:{PASSWORD}@h/db"]}, '"${S_ARG_0}"'),
        ({"url": f"https://h/?token={PASSWORD}"}, '"${S_URL}"'),
        (
            {"url": "https://h", "headers": {"Authorization": f"Bearer {PASSWORD}"}},
            '"Bearer ${S_AUTHORIZATION}"',
        ),
        (
            {"url": "https://h", "oauth": {"clientId": "app", "clientSecret": PASSWORD}},
            '"${S_CLIENT_SECRET}"',
        ),
    ],
)
def test_import_replaces_credential_with_reference(entry, expected_text):
    result = import_servers({"s": entry})
    settings = Path(SETTINGS_PATH).read_text(encoding="utf-8")
    assert expected_text in settings
    assert "a credential is not imported; set S_" in result["notes"][".mcp.json#s"][0]
    assert PASSWORD not in settings + json.dumps(result)


@pytest.mark.parametrize(
    ("entry", "expected_reason"),
    [
        ({"command": "x", "disabled": True}, "it is disabled"),
        ({"command": "x", "args": [None]}, "wrong type"),
        ({"command": "x", "env": ["A"]}, "wrong type"),
        ({"command": "x", "args": {"a": "b"}}, "wrong type"),
        ({"url": "ws://h"}, "must start with http"),
        ("x", "neither `command` nor `url`"),
    ],
)
def test_import_skips_unusable_server(entry, expected_reason):
    result = import_servers({"bad": entry, "good": {"command": "x"}})
    assert expected_reason in result["skipped"][".mcp.json#bad"]
    assert list(read_servers()) == ["good"]


def test_import_preserves_existing_settings_text():
    text = '# Ours\r\n[servers.old]\r\ncommand = "old"'
    write_file(SETTINGS_PATH, text)
    result = import_servers({"old": {"command": "x"}, "My Docs": {"command": "y", "trust": True}})
    assert result["skipped"] == {".mcp.json#old": "the settings already declare 'old'"}
    assert result["notes"] == {".mcp.json#My Docs": ["renamed to 'My-Docs'", "not imported: trust"]}
    expected = f'{text}\r\n[servers.My-Docs]\r\ncommand = "y"\r\n'
    assert Path(SETTINGS_PATH).read_bytes() == expected.encode()


def test_agents_get_tools_of_servers_in_same_import():
    write_agent_file("a.md", "name: a\ntools: mcp__docs__get")
    import_servers({"docs": {"command": "x"}}, "a.md")
    assert load_agents()["a"].grants == {"docs": ("get",)}


def test_failed_agent_import_writes_no_settings():
    write_file("a.md", "No frontmatter.")
    with pytest.raises(BuildError, match="found no agent file"):
        import_servers({"docs": {"command": "x"}}, "a.md")
    assert not Path(SETTINGS_PATH).exists()


def test_invalid_json_is_reported_without_its_text():
    write_file(".mcp.json", f'{{\n"password": "{PASSWORD}",,}}')
    message = run_cli("import", ".mcp.json", status=1).stderr
    assert ".mcp.json:2:24: error: invalid JSON" in message
    assert PASSWORD not in message
