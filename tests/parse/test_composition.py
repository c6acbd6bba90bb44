"""Pools over several files: the cases of composition_cases.toml, symlinks and total limits."""

import os
import shutil
import tomllib
from pathlib import Path

import pytest

from relay_build import BuildError, build
from relay_build.core import limits
from relay_build.pipeline.loader import load_validated_project
from relay_build.pipeline.project import load_project
from tests.helpers import (
    REPOSITORY_ROOT,
    make_agent,
    posix_only,
    run_cli,
    write_file,
    write_pool,
    write_settings,
)

CASES = tomllib.loads(Path(__file__).with_name("composition_cases.toml").read_text("utf-8"))
REQUIRED_KEYS = "name: A, emoji: x, tools: [], systemPrompt: Work."
MARKDOWN_AGENT = "---\nname: A\nemoji: x\ntools: []\n---\nWork.\n"


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_composed_pool_gives_agents_and_diagnostics(case):
    for path, text in case["files"].items():
        keys = REQUIRED_KEYS.replace(", ", "\n") if path.endswith(".md") else REQUIRED_KEYS
        write_file(os.path.normpath(f".relay/{path}"), text.replace("OK", keys))
    if "session" in case:
        write_file(".relay/session-agents-s.yml", case["session"])
    project = load_project()
    try:
        session = project.read_session("s" if "session" in case else None)
        loaded = load_validated_project(project, session)
        agents, diagnostics = loaded.team.agents, loaded.warnings
    except BuildError as error:
        agents, diagnostics = None, error.diagnostics

    expected_diagnostics = case.get("diagnostics", [])
    assert len(diagnostics) == len(expected_diagnostics), diagnostics
    for diagnostic, (location, substring) in zip(diagnostics, expected_diagnostics, strict=True):
        assert str(diagnostic).startswith(f".relay/{location}")
        assert substring in str(diagnostic)
    assert (agents and set(agents)) == (set(case.get("agents", ())) or None)
    for agent_id, attributes in case.get("agents", {}).items():
        for name, value in attributes.items():
            assert getattr(agents[agent_id], name) == (tuple(value) if name == "tools" else value)


def test_example_project_builds_without_warnings():
    shutil.copytree(REPOSITORY_ROOT / "examples/shop", ".", dirs_exist_ok=True)
    report = build()
    assert (report.built, report.warnings) == (["fe", "fe-checkout", "reviewer"], [])


def test_show_gives_the_file_and_line_of_each_field():
    write_file(".relay/pool.yml", "include: a.md\nagents:\n  a: {extends: a, name: Outer}\n")
    write_file(".relay/a.md", MARKDOWN_AGENT)
    output = run_cli("show", "a").stdout
    assert ".relay/pool.yml:3" in output
    assert ".relay/a.md:4" in output


def test_build_notices_a_new_and_a_deleted_glob_match():
    write_file(".relay/pool.yml", "include: agents/**/*.md\n")
    assert build().built == []
    path = write_file(".relay/agents/new/a.md", MARKDOWN_AGENT)
    assert build().built == ["a"]
    path.unlink()
    assert build().removed == ["a"]


def test_include_may_leave_the_project_but_not_the_repository():
    write_file("../shared/a.md", MARKDOWN_AGENT)
    write_file(".relay/pool.yml", "include: ../../shared/a.md\n")
    os.mkdir("../.git")
    assert build().built == ["a"]
    os.rename("../.git", ".git")
    with pytest.raises(BuildError, match="outside the repository"):
        build()


def test_overlay_adds_files_that_are_not_written():
    write_file(".relay/pool.yml", "include: agents/*.md\n")
    project = load_project()
    project.reader.overlay[os.path.realpath(".relay/agents/a.md")] = MARKDOWN_AGENT.encode()
    assert list(load_validated_project(project).pool.agents) == ["a"]


