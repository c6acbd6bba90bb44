"""An incremental build equals a clean one, after a change of any key."""

import os
import random
import shutil
from contextlib import chdir

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relay_build import BuildError, build
from relay_build.clients import get_setting_fields
from relay_build.core.targets import CLIENT_NAMES, TARGET_NAMES
from relay_build.parse.pool_fields import AGENT_FIELDS, POOL_FIELDS
from relay_build.parse.server_settings import SERVER_KEY_TYPES
from relay_build.parse.settings_file import TOP_LEVEL_TYPES
from relay_build.pipeline.install import install_agents
from tests.helpers import (
    REPOSITORY_ROOT,
    make_agent,
    snapshot_directory,
    write_file,
    write_pool,
    write_settings,
)
from tests.strategies import agent_fields, enter_temporary_directory

AGENT_IDS = ["a", "b", "c", "d"]
POOL_VALUES = {
    "include": [["extra.yml"], ["*.md"]],
    "agents": [],  # AGENT_VALUES
    "language": ["Korean", "Czech"],
    "shared_blocks": [{"me": "{agent_id}"}, {"me": "someone"}],
    "review_checklist": ["One.", "Two."],
}
AGENT_VALUES = {
    "name": ["B", "C"],
    "emoji": ["y", "z"],
    "tools": [["submit_review"], ["submit_review", "claim_task"]],
    "systemPrompt": ["One {{me}}.", "\n", "\0prompt\0"],
    "systemPromptFile": ["prompts/1.txt", "prompts/2.txt"],
    "description": ["One", "\0prompt\0"],
    "tags": [["x", "y"], ["y", "x"]],
    "language": ["", "Japanese"],
    "disabled": [True, False],
    "extends": ["a", "c"],
    "validate_prompt": ["One.", "\0prompt\0"],
    "review_checklist": ["Three.", "Four."],
    "hooks": [{"after_task": "one"}, {"before_task": ["one", "two"]}],
    "mcp_tools": [{"local": ["get"]}, {"local": ["get", "put"], "remote": ["get"]}],
    "builtin_tools": [[], ["read", "shell"]],
    "clients": [],  # CLIENT_VALUES
}
NAMES, NUMBERS, COUNTS, FLAGS = ["p/one", "p/two"], [1, 1.0], [1, 2], [True, False]
CLIENT_VALUES = {
    "claude": {
        **dict.fromkeys(["model", "effort", "color", "initialPrompt"], NAMES),
        **dict.fromkeys(["background", "omitClaudeMd"], FLAGS),
        "permissionMode": ["plan", "default"],
        "skills": [["one"], ["two"]],
        "maxTurns": COUNTS,
        "memory": ["user", "project"],
        "isolation": ["worktree"],
        "autoCompactWindow": [100_000, 200_000],
        "builtin_tools": [["Read", "Bash"], ["Bash", "Read"]],
    },
    "codex": {
        **dict.fromkeys(["model", "model_reasoning_effort"], NAMES),
        **dict.fromkeys(["model_reasoning_summary", "model_verbosity"], NAMES),
        "sandbox_mode": ["read-only", "workspace-write"],
        "builtin_tools": [["read"], ["shell"]],
    },
    "copilot": {
        **dict.fromkeys(["model", "reasoning-effort", "argument-hint", "name"], NAMES),
        **dict.fromkeys(["user-invocable", "disable-model-invocation"], FLAGS),
        "target": ["vscode", "github-copilot"],
        "builtin_tools": [["view"], ["bash"]],
    },
    "gemini": {
        **dict.fromkeys(["model", "display_name"], NAMES),
        **dict.fromkeys(["max_turns", "timeout_mins"], COUNTS),
        "temperature": NUMBERS,
        "builtin_tools": [["read_file"], ["glob"]],
    },
    "opencode": {
        **dict.fromkeys(["model", "variant", "reasoningEffort", "textVerbosity"], NAMES),
        **dict.fromkeys(["temperature", "top_p"], NUMBERS),
        "steps": COUNTS,
        "mode": ["all", "subagent"],
        "hidden": FLAGS,
        "color": ["#112233", "#445566"],
        "permission": [{"bash": "ask"}, {"edit": "ask"}],
        "builtin_tools": [["read"], ["bash"]],
    },
}
SETTINGS_VALUES = {
    "out": ["dist", "./dist"],
    "targets": [["claude"], list(TARGET_NAMES)],
    "templates": ["first", "second"],
    "servers": [],  # SERVER_VALUES
    "gateway": [{"port": 8001}, {"port": 8002}],
    "lint": [{"ignore": []}, {"ignore": ["unused-block"]}],
}
SERVER_VALUES = {
    "local": {
        "command": ["one", "two"],
        "args": [["one"], ["two"]],
        "env": [{"A": "one"}, {"A": "${B:-two}"}],
        "cwd": ["first", "second"],
        "startup_timeout": NUMBERS,
        "tools": [["get", "put"], ["get", "put", "list"]],
        "not_secret": [["A"]],
    },
    "remote": {
        "type": ["sse", "http"],
        "url": ["https://one.example", "https://two.example"],
        "headers": [{"A": "one"}, {"A": "${B}"}],
        "oauth": [True, False],
        "tool_timeout": NUMBERS,
    },
}

