"""A build keeps the installed clients current."""

import json
import os
import shutil
from pathlib import Path

import pytest

from relay_build import BuildError, build
from relay_build.pipeline.install import install_agents
from tests.helpers import (
    POOL_PATH,
    make_agent,
    posix_only,
    read_json,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
    write_settings,
)

SESSION_PATH = ".relay/session-agents-s.yml"
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(autouse=True)
def pool():
    write_pool({"a": make_agent(tools=["get_messages", "create_task"]), "b": make_agent()})


def revoke_create_task(path=POOL_PATH):
    write_pool({"a": make_agent(tools=["get_messages"]), "b": make_agent()}, path)


def read_installed_file(agent_id="a"):
    return Path(f".claude/agents/{agent_id}.md").read_text(encoding="utf-8")


def list_installed_ids():
    return sorted(path.stem for path in Path(".claude/agents").iterdir())


def test_build_revokes_tool_in_every_installed_client():
    install_agents(["claude", "gemini"])
    revoke_create_task()
    assert build().installs == {"claude": "refreshed", "gemini": "refreshed"}
    assert "get_messages" in read_installed_file()
    assert "create_task" not in read_installed_file()
    assert not install_agents(["claude", "gemini"], check=True).stale
    assert not build().stale


def test_check_fails_for_stale_install_beside_current_bundle():
    install_agents("claude")
    revoke_create_task()
    build(refresh_installs=False)
    before = snapshot_directory(".")
    assert run_cli("--check", status=1).stdout.splitlines() == [
        ".claude/agents/a.md loses create_task",
        "update .claude/agents/a.md",
        "update .relay/installed-claude.json",
        "dist is stale: 0 to build, 2 unchanged, 0 to remove; claude install stale",
    ]
    assert snapshot_directory(".") == before


def test_edited_installed_file_stops_build_before_any_write():
    install_agents("claude")
    build()
    write_file(".claude/agents/a.md", "my edit")
    revoke_create_task()
    before = snapshot_directory(".")
    assert ".claude/agents/a.md: error: edited" in run_cli(status=1).stderr
    assert snapshot_directory(".") == before


def test_force_does_not_replace_users_agent_file():
    install_agents("claude")
    write_file(".claude/agents/c.md", "---\nname: c\n---\nMine.")
    write_pool({"c": make_agent()})
    assert "install --target claude --adopt" in run_cli("--force", status=1).stderr
    assert "Mine." in read_installed_file("c")


def test_build_of_another_pool_leaves_install_unmodified():
    install_agents("claude")
    revoke_create_task("other.yml")
    assert build("other.yml", out="other").installs == {}
    assert "create_task" in read_installed_file()


def test_install_from_explicit_pool_follows_that_pool():
    shutil.copy(POOL_PATH, "other.yml")
    install_agents("claude", "other.yml")
    revoke_create_task("other.yml")
    assert build().installs == {}
    assert build("other.yml", out="other").installs == {"claude": "refreshed"}


def test_installed_session_is_refreshed_in_fresh_clone():
    write_pool({"a2": {"extends": "a"}}, SESSION_PATH)
    install_agents("claude", session="s")
    shutil.rmtree(".relay/.relay-build")
    revoke_create_task()
    build()
    assert list_installed_ids() == ["a2"]
    assert "create_task" not in read_installed_file("a2")


def test_pool_is_installed_when_installed_session_is_deleted():
    session_path = write_pool({"a2": {"extends": "a"}}, SESSION_PATH)
    install_agents("claude", session="s")
    session_path.unlink()
    build()
    assert list_installed_ids() == ["a", "b"]


@pytest.mark.parametrize(("name", "expected_ids"), [("pool", ["a", "b"]), ("session", ["a2"])])
def test_install_record_of_first_release_is_migrated(name, expected_ids):
    for path, text in read_json(FIXTURES / f"installed-{name}-0.1.0.json").items():
        write_file(path, text)
    revoke_create_task()
    build()
    assert list_installed_ids() == expected_ids
    assert "create_task" not in read_installed_file(expected_ids[0])
    assert read_json(".relay/installed-claude.json")["source"]["pool"] is None


@pytest.mark.parametrize("targets", ["claude,codex", "claude,gemini"])
def test_failed_install_of_several_clients_writes_nothing(targets):
    write_pool({"QA": make_agent()})
    before = snapshot_directory(".")
    error = run_cli("install", "--target", targets, status=1).stderr
    assert ("for codex" if "codex" in targets else "gemini cannot install") in error
    assert snapshot_directory(".") == before


