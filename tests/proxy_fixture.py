"""Builds a bundle around minimal_server.py, and talks to one of its entries as a raw MCP client."""

import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue

import pytest

import relay_build
from tests.helpers import REPOSITORY_ROOT, make_agent, write_pool, write_settings

MINIMAL_SERVER_PATH = str(REPOSITORY_ROOT / "tests/minimal_server.py")
LIST_CHANGED_METHOD = "notifications/tools/list_changed"
# What the SDKs pass to a server besides its entry's `env`.
INHERITED_VARIABLES = ("HOME", "PATH", "SYSTEMROOT", "USERPROFILE")


def make_server(*arguments, **settings):
    log_path = str(Path("upstream.log").absolute())
    return {
        "command": sys.executable,
        "args": [MINIMAL_SERVER_PATH, log_path, *arguments],
    } | settings


def build_agent(servers, **fields):
    write_settings(servers=servers)
    write_pool({"fe": make_agent(**fields)})
    return relay_build.open_bundle(relay_build.build().out)["fe"]


def build_docs_entry(server, tools=("search", "fetch")):
    return build_agent({"docs": server}, mcp_tools={"docs": list(tools)}).mcp_servers()["docs"]


def read_upstream_lines():
    return Path("upstream.log").read_bytes().split(b"\n")[:-1]


class ProxyClient:
    def __init__(self, process):
        self.process = process
        self.lines = SimpleQueue()
        self.request_count = 0

    def read_lines(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put(b"")

    def send_line(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def receive_line(self):
        line = self.lines.get(timeout=60)
        assert line, self.process.stderr.read().decode()
        return line

    def receive_message(self):
        return json.loads(self.receive_line())

    def send_request(self, method, **params):
        self.request_count += 1
        message = {"jsonrpc": "2.0", "id": self.request_count, "method": method, "params": params}
        self.send_line(json.dumps(message).encode())

    def send_notification(self, method, **params):
        self.send_line(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}).encode())

    def exchange_request(self, method, **params):
        self.send_request(method, **params)
        while (response := self.receive_message()).get("method") == LIST_CHANGED_METHOD:
            pass
        assert response["id"] == self.request_count
        return response

    def initialize_session(self):
        client = {"name": "test", "version": "0"}
        params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        response = self.exchange_request("initialize", **params)
        self.send_notification("notifications/initialized")
        return response

    def list_tools(self):
        tools = self.exchange_request("tools/list")["result"]["tools"]
        return sorted(tool["name"] for tool in tools)

    def call_tool(self, name, **arguments):
        """Return the result's JSON payload, or its text if the result is an error."""
        result = self.exchange_request("tools/call", name=name, arguments=arguments)["result"]
        text = result["content"][0]["text"]
        return text if result.get("isError") else json.loads(text)

    def wait_for_exit(self):
        """Return the exit status and stderr."""
        return self.process.wait(60), self.process.stderr.read().decode()


@pytest.fixture
def connect_entry():
    """A function that starts a server entry, with a minimal environment, and returns its client."""
    with ExitStack() as stack:

        def start_entry(entry, cwd=None, **variables):
            env = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            argv, env = [entry["command"], *entry["args"]], env | variables | entry.get("env", {})
            process = stack.enter_context(subprocess.Popen(argv, env=env, cwd=cwd, **pipes))
            stack.callback(process.kill)
            client = ProxyClient(process)
            threading.Thread(target=client.read_lines, daemon=True).start()
            return client

        yield start_entry
