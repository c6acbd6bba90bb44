"""`team`."""

from pathlib import Path

import pytest
import yaml

from tests.helpers import (
    make_agent,
    read_json,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
)


@pytest.fixture
def starter_pool():
    run_cli("init")


def test_team_writes_and_builds_session(starter_pool):
    run_cli("team", "login", "pm", "fe:2", "--tag", "security")
    path = Path(".relay/session-agents-login.yml")
    members = {
        name: entry["extends"] for name, entry in yaml.safe_load(path.read_text())["agents"].items()
    }
    assert members == {"pm": "pm", "fe": "fe", "fe2": "fe", "security": "security"}
    assert read_json("dist/sessions/login/manifest.json")["agents"].keys() == members.keys()
    run_cli("lint", "--session", "login", "--strict")
    before = path.read_bytes()
    assert "already exists" in run_cli("team", "login", "be", status=1).stderr
    assert path.read_bytes() == before


def test_team_generates_unique_string_ids():
    write_pool({"007": make_agent(), "0072": make_agent()})
    run_cli("team", "t", "007:2")
    assert list(yaml.safe_load(Path(".relay/session-agents-t.yml").read_text())["agents"]) == [
        "007",
        "0073",
    ]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["t", "fe:0"], "'fe:0' needs a count from 1 to 999"),
        (["t", "fee"], "agent 'fee' is not declared"),
        (["../t", "fe"], "'../t' is not a session id"),
        (["t", "--tag", "x"], "no agent has the tag 'x'"),
    ],
)
def test_team_with_invalid_arguments_writes_nothing(starter_pool, arguments, expected_message):
    assert expected_message in run_cli("team", *arguments, status=1).stderr
    assert [path.name for path in Path().rglob("*.yml")] == ["agents.pool.yml"]


def test_team_with_failing_build_writes_nothing():
    write_pool({"a": make_agent()})
    write_file("dist/index.html", "<p>")
    before = snapshot_directory(".")
    assert "not a relay-build bundle" in run_cli("team", "s", "a", status=1).stderr
    assert snapshot_directory(".") == before
