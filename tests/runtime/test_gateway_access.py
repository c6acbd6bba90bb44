"""How an agent finds a gateway and its token, from a project and from an archive alone."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters, stdio_client

from relay_build import BuildError, build, open_bundle
from relay_build.runtime.gateway.address import get_proxy_bypass_variables, parse_gateway_url
from relay_build.runtime.gateway.connection import GatewayConnection
from tests.gateway_fixture import (
    SECRET,
    GatewayFixture,
    install_stub_clients,
    run_stub_client,
)
from tests.helpers import (
    find_free_port,
    posix_only,
    requires_git,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
)

SECRET_PATH = Path(".relay/.relay-build/gateway/secret")


@pytest.fixture(autouse=True)
def stub_clients(tmp_path, monkeypatch):
    install_stub_clients(tmp_path / "bin", monkeypatch)


@pytest.fixture
def team(tmp_path):
    return GatewayFixture(tmp_path)


@pytest.fixture
def compiled_team(tmp_path):
    """A project with a [gateway] table."""
    team = GatewayFixture(tmp_path, gateway={"port": (port := find_free_port())})
    team.url = f"http://127.0.0.1:{port}"
    return team


@pytest.fixture
def deploy_archive(tmp_path, project, monkeypatch):
    """Packs the project, deletes its files, and changes to an empty directory."""

    def deploy_archive():
        run_cli("pack", "-o", tmp_path / "team.zip", "--target", "claude")
        (tmp_path / "deployment").mkdir()
        monkeypatch.chdir(tmp_path / "deployment")
        shutil.rmtree(project)
        return str(tmp_path / "team.zip")

    return deploy_archive


def call_entry(entry, tool, **arguments):
    async def send_call():
        parameters = StdioServerParameters(**{k: entry[k] for k in ("command", "args", "env")})
        async with Client(stdio_client(parameters)) as client:
            return json.loads((await client.call_tool(tool, arguments)).content[0].text)

    return anyio.run(send_call)


@pytest.mark.parametrize("fixture_name", ["team", "compiled_team"])
def test_archive_alone_serves_issues_tokens_and_runs(request, fixture_name, deploy_archive):
    team = request.getfixturevalue(fixture_name)
    bundle_option = ["--bundle", deploy_archive()]
    with team.serve(*bundle_option):
        token = team.get_token("pm", *bundle_option)
        assert team.call_tool("pm", "write_memory", key="decision", content="tabs")["success"]
        env = run_stub_client("pm", *bundle_option)["env"]
    assert (env["RELAY_GATEWAY_URL"], env["RELAY_AGENT_TOKEN"]) == (team.url, token)
    assert "tabs" in Path(".relay/memory/project.md").read_text(encoding="utf-8")


def test_serve_uses_port_of_bundle(compiled_team, deploy_archive):
    expected_url = compiled_team.url
    with compiled_team.serve("--bundle", deploy_archive(), port=()):
        assert compiled_team.url == expected_url


def test_serve_enforces_bundle_rather_than_checkout(team):
    run_cli("pack", "-o", "team.zip")
    write_pool({"fe": {"name": "A", "emoji": "x", "tools": ["send_message"], "systemPrompt": "x"}})
    with team.serve("--bundle", "team.zip"):
        build()
        assert team.list_tools("fe") == ["get_messages"]


def test_team_listing_comes_from_bundle_if_relay_has_no_pool(tmp_path):
    agent = {"name": "A", "emoji": "x", "tools": ["list_pool_agents"], "systemPrompt": "x"}
    with GatewayFixture(tmp_path, {"pm": agent}).serve() as gateway:
        (listed,) = gateway.call_tool("pm", "list_pool_agents", agent_id="pm")["agents"]
    assert (listed["id"], listed["tools"]) == ("pm", ["list_pool_agents"])


@pytest.mark.parametrize("command", [["token", "x"], ["run", "x", "--with", "claude"]])
def test_bundle_option_reports_unknown_agent(team, command):
    result = run_cli(*command, "--bundle", build().out, status=1)
    assert "the bundle has no agent 'x'" in result.stderr


def test_run_joins_running_gateway_or_reports_private_relay(team):
    with team.serve():
        invocation = run_stub_client("fe")
        assert invocation["env"]["RELAY_AGENT_TOKEN"] == team.get_token("fe")
        assert invocation["stderr"] == ""
        team.process.kill()  # its records remain
        team.process.wait()
    invocation = run_stub_client("fe")
    assert "RELAY_GATEWAY_URL" not in invocation["env"]
    assert invocation["stderr"].splitlines() == [
        "fe has a private relay: to share one, run `relay-build serve`"
    ]


def test_run_joins_only_gateway_of_its_session(team, tmp_path):
    (tmp_path / "second").mkdir()
    gateways = {"s1": team, "s2": GatewayFixture(tmp_path / "second")}
    for session in ("s1", "s2", "s3"):
        write_pool({"fe": {}}, f".relay/session-agents-{session}.yml")
    with ExitStack() as stack:
        for session, gateway in gateways.items():
            stack.enter_context(gateway.serve("--session", session))
        env = run_stub_client("fe", "--session", "s2")["env"]
        assert env["RELAY_GATEWAY_URL"] == gateways["s2"].url
        assert "private relay" in run_stub_client("fe", "--session", "s3")["stderr"]
        assert "several gateways" in run_cli("run", "fe", "--with", "claude", status=1).stderr


def test_launch_checks_that_gateway_is_up(compiled_team, monkeypatch):
    monkeypatch.setenv("RELAY_AGENT_TOKEN", "token")
    assert "cannot connect to" in run_cli("run", "fe", "--with", "opencode", status=1).stderr
    with pytest.raises(BuildError, match="cannot connect to the gateway"):
        open_bundle(build(targets=["claude"]).out)["fe"].launch("claude")


def test_access_check_names_each_cause(team):
    with team.serve():
        run_cli("pack", "-o", "team.zip")
        token = team.get_token("fe")
        with pytest.raises(BuildError, match="rejected the token for 'pm'"):
            GatewayConnection(team.url, "pm", token).check_access()
        with pytest.raises(BuildError, match="HTTP status 404"):
            GatewayConnection(f"{team.url}/prefix", "fe", token).check_access()
        write_pool({})
        build()
        with pytest.raises(BuildError, match="grants 'fe' no tools"):
            GatewayConnection(team.url, "fe", token).check_access()


@pytest.mark.parametrize("client", ["claude", "copilot", "gemini", "opencode"])
def test_gateway_variable_replaces_compiled_url(compiled_team, monkeypatch, client):
    compiled_url, agent = compiled_team.url, open_bundle(build(targets=[client]).out)["fe"]
    with compiled_team.serve():
        monkeypatch.setenv("RELAY_GATEWAY_URL", f"{compiled_team.url}/")
        monkeypatch.setenv("RELAY_AGENT_TOKEN", compiled_team.get_token("fe"))
        assert agent.mcp_servers()["relay"]["url"] == compiled_team.get_endpoint("fe")
        launch = agent.launch(client)
    directory = Path(launch.env["PATH"].split(os.pathsep)[0]).parent
    paths = (directory / "bundle/agents/fe" / client).rglob("*.json")
    text = f"{[path.read_bytes() for path in paths if path.is_file()]} {launch.env}"
    assert compiled_team.get_endpoint("fe") in text
    assert f"{compiled_url}/" not in text


@pytest.mark.parametrize(
    "text",
    [
        "https://gw.example/team",
        "https://gw.example/team/agents/ID/mcp",
        " https://gw.example/team/\n",
    ],
)
def test_parse_gateway_url_returns_base(text):
    assert parse_gateway_url(text) == "https://gw.example/team"


@pytest.mark.parametrize("text", ["gw:8737", "http://user:password@gw", 'http://gw/"', "http://"])
def test_parse_gateway_url_rejects_other_forms(text):
    with pytest.raises(BuildError, match="RELAY_GATEWAY_URL is not of the form"):
        parse_gateway_url(text)


def test_start_gateway_joins_agents_in_one_team(team, deploy_archive):
    bundle = open_bundle(deploy_archive())
    with bundle.start_gateway() as gateway:
        sender, receiver = (bundle[name].mcp_servers()["relay"] for name in ("pm", "fe"))
        call_entry(sender, "send_message", agent_id="pm", content="hello")
        assert call_entry(receiver, "get_messages")["messages"][0]["content"] == "hello"
        env = bundle["fe"].launch("claude").env
        assert env["RELAY_AGENT_TOKEN"] == gateway.get_token("fe") != gateway.get_token("pm")
    assert gateway.stopped.is_set()
    assert gateway.url not in str(bundle["fe"].mcp_servers())
    assert os.listdir() == []


def test_exported_token_is_kept_and_reading_writes_nothing(compiled_team, tmp_path, monkeypatch):
    agent = open_bundle(build().out)["fe"]
    files_before = set(tmp_path.rglob("*"))
    with pytest.raises(BuildError, match="RELAY_AGENT_TOKEN is not set"):
        agent.mcp_servers()
    monkeypatch.setenv("RELAY_AGENT_TOKEN", "exported")
    assert agent.mcp_servers()["relay"]["headers"] == {"Authorization": "Bearer exported"}
    assert set(tmp_path.rglob("*")) == files_before
    run_cli("token", "fe")
    assert agent.mcp_servers()["relay"]["headers"] == {"Authorization": "Bearer exported"}


def test_token_is_derived_only_in_related_project(compiled_team, tmp_path):
    run_cli("pack", "-o", tmp_path / "outside.zip")
    expected_headers = compiled_team.get_headers("fe")
    assert open_bundle("dist")["fe"].mcp_servers()["relay"]["headers"] == expected_headers
    outside_agent = open_bundle(tmp_path / "outside.zip")["fe"]
    with pytest.raises(BuildError, match="RELAY_AGENT_TOKEN is not set"):
        outside_agent.mcp_servers()
    with compiled_team.serve(port=()):
        assert outside_agent.mcp_servers()["relay"]["headers"] == expected_headers


def test_secret_variable_supplies_token_and_is_withheld_from_agent(team, monkeypatch):
    monkeypatch.setenv("RELAY_GATEWAY_SECRET", SECRET)
    with team.serve():
        agent = open_bundle(build(targets=["claude"]).out)["fe"]
        env = run_stub_client("fe")["env"]
        assert env["RELAY_AGENT_TOKEN"] == team.get_token("fe")
        stored = snapshot_directory(Path.home() / ".cache/relay-build/gateways")
    exposed = str([env, agent.launch("claude").env, agent.mcp_servers(), stored])
    assert SECRET not in exposed and SECRET.encode().hex() not in exposed


@posix_only
@requires_git
def test_generated_secret_is_private_and_ignored_by_git(team):
    run_cli("token", "fe")
    assert SECRET_PATH.stat().st_mode & 0o777 == 0o600
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "check-ignore", "-q", SECRET_PATH], check=True)


def test_token_uses_text_secret_file_like_variable(team):
    write_file(SECRET_PATH, f"{SECRET}\r\n")
    env = os.environ | {"RELAY_GATEWAY_SECRET": SECRET}
    assert run_cli("token", "fe").stdout == run_cli("token", "fe", env=env).stdout
    assert SECRET_PATH.read_bytes() == f"{SECRET}\r\n".encode()


@pytest.mark.parametrize("content", [b"", b"short"])
def test_token_rejects_short_secret_file_and_keeps_it(team, content):
    write_file(SECRET_PATH, content)
    assert "a secret needs 16 or more" in run_cli("token", "fe", status=1).stderr
    assert SECRET_PATH.read_bytes() == content


@posix_only
def test_token_follows_symlink_only_inside_project(team, tmp_path):
    Path(".relay").symlink_to(Path(".relay").rename("config"))
    run_cli("token", "fe")
    shutil.rmtree("config/.relay-build")
    Path(".relay").unlink()
    Path(".relay").symlink_to(Path("config").rename(tmp_path / "outside"))
    assert "outside the project" in run_cli("token", "fe", status=1).stderr
    assert not (tmp_path / "outside/.relay-build").exists()


def test_gateway_entry_has_type_in_json_but_not_in_langchain_arguments(compiled_team, monkeypatch):
    monkeypatch.setenv("RELAY_AGENT_TOKEN", "exported")
    entry = open_bundle(build().out)["fe"].mcp_servers()["relay"]
    assert entry["type"] == json.loads(json.dumps(entry))["type"] == entry["transport"] == "http"
    assert [key for key in entry if key != "transport"] == ["url", "headers"]


@pytest.mark.parametrize(
    ("url", "variables", "expected"),
    [
        ("http://127.0.0.1:1", {"HTTP_PROXY": "p"}, "127.0.0.1"),
        ("http://localhost:1", {"all_proxy": "p", "NO_PROXY": "intranet"}, "intranet,localhost"),
        ("http://127.0.0.1:1", {"HTTP_PROXY": "p", "no_proxy": "*"}, None),
        ("http://127.0.0.1:1", {}, None),
        ("http://gateway:1", {"HTTP_PROXY": "p"}, None),
    ],
)
def test_only_loopback_gateway_is_added_to_no_proxy(url, variables, expected):
    added = get_proxy_bypass_variables(url, variables)
    assert added == ({"no_proxy": expected, "NO_PROXY": expected} if expected else {})
