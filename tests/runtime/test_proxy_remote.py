"""The proxy in front of HTTP and SSE servers, and of a gateway."""

import asyncio
import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from relay_build import BuildError
from relay_build.runtime.messages import INTERNAL_ERROR
from tests.helpers import (
    CLI_EXECUTABLE,
    REPOSITORY_ROOT,
    find_free_port,
    is_listening,
    start_process,
    wait_until,
    write_file,
)
from tests.proxy_fixture import build_agent, build_docs_entry


@pytest.fixture(scope="module")
def base_url():
    port = find_free_port()
    with start_process([sys.executable, REPOSITORY_ROOT / "tests/remote_server.py", str(port)]):
        wait_until(lambda: is_listening(port), timeout=90)
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def build_remote_entry(monkeypatch):
    def build_entry(url, token="valid", **settings):
        monkeypatch.setenv("TOKEN", token)
        headers = {"Authorization": "Bearer ${TOKEN}"}
        return build_docs_entry({"url": url, "headers": headers, **settings})

    return build_entry


@pytest.mark.parametrize(("transport", "path"), [("http", "/mcp"), ("sse", "/sse")])
def test_remote_server_is_filtered(connect_entry, build_remote_entry, base_url, transport, path):
    client = connect_entry(build_remote_entry(base_url + path, type=transport))
    assert client.initialize_session()["result"]["serverInfo"]["name"] == "remote"
    assert client.list_tools() == ["search"]
    assert client.call_tool("drop_table").startswith("You may not call drop_table.")
    assert client.call_tool("search", size=2_000_000) == "x" * 2_000_000
    client.send_request("tools/call", name="search", _meta={"progressToken": "p"})
    assert client.receive_message()["params"]["progressToken"] == "p"
    client.process.stdin.close()
    assert client.wait_for_exit() == (0, "")


@pytest.mark.parametrize(("transport", "path"), [("http", "/mcp"), ("sse", "/sse")])
def test_http_error_fails_only_its_request(
    connect_entry, build_remote_entry, base_url, transport, path
):
    client = connect_entry(build_remote_entry(base_url + path, type=transport))
    client.initialize_session()
    assert client.exchange_request("ping", padding="x" * 20_000)["error"]["code"] == INTERNAL_ERROR
    assert client.call_tool("search") == "x"


def test_stateless_protocol_gets_its_routing_headers(build_remote_entry, base_url):
    async def call_search(entry):
        async with Client(StdioServerParameters(**entry), mode="2026-07-28") as client:
            await client.list_tools()
            allowed = await client.call_tool("search", {"region": "서울"})
            return allowed, await client.call_tool("drop_table", {})

    allowed, denied = asyncio.run(call_search(build_remote_entry(f"{base_url}/mcp")))
    assert allowed.content[0].text == '"x"'
    assert denied.is_error


def test_fractional_id_is_not_sent_as_a_notification(connect_entry, build_remote_entry, base_url):
    client = connect_entry(build_remote_entry(f"{base_url}/mcp"))
    client.send_line(b'{"jsonrpc":"2.0","id":1.5,"method":"tools/call","params":{"name":"search"}}')
    assert client.receive_message()["error"]["message"] == "the request is not valid MCP"


def test_rejected_token_is_reported(connect_entry, build_remote_entry, base_url):
    client = connect_entry(build_remote_entry(f"{base_url}/mcp", token="s3cret"))
    assert "answered HTTP 401" in client.exchange_request("ping")["error"]["message"]
    status, stderr = client.wait_for_exit()
    assert status == 1
    assert "s3cret" not in stderr


def test_unreachable_server_is_reported_without_its_url(connect_entry, build_remote_entry):
    entry = build_remote_entry(f"http://127.0.0.1:{find_free_port()}/${{TOKEN}}", token="s3cret")
    message = connect_entry(entry).exchange_request("ping")["error"]["message"]
    assert "ConnectError" in message
    assert "s3cret" not in message


def test_oauth_server_is_rejected_with_the_alternatives():
    with pytest.raises(BuildError, match="needs an OAuth login, which the proxy cannot do"):
        build_docs_entry({"url": "http://127.0.0.1:1/mcp", "oauth": True})


@pytest.mark.parametrize("has_old_sdk", [False, True])
def test_missing_sdk_gives_the_install_command(build_remote_entry, has_old_sdk):
    entry = build_remote_entry("http://127.0.0.1:1/mcp")
    if has_old_sdk:
        write_file("site/mcp/__init__.py", "")
    argv = [entry["command"], "-S", *entry["args"], "--header=Authorization=none"]  # no packages
    env = os.environ | {"PYTHONPATH": "site"}
    result = subprocess.run(argv, input="", env=env, capture_output=True, encoding="utf-8")
    assert result.returncode == 1
    assert 'in a clone of relay-build, run: pip install ".[http]"' in result.stderr


def test_loopback_server_bypasses_the_http_proxy(connect_entry, build_remote_entry, base_url):
    entry = build_remote_entry(f"{base_url}/mcp")
    client = connect_entry(entry, HTTP_PROXY=f"http://127.0.0.1:{find_free_port()}")
    assert client.initialize_session()["result"]["serverInfo"]["name"] == "remote"


def build_relay_entry():
    agent = build_agent({}, tools=["update_task"], hooks={"after_task": "exit 1"})
    return agent.mcp_config["mcpServers"]["relay"] | {"command": CLI_EXECUTABLE}


@pytest.mark.parametrize(("path", "token"), [("/", "valid"), ("/agents/ID/mcp\n", "valid\n")])
def test_relay_entry_joins_the_gateway_and_leaves_hooks_to_it(connect_entry, base_url, path, token):
    client = connect_entry(
        build_relay_entry(), RELAY_GATEWAY_URL=base_url + path, RELAY_AGENT_TOKEN=token
    )
    client.initialize_session()
    result = client.call_tool("update_task", agent_id="fe", task_id="1", status="done")
    assert result == {"success": True}


def test_gateway_url_without_a_token_starts_no_private_relay(connect_entry, base_url):
    status, stderr = connect_entry(build_relay_entry(), RELAY_GATEWAY_URL=base_url).wait_for_exit()
    assert status == 1
    assert "RELAY_AGENT_TOKEN is not set" in stderr
