"""Runs the cases of cases.toml."""

import tomllib
from pathlib import Path

import pytest

from relay_build import BuildError, build
from tests.helpers import (
    POOL_PATH,
    read_json,
    run_cli,
    write_file,
)

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8"))

PREAMBLE = "x-ok: &ok {name: A, emoji: x, tools: [], systemPrompt: Work.}\n"


def test_diagnostic_has_position_caret_and_hint():
    write_file(POOL_PATH, PREAMBLE + "agents:\n  a: {<<: *ok, name: 기획, tools: [claim_tsak]}\n")
    assert run_cli(status=1).stderr.splitlines() == [
        ".relay/agents.pool.yml:3:34: error: unknown relay tool 'claim_tsak'",
        "      a: {<<: *ok, name: 기획, tools: [claim_tsak]}",
        " " * 39 + "^",  # each Korean syllable is two cells wide
        "  hint: did you mean 'claim_task'?",
    ]


def select_cases(key):
    return [pytest.param(case, id=name) for name, case in CASES.items() if key in case]


def write_case(case):
    write_file(POOL_PATH, PREAMBLE + case["pool"])
    if "session" in case:
        write_file(".relay/session-agents-s.yml", PREAMBLE + case["session"])


def test_each_case_has_exactly_one_expectation():
    assert [
        name for name, case in CASES.items() if ("agents" in case) == ("diagnostics" in case)
    ] == []


@pytest.mark.parametrize("case", select_cases("diagnostics"))
def test_invalid_pool_reports_diagnostics(case):
    write_case(case)
    with pytest.raises(BuildError) as raised:
        build(session="s" if "session" in case else None)
    actual, expected = raised.value.diagnostics, case["diagnostics"]
    assert [diagnostic.line - 1 for diagnostic in actual] == [line for line, _ in expected]
    for diagnostic, (_, expected_message) in zip(actual, expected, strict=True):
        assert expected_message in str(diagnostic)
    assert not Path("dist").exists()


@pytest.mark.parametrize("case", select_cases("agents"))
def test_valid_pool_builds_agents(case):
    write_case(case)
    report = build(session="s" if "session" in case else None)
    assert report.warnings == []
    assert report.built == case["agents"]
    for agent_id, expected in case.get("fields", {}).items():
        directory = Path(report.out, "agents", agent_id)
        actual = read_json(directory / "agent.json") | read_json(directory / "tools.json")
        actual["prompt"] = (directory / "system-prompt.md").read_bytes().decode()
        assert {key: actual[key] for key in expected} == expected
    for agent_id, substrings in case.get("contains", {}).items():
        remainder = Path(report.out, "agents", agent_id, "system-prompt.md").read_text("utf-8")
        for substring in substrings:
            assert substring in remainder
            remainder = remainder.partition(substring)[2]
