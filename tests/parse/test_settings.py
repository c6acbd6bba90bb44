""".relay/build.toml."""

import pytest

from relay_build import build, open_bundle
from relay_build.bundle_format.servers import read_server_entry
from relay_build.core.servers import McpServerConfig, Transport
from tests.helpers import (
    make_agent,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
    write_settings,
)


@pytest.fixture(autouse=True)
def pool():
    write_pool({"a": make_agent(tools=["send_message"])})


def test_variable_references_are_not_expanded_in_outputs(monkeypatch):
    monkeypatch.setenv("DOCS_KEY", "the-value")
    docs = {"url": "https://docs.example/mcp", "headers": {"X-Api-Key": "${DOCS_KEY}"}}
    write_settings(out="built", servers={"docs": docs, "idle": {"command": "idle-server"}})
    write_pool({"a": make_agent(mcp_tools={"docs": "search, get", "idle": []})})
    build(targets=["claude", "codex", "copilot", "gemini", "opencode"])
    built = open_bundle("built")["a"]
    [(name, entry)] = built.mcp_config["mcpServers"].items()
    assert name == "docs"
    assert read_server_entry(entry) == McpServerConfig(**docs, transport=Transport.HTTP)
    assert built.tools["servers"] == {"docs": ["get", "search"]}
    assert len(built.tools["deny"]) == 23
    assert not any(
        b"the-value" in data or b"idle" in data for data in snapshot_directory("built").values()
    )


@pytest.mark.parametrize(
    "server",
    [
        {"url": "https://x.example", "headers": {"authorization": "Bearer hunter2"}},
        {"url": "https://x.example", "headers": {"Authorization": "Bearer hunter2${X}"}},
        {"url": "https://x.example", "headers": {"X-API-Key": "hunter2"}},
        {"url": "https://me:hunter2@x.example"},
        {"url": "https://x.example/mcp?a=1&access_token=hunter2"},
        {"command": "x", "env": {"GITHUB_TOKEN": "hunter2"}},
        {"command": "x", "env": {"AWS_SECRET_ACCESS_KEY": "hunter2"}},
        {"command": "x", "env": {"PGPASSWORD": "hunter2"}},
        {"command": "x", "env": {"DATABASE_URL": "postgres://me:hunter2@db/app"}},
        {"command": "x", "args": ["--api-key", "hunter2"]},
        {"command": "x", "args": ["--token=hunter2"]},
        {"command": "x", "args": ["--header", "Authorization: Bearer hunter2"]},
    ],
)
def test_literal_credential_is_rejected_and_redacted(server):
    write_settings(servers={"s": server})
    error = run_cli(status=1).stderr
    assert "literal credential" in error
    assert "${" in error
    assert "hunter2" not in error


def test_non_secret_values_are_accepted():
    env = {"MAX_TOKENS": "4096", "TOKEN_FILE": "/run/token", "KEYBOARD": "us", "API_KEY": "${K}"}
    args = ["--no-auth", "--port=1", "postgres://me:${PW}@db", "-e", "API_KEY", "image"]
    write_settings(servers={"relay": {"args": args, "env": env}})
    entry = open_bundle(build().out)["a"].mcp_config["mcpServers"]["relay"]
    assert read_server_entry(entry) == McpServerConfig("node", tuple(args), env)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('# target\ntarget = ["claude"]', ":2:1: error: unknown key 'target'"),
        ('targets = ["cursor"]', ":1:13: error: unknown target 'cursor'"),
        ("out = 3", "`out` must be a string"),
        ('templates = "missing"', "is not a directory"),
        ("\nout = dist", ":2:7: error: invalid TOML"),
        ('[servers.s]\ncommand = "x"\nurl = "http://x"', "either stdio or HTTP"),
        ('[servers.s]\ncommand = "x"\nargs = "y"', ":3:1: error: `args` must be an array"),
        ('[servers.s]\ncommand = "x"\ntype = "sse"', ":3:1: error: type 'sse' needs `url`"),
        ('[servers.s]\nurl = "http://x"\ntype = "stdio"', "type 'stdio' needs `command`"),
        ('[servers.s]\nurl = "http://x"\ntype = "ws"', "`type` must be one of stdio, http, sse"),
        ('[servers.s]\nurl = "http://x"\ncwd = "y"', "either stdio or HTTP"),
        ('[servers.s]\ncommand = "x"\noauth = true', "either stdio or HTTP"),
        ('[servers.s]\ncommand = "x"\ntool_timeout = "9s"', "`tool_timeout` must be a number"),
        ('[servers.s]\ncommand = "x"\ntool_timeout = true', "`tool_timeout` must be a number"),
        ('[servers.s]\ncommand = "x"\ntool_timeout = nan', "`tool_timeout` must be above 0"),
        ('[servers.s]\ncommand = "x"\nstartup_timeout = 0', "`startup_timeout` must be above 0"),
        ('[servers.s]\nurl = "http://x"\noauth.clientId = "a"', "did you mean 'client_id'"),
        ('[servers.s]\nurl = "http://x"\noauth.callback_port = 0', "from 1 to 65535"),
        ('[servers.s]\nurl = "http://x"\noauth.client_secret = "${S}"', "needs `client_id`"),
        ('[servers.s]\nurl = "http://x"\noauth.scopes = ["${S}"]', "cannot contain a reference"),
        ('[servers.s]\ncommand = "x"\nenv = {"A B" = "c"}', "not a valid name"),
        ('[servers.s]\ncommand = "x"\nshell = "y"', "error: unknown key 'shell'"),
        ("[gateway]\nport = 0", "needs a port"),
    ],
)
def test_invalid_settings_are_reported(text, expected_message):
    write_file(".relay/build.toml", text)
    assert expected_message in run_cli(status=1).stderr


def test_pool_is_validated_against_declared_tools():
    write_settings(servers={"docs": {"command": "x", "tools": ["search"]}, "any": {"command": "y"}})
    write_pool({"a": make_agent(mcp_tools={"docs": ["serach"], "any": ["*"]})})
    error = run_cli(status=1).stderr
    assert "did you mean 'search'" in error
    assert "no wildcards" in error
