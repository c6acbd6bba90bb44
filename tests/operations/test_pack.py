"""`pack`."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest
import yaml

from relay_build import build, open_bundle
from tests.helpers import (
    make_agent,
    read_json,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
    write_settings,
)

PROMPT = "agents/a/system-prompt.md"


@pytest.fixture(autouse=True)
def pool():
    write_pool({"a": make_agent(tools=["send_message"]), "b": make_agent()})


def test_archive_is_reproducible_and_contains_only_bundle_files():
    run_cli("pack", "-o", "first.zip")
    shutil.rmtree("dist")
    run_cli("team", "s", "a")
    build()
    write_file("dist/agents/a/notes.txt", "mine")
    os.utime(f"dist/{PROMPT}", (1e9, 1e9))
    run_cli("pack", "-o", "second.zip", env=os.environ | {"TZ": "Asia/Seoul"}, umask=0o77)
    assert Path("first.zip").read_bytes() == Path("second.zip").read_bytes()
    with zipfile.ZipFile("first.zip") as archive:
        assert set(archive.namelist()) == {
            "manifest.json",
            *read_json("dist/manifest.json")["files"],
        }


def test_pack_replaces_previous_archive_with_session():
    run_cli("pack", "-o", "team.zip")
    run_cli("team", "s", "a")
    run_cli("pack", "-o", "team.zip", "--session", "s")
    assert list(open_bundle("team.zip")) == ["a"]


def test_pack_preserves_unmanaged_file():
    write_file("team.zip", "mine")
    assert "is not an unmodified archive" in run_cli("pack", "-o", "team.zip", status=1).stderr
    assert Path("team.zip").read_text() == "mine"


@pytest.mark.parametrize(
    ("output", "expected_message"),
    [("notes", "is not an unmodified archive"), ("notes/team.zip", "is not a writable directory")],
)
def test_pack_with_invalid_output_builds_nothing(output, expected_message):
    write_file("notes", "mine")
    assert expected_message in run_cli("pack", "-o", output, "--out", "built", status=1).stderr
    assert not os.path.exists("built")


def pack_plugin(output="team", *arguments, status=0):
    return run_cli("pack", "--format", "claude-plugin", "-o", output, *arguments, status=status)


def test_plugin_agent_has_only_its_tools_under_plugin_prefix():
    write_settings(servers={"db": {"command": "db"}, "unused": {"command": "unused"}})
    agent = make_agent(tools=["send_message"], mcp_tools={"db": ["query"]}, builtin_tools=["web"])
    write_pool({"a": agent})
    pack_plugin("My Team")
    frontmatter = Path("My Team/agents/a.md").read_text(encoding="utf-8").split("---")[1]
    assert yaml.safe_load(frontmatter) == {
        "name": "a",
        "description": "A",
        "tools": [
            "WebFetch",
            "WebSearch",
            "mcp__plugin_my-team_relay__send_message",
            "mcp__plugin_my-team_db__query",
        ],
    }
    servers = read_json("My Team/.mcp.json")["mcpServers"]
    assert set(servers) == {"relay", "db"}
    assert "--allow=query" in servers["db"]["args"]


def test_plugin_repack_removes_old_agents_and_keeps_user_files():
    pack_plugin()
    write_file("team/README.md", "mine")
    write_pool({"b": make_agent()})
    pack_plugin()
    pack_plugin("clean/team")
    assert snapshot_directory("team") == snapshot_directory("clean/team") | {"README.md": b"mine"}


@pytest.mark.parametrize("path", ["agents/a.md", "agents/b.md", "checksums.json"])
def test_plugin_repack_preserves_edited_file(path):
    pack_plugin()
    write_file(f"team/{path}", "mine")
    write_pool({"b": make_agent(name="B")})
    before = snapshot_directory("team")
    assert "was edited" in pack_plugin(status=1).stderr
    assert snapshot_directory("team") == before


def test_plugin_archive_is_replaced_only_if_unmodified():
    pack_plugin("team.zip")
    pack_plugin("team.zip", "--name", "other")
    with zipfile.ZipFile("team.zip", "a") as archive:
        assert b'"other"' in archive.read(".claude-plugin/plugin.json")
        archive.writestr("notes.txt", "mine")
    assert "is not an unmodified archive" in pack_plugin("team.zip", status=1).stderr


@pytest.mark.parametrize("name", ["relay", "My Team", ""])
def test_plugin_rejects_invalid_name(name):
    assert "cannot be the name" in pack_plugin("team", "--name", name, status=1).stderr
    assert not Path("team").exists()


def test_pack_keeps_built_targets():
    run_cli("--target", "claude")
    run_cli("pack", "-o", "team.zip")
    assert "agents/a/claude/launch.json" in open_bundle("team.zip").files
