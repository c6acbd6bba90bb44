"""`diff` between bundles, archives and the work tree."""

import json
import shutil

import pytest

from relay_build import build
from relay_build.operations import diff
from tests.helpers import (
    POOL_PATH,
    REPOSITORY_ROOT,
    make_agent,
    run_cli,
    write_file,
    write_pool,
    write_settings,
)


def list_changes(base="dist", head=None):
    return diff.compare_snapshots(*diff.load_snapshots(str(base), head, None))


def compare_pools(old_agents, new_agents):
    write_pool(old_agents)
    build()
    write_pool(new_agents)
    return list_changes()


def test_text_lists_gains_first():
    write_pool({"a": make_agent(tools=["get_messages"], clients={"claude": {"model": "haiku"}})})
    run_cli("pack", "-o", "old.zip")
    fields = {"hooks": {"after_task": "./deploy"}, "clients": {"claude": {"model": "opus"}}}
    write_pool({"a": make_agent(tools=["create_task"], systemPrompt="Ship.", **fields)})
    assert run_cli("diff", "old.zip", "--fail-on-gain", status=1).stdout == (
        "Gained tools\n  a\n    + create_task\n\n"
        "Hooks\n  a\n    @@ after_task\n    + ./deploy\n\n"
        "Lost tools\n  a\n    - get_messages\n\n"
        "Models\n  a\n    @@ clients.claude.model\n    - haiku\n    + opus\n\n"
        "Prompts\n  a\n    @@ line 1\n    - Work.\n    + Ship.\n"
        "\n      Your `agent_id`, wherever a relay tool asks for it, is `a`.\n"
    )


def test_gain_fails_only_on_request():
    compare_pools({"a": make_agent(builtin_tools=[])}, {"a": make_agent(builtin_tools=["web"])})
    assert json.loads(run_cli("diff", "dist", "--json").stdout) == {
        "has_gains": True,
        "changes": [
            {
                "kind": "gained_tools",
                "subject": "",
                "removed": [],
                "added": ["built-in/web"],
                "is_gain": True,
                "agents": ["a"],
            }
        ],
    }


@pytest.mark.parametrize("gateway", [{}, {"gateway": {"port": 8737}}], ids=["direct", "gateway"])
def test_bundle_equals_its_pool(gateway):
    servers = {
        "local": {
            "command": "x",
            "args": ["${A:-b}", "<c>", "${A:-$}B"],
            "cwd": "d",
            "tool_timeout": 9,
        },
        "remote": {
            "url": "https://x.example",
            "headers": {"A": "${A}"},
            "oauth": {"client_id": "a"},
        },
    }
    write_settings(servers=servers, **gateway)
    grants = {"tools": ["update_task"], "mcp_tools": {"local": ["t"], "remote": ["t"]}}
    write_pool({"a": make_agent(**grants), "b": make_agent(builtin_tools=["read", "shell"])})
    build(targets=["claude", "codex", "copilot", "gemini", "opencode"])
    assert run_cli("diff", "dist", "--fail-on-gain").stdout == "No agent changes.\n"


def test_bundle_of_version_0_1_differs_from_its_pool_only_in_prompts():
    fixture = REPOSITORY_ROOT / "tests/fixtures/client-settings-0.1"
    write_file(POOL_PATH, (fixture / "agents.pool.yml").read_bytes())
    assert [
        change for change in list_changes(fixture / "bundle.zip") if change.kind != "prompts"
    ] == []


@pytest.mark.parametrize(
    ("old_fields", "new_fields", "is_gain"),
    [
        ({"hooks": {"after_task": "a"}}, {"hooks": {"after_task": "b"}}, True),
        ({"hooks": {"after_task": "a"}}, {"hooks": {"before_task": "a"}}, True),
        ({"hooks": {"after_task": ["a", "b"]}}, {"hooks": {"after_task": "a"}}, False),
        ({"clients": {"claude": {"builtin_tools": ["Read"]}}}, {}, True),
        ({}, {"builtin_tools": ["read"]}, False),
        ({}, {"description": "New."}, False),
    ],
)
def test_agent_change_is_classified(old_fields, new_fields, is_gain):
    changes = compare_pools({"a": make_agent(**old_fields)}, {"a": make_agent(**new_fields)})
    assert changes
    assert any(change.is_gain for change in changes) == is_gain


