"""One real client in a scratch home and project, with a mock model and stub servers."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from tests.clients.mock_model import MockModel
from tests.helpers import (
    CLI_EXECUTABLE,
    REPOSITORY_ROOT,
    STUB_SERVER_PATH,
    make_agent,
    read_logged_calls,
    run_cli,
    write_pool,
)

CLIENT_BIN_DIRECTORY = REPOSITORY_ROOT / ".cache/clients/node_modules/.bin"
SECRET = "s3cr3t-7f4e"
SECRET_VALUE = SECRET + ' "quoted" \\ $HOME {env:HOME}'
LAUNCH_PROGRAM = """
import os, sys, relay_build
argv, env = relay_build.open_bundle("dist")[sys.argv[1]].launch(sys.argv[2])
os.execvpe(argv[0], argv + sys.argv[3:], env)
"""


class ClientHarness:
    def __init__(self, client, temporary_directory, project):
        self.client, self.project = client, project
        self.driver = import_module(f"tests.clients.drivers.{client}")
        self.home = temporary_directory / f"{client} 홈"
        self.home.mkdir()
        self.call_log = temporary_directory / "calls.jsonl"
        self.model = MockModel(self.driver.WIRE)
        self.env = {
            "PATH": f"{CLIENT_BIN_DIRECTORY}:{Path(CLI_EXECUTABLE).parent}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "X": SECRET_VALUE,
        } | self.driver.log_in(self.home, project, self.model.url)

    def write_pool(self, **fields):
        write_pool({"worker": make_agent(**{"tools": ["send_message"]} | fields)})

    def get_server_argv(self, label):
        return [sys.executable, STUB_SERVER_PATH, str(self.call_log), "--label", label]

    def declare_unrestricted_servers(self):
        self.driver.declare_servers(
            self.project, {name: self.get_server_argv(name) for name in ("relay", "other")}
        )

    def make_call(self, tool, server="relay", **arguments):
        return self.driver.format_tool_name(server, tool), {"agent_id": "worker", **arguments}

    def start_client(self, argv, message, approve=True):
        """Return the names of the tools that a server received calls for."""
        return self.capture_process([*argv, *self.driver.get_headless_arguments(message, approve)])

    def capture_process(self, argv):
        self.run_process(argv)
        assert self.model.requests, self.output
        return [call["tool"] for call in read_logged_calls(self.call_log)]

    def assert_rejected(self, argv, expected_message):
        """Assert that `argv` fails before the client sends anything to the model."""
        assert self.run_process(argv) == 1, self.output
        assert expected_message in self.output
        assert not self.model.requests

    def run_process(self, argv):
        self.call_log.unlink(missing_ok=True)
        self.model.requests.clear()
        result = subprocess.run(
            argv,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        self.output = result.stdout + result.stderr
        return result.returncode

    def get_run_argv(self, agent_id="worker"):
        return [CLI_EXECUTABLE, "run", agent_id, "--with", self.client, "--"]

    def get_launch_argv(self, *arguments, agent_id="worker"):
        """A command that appends `arguments`, unchecked, to what `launch()` returns."""
        run_cli("--target", self.client)
        return [sys.executable, "-c", LAUNCH_PROGRAM, agent_id, self.client, *arguments]

    def get_tool_results(self):
        return [text for kind, text in self.model.requests[-1].turns if kind == "result"]

    def run_agent(self, message, approve=True, agent_id="worker"):
        return self.start_client(self.get_run_argv(agent_id), message, approve)

    def run_unrestricted(self, message):
        """Run the same client in the same project without relay-build, as a control."""
        return self.start_client([self.client], message)

    def install_agent(self):
        run_cli("install", "--target", self.client)
        return next(Path().glob(".*/agents/worker*.md"))

    def get_installed_invocations(self, message):
        return self.driver.get_installed_invocations(self.home, self.project, "worker", message)

    def has_received_text(self, text):
        """Return whether a request to the model contained `text` verbatim."""
        return any(
            text in request.instructions or any(text in turn for _, turn in request.turns)
            for request in self.model.requests
        )

    def find_files_with_secret(self):
        files = (p for top in (self.home, self.project) for p in top.rglob("*") if p.is_file())
        return [path for path in files if SECRET.encode() in path.read_bytes()]
