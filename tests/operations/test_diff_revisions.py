"""`diff` with git revisions."""

import json
import os
import subprocess
from pathlib import Path
from unittest.mock import create_autospec

import pytest

from relay_build.operations.diff import load_snapshots
from relay_build.operations.diff.revisions import Revision
from tests.helpers import (
    POOL_PATH,
    make_agent,
    posix_only,
    requires_git,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
    write_settings,
)

pytestmark = requires_git
OLD_AGENTS = {"a": make_agent(builtin_tools=[])}
NEW_AGENTS = {"a": make_agent(builtin_tools=["web"])}
EXPECTED_GAIN = "Gained tools\n  a\n    + built-in/web\n"


def run_git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit_all():
    run_git("add", "--all")
    run_git("commit", "--allow-empty", "--message=change")


@pytest.fixture(autouse=True)
def repository():
    run_git("init")


def test_diff_with_work_tree_writes_nothing():
    write_pool(OLD_AGENTS)
    commit_all()
    write_pool(NEW_AGENTS)
    files = snapshot_directory(".")
    assert run_cli("diff", "HEAD").stdout == EXPECTED_GAIN
    assert snapshot_directory(".") == files


def test_revisions_are_compiled_whatever_their_committed_bundle_says():
    write_pool(OLD_AGENTS)
    run_cli()
    commit_all()
    write_pool(NEW_AGENTS)
    write_file(".gitattributes", "* export-ignore\n")
    commit_all()
    Path(POOL_PATH).unlink()
    assert run_cli("diff", "HEAD~", "HEAD").stdout == EXPECTED_GAIN


def test_project_is_found_from_a_subdirectory_of_a_monorepo():
    write_pool(OLD_AGENTS, f"팀 [1]/{POOL_PATH}")
    write_file("팀 [1]/src/main.py", "")
    commit_all()
    write_pool(NEW_AGENTS, f"팀 [1]/{POOL_PATH}")
    assert run_cli("diff", "HEAD", cwd="팀 [1]/src").stdout == EXPECTED_GAIN


def test_pool_option_selects_the_file_in_the_revision():
    write_pool(OLD_AGENTS, "config/team.yml")
    commit_all()
    write_pool(NEW_AGENTS, "config/team.yml")
    assert run_cli("diff", "HEAD", "--pool", "config/team.yml").stdout == EXPECTED_GAIN


@pytest.mark.parametrize("directory", ["agents", "../shared"])
def test_revision_reads_its_own_included_files(directory):
    text = "---\nname: A\nemoji: x\ntools: []\nbuiltin_tools: [%s]\n---\nWork.\n"
    write_pool({"b": make_agent()}, ".relay/pool.yml", include=[f"{directory}/*.md"])
    path = os.path.normpath(f".relay/{directory}/a.md")
    write_file(path, text % "")
    commit_all()
    write_file(path, text % "web")
    assert run_cli("diff", "HEAD").stdout == EXPECTED_GAIN


def test_unrelated_files_are_not_exported(monkeypatch):
    write_pool(OLD_AGENTS)
    write_file("src/main.py", "")
    commit_all()
    monkeypatch.setattr(
        Revision,
        "export_entries",
        spy := create_autospec(Revision.export_entries, side_effect=Revision.export_entries),
    )
    load_snapshots("HEAD", None, None)
    assert [entry.path for call in spy.call_args_list for entry in call.args[1]] == [POOL_PATH]


def test_revision_reads_its_own_commit_of_a_submodule():
    write_pool(OLD_AGENTS, "shared/pool.yml")
    run_git("-C", "shared", "init")
    run_git("-C", "shared", "add", "--all")
    run_git("-C", "shared", "commit", "--message=change")
    write_pool({"b": make_agent()}, ".relay/pool.yml", include=["../shared/pool.yml"])
    commit_all()
    write_pool(NEW_AGENTS, "shared/pool.yml")
    assert run_cli("diff", "HEAD").stdout == EXPECTED_GAIN


def test_revision_reads_its_own_templates():
    write_pool(OLD_AGENTS)
    write_settings(templates="templates")
    write_file("templates/system-prompt.md.j2", "Old.")
    commit_all()
    write_file("templates/system-prompt.md.j2", "New.")
    assert run_cli("diff", "HEAD").stdout.endswith("- Old.\n    + New.\n")


@posix_only
def test_revision_follows_its_own_symlink():
    write_pool(OLD_AGENTS, "config/agents.pool.yml")
    Path(".relay").symlink_to("config")
    commit_all()
    write_pool(NEW_AGENTS)
    assert run_cli("diff", "HEAD").stdout == EXPECTED_GAIN


@posix_only
def test_revision_rejects_symlink_to_the_outside(tmp_path_factory):
    outside = write_pool(OLD_AGENTS, tmp_path_factory.mktemp("outside") / "pool.yml")
    Path("agents.pool.yml").symlink_to(outside)
    commit_all()
    assert "outside" in run_cli("diff", "HEAD", "HEAD", status=1).stderr.partition("error:")[2]


def test_revision_without_a_pool_has_no_agents():
    commit_all()
    write_pool(NEW_AGENTS)
    assert run_cli("diff", "HEAD", "--fail-on-gain", status=1).stdout.startswith(EXPECTED_GAIN)


def test_two_revisions_without_a_pool_are_an_error():
    commit_all()
    assert "has a pool" in run_cli("diff", "HEAD", "HEAD", status=1).stderr


def test_error_in_a_revision_names_the_revision():
    write_pool({"a": make_agent(tools=["clam_task"])})
    commit_all()
    write_pool(OLD_AGENTS)
    assert run_cli("diff", "HEAD", status=1).stderr.startswith(f"HEAD:{POOL_PATH}:6:")


def test_credential_in_the_base_revision_is_redacted():
    write_pool({"a": make_agent(mcp_tools={"s": ["t"]})})
    write_settings(servers={"s": {"command": "x", "env": {"DSN": "app:wordfish@tcp(db)/app"}}})
    commit_all()
    write_settings(servers={"s": {"command": "x", "env": {"DSN": "${DSN}"}}})
    [change] = json.loads(run_cli("diff", "HEAD", "--json").stdout)["changes"]
    assert (change["removed"], change["added"]) == (["env.DSN: <redacted>"], ["env.DSN: ${DSN}"])
