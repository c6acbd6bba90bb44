"""`list` and `show`."""

import json
import re
from pathlib import Path
from unicodedata import normalize

import pytest
from rich.cells import cell_len

from relay_build.cli.main import run_command
from tests.helpers import (
    POOL_PATH,
    REPOSITORY_ROOT,
    make_agent,
    run_cli,
    write_pool,
)


@pytest.fixture
def starter_pool():
    run_cli("init")


def test_list_truncates_rows_only_on_terminal(capsys, monkeypatch):
    write_pool({"a": make_agent(description="긴 설명 " * 50)})
    assert "긴 설명 " * 49 in run_cli("list").stdout
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    run_command(["list"])
    assert cell_len(capsys.readouterr().out.splitlines()[1]) == 60


def test_list_aligns_columns(starter_pool):
    rows = run_cli("list").stdout.splitlines()
    tags = ["TAGS", "backend,", "frontend,", "planning,", "review,", "security,", "docs,"]
    assert len({cell_len(row.partition(tag)[0]) for row, tag in zip(rows, tags, strict=True)}) == 1


def test_list_filters_by_tag(starter_pool):
    entries = json.loads(run_cli("list", "--tag", "review", "--json").stdout)
    assert [entry["id"] for entry in entries] == ["reviewer", "security"]


def test_list_normalizes_tag(starter_pool):
    assert "security" in run_cli("list", "--tag", normalize("NFD", "보안")).stdout


def test_list_matrix_marks_granted_tools(starter_pool):
    matrix = run_cli("list", "--matrix").stdout.splitlines()
    column = next(row.index("create_task") for row in matrix if "create_task" in row)
    rows = [row for row in matrix if re.search("[x·]$", row)]
    assert [row[column - 1] for row in rows] == list("··x···")  # an emoji is two cells wide


def test_show_reports_source_location_of_each_field(starter_pool):
    lines = Path(POOL_PATH).read_text("utf-8").splitlines()
    fields = json.loads(run_cli("show", "security", "--json").stdout)
    source = {key: lines[int(field["from"].split(":")[1]) - 1] for key, field in fields.items()}
    assert source["name"].strip() == "name: Security Reviewer"
    assert "submit_review" in source["tools"]
    assert source["language"] == "language: English"


def test_show_prints_expanded_prompt(starter_pool):
    assert "reviewed by security" in run_cli("show", "security").stdout


def test_show_rejects_disabled_agent(starter_pool):
    assert "disabled" in run_cli("show", "analyst", status=1).stderr


@pytest.fixture
def override_pool():
    clients = {"claude": {"builtin_tools": ["Read", "Bash"], "model": "opus"}}
    write_pool(
        {
            "a": make_agent(tags=["x"], builtin_tools=["read"], clients=clients),
            "b": make_agent(builtin_tools=["read"], hooks={"after_task": "make"}),
        }
    )


def test_list_matrix_marks_client_override(override_pool):
    rows = run_cli("list", "--matrix").stdout.splitlines()
    assert rows[2:4] == ["x a  x ~", "x b  x ·"]
    assert rows[-1] == "a on claude  read, shell (Read, Bash)"


def test_list_json_has_permissions_by_client(override_pool):
    permissions = json.loads(run_cli("list", "--json").stdout)[0]["permissions"]
    assert permissions["claude"] == {"builtin": ["read", "shell"], "tools": ["Read", "Bash"]}
    assert permissions["gemini"]["builtin"] == ["read"]


def test_show_prints_permissions_by_client(override_pool):
    assert "    claude: read, shell (Read, Bash)\n    codex: read\n" in run_cli("show", "a").stdout


@pytest.mark.parametrize("options", [["--json"], ["--matrix"], ["--tag", "x"]])
def test_list_of_archive_equals_list_of_pool(override_pool, options):
    expected = run_cli("list", *options).stdout
    run_cli("pack", "--target", "claude,codex,copilot,gemini,opencode", "-o", "team.zip")
    Path(POOL_PATH).unlink()
    assert run_cli("list", "--bundle", "team.zip", *options).stdout == expected


def test_show_of_bundle_names_the_file_of_each_field(override_pool):
    run_cli()
    Path(POOL_PATH).unlink()
    fields = json.loads(run_cli("show", "b", "--bundle", "dist", "--json").stdout)
    assert fields["builtin_tools"] == {"value": ["read"], "from": "agents/b/tools.json"}
    assert fields["systemPrompt"] == {"value": "Work.\n", "from": "agents/b/system-prompt.md"}


def test_show_of_bundle_rejects_changed_file(override_pool):
    run_cli()
    Path("dist/agents/a/tools.json").write_bytes(b'{"allow": []}')
    assert "tools.json is changed" in run_cli("show", "a", "--bundle", "dist", status=1).stderr


def test_list_recovers_client_settings_of_version_0_1():
    fixture = REPOSITORY_ROOT / "tests/fixtures/client-settings-0.1"
    expected = json.loads(run_cli("list", fixture / "agents.pool.yml", "--json").stdout)
    assert (
        json.loads(run_cli("list", "--bundle", fixture / "bundle.zip", "--json").stdout) == expected
    )


@pytest.mark.parametrize("arguments", [["list"], ["show", "a"]])
def test_bidirectional_override_is_not_printed(arguments):
    write_pool({"a": make_agent(name="Left\u202eRight")})
    assert "Left\ufffdRight" in run_cli(*arguments).stdout
