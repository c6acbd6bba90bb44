"""The snippets of docs/proxy.md, on the real frameworks, each in its own environment."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from textwrap import indent

import pytest

from tests.clients.harness import CLIENT_BIN_DIRECTORY
from tests.helpers import (
    CLI_EXECUTABLE,
    REPOSITORY_ROOT,
    STUB_SERVER_PATH,
    find_free_port,
    is_listening,
    make_agent,
    make_stub_server_config,
    read_logged_calls,
    run_cli,
    start_gateway,
    start_process,
    wait_until,
    write_file,
    write_pool,
    write_settings,
)
from tests.proxy_fixture import build_docs_entry
from tests.proxy_fixture import connect_entry as connect_entry

ENVIRONMENTS = REPOSITORY_ROOT / ".cache/frameworks"
GRANTED_CALLS = [("docs", "get_messages", "fe"), ("relay", "send_message", "fe")]
CALLS = [
    ("send_message", "fe"),
    ("send_message", "pm"),
    ("get_messages", "fe"),
    ("create_task", "fe"),
]

# After a snippet, each of these sets `names` to the visible tools, and `callers` to functions that
# call any tool on one connection.
PYDANTIC_AI_CODE = """
toolsets = [getattr(toolset, "wrapped", toolset) for toolset in toolsets]
for toolset in toolsets:
    toolset.client._init_timeout = None  # on a busy machine, the stub needs more than its 5 s
    await stack.enter_async_context(toolset)
names = [tool.name for toolset in toolsets for tool in await toolset.list_tools()]
callers = [toolset.client.call_tool_mcp for toolset in toolsets]
"""
PYTHON_FRAMEWORKS = {
    "LangGraph": (
        ENVIRONMENTS / "langgraph/bin/python",
        "from langgraph.prebuilt import ToolNode\n"
        "names = [tool.name for tool in ToolNode(tools).tools_by_name.values()]\n"
        "callers = [session.call_tool for session in sessions]",
    ),
    "Pydantic AI": (ENVIRONMENTS / "pydantic-ai/bin/python", PYDANTIC_AI_CODE),
    "Pydantic AI, from mcp.json": (ENVIRONMENTS / "pydantic-ai/bin/python", PYDANTIC_AI_CODE),
    "OpenAI Agents SDK": (
        sys.executable,
        "names = [tool.name for server in servers for tool in await server.list_tools()]\n"
        "callers = [server.call_tool for server in servers]",
    ),
}
PYTHON_PROGRAM = """
import asyncio, contextlib, json, os, relay_build
if os.path.exists("direct.json"):
    relay_build.BundledAgent.mcp_servers = lambda self: json.load(open("direct.json"))
async def main():
    async with contextlib.AsyncExitStack() as stack:
{code}
        for call_tool in callers:
            for tool, agent_id in {calls}:
                await call_tool(tool, dict(agent_id=agent_id))
        print(json.dumps(names))
