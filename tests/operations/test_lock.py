"""`relay-build lock`, and builds from vendored git sources, with local repositories."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from relay_build import BuildError, build
from tests.helpers import (
    make_agent,
    posix_only,
    read_json,
    requires_git,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
)

pytestmark = requires_git
SOURCE = {"git": "../../upstream", "ref": "main", "path": "team/pool.yml"}


def run_git(*arguments, repository="../upstream"):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    argv = ["git", "-C", repository, *identity, *arguments]
    return subprocess.run(argv, check=True, capture_output=True, encoding="utf-8").stdout.strip()


def commit_files(files, repository="../upstream"):
    for path, text in files.items():
        write_file(f"{repository}/{path}", text)
    run_git("init", "--initial-branch=main", repository=repository)
    run_git("add", "--all", repository=repository)
    run_git("commit", "--message=Update", repository=repository)
    return run_git("rev-parse", "HEAD", repository=repository)


def format_agent(tools):
    return f"---\nname: A\nemoji: x\ntools: [{tools}]\nsystemPromptFile: ../../prompt.md\n---\n"


def write_source_pool(**changes):
    write_pool({"local": make_agent()}, ".relay/pool.yml", include=[SOURCE | changes])


def find_vendored_file(name):
    return next(Path(".relay/vendor").rglob(name))


@pytest.fixture(autouse=True)
def first_commit(project):
    write_source_pool()
    return commit_files(
        {
            "team/pool.yml": "include: agents/*.md\n",
            "team/agents/a.md": format_agent("get_messages"),
            "prompt.md": "Upstream.\n",
            "unused.md": format_agent("").replace("../../", ""),
        }
    )


def test_lock_vendors_the_used_files_and_the_build_needs_no_repository(first_commit):
    output = run_cli("lock").stdout
    assert "get_messages" in output
    assert "local" not in output
    (source,) = read_json(".relay/pool.lock")["sources"]
    assert source["commit"] == first_commit
    assert list(source["files"]) == ["prompt.md", "team/agents/a.md", "team/pool.yml"]
    os.rename("../upstream", "../moved")
    assert build().built == ["a", "local"]


def test_lock_keeps_the_commit_until_update(first_commit):
    run_cli("lock")
    before = snapshot_directory(".relay")
    second_commit = commit_files({"team/agents/a.md": format_agent("create_task")})
    assert "unchanged" in run_cli("lock").stdout
    assert snapshot_directory(".relay") == before
    output = run_cli("lock", "--update").stdout
    assert f"{first_commit[:12]} -> {second_commit[:12]}" in output
    assert output.index("create_task") < output.index("get_messages")


def test_changed_ref_is_compared_with_the_vendored_version():
    run_cli("lock")
    commit_files({"team/agents/a.md": format_agent("get_messages, create_task")})
    run_git("tag", "--annotate", "--message=Release", "v2")
    write_source_pool(ref="v2")
    with pytest.raises(BuildError, match=r"no entry for ../upstream \(v2\)"):
        build()
    output = run_cli("lock").stdout
    assert "create_task" in output
    assert "get_messages" not in output
    assert len(os.listdir(".relay/vendor")) == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: os.remove(".relay/pool.lock"), "no entry for"),
        (lambda: write_file(".relay/pool.lock", "{\n<<<<<<< HEAD\n"), "merge conflict"),
        (lambda: write_file(".relay/pool.lock", '{"sources": [1]}'), "not a lock file"),
        (lambda: write_file(find_vendored_file("prompt.md"), "Edited."), "does not match"),
        (lambda: find_vendored_file("a.md").unlink(), "a.md' is missing"),
        (lambda: write_file(find_vendored_file("agents") / "b.md", "x"), "b.md' is not in"),
        (lambda: write_source_pool(path="**/*.md"), "does not list this path"),
    ],
)
def test_build_fails_if_the_lock_does_not_match(damage, message):
    run_cli("lock")
    build()
    damage()
    with pytest.raises(BuildError, match=message):
        build()


def test_build_accepts_vendored_files_that_git_converted_to_crlf():
    run_cli("lock")
    write_file(find_vendored_file("prompt.md"), "Upstream.\r\n")
    assert build().built == ["a", "local"]


def test_lock_replaces_an_edited_file_only_with_force():
    run_cli("lock")
    path = write_file(find_vendored_file("prompt.md"), "Edited.")
    assert "edited since it was vendored" in run_cli("lock", "--update", status=1).stderr
    assert path.read_text() == "Edited."
    run_cli("lock", "--force")
    assert path.read_text() == "Upstream.\n"


def test_lock_restores_the_vendor_directory_and_removes_an_unused_source():
    run_cli("lock")
    before = snapshot_directory(".relay")
    shutil.rmtree(".relay/vendor")
    run_cli("lock")
    assert snapshot_directory(".relay") == before
    write_pool({}, ".relay/pool.yml")
    run_cli("lock")
    assert os.listdir(".relay") == ["pool.yml"]


@pytest.mark.parametrize(
    ("files", "changes", "message"),
    [
        ({"team/agents/a.md": format_agent("clam_task")}, {}, "unknown relay tool"),
        ({"team/pool.yml": "include: ../../../pool.yml"}, {}, "outside the git source"),
        ({"team/pool.yml": "include: {git: ../x, path: a.yml}"}, {}, "local repository"),
        ({"x": ""}, {"ref": "v9"}, "remote ref v9"),
        ({"x": ""}, {"path": "missing.yml"}, "no such file in"),
    ],
)
def test_failed_update_writes_nothing(files, changes, message):
    run_cli("lock")
    commit_files(files)
    write_source_pool(**changes)
    before = snapshot_directory(".relay")
    assert message in run_cli("lock", "--update", status=1).stderr
    assert snapshot_directory(".relay") == before


@posix_only
def test_symlink_in_a_source_is_not_followed():
    os.symlink(write_file("private.md", "Private.").absolute(), "../upstream/team/agents/b.md")
    commit_files({})
    assert "symlink" in run_cli("lock", status=1).stderr


def test_source_may_include_another_source():
    commit = commit_files({"b.md": "---\nextends: a\n---\n"}, "../other")
    url = Path("../other").resolve().as_uri()
    commit_files(
        {"team/pool.yml": f"include: [agents/a.md, {{git: '{url}', ref: {commit}, path: '*.md'}}]"}
    )
    run_cli("lock")
    assert build().built == ["a", "b", "local"]


def test_lock_in_a_git_hook_leaves_the_users_repository_alone():
    run_git("init", repository=".")
    before = snapshot_directory(".git")
    variables = {"GIT_DIR": ".git", "GIT_WORK_TREE": ".", "GIT_OBJECT_DIRECTORY": ".git/objects"}
    run_cli("lock", env=os.environ | variables)
    assert snapshot_directory(".git") == before


@pytest.mark.parametrize("includes", [[], [SOURCE]])
def test_build_fails_if_the_lock_has_an_entry_that_the_pool_lacks(includes):
    write_pool({}, ".relay/pool.yml", include=[SOURCE, SOURCE | {"path": "unused.md"}])
    run_cli("lock")
    write_pool({}, ".relay/pool.yml", include=includes)
    with pytest.raises(BuildError, match=r"no longer includes 'unused\.md' of"):
        build()
    run_cli("lock")
    assert "unused" not in build().built


def test_another_pool_builds_without_the_locked_sources():
    run_cli("lock")
    assert build(write_pool({"b": make_agent()}, "other.yml")).built == ["b"]


def test_lock_json_has_the_commits_and_the_permission_diff(first_commit):
    run_cli("lock")
    second_commit = commit_files({"team/agents/a.md": format_agent("create_task")})
    document = json.loads(run_cli("lock", "--update", "--json").stdout)
    commits = {"old_commit": first_commit, "new_commit": second_commit}
    source = {"git": "../upstream", "ref": "main", "status": "locked", **commits}
    assert document["sources"] == [source]
    assert document["has_gains"] is True
