"""The context of prompt changes in `diff`, and session files."""

import shutil

import pytest

from tests.helpers import make_agent, run_cli, write_file, write_pool

SESSION_PATH = ".relay/session-agents-s.yml"
POOL_AGENTS = {"a": make_agent(tools=["get_messages"], systemPrompt="{{rule}}")}


def write_session_pool(agents=POOL_AGENTS):
    write_pool(agents, shared_blocks={"rule": "Ask, {agent_id}."})


def test_shared_prompt_change_has_only_shared_context():
    def write_prompts(line):
        prompts = {name: f"Far.\nOnly {name}.\nAbove.\n{line}\nOne.\nTwo.\nFar." for name in "ab"}
        write_pool({name: make_agent(systemPrompt=text) for name, text in prompts.items()})

    write_prompts("Old.")
    run_cli()
    write_prompts("New.")
    assert run_cli("diff", "dist").stdout == (
        "Prompts\n  a, b\n    @@\n      Above.\n    - Old.\n    + New.\n      One.\n      Two.\n"
    )


@pytest.mark.parametrize(
    ("old_entries", "new_entries", "expected"),
    [
        (None, {"a": {}, "a2": {"extends": "a"}}, "No agent changes.\n"),
        (
            None,
            {"a2": {"extends": "a", "tools": {"add": ["create_task"]}}},
            "Gained tools\n  s/a2\n    + create_task\n",
        ),
        (
            {"a": {"tools": []}},
            {"a": {"hooks": {"after_task": "x"}}},
            "Gained tools\n  s/a\n    + get_messages\n\nHooks\n  s/a\n    @@ after_task\n    + x\n",
        ),
        (None, {"a": {"systemPrompt": "Act."}}, "Prompts\n  s/a\n    @@ line 1\n    + Act.\n"),
        (None, {"b": {"extends": "missing"}}, "No agent changes.\n"),
    ],
)
def test_session_change_is_listed(old_entries, new_entries, expected):
    write_session_pool()
    if old_entries:
        write_pool(old_entries, SESSION_PATH)
    shutil.copytree(".relay", "old/.relay")
    write_pool(new_entries, SESSION_PATH)
    status = int("Gained" in expected)
    assert run_cli("diff", "old", "--fail-on-gain", status=status).stdout == expected


def test_change_that_session_inherits_is_listed_for_pool_only():
    write_session_pool()
    write_file(SESSION_PATH, "agents: {a2: {extends: a}}")
    shutil.copytree(".relay", "old/.relay")
    write_session_pool({"a": POOL_AGENTS["a"] | {"tools": ["get_messages", "create_task"]}})
    assert run_cli("diff", "old").stdout == "Gained tools\n  a\n    + create_task\n"
