"""A team from an archive alone: the example orchestrator, and a gateway on another host."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from relay_build.runtime.gateway.connection import GatewayConnection
from tests.clients import mock_model
from tests.clients.wire import responses
from tests.gateway_fixture import SECRET, GatewayFixture, make_hook
from tests.helpers import (
    CLI_EXECUTABLE,
    REPOSITORY_ROOT,
    make_agent,
    run_cli,
    start_process,
    wait_until,
)

# Each round's acting agent, and its calls. "$NAME" is the latest such id in its tool results.
ROUNDS = [
    ("pm", [("create_task", {"title": "Greet", "priority": "high", "assignee": "fe"})]),
    (
        "fe",
        [
            ("get_all_tasks", {}),
            ("claim_task", {"task_id": "$id"}),
            ("post_artifact", {"name": "page", "type": "pr", "content": "Hello"}),
            ("update_task", {"task_id": "$id", "status": "in_review"}),
        ],
    ),
    (
        "qa",
        [
            ("get_artifact", {"name": "page"}),
            ("request_review", {"artifact_id": "$id", "reviewer": "qa"}),
            ("submit_review", {"review_id": "$review_id", "status": "approved"}),
        ],
    ),
    ("fe", [("update_task", {"task_id": "$id", "status": "done"})]),
]
TEAM = {
    name: make_agent(
        systemPrompt=f"Role: {name}.",
        tools=sorted({tool for actor, calls in ROUNDS if actor == name for tool, _ in calls}),
    )
    for name, _ in ROUNDS
}
TEAM["fe"]["hooks"] = {"after_task": make_hook("open('hook.log', 'a').write('x')")}


def choose_next_call(request):
    agent_id = re.search(r"Role: (\w+)", request.instructions)[1]
    user_indexes = [index for index, (kind, _) in enumerate(request.turns) if kind == "user"]
    actor_id, calls = ROUNDS[len(user_indexes) - 1]
    call_index = len(request.turns) - user_indexes[-1] - 1
    if actor_id != agent_id or call_index == len(calls):
        return None
    tool, arguments = calls[call_index]
    results = " ".join(text for kind, text in request.turns if kind == "result")
    ids = {f"${name}": value for name, value in re.findall(r'"(\w*id)": ?"([\w-]+)"', results)}
    return tool, {"agent_id": agent_id} | {k: ids.get(v, v) for k, v in arguments.items()}


def run_example(archive_path, directory, monkeypatch):
    """Return the example's output, and the requests that the model received."""
    monkeypatch.setattr(mock_model, "get_next_call", choose_next_call)
    with mock_model.MockModel(responses) as model:
        env = os.environ | {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "mock"}
        env |= {"OPENAI_AGENTS_DISABLE_TRACING": "1"}
        argv = [
            sys.executable,
            REPOSITORY_ROOT / "examples/reviewed_task.py",
            archive_path,
            "Greet",
        ]
        output = subprocess.check_output(argv, cwd=directory, env=env, text=True, timeout=300)
    return output, model.requests


def test_example_takes_archive_to_reviewed_task(tmp_path, project, monkeypatch):
    team = GatewayFixture(tmp_path, TEAM)
    run_cli("pack", "-o", tmp_path / "team.zip")
    (directory := tmp_path / "deployment").mkdir()
    project.rename(tmp_path / "moved")
    output, requests = run_example(tmp_path / "team.zip", directory, monkeypatch)
    assert output == "done: Greet\n"
    statuses = [call["arguments"].get("status") for call in team.read_calls()]
    assert list(filter(None, statuses)) == ["in_review", "approved", "done"]
    assert {text for r in requests for _, text in r.turns if '"success": false' in text} == set()
    assert {tuple(sorted(r.tools)) for r in requests} == {tuple(a["tools"]) for a in TEAM.values()}
    assert (directory / "hook.log").read_text() == "x"


GATEWAY_ADDRESS, AGENT_ADDRESS = "192.0.2.1", "192.0.2.2"  # on a link between two new namespaces
AGENT_PROGRAM = """
import anyio, relay_build
from mcp import Client, StdioServerParameters, stdio_client

async def send_message():
    entry = relay_build.open_bundle("team.zip")["pm"].mcp_servers()["relay"]
    parameters = StdioServerParameters(**{key: entry[key] for key in ("command", "args", "env")})
    async with Client(stdio_client(parameters)) as client:
        await client.call_tool("send_message", {"agent_id": "pm", "content": "remote"})

anyio.run(send_message)
"""


@contextmanager
def create_network_namespace():
    """Yield the id of a process in a new namespace, and the prefix that runs a command there."""
    with start_process(["unshare", "--net", "sleep", "600"]) as process:
        own_namespace = os.readlink("/proc/self/ns/net")
        wait_until(lambda: os.readlink(f"/proc/{process.pid}/ns/net") != own_namespace)
        yield str(process.pid), ["nsenter", f"--target={process.pid}", "--net"]


def test_agent_reaches_gateway_from_second_network_namespace(tmp_path):
    team = GatewayFixture(tmp_path)
    run_cli("pack", "-o", "team.zip")
    env = os.environ | {"RELAY_GATEWAY_SECRET": SECRET}
    token = run_cli("token", "pm", "--bundle", "team.zip", env=env).stdout.strip()
    with (
        create_network_namespace() as (_, on_gateway_host),
        create_network_namespace() as (agent_host_id, on_agent_host),
    ):
        link = ["name", "eth0", "type", "veth", "peer", "name", "eth0", "netns", agent_host_id]
        subprocess.run([*on_gateway_host, "ip", "link", "add", *link], check=True)
        for prefix, address in ((on_gateway_host, GATEWAY_ADDRESS), (on_agent_host, AGENT_ADDRESS)):
            for command in (f"address add {address}/30 dev eth0", "link set eth0 up"):
                subprocess.run([*prefix, "ip", *command.split()], check=True)
        argv = [*on_gateway_host, CLI_EXECUTABLE, "serve", "--bundle", "team.zip"]
        argv += ["--host", "0.0.0.0", "--allowed-host", GATEWAY_ADDRESS]
        with start_process(argv, env=env, stdout=subprocess.PIPE) as gateway:
            assert b"serving" in gateway.stdout.readline()
            env = {name: os.environ[name] for name in ("HOME", "PATH")}
            env |= {
                "RELAY_GATEWAY_URL": f"http://{GATEWAY_ADDRESS}:8737",
                "RELAY_AGENT_TOKEN": token,
            }
            argv = [*on_agent_host, sys.executable, "-c", AGENT_PROGRAM]
            subprocess.run(argv, env=env, check=True, timeout=120)
            (call,) = team.read_calls()
            parent_id = Path(f"/proc/{call['pid']}/stat").read_text().rpartition(")")[2].split()[1]
    assert (call["arguments"]["content"], int(parent_id)) == ("remote", gateway.pid)


def test_gateway_runs_on_read_only_checkout(tmp_path, project):
    GatewayFixture(tmp_path)
    script = 'mount --bind -o ro "$0" "$0" && cd "$0" && exec "$@"'
    argv = ["unshare", "--mount", "sh", "-c", script, project, CLI_EXECUTABLE, "serve", "--port=0"]
    with start_process(argv, stdout=subprocess.PIPE, text=True) as gateway:
        url = re.search(r"http://\S+(?=/agents)", gateway.stdout.readline())[0]
        token = run_cli("token", "fe").stdout.strip()
        GatewayConnection(url, "fe", token).check_access()
    assert sorted(path.name for path in project.rglob("*.*")) == [
        ".relay",
        "agents.pool.yml",
        "build.toml",
    ]
