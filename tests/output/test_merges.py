"""A committed bundle after git merges."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from relay_build import build
from relay_build.pipeline.install import install_agents
from tests.helpers import (
    POOL_PATH,
    make_agent,
    requires_git,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
)

pytestmark = requires_git
PROMPT_PATH = Path("dist/agents/a/system-prompt.md")


def run_git(*arguments, check=True):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *arguments], capture_output=True, check=check)


def make_agents(first="One.", last="Two.", **others):
    prompt = "\n".join([first, *(f"Line {number}." for number in range(10)), last])
    return {"a": make_agent(systemPrompt=prompt), **others}


def build_and_commit(agents):
    write_pool(agents)
    build()
    run_git("add", "-A")
    run_git("commit", "-m", "build")


def merge_branches(ours, theirs, *options, style="merge"):
    run_git("init", "-b", "main")
    build_and_commit(make_agents())
    run_git("switch", "-c", "theirs")
    build_and_commit(theirs)
    run_git("switch", "main")
    build_and_commit(ours)
    run_git("-c", f"merge.conflictStyle={style}", "merge", *options, "theirs", check=False)


def assert_equals_clean_build(agents):
    write_pool(agents)
    build()
    build(out="../clean")
    assert snapshot_directory() == snapshot_directory("../clean")


@pytest.mark.parametrize("style", ["merge", "diff3", "zdiff3"])
@pytest.mark.parametrize("their_last_line", ["Two.", "Merged without a conflict."])
def test_conflicted_output_is_rebuilt(style, their_last_line):
    merge_branches(make_agents("Ours."), make_agents("Theirs.", their_last_line), style=style)
    shutil.rmtree("dist/.relay-build")
    assert b"<<<<<<<" in PROMPT_PATH.read_bytes()
    assert_equals_clean_build(make_agents("Both.", their_last_line))


def test_conflicted_output_is_rebuilt_after_manifest_was_resolved():
    merge_branches(make_agents("Ours."), make_agents("Theirs."))
    shutil.rmtree("dist/.relay-build")
    run_git("checkout", "--ours", "dist/manifest.json")
    assert_equals_clean_build(make_agents("Both."))


def test_conflicted_output_with_edit_is_preserved():
    merge_branches(make_agents("Ours."), make_agents("Theirs."))
    write_file(PROMPT_PATH, edited := PROMPT_PATH.read_bytes().replace(b"Theirs.", b"My note."))
    write_pool(make_agents("Both."))
    assert "system-prompt.md: error: edited" in run_cli(status=1).stderr
    assert PROMPT_PATH.read_bytes() == edited


def test_build_removes_agent_that_merge_dropped_from_manifest():
    merge_branches(make_agents(b1=make_agent()), make_agents(b2=make_agent()))
    run_git("checkout", "--ours", "dist/manifest.json", ".relay/agents.pool.yml")
    assert "remove agents/b2/tools.json" in run_cli("--check", status=1).stdout
    assert_equals_clean_build(make_agents(b1=make_agent()))


@pytest.mark.parametrize("path", ["agents/old/tools.json", "agents/a/claude/launch.json"])
def test_unlisted_agent_file_fails_check_and_is_removed_only_by_force(path):
    write_pool(make_agents())
    build()
    write_file(f"dist/{path}", "{}")
    assert f"foreign {path}" in run_cli("--check", status=1).stdout
    run_cli("--force")
    assert_equals_clean_build(make_agents())


def test_unlisted_agent_stops_build():
    write_pool(make_agents())
    build()
    unlisted = write_file("dist/agents/old/system-prompt.md", "Mine.")
    assert "the manifest does not list this agent file" in run_cli(status=1).stderr
    assert unlisted.read_bytes() == b"Mine."


def test_output_merged_without_conflict_is_rebuilt():
    merge_branches(make_agents("Ours."), make_agents(last="Theirs."))
    assert b"<<<<<<<" not in PROMPT_PATH.read_bytes()
    assert_equals_clean_build(make_agents("Both."))


def test_conflicted_output_is_rebuilt_after_squash_merge():
    merge_branches(make_agents("Ours."), make_agents("Theirs.", "Also theirs."), "--squash")
    assert_equals_clean_build(make_agents("Both."))


@pytest.mark.parametrize("options", [[], ["--squash"]], ids=["merge", "squash"])
@pytest.mark.parametrize("their_first_line", ["One.", "Conflicting."])
def test_output_of_renamed_agent_is_rebuilt(options, their_first_line):
    theirs = {"renamed": make_agents(their_first_line, "Theirs.")["a"]}
    merge_branches(make_agents("Ours."), theirs, *options)
    assert b"Ours." in Path("dist/agents/renamed/system-prompt.md").read_bytes()
    assert_equals_clean_build(theirs)


@pytest.mark.parametrize(
    ("replacement", "is_staged"), [(b"", False), (b"Line 6.\n", False), (b"Mine.\n", True)]
)
def test_edit_of_merged_output_stops_build(replacement, is_staged):
    merge_branches(make_agents("Ours."), make_agents(last="Theirs."))
    write_file(PROMPT_PATH, PROMPT_PATH.read_bytes().replace(b"Line 5.\n", replacement))
    if is_staged:
        run_git("add", "-A")
    write_pool(make_agents("Both."))
    assert "system-prompt.md: error: edited" in run_cli(status=1).stderr


def test_build_searches_agent_directories_after_checkout_of_equal_manifest():
    write_pool(make_agents())
    build()
    write_file("dist/agents/a/claude/launch.json", "{}")
    os.utime("dist/.relay-build/cache", (0, 0))
    assert "launch.json: error: the manifest does not list" in run_cli(status=1).stderr


@pytest.mark.parametrize("later_commit_count", [0, 3])
def test_build_removes_installed_agent_that_merge_dropped_from_record(later_commit_count):
    write_pool(make_agents())
    write_file(".gemini/agents/mine.md", "---\nname: mine\n---\nMine.")
    install_agents("gemini")
    merge_branches(make_agents(b1=make_agent()), make_agents(b2=make_agent()))
    run_git("checkout", "--ours", "dist/manifest.json", POOL_PATH, ".relay/installed-gemini.json")
    run_git("add", "-A")
    for _ in range(later_commit_count):
        run_git("commit", "--allow-empty", "-m", "later")
    run_git("rm", "-rf", "dist/agents/b2")
    assert "remove .gemini/agents/b2.md" in run_cli("--check", status=1).stdout
    build()
    assert sorted(os.listdir(".gemini/agents")) == ["a.md", "b1.md", "mine.md"]


def test_committed_deletion_of_a_line_stops_build():
    run_git("init")
    build_and_commit(make_agents())
    write_file(PROMPT_PATH, PROMPT_PATH.read_bytes().replace(b"Line 5.\n", b""))
    run_git("commit", "-am", "edit")
    assert "system-prompt.md: error: edited" in run_cli(status=1).stderr
