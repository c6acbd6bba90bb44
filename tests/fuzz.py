"""python -m tests.fuzz pool|includes|markdown|import [libFuzzer options]

Only a diagnostic may be raised.
"""

import os
import shutil
import sys
from contextlib import suppress

import atheris

from tests.helpers import POOL_PATH, REPOSITORY_ROOT, write_file

with atheris.instrument_imports(include=["relay_build", "tomllib"]):
    from relay_build import BuildError
    from relay_build.clients import get_adapter
    from relay_build.core.diagnostics import DiagnosticCollector
    from relay_build.core.source import SessionFile, SourceFile
    from relay_build.core.targets import CLIENT_NAMES, TARGET_NAMES
    from relay_build.importer.agents import import_agents
    from relay_build.lint.rules import lint_project
    from relay_build.parse.pool_fields import AGENT_FIELDS, POOL_FIELDS
    from relay_build.pipeline.loader import load_validated_project
    from relay_build.pipeline.project import load_project
    from relay_build.pipeline.renderer import create_agent_renderer
    from relay_build.render.relay_pool import render_relay_pool

    for name in CLIENT_NAMES:
        get_adapter(name)

SMALL_POOL = b"""\
shared_blocks: {b: "{agent_id}"}
x-a: &a {name: A, emoji: x, tools: [send_message]}
agents:
  a:
    <<: *a
    hooks: {after_task: [make]}
    clients: {opencode: {steps: 2}, codex: {builtin_tools: read}}
    systemPrompt: |
      Do {{b}}.
  c: {extends: a, language: !!str no, mcp_tools: {docs: [find]}, builtin_tools: []}
"""
AGENT_FILES = [
    b"---\nname: a.b\ndescription: Use: it\ntools: Read, mcp__docs__find\nmodel: opus\n---\n{{x}}",
    b"---\nname: a\ntools: [Bash(rm:*), mcp__relay__*]\ndisallowedTools: Edit\n---\n\n  text\n",
    b'name = "a"\ndeveloper_instructions = "x"\nsandbox_mode = "read-only"\nweb_search = "disabled"'
    b'\n[features]\nshell_tool = false\n[mcp_servers.docs]\nenabled_tools = ["find"]\n',
]
MARKDOWN_AGENTS = [
    b"---\nname: A\nemoji: x\ntools: [claim_task]\n---\n\nDo {{b}}.\n\n---\n",
    b"---\r\nextends: a\r\n\t\r\ntags: {add: &x:y t}\r\ndescription: >\r\n \tx\r\n---\r\n{{super}}",
]
# The contents of these files, in order, joined by FILE_SEPARATOR.
INCLUDED_PATHS = ["pool.yml", "base.yml", "team/more.yml", "team/m.md", "prompt.txt", "pool.lock"]
INCLUDED_FILES = [
    b"include: [base.yml, '**/*.yml']\nlanguage: ko\n"
    b"agents: {a: {extends: a, tools: {remove: [send_message]}, systemPromptFile: prompt.txt}}",
    SMALL_POOL,
    b"include: [../base.yml, '*.md']\nagents: {c: {disabled: true}}\n"
    b"#include: {git: ../x, ref: v1, path: a.yml}",
    MARKDOWN_AGENTS[1],
    b"{{super}} {{b}}\n",
    b'{"format": 1, "sources": [{"git": "x", "ref": "v1", "commit": "%s", "paths": ["a.yml"], '
    b'"files": {"a.yml": ""}}]}' % (b"0" * 40),
]
FILE_SEPARATOR = b"\n#file\n"
DICTIONARY_WORDS = [
    *POOL_FIELDS,
    *AGENT_FIELDS,
    *CLIENT_NAMES,
    "null",
    "false",
    "{{b}}",
    "{{super}}",
    "{add: [], remove: []}",
    "---",
    "../",
    "**/",
    "<<: ",
    "${X}",
]
SEPARATOR = b"\n#session\n"


def read_pool(data):
    """Parse `data`; if it is valid, also lint it and render it for every target."""
    pool, _, session = data.partition(SEPARATOR)
    session_file = SessionFile("s", SourceFile("s.yml", session)) if session else None
    project, diagnostics = load_project(POOL_PATH), DiagnosticCollector()
    loaded = load_validated_project(project, session_file, SourceFile(POOL_PATH, pool))
    lint_project(loaded, (), diagnostics)
    renderer = create_agent_renderer(loaded, diagnostics)
    for agent in loaded.team.agents.values():
        renderer.render_bundle_files(agent, TARGET_NAMES)
        for client in CLIENT_NAMES:
            renderer.render_install_files(agent, client)
    renderer.render_shared_files(TARGET_NAMES)


def read_composed_pool(files):
    """If `files` are a valid pool, the pool generated for relay must have the same prompts."""
    for path, data in files.items():
        write_file(f"composed/.relay/{path}", data)
    project = load_project("composed/.relay/pool.yml")
    loaded = load_validated_project(project)
    lint_project(loaded, (), DiagnosticCollector())
    source = SourceFile(project.pool_path, render_relay_pool(loaded.pool))
    try:
        generated = load_validated_project(project, None, source).pool.agents
    except BuildError as error:
        raise AssertionError(f"the generated pool is invalid: {error}") from None
    assert all(generated[key].prompt == agent.prompt for key, agent in loaded.pool.agents.items())


def read_includes(data):
    contents = [*data.split(FILE_SEPARATOR), *[b""] * len(INCLUDED_PATHS)]
    read_composed_pool(dict(zip(INCLUDED_PATHS, contents, strict=False)))


def read_markdown_agent(data):
    read_composed_pool({"pool.yml": b"include: m.md\n" + SMALL_POOL, "m.md": data})


def import_file(data):
    for name in ("in/a.md", "in/a.toml"):
        write_file(name, data)
    write_file(POOL_PATH, SMALL_POOL)
    try:
        import_agents(["in"])
    except BuildError as error:
        assert "found no" in str(error), f"an imported agent failed the round trip: {error}"


def run_target(data):
    with suppress(BuildError):
        target(data)


example = (REPOSITORY_ROOT / "agents.pool.example.yml").read_bytes()
session = SMALL_POOL + SEPARATOR + b"language: ko\nagents: {a: {}, d: {extends: c}}"
targets = {
    "pool": (read_pool, [SMALL_POOL, session, example]),
    "includes": (read_includes, [FILE_SEPARATOR.join(INCLUDED_FILES)]),
    "markdown": (read_markdown_agent, MARKDOWN_AGENTS),
    "import": (import_file, AGENT_FILES),
}
target, seeds = targets[sys.argv[1]]
corpus = REPOSITORY_ROOT / ".cache/fuzz" / sys.argv[1]
for number, seed in enumerate(seeds):
    write_file(corpus / f"seed-{number}", seed)

scratch = f"{corpus}-project"
shutil.rmtree(scratch, ignore_errors=True)
os.makedirs(scratch)
os.chdir(scratch)
for root in (".", "composed"):
    write_file(f"{root}/.relay/build.toml", '[servers.docs]\nurl = "https://docs.example/mcp"\n')
write_file("words", "".join(f'"{word}"\n' for word in DICTIONARY_WORDS))
options = ["-max_total_time=600", "-timeout=10", "-dict=words", *sys.argv[2:]]
atheris.Setup([sys.argv[0], str(corpus), *options], run_target)
atheris.Fuzz()