def test_write_error_in_second_client_leaves_first_unmodified():
    def fail_second_write(items, stage):
        if stage == "writing" and any(".gemini" in path for path, _ in items):
            raise OSError(28, "No space left on device")
        return items

    before = snapshot_directory(".")
    with pytest.raises(BuildError, match="No space left"):
        install_agents(["claude", "gemini"], progress=fail_second_write)
    assert snapshot_directory(".") == before


def test_install_of_several_clients_prints_one_json_document():
    report = json.loads(run_cli("install", "--target", "claude,gemini", "--json").stdout)
    assert report["built"] == ["a", "b"]
    assert {".claude/agents/a.md", ".gemini/agents/a.md"} <= report["changes"].keys()


@pytest.mark.parametrize("pool_text", [None, "agents: ["])
def test_remove_needs_no_valid_pool(pool_text):
    install_agents("claude")
    os.remove(POOL_PATH) if pool_text is None else write_file(POOL_PATH, pool_text)
    assert "2 removed" in run_cli("install", "--target", "claude", "--remove").stdout
    assert not Path(".claude").exists()


def test_remove_lists_backups_of_adopted_files():
    write_file(".claude/agents/a.md", "Mine.")
    install_agents("claude", adopt=True)
    output = run_cli("install", "--target", "claude", "--remove").stdout
    assert ".relay/backup/.claude/agents/a.md" in output


@posix_only
@pytest.mark.parametrize("path", [".claude", ".claude/agents", ".relay"])
def test_install_follows_symlink_inside_project(path):
    os.makedirs(".claude/agents")
    os.renames(path, "shared/target")
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    os.symlink(os.path.abspath("shared/target"), path)
    install_agents("claude")
    revoke_create_task()
    build()
    assert "create_task" not in read_installed_file()
    install_agents("claude", remove=True)
    assert os.path.isdir(path) and os.path.islink(path)
    assert not list(Path("shared").rglob("a.md"))


@posix_only
def test_two_clients_cannot_share_agent_directory():
    os.makedirs(".claude/agents")
    os.symlink(".claude", ".gemini")
    error = run_cli("install", "--target", "claude,gemini", status=1).stderr
    assert "claude and gemini share this directory" in error


@pytest.mark.parametrize(
    ("client", "shell_tools"),
    [
        ("claude", ["Bash"]),
        ("copilot", ["bash", "list_bash", "read_bash", "stop_bash"]),
        ("gemini", ["run_shell_command"]),
        ("opencode", ["bash"]),
    ],
)
def test_install_check_reports_gains_and_losses(client, shell_tools):
    write_settings(servers={"docs": {"command": "x"}})
    write_pool({"a": make_agent(tools=["create_task"], builtin_tools=[])})
    install_agents(client)
    clients = {client: {"builtin_tools": shell_tools}}
    write_pool({"a": make_agent(mcp_tools={"docs": ["find"]}, builtin_tools=[], clients=clients)})
    report = install_agents(client, check=True)
    expected = [*(f"{client}:{tool}" for tool in shell_tools), "docs/find"]
    assert report.gained == {"a": sorted(expected)}
    assert report.lost == {"a": ["create_task"]}


def test_install_from_explicit_pool_is_refreshed_once_that_pool_is_the_default():
    source_pool = write_pool({"c": make_agent()}, ".relay/pool.yml")
    install_agents("claude", POOL_PATH)
    source_pool.unlink()
    revoke_create_task()
    build()
    assert "create_task" not in read_installed_file()


def test_users_file_that_takes_an_agents_name_stops_build():
    write_file(".claude/agents/mine.md", "---\nname: mine\n---\nMine.")
    install_agents("claude")
    build()
    write_file(".claude/agents/mine.md", "---\nname: a\n---\nMine.")
    assert "mine.md: error: this file conflicts" in run_cli(status=1).stderr


def test_session_outside_repository_is_refreshed_only_where_it_was_installed():
    write_pool({"a2": {"extends": "a"}}, "../s.yml")
    install_agents("claude", session="../s.yml")
    revoke_create_task()
    build()
    assert "create_task" not in read_installed_file("a2")
    shutil.rmtree(".relay/.relay-build")
    assert "session '../s.yml' is outside the repository" in run_cli(status=1).stderr


@pytest.mark.parametrize("session", [None, "s"])
def test_record_without_source_follows_the_team_with_the_installed_permissions(session):
    write_pool({"a": {"tools": ["get_messages"]}, "b": {}}, SESSION_PATH)
    install_agents("claude", session=session)
    record = read_json(".relay/installed-claude.json")
    del record["source"]
    write_file(".relay/installed-claude.json", json.dumps(record))
    build()
    assert ("create_task" in read_installed_file()) == (session is None)