@posix_only
@pytest.mark.parametrize(
    "path",
    [
        ".relay/agents/a.md",
        ".relay/agents",
        ".relay/prompt.md",
        ".relay/pool.yml",
        ".relay/build.toml",
        ".relay/session-agents-s.yml",
        "templates/identity.md.j2",
    ],
)
def test_symlink_is_followed_only_inside_the_project(path):
    write_file(".relay/agents/a.md", MARKDOWN_AGENT)
    write_file(".relay/prompt.md", "Work.")
    write_file("templates/identity.md.j2", "You are {{ agent.id }}.")
    write_settings(templates="templates")
    agents = {"b": {"extends": "a", "systemPromptFile": "../.relay/prompt.md"}}
    write_pool(agents, ".relay/pool.yml", include="../.relay/agents/*.md")
    write_pool({"b": {}}, ".relay/session-agents-s.yml")
    for directory in ("inside", "../outside"):
        target = Path(directory, Path(path).name).absolute()
        target.parent.mkdir()
        Path(path).resolve().rename(target)
        Path(path).unlink(missing_ok=True)
        Path(path).symlink_to(target)
        if directory == "inside":
            assert build(session="s").built == ["b"]
    with pytest.raises(BuildError, match="outside the project"):
        build(session="s")


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_INCLUDED_FILE_COUNT", 9, "limit of 9 files"),
        ("MAX_FILE_BYTES", 300, "in all files"),
        ("MAX_EXPANDED_BYTES", 5000, "expanded pool exceeds"),
        ("MAX_GLOB_ENTRY_COUNT", 9, "limit of 9 directory entries"),
    ],
)
def test_limit_applies_to_the_total(monkeypatch, limit, value, message):
    write_file(".relay/pool.yml", "include: agents/*.md\n")
    for index in range(10):
        write_file(f".relay/agents/a{index}.md", MARKDOWN_AGENT)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(BuildError, match=message) as raised:
        load_validated_project(load_project())
    assert len(raised.value.diagnostics) == 1


def test_deep_includes_are_refused():
    write_file(".relay/pool.yml", "include: f0.yml\n")
    for index in range(110):
        write_file(f".relay/f{index}.yml", f"include: f{index + 1}.yml\n")
    with pytest.raises(BuildError, match="100 levels of includes"):
        build()


def test_doubling_parent_prompts_are_refused_before_expansion():
    children = {
        f"a{index + 1}": {"extends": f"a{index}", "systemPrompt": "{{super}}{{super}}"}
        for index in range(60)
    }
    write_pool({"a0": make_agent()} | children)
    with pytest.raises(BuildError, match="expanded prompt exceeds"):
        build()


def test_long_chain_of_parent_prompts_expands_without_recursion():
    children = {
        f"a{index}": {"extends": f"a{index + 1}", "systemPrompt": "{{super}}"}
        for index in range(1500)
    }
    write_pool(children | {"a1500": make_agent()})
    assert load_validated_project(load_project()).pool.agents["a0"].prompt == "Work."


def test_credential_in_a_git_url_is_rejected_and_not_printed():
    write_file(".relay/pool.yml", "include: {git: 'https://u:winter24@example.com/a', path: a.yml}")
    with pytest.raises(BuildError, match="contains a user name, a password") as raised:
        build()
    assert "winter24" not in str(raised.value)


def test_session_with_an_id_of_128_characters_follows_its_included_file():
    session_id = "s" * 128
    write_pool({})
    write_file(f".relay/session-agents-{session_id}.yml", "include: a.md\n")
    write_file(".relay/a.md", MARKDOWN_AGENT)
    build(session=session_id)
    write_file(".relay/a.md", MARKDOWN_AGENT + "More.\n")
    assert build().sessions == {session_id: "refreshed"}


def test_queried_paths_leave_out_directories_that_are_not_listed():
    write_file(".relay/pool.yml", "include: ../shared/*.md\n")
    write_file("shared/a.md", MARKDOWN_AGENT)
    project = load_project()
    load_validated_project(project)
    paths = project.reader.list_queried_paths()
    assert {os.path.relpath(path) for path in paths if os.path.isdir(path)} == {"shared"}
