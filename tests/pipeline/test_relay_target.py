"""`install --target relay`: the generated pool that relay reads."""

from pathlib import Path

import pytest
import yaml

from relay_build import build
from tests.helpers import POOL_PATH, make_agent, run_cli, write_file, write_pool

SOURCE_PATH = ".relay/pool.yml"
APPENDED_AGENT = (
    "\n  # Added for one task\n  qa: {name: QA, emoji: x, tools: [], systemPrompt: Test.}\n"
)
SKILL_AGENTS = f"""
  # Added for: market research
  researcher:
    name: Research Analyst
    emoji: "x"
    tools: []

    systemPrompt: |
      Read.

      {{{{evidence}}}}{{{{tone}}}}{APPENDED_AGENT}
"""


@pytest.fixture
def generated_pool():
    write_pool({"a": make_agent()}, SOURCE_PATH)
    run_cli("install", "--target", "relay")
    return Path(POOL_PATH)


def read_agent_ids(path):
    return {"a", "b", "qa"}.intersection(yaml.safe_load(path.read_bytes())["agents"])


def test_build_keeps_generated_pool_current(generated_pool):
    write_pool({"b": make_agent()}, SOURCE_PATH)
    assert build().installs == {"relay": "refreshed"}
    assert read_agent_ids(generated_pool) == {"b"}
    assert not build(check=True).stale


def test_source_cannot_be_generated_file():
    write_pool({"a": make_agent()})
    assert f"rename it to {SOURCE_PATH}" in run_cli("install", "--target", "relay", status=1).stderr


def test_handwritten_pool_is_replaced_only_with_backup():
    write_pool({"a": make_agent()}, SOURCE_PATH)
    handwritten = write_pool({"b": make_agent()}).read_bytes()
    assert "--adopt" in run_cli("install", "--target", "relay", "--force", status=1).stderr
    assert Path(POOL_PATH).read_bytes() == handwritten
    run_cli("install", "--target", "relay", "--adopt")
    assert Path(".relay/backup", POOL_PATH).read_bytes() == handwritten


def test_build_names_appended_agent(generated_pool):
    write_file(generated_pool, edited := generated_pool.read_bytes() + APPENDED_AGENT.encode())
    error = run_cli(status=1).stderr
    assert "agents that the source lacks: 'qa'" in error
    assert f"relay-build import {POOL_PATH}" in error
    assert generated_pool.read_bytes() == edited


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("next_line", ["  a:\n", "  b:\n", "END"])
def test_build_continues_after_added_agents_are_imported(next_line, newline):
    blocks = {"evidence": "Cite.\n\n# Sources\n"}
    agents = {"a": make_agent(), "b": make_agent(systemPrompt="One.\n\n  \n# Two\n")}
    write_pool(agents, SOURCE_PATH, shared_blocks=blocks)
    run_cli("install", "--target", "relay")
    text = Path(POOL_PATH).read_text(encoding="utf-8") + "END"
    text = text.replace(next_line, SKILL_AGENTS + next_line).removesuffix("END")
    text = text.replace("\nshared_blocks:\n", "\nshared_blocks:\n  tone: |\n    Be brief.\n\n")
    edited = write_file(POOL_PATH, text.replace("\n", newline)).read_bytes()
    write_pool(agents | {"a": make_agent(name="Renamed")}, SOURCE_PATH, shared_blocks=blocks)

    assert "the source lacks: 'qa', 'researcher'" in run_cli(status=1).stderr
    run_cli("import", POOL_PATH)
    (backup,) = build().backups
    assert Path(backup).read_bytes() == edited
    prompt = Path("dist/agents/researcher/system-prompt.md").read_text(encoding="utf-8")
    assert prompt == "Read.\n\nCite.\n\n# Sources\nBe brief.\n"
    assert read_agent_ids(Path(POOL_PATH)) == {"a", "b", "qa"}
    assert not build(check=True).stale


def test_agent_removed_from_source_is_not_reported_as_appended(generated_pool):
    write_file(generated_pool, generated_pool.read_bytes() + APPENDED_AGENT.encode())
    write_pool({"b": make_agent()}, SOURCE_PATH)
    assert "the source lacks: 'qa'\n" in run_cli(status=1).stderr


def test_other_edit_beside_imported_agent_still_stops_build(generated_pool):
    text = generated_pool.read_text(encoding="utf-8")
    write_file(generated_pool, text.replace("Work.", "Rest.") + APPENDED_AGENT)
    write_pool({"a": make_agent(), "qa": make_agent()}, SOURCE_PATH)
    assert "edited since it was built" in run_cli(status=1).stderr


def test_remove_deletes_generated_pool(generated_pool):
    run_cli("install", "--target", "relay", "--remove")
    assert not generated_pool.exists()
    assert Path(SOURCE_PATH).exists()


def test_remove_keeps_handwritten_pool_that_replaced_generated_one(generated_pool):
    handwritten = write_pool({"b": make_agent()}).read_bytes()
    run_cli("install", "--target", "relay", "--remove", "--force")
    assert generated_pool.read_bytes() == handwritten


def test_force_keeps_handwritten_pool_that_replaced_generated_one(generated_pool):
    handwritten = write_pool({"b": make_agent()}).read_bytes()
    assert "--adopt" in run_cli("--force", status=1).stderr
    assert generated_pool.read_bytes() == handwritten
