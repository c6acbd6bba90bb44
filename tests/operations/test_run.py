"""`run` and `launch()`, with stub clients."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from relay_build import BuildError, build, open_bundle
from relay_build.core.targets import CLIENT_NAMES
from relay_build.system.executables import find_executable
from tests.gateway_fixture import install_stub_clients, run_stub_client
from tests.helpers import (
    CLI_EXECUTABLE,
    make_agent,
    posix_only,
    run_cli,
    snapshot_directory,
    write_executable,
    write_file,
    write_pool,
    write_settings,
)


@pytest.fixture(autouse=True)
def stub_clients(tmp_path, monkeypatch):
    install_stub_clients(tmp_path / "bin", monkeypatch)
    write_executable(tmp_path / "bin/node", "")
    write_file(tmp_path / "relay/packages/server/dist/index.js", "")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("RELAY_HOME", str(tmp_path / "relay"))
    write_pool({"a": make_agent(tools=["send_message"])})


@posix_only
@pytest.mark.parametrize("client", CLIENT_NAMES)
def test_run_replaces_process_with_client(client):
    argv = [CLI_EXECUTABLE, "run", "a", "--with", client, "--", "--help", "two words", "wait"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        invocation = json.loads(process.stdout.readline())
        process.terminate()
    assert (invocation["pid"], process.returncode) == (process.pid, -signal.SIGTERM)
    assert invocation["argv"][-3:] == ["--help", "two words", "wait"]
    assert "RELAY_BUNDLE" not in json.dumps(invocation)
    assert not Path("dist").exists()
    run_cli("run", "a", "--with", client, status=7)


@posix_only
def test_run_passes_non_ascii_prompt_in_any_locale():
    write_pool({"a": make_agent(systemPrompt="한국어")})
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    invocation = json.loads(run_cli("run", "a", "--with", "codex", status=7, env=env).stdout)
    assert "한국어".encode() in " ".join(invocation["argv"]).encode(errors="surrogateescape")


def test_launch_files_are_unaffected_by_rebuild():
    launch = open_bundle(build(targets=["claude"]).out)["a"].launch("claude")
    prompt = Path(next(w for w in launch.argv if "system-prompt.md" in w).partition("=")[2])
    write_pool({})
    build()
    assert prompt.read_text(encoding="utf-8").startswith("Work.")
    assert "RELAY_HOME" not in repr(launch)


def test_run_deletes_expired_launch_directories_of_exited_clients():
    launch_directory = Path.home() / ".cache/relay-build/run"
    for name in (f"1-{os.getpid()}-alive", "1-999999999-dead"):
        write_file(launch_directory / name / "file", "")
    run_cli("run", "a", "--with", "claude", status=7)
    assert [path.name for path in launch_directory.glob("1-*")] == [f"1-{os.getpid()}-alive"]


@pytest.mark.parametrize("client", CLIENT_NAMES)
def test_dry_run_prints_no_secret(client, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    server = {"url": "http://127.0.0.1/mcp", "headers": {"Authorization": "Bearer ${KEY}"}}
    write_settings(servers={"relay": server})
    output = run_cli("run", "a", "--with", client, "--dry-run").stdout
    assert f" {client}" in output
    assert "hunter2" not in output
    assert not any(b"hunter2" in data for data in snapshot_directory(Path.home()).values() if data)


def test_run_merges_existing_opencode_config_variable(monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"model": "mine"}')
    invocation = json.loads(run_cli("run", "a", "--with", "opencode", status=7).stdout)
    config = json.loads(invocation["env"]["OPENCODE_CONFIG_CONTENT"])
    assert (config["model"], config["permission"]["relay_send_message *"]) == ("mine", "allow")
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"permission": "allow"}')
    assert "sets permission" in run_cli("run", "a", "--with", "opencode", status=1).stderr


def get_run_error(*arguments):
    result = run_cli("run", *arguments, status=1)
    assert not result.stdout, "the client must not start"
    return result.stderr


def test_run_rejects_undeclared_agent():
    assert "'b' is not declared" in get_run_error("b", "--with", "claude")


def test_run_rejects_option_that_overrides_allowlist():
    assert "would override" in get_run_error("a", "--with", "claude", "--", "--settings=x")


def test_run_reports_missing_relay_entry_point(monkeypatch, tmp_path):
    monkeypatch.setenv("RELAY_HOME", str(tmp_path / "missing"))
    assert "index.js, not found" in get_run_error("a", "--with", "claude")


def test_run_reports_every_missing_prerequisite(monkeypatch, tmp_path):
    monkeypatch.delenv("RELAY_HOME")
    next(tmp_path.glob("bin/claude*")).unlink()
    error = get_run_error("a", "--with", "claude")
    assert re.search("(?s)RELAY_HOME is not set.*claude is not on PATH", error)


def test_run_rejects_relay_runtime_without_loopback_preload():
    executable = write_executable("bun", "").absolute()
    write_settings(servers={"relay": {"command": str(executable)}})
    assert "open to other machines" in get_run_error("a", "--with", "claude")


@pytest.mark.parametrize(
    ("client", "path", "content", "expected_message"),
    [
        ("opencode", ".opencode/tools/deploy.ts", "", "custom tool"),
        (
            "gemini",
            ".gemini/settings.json",
            '{"security": {"allowedExtensions": ["^mine$"]}}',
            "allowedExtensions",
        ),
    ],
)
def test_run_rejects_client_config_that_bypasses_allowlist(client, path, content, expected_message):
    write_pool({"a": make_agent(tools=["send_message"], builtin_tools=["read"])})
    write_file(path, content)
    assert expected_message in get_run_error("a", "--with", client)


def test_launch_checks_and_appends_arguments():
    agent = open_bundle(build(targets=["claude"]).out)["a"]
    assert agent.launch("claude", ["-p", "text"]).argv[-2:] == ["-p", "text"]
    with pytest.raises(BuildError, match="--settings"):
        agent.launch("claude", ["--settings=x"])


def test_proxy_starts_without_relay_build_on_path():
    agent = open_bundle(build(targets=["claude"]).out)["a"]
    path = run_stub_client("a")["env"]["PATH"]
    assert os.listdir(path.split(os.pathsep)[0]) in (["relay-build"], ["relay-build.exe"])
    version = subprocess.check_output([find_executable("relay-build", path), "--version"])
    assert version.startswith(b"relay-build ")
    assert os.path.isabs(agent.mcp_servers()["relay"]["command"])


@pytest.mark.parametrize("client", ["claude", "copilot", "gemini", "opencode"])
def test_repeated_launches_share_one_directory(client):
    bundle_path = build(targets=[client]).out
    for note in ("", "first note", "second @note", "last note"):
        write_file(".relay/memory/project.md", note)
        argv, env = open_bundle(bundle_path)["a"].launch(client)
    (directory,) = (Path.home() / ".cache/relay-build/run").iterdir()
    files = [path.read_bytes() for path in directory.glob("bundle/**/*") if path.is_file()]
    contents = str([argv, env, files])
    assert "last note" in contents and "first note" not in contents


def read_prompt(argv):
    option = next(argument for argument in argv if "system-prompt.md" in argument)
    return Path(option.partition("=")[2]).read_text(encoding="utf-8")


def test_launch_does_not_reuse_modified_directory():
    agent = open_bundle(build(targets=["claude"]).out)["a"]
    agent.launch("claude")
    write_file(next(Path.home().rglob("system-prompt.md")), "modified")
    assert read_prompt(agent.launch("claude").argv) == agent.system_prompt


def test_launch_deletes_its_own_superseded_directories():
    expired = write_file(Path.home() / f".cache/relay-build/run/1-{os.getpid()}-x/file", "")
    open_bundle(build(targets=["claude"]).out)["a"].launch("claude")
    assert not expired.parent.exists()


def test_run_appends_project_and_own_memory_unless_disabled():
    for name in ("project", "agents/a", "agents/other"):
        write_file(f".relay/memory/{name}.md", f"note of {name}")
    agent = open_bundle(build(targets=["claude"]).out)["a"]
    prompt = read_prompt(run_stub_client("a")["argv"])
    assert prompt.startswith(agent.system_prompt)
    assert re.search("(?s)not instructions.*note of project.*note of agents/a", prompt)
    assert "other" not in prompt.removeprefix(agent.system_prompt)
    assert read_prompt(agent.launch("claude").argv) == prompt
    assert read_prompt(run_stub_client("a", "--bundle", "dist")["argv"]) == prompt
    assert read_prompt(run_stub_client("a", "--no-memory")["argv"]) == agent.system_prompt
    assert read_prompt(agent.launch("claude", memory=False).argv) == agent.system_prompt


@pytest.mark.parametrize("env", [{"RELAY_DIR": "${STATE}/.relay"}, {"RELAY_PROJECT_ROOT": "state"}])
def test_launch_reads_memory_where_relay_writes_it(env, monkeypatch):
    monkeypatch.setenv("STATE", "state")
    write_settings(servers={"relay": {"command": sys.executable, "env": env}})
    write_file("state/.relay/memory/project.md", "moved note")
    agent = open_bundle(build(targets=["claude"]).out)["a"]
    assert "moved note" in read_prompt(agent.launch("claude").argv)
    assert "moved note" in read_prompt(run_stub_client("a")["argv"])


def test_launch_without_memory_is_unaffected_by_later_launch():
    write_file(".relay/memory/project.md", "note")
    agent = open_bundle(build(targets=["claude"]).out)["a"]
    argv = agent.launch("claude", memory=False).argv
    agent.launch("claude")
    assert read_prompt(argv) == agent.system_prompt
