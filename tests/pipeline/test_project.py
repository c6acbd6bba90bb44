"""Discovery of the pool and the project root."""

import os
from pathlib import Path

import pytest

from tests.helpers import (
    POOL_PATH,
    make_agent,
    posix_only,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
    write_settings,
)
from tests.sample_pool import AGENTS, pool  # noqa: F401


@pytest.fixture
def subdirectory(monkeypatch):
    os.makedirs("src/deep")
    monkeypatch.chdir("src/deep")


def test_discovery_ignores_ancestors_outside_repository(subdirectory):
    assert POOL_PATH in run_cli(status=1).stderr


def test_discovery_finds_pool_in_ancestor_inside_repository(subdirectory, project):
    (project / ".git").mkdir()
    assert run_cli().stdout == "3 built, 0 unchanged, 0 removed in ../../dist\n"


def test_explicit_pool_builds_into_working_directory(subdirectory, project):
    run_cli("build", project / POOL_PATH)
    assert Path("dist/manifest.json").exists()


@pytest.mark.parametrize("has_settings", [True, False])
def test_explicit_pool_uses_the_settings_and_sessions_beside_it(monkeypatch, has_settings):
    if has_settings:
        write_settings(targets=["claude"], gateway={"port": 8737})
    run_cli("team", "s", "base")
    run_cli()
    before = snapshot_directory("dist")
    os.mkdir("src")
    monkeypatch.chdir("src")
    run_cli("build", f"../{POOL_PATH}", "-o", "../dist")
    assert snapshot_directory("../dist") == before


def test_source_pool_takes_precedence():
    write_pool({"a": make_agent()}, ".relay/pool.yml")
    result = run_cli()
    assert os.listdir("dist/agents") == ["a"]
    assert "hand-written pool is not built" in result.stderr


@pytest.mark.parametrize("session_id", ["s" * 129, "NUL"])
def test_invalid_session_id_is_an_error(session_id):
    assert "is not a session id" in run_cli("team", session_id, "base", status=1).stderr


def test_explicit_pool_refreshes_the_install_beside_it(monkeypatch, project):
    run_cli("install", "--target", "claude")
    write_pool({"base": make_agent()})
    monkeypatch.chdir("..")
    run_cli("build", project / POOL_PATH)
    assert os.listdir(project / ".claude/agents") == ["base.md"]


def test_settings_may_name_directories_outside_the_repository():
    os.mkdir(".git")
    write_file("../templates/system-prompt.md.j2", "Shared.")
    write_settings(templates="../templates", out="../bundle")
    run_cli()
    assert Path("../bundle/agents/base/system-prompt.md").read_bytes() == b"Shared.\n"


@posix_only
def test_templates_symlink_cannot_lead_outside_the_project():
    write_file("../private/unlisted-name", "")
    os.symlink("../private", "templates")
    write_settings(templates="templates")
    error = run_cli(status=1).stderr
    assert "leads outside the project" in error
    assert "unlisted-name" not in error


@pytest.mark.parametrize("alias_count", [2, 1100])
def test_rebuild_reuses_parsed_file_with_chained_aliases(alias_count):
    aliases = "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(alias_count))
    agent = "{name: A, emoji: x, tools: *a0, systemPromptFile: prompt.md}"
    write_file(POOL_PATH, f"x-0: &a0 []\n{aliases}agents:\n  a: {agent}\n")
    for prompt in ("One.\n", "Two.\n"):
        write_file(".relay/prompt.md", prompt)
        run_cli()
        assert Path("dist/agents/a/system-prompt.md").read_bytes() == prompt.encode()


@posix_only
def test_output_symlink_cannot_lead_outside_the_repository():
    os.mkdir(".git")
    os.mkdir("../bundle")
    os.symlink("../bundle", "dist")
    assert "leads outside the repository" in run_cli(status=1).stderr
    assert os.listdir("../bundle") == []


@posix_only
def test_glob_skips_fifo_and_names_escaping_symlink():
    write_pool(AGENTS, include="*.md")
    os.mkfifo(".relay/pipe.md")
    assert "matches no file" in run_cli().stderr
    os.symlink("../../private.md", ".relay/link.md")
    assert "it matches '.relay/link.md', and the path leads outside" in run_cli(status=1).stderr
