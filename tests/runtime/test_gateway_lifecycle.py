"""The gateway while its bundle, its project and its processes change."""

import os
import shutil
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import httpx2
import pytest

from relay_build import build, open_bundle
from relay_build.system.processes import is_process_running
from tests.gateway_fixture import (
    AGENTS,
    SECRET,
    TASK_TOOLS,
    GatewayFixture,
    install_stub_clients,
    make_hook,
    run_stub_client,
)
from tests.helpers import (
    CLI_EXECUTABLE,
    make_agent,
    posix_only,
    run_cli,
    wait_until,
    write_file,
    write_pool,
    write_settings,
)

FAILING_AGENT = make_agent(
    tools=[*TASK_TOOLS, "write_memory"],
    hooks={"after_task": make_hook("open('hook.log', 'a').write('x'); exit(1)")},
)
SLOW_HOOK = make_hook("import os, time; print(os.getpid(), flush=True); time.sleep(100)") + " >pid"
SLOW_AGENT = make_agent(tools=TASK_TOOLS, hooks={"after_task": SLOW_HOOK})


@pytest.fixture
def team(tmp_path):
    return GatewayFixture(tmp_path)


@pytest.fixture
def gateway(team):
    with team.serve():
        team.get_token("pm"), team.get_token("fe")
        yield team


def test_rebuild_takes_effect_on_next_call(gateway):
    gateway.call_tool("pm", "send_message", agent_id="pm", content="before")
    write_pool({"pm": make_agent(tools=["get_messages"])})
    build()
    assert "may not call" in gateway.call_tool("pm", "send_message", agent_id="pm")
    assert "no longer in the team" in gateway.call_tool("fe", "get_messages", agent_id="fe")
    assert gateway.call_tool("pm", "get_messages")["messages"][0]["content"] == "before"


def grant_send_message():
    write_pool(AGENTS | {"fe": make_agent(tools=["get_messages", "send_message"])})
    build()


def test_added_tool_reaches_subscribed_client(gateway):
    async def list_tools_after_notification():
        async with gateway.connect_client("fe") as client:
            await client.list_tools()
            async with client.listen(tools_list_changed=True) as subscription:
                grant_send_message()
                with anyio.fail_after(30):
                    await anext(subscription)
            return {tool.name for tool in (await client.list_tools()).tools}

    assert anyio.run(list_tools_after_notification) == {"get_messages", "send_message"}


def connect_through_proxy(connect_entry, gateway, allowed_tools):
    arguments = ["proxy", "--server=relay", "--agent=fe", f"--allow={allowed_tools}", "--", "node"]
    variables = {"RELAY_GATEWAY_URL": gateway.url, "RELAY_AGENT_TOKEN": gateway.get_token("fe")}
    client = connect_entry({"command": CLI_EXECUTABLE, "args": arguments}, **variables)
    client.initialize_session()
    return client


def test_added_tool_reaches_client_of_proxy(gateway, connect_entry):
    client = connect_through_proxy(connect_entry, gateway, "get_messages")
    assert client.list_tools() == ["get_messages"]
    grant_send_message()
    assert client.list_tools() == ["get_messages", "send_message"]
    assert client.call_tool("send_message", agent_id="fe") == {"success": True}


def test_gateway_does_not_widen_restricted_proxy_entry(gateway, connect_entry):
    grant_send_message()
    client = connect_through_proxy(connect_entry, gateway, "get_messages")
    assert client.list_tools() == client.list_tools() == ["get_messages"]
    assert client.call_tool("send_message", agent_id="fe").startswith("You may not call")


def test_token_and_run_find_bundle_gateway_from_subdirectory(team, tmp_path, monkeypatch):
    install_stub_clients(tmp_path / "bin", monkeypatch)
    run_cli("pack", "-o", "team.zip", "--target", "claude")
    with team.serve("--bundle", "team.zip"):
        expected_token = team.get_token("fe", "--bundle", "team.zip")
        os.mkdir("nested")
        monkeypatch.chdir("nested")
        assert run_cli("token", "fe", "--bundle", "../team.zip").stdout.strip() == expected_token
        env = run_stub_client("fe", "--bundle", "../team.zip")["env"]
    assert (env["RELAY_GATEWAY_URL"], env["RELAY_AGENT_TOKEN"]) == (team.url, expected_token)
    assert os.listdir() == []


