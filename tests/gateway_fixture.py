"""A project with a stub relay, a gateway for it, and calls to that gateway."""

import json
import os
import re
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from relay_build.core.targets import CLIENT_NAMES
from relay_build.runtime.gateway.connection import request_json
from tests.helpers import (
    REPOSITORY_ROOT,
    make_agent,
    read_logged_calls,
    run_cli,
    start_gateway,
    write_executable,
    write_pool,
    write_settings,
)

STUB_RELAY_PATH = str(REPOSITORY_ROOT / "tests/stub_relay.py")
SECRET = "0123456789abcdef" * 4
TASK_TOOLS = ["create_task", "claim_task", "update_task", "get_all_tasks"]
MEMORY_TOOLS = ["read_memory", "write_memory"]
AGENTS = {
    "pm": make_agent(
        tools=["send_message", "get_messages", "start_session", *MEMORY_TOOLS, *TASK_TOOLS]
    ),
    "fe": make_agent(tools=["get_messages"]),
}
STUB_CLIENT_PROGRAM = """
import json, os, sys, time
if sys.argv[1:] == ["--version"]:
    sys.exit(print("999.0.0"))
print(json.dumps({"argv": sys.argv[1:], "env": dict(os.environ), "pid": os.getpid()}), flush=True)
time.sleep(30 if "wait" in sys.argv else 0)
sys.exit(7)
"""


def install_stub_clients(directory, monkeypatch):
    """Each stub prints its arguments, environment and process id as JSON, and exits with 7."""
    for name in CLIENT_NAMES:
        write_executable(directory / name, STUB_CLIENT_PROGRAM)
    monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)


def run_stub_client(agent_id, *arguments, client="claude"):
    result = run_cli("run", agent_id, "--with", client, *arguments, status=7)
    return json.loads(result.stdout) | {"stderr": result.stderr}


def make_hook(python_source):
    """A hook command for `sh` and for cmd.exe. `python_source` may not contain double quotes."""
    return f'"{sys.executable}" -c "{python_source}"'


class GatewayFixture:
    def __init__(self, log_directory, agents=AGENTS, log_calls=True, **settings):
        self.call_log = log_directory / "calls.jsonl"
        self.log_path = log_directory / "gateway.log"
        self.relay_config = {
            "command": sys.executable,
            "args": [STUB_RELAY_PATH, str(self.call_log)] if log_calls else [STUB_RELAY_PATH],
        }
        self.tokens = {}
        write_pool(agents)
        write_settings(servers={"relay": self.relay_config}, **settings)

    @contextmanager
    def serve(self, *arguments, port=("--port", "0")):
        with start_gateway(self.log_path, *port, *arguments) as self.process:
            self.url = re.search(r"serving the team at (\S+)/agents", self.read_log())[1]
            yield self

    def read_log(self):
        return self.log_path.read_text(encoding="utf-8")

    def read_calls(self):
        return read_logged_calls(self.call_log)

    def get_endpoint(self, agent_id):
        return f"{self.url}/agents/{agent_id}/mcp"

    def get_token(self, agent_id, *arguments):
        if agent_id not in self.tokens:
            self.tokens[agent_id] = run_cli("token", agent_id, *arguments).stdout.strip()
        return self.tokens[agent_id]

    def get_headers(self, agent_id):
        return {"Authorization": f"Bearer {self.get_token(agent_id)}"}

    def send_request(self, agent_id, method, **params):

        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = self.get_headers(agent_id) | {"Accept": "application/json"}
        options = {"json": message, "headers": headers, "timeout": 60, "verify": False}
        return httpx2.post(self.get_endpoint(agent_id), **options).json()

    def call_tool(self, caller_id, tool, **arguments):
        """Return the result's JSON value or, if `isError` is set, its text."""
        reply = self.send_request(caller_id, "tools/call", name=tool, arguments=arguments)
        text = reply["result"]["content"][0]["text"]
        return text if reply["result"].get("isError") else json.loads(text)

    def list_tools(self, agent_id):
        tools = self.send_request(agent_id, "tools/list")["result"]["tools"]
        return sorted(tool["name"] for tool in tools)

    def finish_task(self, agent_id):
        """Return the result of marking a new task as done, and the task's status afterwards."""
        task_id = self.call_tool(agent_id, "create_task", agent_id=agent_id, title="t")["task_id"]
        result = self.call_tool(
            agent_id, "update_task", agent_id=agent_id, task_id=task_id, status="done"
        )
        tasks = self.call_tool(agent_id, "get_all_tasks", agent_id=agent_id)["tasks"]
        return result, next(task["status"] for task in tasks if task["id"] == task_id)

    def get_health(self):
        return request_json(f"{self.url}/healthz")

    @asynccontextmanager
    async def connect_client(self, agent_id, **options):
        """The official SDK's client."""

        headers = self.get_headers(agent_id)
        async with httpx2.AsyncClient(headers=headers, timeout=30, verify=False) as http_client:
            transport = streamable_http_client(self.get_endpoint(agent_id), http_client=http_client)
            async with Client(transport, **options) as client:
                yield client
