"""The proxy's lifetime, timeouts and imports."""

import json
import re
import subprocess
import sys

import pytest

from tests.helpers import is_listening, posix_only, wait_until
from tests.proxy_fixture import build_docs_entry, make_server, read_upstream_lines

HEAVY_MODULES = {"argparse", "asyncio", "dataclasses", "jinja2", "mcp", "typing", "yaml"}


@pytest.mark.parametrize("action", ["close", "terminate", "kill"])
def test_upstream_and_its_children_end_with_the_proxy(connect_entry, action):
    client = connect_entry(build_docs_entry(make_server("--ignore-signals"), ["start_child"]))
    port = client.call_tool("start_child")["port"]
    assert is_listening(port)
    getattr(client.process.stdin if action == "close" else client.process, action)()
    client.wait_for_exit()  # stderr ends when the upstream, which shares it, has exited too
    wait_until(lambda: not is_listening(port))


@posix_only
def test_proxy_ends_with_a_killed_client_whose_pipe_stays_open(connect_entry):
    entry = build_docs_entry(make_server(), ["start_child"])
    code = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    client = connect_entry(
        {"command": sys.executable, "args": ["-c", code, entry["command"], *entry["args"]]}
    )
    port = client.call_tool("start_child")["port"]
    client.process.kill()
    wait_until(lambda: not is_listening(port))


def test_pending_response_is_delivered_after_end_of_input(connect_entry):
    client = connect_entry(build_docs_entry(make_server()))
    client.exchange_request("ping")
    client.send_request("tools/list")
    client.process.stdin.close()
    assert client.receive_message()["result"]["tools"][0]["name"] == "search"
    assert client.wait_for_exit() == (0, "")


def test_upstream_exit_fails_the_pending_call_and_the_proxy(connect_entry):
    client = connect_entry(build_docs_entry(make_server(), ["exit"]))
    response = client.exchange_request("tools/call", name="exit")
    assert response["error"]["message"] == "the server 'docs' exited with status 3"
    assert client.wait_for_exit()[0] == 1


def test_startup_timeout_fails_the_first_request(connect_entry):
    client = connect_entry(build_docs_entry(make_server(startup_timeout=0.1)))
    response = client.exchange_request("ping", is_ignored=True)
    assert "did not answer within its startup_timeout of 0.1 s" in response["error"]["message"]
    assert client.wait_for_exit()[0] == 1


def test_tool_timeout_cancels_the_call_and_drops_its_late_response(connect_entry):
    client = connect_entry(build_docs_entry(make_server(tool_timeout=0.1)))
    result = client.exchange_request("tools/call", name="search", is_ignored=True)["result"]
    assert result["isError"]
    assert result["content"][0]["text"].startswith("search timed out after 0.1 s")
    client.exchange_request("ping", emit=['{"jsonrpc": "2.0", "id": 1, "result": {}}'])
    wait_until(lambda: len(read_upstream_lines()) == 3)
    [notification] = [m for m in map(json.loads, read_upstream_lines()) if "id" not in m]
    assert notification["method"] == "notifications/cancelled"
    assert notification["params"]["requestId"] == 1


def test_stdio_proxy_imports_neither_the_sdk_nor_the_builder():
    entry = build_docs_entry(make_server())
    argv = [entry["command"], "-S", "-X", "importtime", *entry["args"]]
    result = subprocess.run(argv, input="", capture_output=True, encoding="utf-8", check=True)
    modules = set(re.findall(r"(?m)\| +([\w.]+)$", result.stderr))
    assert "relay_build.runtime.proxy.session" in modules
    assert not modules & {*HEAVY_MODULES, "relay_build.pipeline"}
