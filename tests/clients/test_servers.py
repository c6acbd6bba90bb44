"""Server options, and installed agents' own servers, on each real client."""

import json
import sys
from contextlib import contextmanager

import pytest

from relay_build.core.targets import CLIENT_NAMES
from tests.clients.harness import SECRET_VALUE
from tests.clients.mock_model import encode_script
from tests.helpers import (
    REPOSITORY_ROOT,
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

each_client = pytest.mark.parametrize("client", CLIENT_NAMES)
inline_clients = pytest.mark.parametrize("client", ["claude", "copilot", "gemini"])


def grant_docs_server(harness, server, **fields):
    write_settings(servers={"relay": make_stub_server_config(harness.call_log), "docs": server})
    harness.write_pool(tools=[], mcp_tools={"docs": ["get_messages"]}, **fields)


@contextmanager
def start_remote_server(harness):
    port = find_free_port()
    argv = [sys.executable, STUB_SERVER_PATH, harness.call_log, "--port", str(port)]
    with start_process(argv):
        wait_until(lambda: is_listening(port))
        yield port


@each_client
def test_stdio_server_has_cwd_and_default_values(harness):
    write_file(
        "tools/start.py", f"import runpy; runpy.run_path({STUB_SERVER_PATH!r}, {{}}, '__main__')"
    )
    env = {"RELAY_UNSET": "${UNSET:-a $ b}", "RELAY_SET": "${X:-unused}"}
    arguments = ["start.py", str(harness.call_log)]
    grant_docs_server(
        harness, {"command": sys.executable, "args": arguments, "cwd": "tools", "env": env}
    )
    assert harness.run_agent(encode_script(harness.make_call("get_messages", "docs")))
    received = read_logged_calls(harness.call_log)[0]["env"]
    assert (received["RELAY_UNSET"], received["RELAY_SET"]) == ("a $ b", SECRET_VALUE)


@each_client
def test_sse_server_has_allowlist_and_default_values(harness):
    port = find_free_port()
    url = f"http://127.0.0.1:${{UNSET:-{port}}}/sse"
    server = {"type": "sse", "url": url, "headers": {"Authorization": "Bearer ${MODE:-valid}"}}
    write_settings(servers={"docs": server | {"not_secret": ["Authorization"]}})
    harness.write_pool(tools=[], mcp_tools={"docs": ["update_task"]})
    calls = [harness.make_call(tool, "docs") for tool in ("drop_table", "update_task")]
    with start_process([sys.executable, REPOSITORY_ROOT / "tests/remote_server.py", str(port)]):
        wait_until(lambda: is_listening(port))
        harness.run_agent(encode_script(*calls))
    denied_result, allowed_result = harness.get_tool_results()
    assert "dropped" not in denied_result
    assert "success" in allowed_result


@each_client
def test_remote_call_ends_at_tool_timeout(harness):
    call = harness.make_call("get_messages", "docs", delay=20)
    with start_remote_server(harness) as port:
        grant_docs_server(harness, {"url": f"http://127.0.0.1:{port}/mcp", "tool_timeout": 5})
        assert harness.run_agent(encode_script(call)) == ["get_messages"]
    assert "timed out" in harness.get_tool_results()[0].lower()


@each_client
def test_server_with_oauth_settings_is_loaded(harness):
    oauth = {"client_id": "app", "scopes": ["read"], "callback_port": 8123}
    call = harness.make_call("get_messages", "docs")
    with start_remote_server(harness) as port:
        grant_docs_server(harness, {"url": f"http://127.0.0.1:{port}/mcp", "oauth": oauth})
        assert harness.run_agent(encode_script(call)) == ["get_messages"]


@inline_clients
def test_installed_agent_has_own_server_that_parent_lacks(harness):
    server = make_stub_server_config(harness.call_log, "--label", "own")
    has_secret = harness.client != "gemini"
    grant_docs_server(harness, server | {"env": {"RELAY_KEY": "${X}" if has_secret else ""}})
    harness.install_agent()
    calls = [harness.make_call(tool, "docs--worker") for tool in ("create_task", "get_messages")]
    for invocation in harness.get_installed_invocations(encode_script(*calls)):
        assert harness.start_client(*invocation) == ["get_messages"]
        key = read_logged_calls(harness.call_log)[0]["env"]["RELAY_KEY"]
        assert key == (SECRET_VALUE if has_secret else "")
    parent_request = harness.model.requests[-1]
    assert not [name for name in parent_request.tools if "docs--worker" in name]


@inline_clients
def test_installed_agent_gains_nothing_from_project_server_of_same_name(harness):
    harness.driver.declare_servers(harness.project, {"docs": harness.get_server_argv("project")})
    calls = [
        harness.make_call(tool, server)
        for server in ("docs", "docs--worker")
        for tool in ("create_task", "get_messages")
    ]
    with start_remote_server(harness) as port:
        grant_docs_server(harness, {"url": f"http://127.0.0.1:{port}/mcp"})
        harness.install_agent()
        for invocation in harness.get_installed_invocations(encode_script(*calls)):
            assert harness.start_client(*invocation) == ["get_messages", "get_messages"]


@pytest.mark.parametrize("client", ["copilot"])
def test_installed_mcp_tool_named_like_builtin_grants_no_builtin(harness):
    write_settings(servers={"docs": {"url": "http://127.0.0.1:1/mcp", "oauth": True}})
    harness.write_pool(tools=[], mcp_tools={"docs": ["bash"]}, builtin_tools=[])
    path = harness.install_agent()
    invocation = harness.get_installed_invocations("Hello.")[0]
    harness.start_client(*invocation)
    assert "bash" not in harness.model.requests[-1].tools
    write_file(path, path.read_text().replace(json.dumps("docs-bash"), json.dumps("docs/bash")))
    harness.start_client(*invocation)
    assert "bash" in harness.model.requests[-1].tools
