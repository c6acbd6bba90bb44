"""End-to-end workflows. The variable RELAY_BUILD selects the installed executable."""

import os
import subprocess
import sys
from pathlib import Path

from tests.helpers import (
    CLI_EXECUTABLE,
    run_cli,
    write_executable,
    write_file,
)

IS_OTHER_INSTALLATION = "RELAY_BUILD" in os.environ
LOAD_PROGRAM = """
import relay_build
team = relay_build.open_bundle("team.zip")
print(list(team), team["tester2"].system_prompt, team["tester2"].launch("claude").argv)
"""


def test_import_team_pack_and_load(tmp_path, monkeypatch):
    write_executable(tmp_path / "bin/claude", "print('999.0.0')")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    frontmatter = "name: tester\ndescription: Use when: tests fail\ntools: Read, Grep, Glob"
    write_file(".claude/agents/tester.md", f"---\n{frontmatter}\n---\nFind the {{{{cause}}}}.\n")
    write_file(
        ".codex/agents/docs.toml", 'name = "docs"\ndeveloper_instructions = "Write it down."'
    )

    assert "2 added" in run_cli("import", ".claude/agents", ".codex/agents").stdout
    assert "[relay-refuses]" in run_cli("lint").stdout
    assert run_cli("suggest", "fix the failing tests").stdout.startswith("tester")
    assert "3 built" in run_cli("team", "fix", "tester:2", "docs").stdout
    run_cli("pack", "--session", "fix", "--target", "claude", "-o", "team.zip")
    assert "matches" in run_cli("verify", "team.zip").stdout

    python = Path(CLI_EXECUTABLE).with_name("python") if IS_OTHER_INSTALLATION else sys.executable
    output = subprocess.check_output([python, "-c", LOAD_PROGRAM], text=True)
    assert "['docs', 'tester', 'tester2'] Find the {{cause}}.\n" in output
    assert "--tools=Read,Glob,Grep" in output


def test_init_and_build():
    run_cli("init")
    assert "6 built" in run_cli("--target", "catalog,codex").stdout
