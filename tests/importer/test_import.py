"""`import`."""

import json
import os
from pathlib import Path

import pytest
import yaml

from relay_build import BuildError, build, open_bundle
from relay_build.core import relay
from relay_build.importer.agents import import_agents
from relay_build.importer.identifiers import IdAllocator
from tests.helpers import POOL_PATH, make_agent, posix_only, run_cli, write_file, write_pool
from tests.importer.helpers import import_file, import_frontmatter, write_agent_file

OLD = "name: Old, emoji: x, tools: []"


def test_import_converts_directory_of_irregular_files():
    body = "  Indented {{name}} \n\n---\n\ttab ${X}\n"
    write_agent_file(
        "in/web/a.md", "name: next.js\ndescription: Use when: it breaks\nmodel: opus", body
    )
    write_agent_file(
        "in/web/qa.md", 'name: qa\ndescription: Like: this\nuser: "hi"\nContext: x\ncolor: red'
    )
    write_agent_file("in/api/agents/qa.md", "name: QA", "Other.\n")
    write_agent_file("in/copy/qa.md", "name: QA", "Other.\n")
    write_agent_file("in/기획.md", "name: 기획자")
    write_agent_file("in/ux.md", "name: UX Café\nemoji: ☕")
    write_agent_file("in/skills/x/SKILL.md", "name: skill")
    write_file("in/README.md", "# My agents\n")
    result = json.loads(run_cli("import", "in", "--json").stdout)
    assert sorted(result["added"]) == ["agent", "next-js", "qa", "ux-cafe", "web-qa"]
    assert sorted(result["skipped"]) == ["in/README.md", "in/copy/qa.md", "in/skills/x/SKILL.md"]
    assert result["notes"]["in/web/a.md"][0] == "renamed from 'next.js' to 'next-js'"

    bundle = open_bundle(build().out)
    assert bundle["next-js"].system_prompt == body
    assert bundle["next-js"].facts["description"] == "Use when: it breaks"
    assert bundle["ux-cafe"].facts["emoji"] == "☕"
    assert bundle["web-qa"].facts["description"] == 'Like: this\nuser: "hi"\nContext: x'
    text = Path(POOL_PATH).read_text(encoding="utf-8")
    assert "\n        Indented {{name}} \n\n      ---\n" in text
    assert yaml.safe_load(text)["agents"]["next-js"]["clients"] == {"claude": {"model": "opus"}}

    os.rename("in", "moved")
    assert "0 added" in run_cli("import", "moved").stdout
    assert Path(POOL_PATH).read_text(encoding="utf-8") == text


@pytest.mark.parametrize(
    "text",
    [
        f"# top\nagents:  # a\n    old: {{{OLD}, systemPrompt: t}}  # b\n\n# end\nlanguage: ''\n",
        f"x-a: &a {{{OLD}}}\nagents:\n  old:\n    <<: *a\n    systemPrompt: |\n      no newline",
        f"x-a: &a {{{OLD}}}\nagents:\n  old:\n    <<: *a\n    systemPrompt: |+\n      kept\n\n\n",
        f"\ufeffagents:\r\n  old: {{{OLD}, systemPrompt: t}}\r\nshared_blocks:\r\n b: c\r\n...\r\n",
        f"shared_blocks: {{b: c}}\nagents:\n  old: {{{OLD}, systemPrompt: '{{{{b}}}}'}}",
    ],
)
def test_import_preserves_existing_pool_text(text):
    write_file(POOL_PATH, text)
    before = open_bundle(build().out)["old"].system_prompt
    write_agent_file("new.md", "name: new", "Say {{b}} {{agent_id}}.\n")
    run_cli("import", "new.md")
    bundle = open_bundle(build().out)
    assert bundle["old"].system_prompt == before
    assert bundle["new"].system_prompt == "Say {{b}} {{agent_id}}.\n"
    remaining = iter(Path(POOL_PATH).read_bytes())
    assert all(byte in remaining for byte in text.encode())


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("agents: {}", "mandatory blocks"),
        (f"x-a: &a\n  old: {{{OLD}, systemPrompt: t}}\nagents: *a\n", "is an alias"),
        (f"agents:\n  a: {{{OLD}, systemPrompt: t, disabled: no}}", "mandatory blocks"),
        (f"agents: {{a: {{{OLD}, systemPrompt: t}}}}", "inside { }"),
    ],
)
def test_import_rejects_unsupported_pool_before_writing(text, expected_message):
    write_file(POOL_PATH, text)
    write_agent_file("new.md", "name: new")
    assert expected_message in run_cli("import", "new.md", status=1).stderr
    assert Path(POOL_PATH).read_text(encoding="utf-8") == text


def test_import_skips_installed_files():
    run_cli("init")
    run_cli("install", "--target", "claude")
    assert "0 added, 6 skipped" in run_cli("import", ".claude").stdout