@pytest.mark.parametrize(
    ("values", "expected_line", "is_gain"),
    [
        ({"args": ["a b"]}, "command: x 'a b'", True),
        ({"env": {"NODE_OPTIONS": "-r a"}}, "env.NODE_OPTIONS: -r a", True),
        ({"cwd": "other"}, "cwd: other", True),
        ({"tool_timeout": 5}, "tool_timeout: 5", False),
    ],
)
def test_server_change_is_classified(values, expected_line, is_gain):
    write_settings(servers={"s": {"command": "x"}})
    write_pool({name: make_agent(mcp_tools={"s": [name]}) for name in "ab"})
    build()
    write_settings(servers={"s": {"command": "x", **values}})
    [change] = list_changes()
    assert (change.added, change.is_gain, change.agents) == ((expected_line,), is_gain, ("a", "b"))


def test_oauth_scope_is_a_gain_between_projects():
    write_pool({"a": make_agent(mcp_tools={"s": ["t"]})})
    write_settings(servers={"s": {"url": "http://x", "oauth": {"scopes": ["read"]}}})
    shutil.copytree(".relay", "old/.relay")
    write_settings(servers={"s": {"url": "http://x", "oauth": {"scopes": ["read", "admin"]}}})
    [change] = list_changes("old")
    assert (change.added, change.is_gain) == (("oauth.scopes: admin",), True)


def test_relay_command_is_compared_behind_gateway():
    write_pool({"a": make_agent(tools=["get_messages"])})
    write_settings(gateway={"port": 8737})
    build()
    write_settings(gateway={"port": 8737}, servers={"relay": {"command": "other"}})
    [change] = list_changes()
    assert (change.subject, change.added, change.is_gain) == ("relay", ("command: other",), True)


def test_added_and_removed_agents_gain_and_lose_their_tools():
    old, new = make_agent(builtin_tools=["read"]), make_agent(builtin_tools=["web"])
    changes = compare_pools({"a": old}, {"b": new})
    assert [(c.kind, c.agents, c.removed + c.added) for c in changes] == [
        ("gained_tools", ("b",), ("built-in/web",)),
        ("lost_tools", ("a",), ("built-in/read",)),
        ("added_agents", ("b",), ()),
        ("removed_agents", ("a",), ()),
        ("prompts", ("b",), ("Work.",)),
    ]


def test_inherited_change_is_listed_once():
    children = {
        f"c{index:02}": {"extends": "base", "systemPrompt": f"Part {index}.\n{{{{rule}}}}"}
        for index in range(99)
    }
    base = make_agent(tools=["claim_task", "create_task"], systemPrompt="{{rule}}")
    write_pool({"base": base, **children}, shared_blocks={"rule": "Ask, {agent_id}."})
    build()
    base["tools"] = ["claim_task"]
    write_pool({"base": base, **children}, shared_blocks={"rule": "Act, {agent_id}."})
    changes = list_changes()
    assert [(len(change.agents), change.removed, change.added) for change in changes] == [
        (100, ("create_task",), ()),
        (100, ("Ask, {agent_id}.",), ("Act, {agent_id}.",)),
    ]
    assert "  100 agents: base, c00, " in diff.format_text(changes)


def test_markdown_keeps_pool_text_inside_its_code_block():
    new = make_agent(systemPrompt="```\n<img src=x> @all\u202e\x1b[2J")
    text = diff.format_markdown(compare_pools({"a_": make_agent()}, {"a_": new}))
    assert text.endswith(
        "### Prompts\n\na\\_\n\n````diff\n@@ line 1\n- Work.\n+ ```\n"
        "+ <img src=x> @all\\u202e\\x1b[2J\n````"
    )


def test_markdown_fits_a_comment():
    new = make_agent(builtin_tools=["web"], systemPrompt="A long line.\n" * 9000)
    text = diff.format_markdown(compare_pools({"a": make_agent(builtin_tools=[])}, {"a": new}))
    assert len(text) < 65_536
    assert "+ built-in/web" in text
    assert "```\n\n**The rest does not fit" in text


def test_unknown_side_is_an_error():
    write_pool({"a": make_agent()})
    assert "'nowhere' is not a git revision" in run_cli("diff", "nowhere", status=1).stderr


def test_reordered_opencode_rules_are_a_gain():
    def make_agents(*patterns):
        actions = {"rm *": "deny", "*": "allow"}
        permission = {"bash": {pattern: actions[pattern] for pattern in patterns}}
        return {"a": make_agent(clients={"opencode": {"permission": permission}})}

    changes = compare_pools(make_agents("*", "rm *"), make_agents("rm *", "*"))
    assert changes[0].added == ('opencode:bash[{"rm *": "deny", "*": "allow"}]',)
    assert changes[0].is_gain
