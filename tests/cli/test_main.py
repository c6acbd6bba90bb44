"""Top-level options and usage errors."""

import json
import subprocess
import sys

import pytest

from tests.helpers import (
    make_agent,
    run_cli,
    write_pool,
)


def test_python_module_runs_same_command():
    write_pool({"a": make_agent()})
    assert b"1 built" in subprocess.check_output([sys.executable, "-m", "relay_build"])


def test_unknown_command_is_usage_error():
    assert "did you mean 'lint'" in run_cli("lnit", status=2).stderr


def test_unknown_target_is_usage_error():
    assert "claude" in run_cli("--target", "cursor", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "expected_message"),
    [
        (["--check"], 1, "unknown relay tool 'clam_task'"),
        (["list"], 1, "unknown relay tool 'clam_task'"),
        (["install", "--target", "claude,gemini"], 1, "unknown relay tool 'clam_task'"),
        (["list", "missing.yml"], 1, "No such file"),
        (["--target", "cursor"], 2, "'cursor' is not one of"),
        (["team", "s"], 2, "name at least one AGENT"),
    ],
)
def test_failed_command_prints_one_json_document(arguments, status, expected_message):
    write_pool({"a": make_agent(tools=["clam_task"])})
    (diagnostic,) = json.loads(run_cli(*arguments, "--json", status=status).stdout)["diagnostics"]
    assert expected_message in diagnostic["message"]


@pytest.mark.parametrize("limit", ["0", "-1", "x"])
def test_suggest_rejects_limit_that_is_not_positive(limit):
    error = run_cli("suggest", "task", f"--limit={limit}", status=2).stderr
    assert f"expected a positive integer, found '{limit}'" in error


def test_help_has_examples():
    assert "examples:" in run_cli("--help").stdout


def test_version_is_printed():
    assert run_cli("--version").stdout.startswith("relay-build 0.")


def test_unknown_command_prints_json_document():
    [diagnostic] = json.loads(run_cli("lsit", "--json", status=2).stdout)["diagnostics"]
    assert diagnostic["message"] == "unknown command 'lsit'; did you mean 'list'?"