def test_token_and_run_require_secret_of_running_gateway(team, monkeypatch):
    monkeypatch.setenv("RELAY_GATEWAY_SECRET", SECRET)
    with team.serve():
        monkeypatch.delenv("RELAY_GATEWAY_SECRET")
        for arguments in (["token", "fe"], ["run", "fe", "--with", "claude"]):
            assert "export the same RELAY_GATEWAY_SECRET" in run_cli(*arguments, status=1).stderr
    assert not Path(".relay/.relay-build/gateway/secret").exists()


def test_added_tool_is_announced_on_event_stream(gateway):
    options = {"headers": gateway.get_headers("fe"), "timeout": 30, "verify": False}
    with httpx2.stream("GET", gateway.get_endpoint("fe"), **options) as response:
        lines = response.iter_lines()
        assert next(lines) == ": keepalive"
        grant_send_message()
        data = next(line for line in lines if line.startswith("data:"))
    assert "notifications/tools/list_changed" in data


def test_deleted_bundle_keeps_grants_and_is_logged_once(gateway):
    shutil.rmtree("dist")
    assert gateway.list_tools("fe") == gateway.list_tools("fe") == ["get_messages"]
    assert gateway.read_log().count("keeping the last loaded grants") == 1
    grant_send_message()
    assert gateway.list_tools("fe") == ["get_messages", "send_message"]


def test_agent_with_corrupt_new_files_is_denied_until_repaired(gateway):
    grant_send_message()
    os.remove("dist/agents/fe/tools.json")
    assert gateway.list_tools("fe") == []
    assert gateway.list_tools("pm")
    assert "cannot serve 'fe'" in gateway.read_log()
    build()
    wait_until(lambda: gateway.list_tools("fe") == ["get_messages", "send_message"])


def test_hook_of_agent_added_while_serving_runs_once(gateway):
    write_pool(AGENTS | {"qa": FAILING_AGENT})
    build()
    result, status = gateway.finish_task("qa")
    assert (result["hook_failed"], status) == (True, "in_review")
    assert Path("hook.log").read_bytes() == b"x"


def test_hooks_memory_and_token_survive_deletion_of_untracked_files(tmp_path):
    with GatewayFixture(tmp_path, {"qa": FAILING_AGENT}).serve() as gateway:
        gateway.call_tool("qa", "write_memory", key="first", content="text")
        for directory in ("dist", ".relay/.relay-build", ".relay/memory"):
            shutil.rmtree(directory)
        gateway.tokens.clear()
        assert gateway.finish_task("qa")[1] == "in_review"
        gateway.call_tool("qa", "write_memory", key="second", content="text")
    assert "## second" in Path(".relay/memory/project.md").read_text(encoding="utf-8")


def test_secret_reaches_neither_relay_nor_hook(tmp_path, monkeypatch):
    monkeypatch.setenv("RELAY_GATEWAY_SECRET", SECRET)
    hook = make_hook("import os; open('env.txt', 'w').write(ascii(os.environ))")
    agent = make_agent(tools=TASK_TOOLS, hooks={"after_task": hook})
    with GatewayFixture(tmp_path, {"qa": agent}).serve() as gateway:
        assert gateway.finish_task("qa")[1] == "done"
    hook_environment = Path("env.txt").read_text(encoding="utf-8")
    assert "RELAY_TASK_ID" in hook_environment
    assert SECRET not in hook_environment + str(gateway.read_calls())
    assert not Path(".relay/.relay-build/gateway/secret").exists()