@pytest.mark.parametrize(
    ("frontmatter", "expected_message"),
    [
        ("name: a\ndescription: Reads\n  tools: Read", "`tools` .* under `description`"),
        ("name: a\ndescription: Use: it\nTools: Read", "`Tools` .* under `description`"),
        ("name: a\n\x1b[32mtools: Read", "`tools` .* under `name`"),
        ('"permission": deny\nmode: all: yes', "`permission` .* before its first key"),
    ],
)
def test_import_rejects_restriction_hidden_in_invalid_yaml(frontmatter, expected_message):
    write_agent_file("in/a.md", frontmatter)
    with pytest.raises(BuildError, match=expected_message):
        import_agents(["in"])


def test_import_keeps_pool_loadable_by_relay():
    run_cli("init")
    agent, _ = import_frontmatter("claude", "description: New")
    assert agent.extends
    assert (agent.prompt, agent.tools, agent.builtin_tools) == ("Do it.\n", (), None)
    assert (agent.tags, agent.validate_prompt) == ((), None)
    assert not any(agent.hooks.values())
    assert "relay-" not in run_cli("lint").stdout


def test_imported_agent_inherits_no_client_setting_from_base():
    prompt = "".join(f"{{{{{name}}}}}" for name in relay.MANDATORY_BLOCKS)
    clients = {"claude": {"permissionMode": "acceptEdits"}, "codex": {"model": "m"}}
    base = make_agent(systemPrompt=prompt, clients=clients)
    write_pool({"base": base}, shared_blocks=dict.fromkeys(relay.MANDATORY_BLOCKS, "x"))
    agent, _ = import_frontmatter("claude", "model: opus")
    assert (agent.extends, agent.clients) == ("base", {"claude": {"model": "opus"}})


def test_every_client_installs_chosen_ids():
    names = ["Archivist", "general-purpose", "plan", "generalist", "7", "_x", "con", "constructor"]
    for index, name in enumerate(names):
        write_agent_file(f"in/{index}.md", f"name: '{name}'")
    assert list(import_agents(["in"])["added"]) == [
        "archivist", "general-purpose-agent", "plan-agent", "generalist-agent", "7-agent", "x",
        "con-agent", "constructor-agent",
    ]  # fmt: skip
    run_cli("install", "--target", "claude,copilot,gemini,opencode")


def test_id_allocator_probes_each_number_once():
    class CountingSet(set):
        lookup_count = 0

        def __contains__(self, item):
            self.lookup_count += 1
            return super().__contains__(item)

    allocator = IdAllocator(())
    allocator._used_ids = used_ids = CountingSet()
    assert len({allocator.allocate_id("a" * 60, "in/a.md") for _ in range(1000)}) == 1000
    assert used_ids.lookup_count < 5000


def test_import_notes_prompt_that_client_cannot_install():
    _, notes = import_file(write_agent_file("a.md", "name: a", "Open {{cwd}}.\n"))
    assert "not installable: copilot cannot pass '{{cwd}}'" in notes


def test_copilot_display_name_survives_import_and_install():
    path = write_agent_file(".github/agents/cs.agent.md", "name: C# Expert")
    run_cli("import", str(path))
    run_cli("install", "--target", "copilot", "--adopt")
    assert 'name: "C# Expert"\n' in Path(path).read_text("utf-8")


@posix_only
def test_import_follows_symlinked_directories_once():
    write_agent_file("shared/a.md", "mode: all")
    Path("in/.opencode").mkdir(parents=True)
    Path("in/.opencode/agents").symlink_to("../../shared")
    Path("shared/loop").symlink_to("../in")
    result = import_agents(["in"])
    assert (result["added"], result["skipped"]) == ({"a": "in/.opencode/agents/a.md"}, {})


@posix_only
def test_import_keeps_pool_mode_despite_umask():
    write_pool({"old": make_agent()}).chmod(0o666)
    write_agent_file("new.md", "name: new")
    run_cli("import", "new.md", umask=0o077)
    assert Path(POOL_PATH).stat().st_mode & 0o777 == 0o666


def test_import_flushes_pool_before_replacing_it(monkeypatch):
    old_data = write_pool({"old": make_agent()}).read_bytes()
    write_agent_file("new.md", "name: new")
    contents_at_flush = []
    monkeypatch.setattr(
        os, "fsync", lambda _: contents_at_flush.append(Path(POOL_PATH).read_bytes())
    )
    import_agents(["new.md"])
    assert contents_at_flush[0] == old_data


@pytest.mark.parametrize(
    ("path", "expected_message"), [("in", "found no"), ("missing", "missing: error: ")]
)
def test_import_fails_without_agent_files(path, expected_message):
    write_file("in/README.md", "Hello.")
    assert expected_message in run_cli("import", path, status=1).stderr
    assert not Path(POOL_PATH).exists()
