"""The preload that relay gets, in a real Node."""

import json
import os
import subprocess

import pytest

from relay_build.runtime.relay_process import start_relay
from relay_build.system.child_process import ProcessSpec
from tests.clients.harness import CLIENT_BIN_DIRECTORY
from tests.helpers import write_executable

LISTEN_PROGRAM = """
import { createServer } from 'node:http';
const listen = (...parameters) => new Promise((resolve) => {
  const server = createServer().listen(...parameters, () => resolve(server.address().address));
});
const addresses = [listen(0), listen(0, undefined), listen('0', '0.0.0.0'), listen({ port: 0 })];
console.log(JSON.stringify(await Promise.all(addresses)));
process.stdin.resume();
"""
HOOK_PROGRAM = """
import { exec } from 'child_process';
const run = (env) => new Promise((resolve) => exec('echo ran', { env }, (_, out) => resolve(out)));
const hooks = ['fe', 'be'].map((id) => run({ RELAY_AGENT_ID: id, RELAY_TASK_ID: '1' }));
console.log(JSON.stringify(await Promise.all([...hooks, run({})])));
"""
# Like `docker run --env=NAME=VALUE ... COMMAND`, it passes on no other variable.
CONTAINER_PROGRAM = """
import os, sys
arguments, env = sys.argv[sys.argv.index("run") + 1 :], {}
while arguments[0].startswith("--env="):
    env.update([arguments.pop(0).split("=", 2)[1:]])
os.execve(arguments[0], arguments, env)
"""

pytestmark = pytest.mark.usefixtures("make_harness")  # it requires a network namespace


def create_spec(program, prefix=()):
    argv = [*prefix, str(CLIENT_BIN_DIRECTORY / "node"), "--input-type=module", "-e", program]
    return ProcessSpec(argv, dict(os.environ), os.getcwd())


def run_as_relay(program, agent_ids=None, prefix=()):
    child = start_relay(create_spec(program, prefix), agent_ids)
    try:
        return json.loads(child.process.communicate(timeout=60)[0])
    finally:
        child.stop()


def test_preload_binds_to_loopback_and_exits_at_end_of_input():
    assert run_as_relay(LISTEN_PROGRAM) == ["127.0.0.1"] * 4
    control = subprocess.check_output(create_spec(LISTEN_PROGRAM + "process.exit();").argv)
    assert "127.0.0.1" not in json.loads(control)


@pytest.mark.parametrize(("agent_ids", "expected"), [(None, ["", ""]), (["fe"], ["", "ran\n"])])
def test_preload_skips_only_the_hooks_that_we_run(agent_ids, expected):
    assert run_as_relay(HOOK_PROGRAM, agent_ids) == [*expected, "ran\n"]


@pytest.mark.parametrize("subcommand", [["run"], ["compose", "run"]])
def test_preload_in_container_skips_hooks_and_keeps_the_address(subcommand, project):
    prefix = [str(write_executable(project / "docker", CONTAINER_PROGRAM)), *subcommand]
    assert run_as_relay(HOOK_PROGRAM, ["fe"], prefix) == ["", "ran\n", "ran\n"]
    assert "127.0.0.1" not in run_as_relay(LISTEN_PROGRAM, None, prefix)