asyncio.run(main())
"""
NODE_CODE = f"""
for (const client of clients) {{
  for (const [name, agent_id] of {json.dumps(CALLS)})
    await client.callTool({{ name, arguments: {{ agent_id }} }});
  await client.close();
}}
console.log(JSON.stringify(tools.map((tool) => tool.name)));
"""
FRAMEWORKS = [*PYTHON_FRAMEWORKS, "Node"]

pytestmark = pytest.mark.usefixtures("make_harness")  # it requires a network namespace


def read_snippet(framework):
    text = (REPOSITORY_ROOT / "docs/proxy.md").read_text(encoding="utf-8")
    return re.search(rf"(?s)### {re.escape(framework)}\n\n```\w+\n(.*?)```", text)[1]


def run_snippet(framework):
    """Return the names of the tools that the framework sees, after it has tried CALLS."""
    if framework == "Node":
        Path("node_modules").symlink_to(ENVIRONMENTS / "node/node_modules")
        script = write_file("main.mjs", read_snippet(framework) + NODE_CODE)
        argv = [CLIENT_BIN_DIRECTORY / "node", script]
    else:
        python, code = PYTHON_FRAMEWORKS[framework]
        code = indent(read_snippet(framework) + code, " " * 8)
        argv = [python, write_file("main.py", PYTHON_PROGRAM.format(code=code, calls=CALLS))]
    search_path = os.pathsep.join([os.path.dirname(CLI_EXECUTABLE), os.environ["PATH"]])
    env = os.environ | {"PYTHONPATH": str(REPOSITORY_ROOT), "PATH": search_path}
    result = subprocess.run(argv, env=env, capture_output=True, encoding="utf-8", timeout=300)
    assert result.returncode == 0, result.stderr
    return set(json.loads(result.stdout))


def pack_team(servers, **settings):
    write_settings(servers=servers, **settings)
    write_pool({"fe": make_agent(tools=["send_message"], mcp_tools={"docs": ["get_messages"]})})
    run_cli("pack", "-o", "team.zip")


def read_received_calls(log_path):
    calls = read_logged_calls(log_path)
    return sorted((call["label"], call["tool"], call["arguments"]["agent_id"]) for call in calls)


@pytest.fixture
def log_path(tmp_path):
    return tmp_path / "framework-calls.jsonl"


@pytest.fixture
def stdio_servers(log_path):
    return {name: make_stub_server_config(log_path, "--label", name) for name in ("relay", "docs")}


@pytest.fixture
def start_http_server(log_path, monkeypatch):
    monkeypatch.setenv("HTTP_TOKEN", "s3cret")
    with ExitStack() as stack:

        def start_server(name):
            port = find_free_port()
            arguments = [STUB_SERVER_PATH, log_path, "--label", name, "--port", str(port)]
            stack.enter_context(start_process([sys.executable, *arguments]))
            wait_until(lambda: is_listening(port), timeout=90)
            headers = {"Authorization": "Bearer ${HTTP_TOKEN}"}
            return {"url": f"http://127.0.0.1:{port}/mcp", "headers": headers}

        yield start_server


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_snippet_has_at_most_five_lines_besides_imports(framework):
    assert len(read_snippet(framework).partition("\n\n")[2].splitlines()) in range(1, 6)


@pytest.mark.parametrize("http_server", ["relay", "docs"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_framework_gets_only_granted_tools(
    framework, http_server, stdio_servers, start_http_server, log_path
):
    pack_team(stdio_servers | {http_server: start_http_server(http_server)})
    assert run_snippet(framework) == {"send_message", "get_messages"}
    assert read_received_calls(log_path) == GRANTED_CALLS
    headers = {call["label"]: call["authorization"] for call in read_logged_calls(log_path)}
    assert headers[http_server] == "Bearer s3cret"


@pytest.mark.parametrize("framework", ["LangGraph", "Pydantic AI", "OpenAI Agents SDK"])
def test_framework_accepts_the_gateway_entry(framework, stdio_servers, log_path, monkeypatch):
    pack_team(stdio_servers, gateway={"port": find_free_port()})
    with start_gateway(log_path.with_name("gateway.log")):
        monkeypatch.setenv("RELAY_AGENT_TOKEN", run_cli("token", "fe").stdout.strip())
        assert run_snippet(framework) == {"send_message", "get_messages"}
    assert read_received_calls(log_path) == GRANTED_CALLS


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_control_without_the_proxy_leaks(framework, stdio_servers, log_path):
    pack_team(stdio_servers)
    entries = {"relay": stdio_servers["relay"] | {"transport": "stdio"}}
    write_file("direct.json", json.dumps(entries))
    write_file("dist/agents/fe/mcp.json", json.dumps({"mcpServers": entries}))
    assert "create_task" in run_snippet(framework)
    assert read_received_calls(log_path) == sorted(("relay", *call) for call in CALLS)


def test_network_error_fails_only_its_request_with_sdk_version_1(connect_entry, log_path):
    port = find_free_port()
    entry = build_docs_entry({"url": f"http://127.0.0.1:{port}/mcp"}, ["send_message"])
    client = connect_entry(entry | {"command": PYTHON_FRAMEWORKS["LangGraph"][0]})
    error = client.exchange_request("ping")["error"]
    assert error["message"] == "the server is not reachable: ConnectError"
    with start_process([sys.executable, STUB_SERVER_PATH, log_path, "--port", str(port)]):
        wait_until(lambda: is_listening(port), timeout=90)
        client.initialize_session()
        assert client.call_tool("send_message", content="x") == {"content": "x"}
