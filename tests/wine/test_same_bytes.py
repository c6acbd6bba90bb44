"""Runs on Linux, and compares each command's outputs with those of the same command under Wine."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.helpers import REPOSITORY_ROOT, run_cli, snapshot_directory, write_file

CLIENTS = "claude,codex,copilot,gemini,opencode"
INSTALL_TARGETS = "claude,copilot,gemini,opencode"
COMMANDS = [
    ["pack", "--target", f"{CLIENTS},catalog", "-o", "team.zip"],
    ["install", "--target", INSTALL_TARGETS],
    ["team", "pair", "fe:2"],
]


def run_cli_under_wine(*arguments):
    argv = [REPOSITORY_ROOT / "tests/wine/python.sh", "-m", "relay_build", *arguments]
    result = subprocess.run(argv, capture_output=True, encoding="utf-8", timeout=120)
    assert result.returncode == 0, result.stdout


def create_starter_project():
    run_cli("init")


def create_multi_file_project():
    shutil.copytree(REPOSITORY_ROOT / "examples/shop", ".", dirs_exist_ok=True)


def snapshot_outputs(run, directory, monkeypatch):
    monkeypatch.chdir(directory)
    for arguments in COMMANDS:
        run(*arguments)
    return snapshot_directory(".")


@pytest.mark.parametrize("create_project", [create_starter_project, create_multi_file_project])
def test_outputs_have_the_same_bytes_on_windows(create_project, project, monkeypatch):
    create_project()
    windows_project = shutil.copytree(project, project.with_name("windows"))
    expected = snapshot_outputs(run_cli, project, monkeypatch)
    assert "team.zip" in expected
    assert snapshot_outputs(run_cli_under_wine, windows_project, monkeypatch) == expected


def test_crlf_checkout_builds_the_same_archive_on_windows():
    run_cli("init")
    run_cli("pack", "--out", "linux", "-o", "linux.zip")
    for path in Path(".relay").glob("*.*ml"):
        write_file(path, path.read_bytes().replace(b"\n", b"\r\n"))
    run_cli_under_wine("pack", "--out", "windows", "-o", "windows.zip")
    assert Path("windows.zip").read_bytes() == Path("linux.zip").read_bytes()


def test_windows_finds_linux_outputs_up_to_date():
    run_cli("init")
    run_cli("install", "--target", INSTALL_TARGETS)
    run_cli()
    run_cli_under_wine("--check")