@pytest.mark.parametrize("session", [[], ["--session", "s1"]])
def test_relay_receives_project_root_and_session(team, session, project):
    write_pool({"pm": {}}, ".relay/session-agents-s1.yml")
    build(targets=["claude"], session=session[1] if session else None)
    with team.serve(*session):
        team.call_tool("pm", "get_messages", agent_id="pm")
    env = team.read_calls()[0]["env"]
    assert (Path(env["RELAY_PROJECT_ROOT"]), Path(env["RELAY_DIR"])) == (
        project,
        project / ".relay",
    )
    assert (env["RELAY_SESSION_ID"] == "s1") == bool(session)
    assert list(Path("dist").rglob("launch.json"))


@posix_only
@pytest.mark.parametrize(("name", "expected"), [("SIGINT", 0), ("SIGTERM", 0), ("SIGKILL", -9)])
def test_signal_terminates_relay_process(gateway, name, expected):
    gateway.call_tool("fe", "get_messages")
    gateway.process.send_signal(getattr(signal, name))
    assert gateway.process.wait(20) == expected
    wait_until(lambda: not is_process_running(gateway.read_calls()[0]["pid"]))


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_signal_terminates_running_hook(tmp_path, name):
    team = GatewayFixture(tmp_path, {"qa": SLOW_AGENT})
    with team.serve() as gateway, ThreadPoolExecutor() as pool:
        pool.submit(gateway.finish_task, "qa")
        wait_until(lambda: Path("pid").exists() and Path("pid").read_bytes().endswith(b"\n"))
        gateway.process.send_signal(getattr(signal, name))
        wait_until(lambda: not is_process_running(int(Path("pid").read_bytes())))
    assert "Traceback" not in gateway.read_log()


@posix_only
def test_end_of_start_gateway_block_terminates_running_hook(tmp_path):
    team = GatewayFixture(tmp_path, {"qa": SLOW_AGENT})
    with ThreadPoolExecutor() as pool, open_bundle(build().out).start_gateway() as gateway:
        team.url, team.tokens["qa"] = gateway.url, gateway.get_token("qa")
        pool.submit(team.finish_task, "qa")
        wait_until(lambda: Path("pid").exists() and Path("pid").read_bytes().endswith(b"\n"))
    wait_until(lambda: not is_process_running(int(Path("pid").read_bytes())))


def test_relay_exit_fails_calls_and_stops_gateway(gateway):
    with ThreadPoolExecutor() as pool:
        call = pool.submit(gateway.call_tool, "pm", "read_memory", delay=30)
        wait_until(gateway.read_calls)
        os.kill(gateway.read_calls()[0]["pid"], signal.SIGTERM)
        assert "relay has stopped" in call.result()
    assert gateway.process.wait(20) == 1


def test_serve_reports_port_in_use(team):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"127.0.0.1 port {port}: " in run_cli("serve", "--port", port, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--host", "0.0.0.0"], "requires --allowed-host"),
        (["--allowed-host", "https://team.example"], "expects HOST or HOST:PORT"),
        (["--port", "65536"], "between 0 and 65535"),
    ],
)
def test_serve_rejects_invalid_address(team, arguments, expected_message):
    assert expected_message in run_cli("serve", *arguments, status=1).stderr


@pytest.mark.parametrize(
    ("relay", "expected_message"),
    [
        ({"command": sys.executable, "args": ["-c", "exit(1)"]}, "relay did not start"),
        ({"url": "http://127.0.0.1/mcp"}, "the gateway starts relay itself"),
        ({}, "RELAY_HOME"),
    ],
)
def test_serve_reports_relay_that_cannot_start(team, relay, expected_message):
    write_settings(servers={"relay": relay} if relay else {})
    assert expected_message in run_cli("serve", "--port", "0", status=1).stderr


def test_serve_reports_missing_extra(team, tmp_path):
    write_file(tmp_path / "site/sitecustomize.py", "import sys; sys.modules['uvicorn'] = None")
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert 'pip install ".[serve]"' in run_cli("serve", status=1, env=env).stderr
