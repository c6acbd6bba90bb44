"""tools.json, and the gains and losses that a build reports."""

import json
import zipfile

import pytest

from relay_build import build
from relay_build.render.permissions import compare_tools_files
from tests.helpers import REPOSITORY_ROOT, make_agent, read_json, run_cli, write_pool

TOOLS_PATH = "dist/agents/a/tools.json"


def build_tools_file(**fields):
    write_pool({"a": make_agent(**fields)})
    build()
    return json.dumps(read_json(TOOLS_PATH)).encode()


def test_tools_file_lists_client_override():
    clients = {"claude": {"builtin_tools": ["Read", "Bash"]}, "gemini": {"model": "flash"}}
    document = json.loads(build_tools_file(builtin_tools=["read"], clients=clients))
    assert document["builtin"] == ["read"]
    assert document["clients"] == {
        "claude": {"builtin": ["read", "shell"], "tools": ["Read", "Bash"]}
    }


@pytest.mark.parametrize(
    ("old_fields", "new_fields", "expected_gains", "expected_losses"),
    [
        ({"tools": ["claim_task"]}, {"tools": ["create_task"]}, ["create_task"], ["claim_task"]),
        ({"builtin_tools": ["read", "write", "shell", "web"]}, {}, ["built-in/*"], []),
        ({}, {"clients": {"claude": {"model": "opus"}}}, [], []),
        (
            {"builtin_tools": ["read"]},
            {"builtin_tools": ["read"], "clients": {"claude": {"builtin_tools": ["Read", "Bash"]}}},
            ["claude:Bash"],
            ["claude:Glob", "claude:Grep"],
        ),
        (
            {"builtin_tools": ["web"], "clients": {"claude": {"builtin_tools": ["WebSearch"]}}},
            {"builtin_tools": ["web"]},
            ["claude:WebFetch"],
            [],
        ),
        ({"clients": {"codex": {"sandbox_mode": "read-only"}}}, {}, ["codex:writable-sandbox"], []),
    ],
    ids=["relay", "unrestricted", "model", "override", "removed-override", "removed-sandbox"],
)
def test_comparison_finds_gains_and_losses(old_fields, new_fields, expected_gains, expected_losses):
    old, new = build_tools_file(**old_fields), build_tools_file(**new_fields)
    assert compare_tools_files(old, new) == (expected_gains, expected_losses)


@pytest.mark.parametrize("old", [None, b"<<<<<<< ours", b"[]", b'{"allow": 1}'])
def test_everything_is_a_gain_without_a_readable_old_file(old):
    new = build_tools_file(tools=["claim_task"], builtin_tools=["read"])
    assert compare_tools_files(old, new) == (["built-in/read", "claim_task"], [])


def test_check_prints_gain_of_client_override_and_losses():
    build_tools_file(tools=["claim_task"], builtin_tools=["read"])
    clients = {"claude": {"builtin_tools": ["Read", "Glob", "Grep", "Bash"]}}
    write_pool({"a": make_agent(builtin_tools=["read"], clients=clients)})
    lines = run_cli("--check", status=1).stdout.splitlines()
    assert lines[:2] == ["a gains claude:Bash", "a loses claim_task"]


def test_removed_agent_loses_everything():
    old = build_tools_file(tools=["claim_task"], builtin_tools=[])
    assert compare_tools_files(old, None) == ([], ["claim_task"])


def test_removing_an_override_of_version_0_1_is_a_gain():
    path = REPOSITORY_ROOT / "tests/fixtures/client-settings-0.1/bundle.zip"
    with zipfile.ZipFile(path) as archive:
        files = {
            name.removeprefix("agents/narrowed/"): archive.read(name) for name in archive.namelist()
        }
    gains, _ = compare_tools_files(files["tools.json"], files["tools.json"], files.get)
    assert {"claude:Bash", "codex:write"} <= set(gains)
