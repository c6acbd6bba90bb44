"""`install`."""

from pathlib import Path

import pytest
import yaml

from relay_build.pipeline.install import install_agents
from tests.helpers import (
    make_agent,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
    write_settings,
)


def read_frontmatter(path):
    return yaml.safe_load(Path(path).read_text().split("---")[1])


@pytest.fixture(autouse=True)
def pool():
    write_pool({"a": make_agent(tools=["send_message"])})


def test_install_escapes_frontmatter_values():
    write_pool(
        {"123": make_agent(description="a\n---\ntools: '*'", builtin_tools=[], tools="claim_task")}
    )
    write_settings(gateway={"port": 1})
    install_agents("claude")
    frontmatter = read_frontmatter(".claude/agents/123.md")
    assert (frontmatter["name"], frontmatter["description"]) == ("123", "a\n---\ntools: '*'")
    assert frontmatter["tools"] == ["mcp__relay__claim_task", "mcp__plugin_relay_relay__claim_task"]


def test_install_check_and_remove_preserve_user_files():
    write_file(".claude/agents/mine.md", "---\nname: mine\n---\nMine.")
    before = snapshot_directory(".")
    run_cli("install", "--target", "claude", "--check", status=1)
    assert snapshot_directory(".") == before
    run_cli("install", "--target", "claude,gemini")
    run_cli("install", "--target", "claude", "--check")
    managed_file = write_file(".claude/agents/a.md", "my edit")
    assert (
        "edited" in run_cli("install", "--target", "claude", "--remove", "--adopt", status=1).stderr
    )
    assert managed_file.read_text() == "my edit"
    run_cli("install", "--target", "claude,gemini", "--remove", "--force")
    assert snapshot_directory(".") == before


@pytest.mark.parametrize("path", ["a.md", "team/first.md"])
def test_install_replaces_conflicting_file_only_with_adopt(path):
    for number in (1, 2):
        write_file(f".claude/agents/{path}", f"---\nname: a\n---\nMine {number}.")
        assert path in run_cli("install", "--target", "claude", "--force", status=1).stderr
        assert "kept a backup" in run_cli("install", "--target", "claude", "--adopt").stdout
        assert [p.name for p in Path(".claude").rglob("*.md")] == ["a.md"]
        assert "mcp__relay__send_message" in read_frontmatter(".claude/agents/a.md")["tools"]
        run_cli("install", "--target", "claude", "--remove")
    assert sorted(data[-2:] for data in snapshot_directory(".relay/backup").values()) == [
        b"1.",
        b"2.",
    ]
