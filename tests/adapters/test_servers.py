"""Each client's server entries."""

import json
import tomllib
from pathlib import Path

import pytest

from relay_build import build
from relay_build.bundle_format.servers import read_server_entry
from relay_build.core.targets import AGENT_FILE_PATTERNS, CLIENT_NAMES
from relay_build.pipeline.install import install_agents
from tests.adapters.file_parsers import read_frontmatter
from tests.helpers import make_agent, read_json, snapshot_directory, write_pool, write_settings

URL = "https://docs.example/mcp"
ENTRY_LOCATIONS = {
    "claude": ("mcp.json", "mcpServers"),
    "codex": ("config.toml", "mcp_servers"),
    "copilot": ("mcp-config.json", "mcpServers"),
    "gemini": ("home/.gemini/extensions/relay-build/gemini-extension.json", "mcpServers"),
    "opencode": ("opencode.json", "mcp"),
}
each_client = pytest.mark.parametrize("client", CLIENT_NAMES)


def build_entries(client, server, **fields):
    write_settings(servers={"docs": server})
    write_pool({"a": make_agent(mcp_tools={"docs": ["get"]}, **fields)})
    build(targets=[client])
    name, key = ENTRY_LOCATIONS[client]
    text = Path("dist/agents/a", client, name).read_text(encoding="utf-8")
    return (tomllib.loads(text) if client == "codex" else json.loads(text))[key]


def read_upstream(entry):
    if isinstance(entry["command"], list):
        entry = {"command": entry["command"][0], "args": entry["command"][1:]}
    assert (entry["command"], entry["args"][0]) == ("relay-build", "proxy")
    assert "--allow=get" in entry["args"]
    return read_server_entry(entry)


@each_client
def test_stdio_server_starts_through_proxy_without_shell(client):
    server = {"command": "docs", "cwd": "tools", "env": {"LEVEL": "${LEVEL:-info}"}}
    upstream = read_upstream(build_entries(client, server, tools=["send_message"])["docs"])
    assert (upstream.command, upstream.cwd, upstream.env) == tuple(server.values())
    contents = b"".join(filter(None, snapshot_directory().values()))
    assert b'"sh"' not in contents
    assert b"NODE_OPTIONS" not in contents


@each_client
def test_http_server_stays_direct(client):
    assert build_entries(client, {"url": URL})["docs"]["url"] == URL


@pytest.mark.parametrize(
    ("client", "server"),
    [
        ("codex", {"type": "sse", "url": URL}),
        ("codex", {"url": "https://${HOST:-docs.example}/mcp"}),
        ("copilot", {"url": "${DOCS_URL}"}),
    ],
)
def test_unsupported_remote_server_goes_through_proxy(client, server):
    upstream = read_upstream(build_entries(client, server)["docs"])
    assert (upstream.url, upstream.transport) == (server["url"], server.get("type", "http"))


@pytest.mark.parametrize(
    ("client", "expected"),
    [
        ("claude", {"oauth": {"clientId": "app", "callbackPort": 8123, "scopes": "a b"}}),
        ("codex", {"oauth": {"client_id": "app", "callback_port": 8123}, "scopes": ["a", "b"]}),
        (
            "copilot",
            {"oauthClientId": "app", "oauthScopes": ["a", "b"], "auth": {"redirectPort": 8123}},
        ),
        (
            "gemini",
            {
                "oauth": {
                    "enabled": True,
                    "clientId": "app",
                    "scopes": ["a", "b"],
                    "redirectUri": "http://localhost:8123/oauth/callback",
                }
            },
        ),
        ("opencode", {"oauth": {"clientId": "app", "scope": "a b", "callbackPort": 8123}}),
    ],
)
def test_oauth_settings_use_client_keys(client, expected):
    oauth = {"client_id": "app", "scopes": ["a", "b"], "callback_port": 8123}
    entry = build_entries(client, {"url": URL, "oauth": oauth})["docs"]
    assert {key: entry.get(key) for key in expected} == expected


def get_timeout_seconds(entry):
    return entry.get("tool_timeout_sec") or entry["timeout"] / 1000


@each_client
def test_timeouts_reach_client(client):
    server = {"url": URL, "startup_timeout": 90, "tool_timeout": 700}
    entry = build_entries(client, server)["docs"]
    assert get_timeout_seconds(entry) == 700
    if client == "claude":
        assert read_json("dist/agents/a/claude/launch.json")["env"]["MCP_TIMEOUT"] == "90000"
    if client == "codex":
        assert entry["startup_timeout_sec"] == 90


def test_startup_timeout_does_not_shorten_shared_timeout():
    entry = build_entries("gemini", {"url": URL, "startup_timeout": 5})["docs"]
    assert get_timeout_seconds(entry) == 600


@each_client
def test_relay_timeout_exceeds_its_hooks(client):
    fields = {"tools": ["update_task"], "hooks": {"after_task": ["a", "b"]}}
    entry = build_entries(client, {"url": URL}, **fields)["relay"]
    assert get_timeout_seconds(entry) > 2 * 120


def install_inline_servers(client, server, agent_id="a"):
    write_settings(servers={"docs": server})
    write_pool({agent_id: make_agent(tools=["send_message"], mcp_tools={"docs": ["get"]})})
    install_agents(client)
    frontmatter = read_frontmatter(AGENT_FILE_PATTERNS[client].format(agent_id))
    if client == "claude":
        return {k: v for entry in frontmatter.get("mcpServers", ()) for k, v in entry.items()}
    return frontmatter.get("mcp-servers" if client == "copilot" else "mcp_servers", {})


@pytest.mark.parametrize("client", ["claude", "copilot", "gemini"])
@pytest.mark.parametrize("server", [{"command": "docs"}, {"url": URL}])
def test_installed_agent_declares_its_servers_except_relay(client, server):
    entries = install_inline_servers(client, server)
    assert list(entries) == ["docs--a"]
    upstream = read_upstream(entries["docs--a"])
    assert (upstream.command or upstream.url) in server.values()


@pytest.mark.parametrize(
    ("client", "server"),
    [("claude", {"url": URL, "oauth": True}), ("gemini", {"command": "docs", "args": ["${KEY}"]})],
)
def test_installed_agent_omits_server_that_could_not_authenticate(client, server):
    assert install_inline_servers(client, server) == {}


def test_inline_server_of_long_agent_id_has_short_name():
    (name,) = install_inline_servers("gemini", {"command": "docs"}, "a" * 60)
    assert len(name) == len("docs--") + 8
