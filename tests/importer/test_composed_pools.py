"""`import` of a pool file, and into a pool with includes."""

from pathlib import Path

from relay_build.importer.agents import import_agents
from tests.helpers import POOL_PATH, dump_yaml, make_agent, run_cli, write_file, write_pool
from tests.importer.helpers import load_agents, write_agent_file

SOURCE_PATH = ".relay/pool.yml"
APPENDED_AGENT = """
  # Added for: the migration
  dba:
    name: DBA
    emoji: x
    tools: [claim_task]
    hooks: {after_task: make check}
    systemPrompt: |
      Own the schema.
      {{on_each_spawn}}{{declaring_end}}{{core_rules}}
"""


def test_import_writes_markdown_agent_into_included_directory():
    pool_text = "include: [agents/*.md]\n"
    write_file(SOURCE_PATH, pool_text)
    write_agent_file("in/new.md", "name: new\ntools: Read, Grep, Glob", "Say {{x}}.\n")
    import_agents(["in"])
    assert Path(SOURCE_PATH).read_text(encoding="utf-8") == pool_text
    assert Path(".relay/agents/new.md").read_text(encoding="utf-8").endswith("---\nSay {{x}}.\n")
    assert load_agents()["new"].builtin_tools == ("read",)


def test_second_import_recognizes_origin_of_markdown_agent():
    write_file(SOURCE_PATH, "include: [agents/**/*.md]\n")
    write_agent_file("new.md", "name: new")
    import_agents(["new.md"])
    write_agent_file("new.md", "name: new", "Edited.\n")
    assert import_agents(["new.md"])["skipped"] == {"new.md": "already in the pool as 'new'"}


def test_import_adds_missing_keys_to_including_file():
    write_file(SOURCE_PATH, "include: [base.yml]")
    write_pool({"old": make_agent()}, ".relay/base.yml", shared_blocks={"x": "block"})
    write_agent_file("new.md", "name: new", "Say {{x}}.\n")
    import_agents(["new.md"])
    assert load_agents()["new"].prompt == "Say {{x}}.\n"


def test_import_brings_appended_agent_back_into_source():
    write_pool({"old": make_agent()}, SOURCE_PATH, shared_blocks={"core_rules": "Be brief."})
    run_cli("install", "--target", "relay")
    write_file(POOL_PATH, Path(POOL_PATH).read_bytes() + APPENDED_AGENT.encode())
    result = import_agents([POOL_PATH])
    assert (result["added"], result["skipped"]) == ({"dba": POOL_PATH}, {})
    agent = load_agents()["dba"]
    assert (agent.prompt, agent.tools) == ("Own the schema.\nBe brief.\n", ("claim_task",))
    assert agent.hooks["after_task"] == ("make check",)
    assert "{{core_rules}}" in Path(SOURCE_PATH).read_text(encoding="utf-8")
    run_cli()
    run_cli("--check")


def test_import_of_generated_pool_skips_agent_deleted_from_source():
    write_pool({"kept": make_agent(), "deleted": make_agent()}, SOURCE_PATH)
    run_cli("install", "--target", "relay")
    write_pool({"kept": make_agent()}, SOURCE_PATH)
    result = import_agents([POOL_PATH])
    assert result["added"] == {}
    assert "the source no longer has it" in result["skipped"][f"{POOL_PATH}#deleted"]


def test_import_of_other_pool_keeps_resolved_values():
    write_pool({"old": make_agent()}, language="Korean", shared_blocks={"rule": "Ours."})
    agents = {
        "old": make_agent(tools=["claim_task"], builtin_tools=[], systemPrompt="{{rule}}"),
        "child": {"extends": "old"},
    }
    write_file("other.yml", dump_yaml({"shared_blocks": {"rule": "Theirs."}, "agents": agents}))
    result = import_agents(["other.yml"])
    assert result["skipped"] == {"other.yml#old": "the pool has a different agent with this id"}
    child = load_agents()["child"]
    assert (child.prompt, child.language) == ("Theirs.", None)
    assert (child.tools, child.builtin_tools) == (("claim_task",), ())