agent_entries = st.one_of(
    agent_fields.map(lambda fields: make_agent(**fields)),
    agent_fields.map(lambda fields: make_agent(**fields)),
    st.builds(
        lambda fields, parent: fields | {"extends": parent},
        agent_fields,
        st.sampled_from(AGENT_IDS[:2]),
    ),
    st.just({"disabled": True}),
)
edits = st.tuples(
    st.dictionaries(st.sampled_from(AGENT_IDS), st.none() | agent_entries, max_size=2),
    st.sampled_from(["{agent_id}", "someone"]),
    st.sampled_from([[], [], ["copilot"], ["catalog", "claude"]]),
)


def try_build(**options):
    """The warnings or errors, and every file of the project."""
    try:
        diagnostics, is_built = build(**options).warnings, True
    except BuildError as error:
        diagnostics, is_built = error.diagnostics, False
    return is_built, list(map(str, diagnostics)), snapshot_directory(".")


def assert_equals_clean_build(**options):
    """The clean build runs in a copy without dist/ and without the memo. True if both succeed."""
    before, project = snapshot_directory("."), os.getcwd()
    is_built, diagnostics, files = try_build(**options)
    with enter_temporary_directory():
        shutil.copytree(project, "copy", ignore=shutil.ignore_patterns("dist", ".relay-build"))
        with chdir("copy"):
            clean_result = try_build(**options)
    assert (is_built, diagnostics) == clean_result[:2]
    assert files == (clean_result[2] if is_built else before)
    return is_built


def test_value_tables_cover_every_key():
    assert POOL_VALUES.keys() == POOL_FIELDS.keys()
    assert AGENT_VALUES.keys() == AGENT_FIELDS.keys()
    assert SETTINGS_VALUES.keys() == TOP_LEVEL_TYPES.keys()
    assert {*SERVER_VALUES["local"], *SERVER_VALUES["remote"]} == SERVER_KEY_TYPES.keys()
    for client in CLIENT_NAMES:
        assert CLIENT_VALUES[client].keys() == get_setting_fields(client).keys()


@pytest.mark.parametrize("table", ["pool", "agent", "settings", *SERVER_VALUES, *CLIENT_NAMES])
def test_change_of_any_key_equals_clean_build(table):
    agent = {"extends": "a", "clients": {client: {} for client in CLIENT_NAMES}}
    base = make_agent(tools=["send_message"], mcp_tools={"local": ["get"], "remote": ["get"]})
    pool = {"agents": {"a": base, "b": agent, "c": make_agent()}}
    servers = {"local": {"command": "x"}, "remote": {"url": "https://x.example"}}
    targets = [table, "catalog"] if table in CLIENT_NAMES else ["claude", "catalog"]
    project_settings = {"servers": servers, "targets": targets}
    mapping, values_by_key = {
        "pool": (pool, POOL_VALUES),
        "agent": (agent, AGENT_VALUES),
        "settings": (project_settings, SETTINGS_VALUES),
        **{name: (servers[name], SERVER_VALUES[name]) for name in servers},
        **{name: (agent["clients"][name], CLIENT_VALUES[name]) for name in CLIENT_NAMES},
    }[table]
    write_file(".relay/extra.yml", "agents: {d: {extends: a}}")
    write_file(".relay/e.md", "---\nextends: a\n---\nFive.\n")
    for number, directory in enumerate(["first", "second"], 1):
        write_file(f".relay/prompts/{number}.txt", f"Prompt {number}.")
        write_file(f"{directory}/identity.md.j2", directory + " {{ agent }}")

    def write_inputs():
        write_pool(**pool)
        write_settings(**project_settings)

    write_inputs()
    install_agents(table if table in CLIENT_NAMES and table != "codex" else "gemini")
    for key in random.Random(1).sample(list(values_by_key), len(values_by_key)):
        original = dict(mapping)
        for value in values_by_key[key]:
            mapping[key] = value
            write_inputs()
            assert assert_equals_clean_build(), (key, value)
        mapping.clear()
        mapping.update(original)


def test_deleted_empty_template_directory_equals_clean_build():
    write_pool({"a": make_agent()})
    write_settings(templates="mine")
    os.mkdir("mine")
    build()
    os.rmdir("mine")
    assert not assert_equals_clean_build()


@settings(max_examples=40)
@given(st.lists(edits, min_size=2, max_size=6))
def test_sequence_of_edits_equals_clean_build(steps):
    with enter_temporary_directory():
        agents = {"a": make_agent(), "b": {"extends": "a"}}
        for changes, block, targets in steps:
            agents = {name: entry for name, entry in (agents | changes).items() if entry}
            write_pool(agents, shared_blocks={"me": block})
            assert_equals_clean_build(targets=targets)


def test_copy_of_built_in_template_equals_clean_build():
    write_pool({"a": make_agent(tools=["send_message"])}, language="Korean")
    write_settings(templates="mine")
    os.mkdir("mine")
    build()
    shutil.copy(REPOSITORY_ROOT / "templates/identity.md.j2", "mine")
    assert assert_equals_clean_build()
