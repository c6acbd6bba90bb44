"""List edits, `{{super}}`, the merging of `clients`, and the warning about a session's gains."""

import pytest

from relay_build import BuildError
from relay_build.pipeline.loader import load_validated_project
from relay_build.pipeline.project import load_project
from tests.helpers import POOL_PATH, make_agent, write_file, write_pool, write_settings

READ_ONLY = {"claude": {"builtin_tools": ["Read"]}}
GRANTS = {"docs": ["find", "read"], "db": ["query"]}


@pytest.fixture(autouse=True)
def declare_servers(project):
    docs = {"command": "docs", "tools": ["find", "read", "write"]}
    write_settings(servers={"docs": docs, "db": {"command": "db"}})


def resolve_child(parent_fields, child_fields, **top_level_fields):
    agents = {"parent": make_agent(**parent_fields), "child": {"extends": "parent"} | child_fields}
    write_pool(agents, **top_level_fields)
    return load_validated_project(load_project()).pool.agents["child"]


@pytest.mark.parametrize(
    ("key", "inherited", "declared", "expected"),
    [
        ("tools", ["send_message"], {"add": "claim_task"}, ("claim_task", "send_message")),
        ("tools", ["send_message"], {"remove": ["send_message", "claim_task"]}, ()),
        ("tags", ["z", "y"], {"add": ["a", "z"], "remove": ["y"]}, ("z", "a")),
        ("tags", None, {"add": ["a"]}, ("a",)),
        ("builtin_tools", ["read"], {"add": ["web"]}, ("read", "web")),
        ("builtin_tools", None, {"remove": ["shell", "write"]}, ("read", "web")),
        ("builtin_tools", None, {"add": ["web"]}, None),
        (
            "mcp_tools",
            GRANTS,
            {"docs": {"remove": ["read"]}},
            {"db": ("query",), "docs": ("find",)},
        ),
        ("mcp_tools", GRANTS, {"docs": [], "db": {"add": ["a"]}}, {"db": ("a", "query")}),
        ("mcp_tools", GRANTS, {"docs": ["write"]}, {"docs": ("write",)}),
    ],
)
def test_list_edit_changes_the_inherited_value(key, inherited, declared, expected):
    assert getattr(resolve_child({key: inherited}, {key: declared}), key) == expected


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tools": {"add": ["clam_task"]}}, "did you mean 'claim_task'"),
        ({"tools": {"remove": ["clam_task"]}}, "did you mean 'claim_task'"),
        ({"builtin_tools": {"remove": ["shel"]}}, "did you mean 'shell'"),
        ({"mcp_tools": {"docs": {"remove": ["fnid"]}}}, "did you mean 'find'"),
        ({"mcp_tools": {"db": {"remove": ["qeury"]}}}, "did you mean 'query'"),
        ({"tags": {"remove": ["bakend"]}}, "did you mean 'backend'"),
        ({"tools": {"remvoe": ["claim_task"]}}, "expected add or remove"),
        ({"tools": {"add": ["claim_task"], "remove": ["claim_task"]}}, "in both"),
        ({"builtin_tools": {}}, "write .. for an empty list"),
    ],
)
def test_invalid_list_edit_is_an_error(fields, message):
    with pytest.raises(BuildError, match=message):
        resolve_child({"mcp_tools": GRANTS, "tags": ["backend"]}, fields)


@pytest.mark.parametrize("fields", [{"builtin_tools": {"add": ["read"]}}, {"tools": {"add": []}}])
def test_list_edit_without_a_parent_is_an_error(fields):
    with pytest.raises(BuildError, match="no inherited value"):
        resolve_child(fields, {})


@pytest.mark.parametrize(
    ("parent_prompt", "child_prompt", "blocks", "expected"),
    [
        ("One.\n", "{{super}}\nTwo {{x}}.\n", {}, "One.\nTwo {{x}}.\n"),
        ("One.\n\n", "{{super}}|{{super}}", {}, "One.\n|One.\n"),
        ("{agent_id} {{b}}", "{{super}}!", {"b": "{agent_id} {{b}}\n"}, "{agent_id} child {{b}}!"),
        ("One.", "{{super}}", {"super": "Block."}, "Block."),
        ("{{super}}", "{{super}}!", {}, "{{super}}!"),
    ],
)
def test_super_is_the_parents_prompt(parent_prompt, child_prompt, blocks, expected):
    parent, child = {"systemPrompt": parent_prompt}, {"systemPrompt": child_prompt}
    assert resolve_child(parent, child, shared_blocks=blocks).prompt == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"clients": {"claude": {"model": "m"}}}, {"builtin_tools": ("Read",), "model": "m"}),
        ({"clients": {"codex": {"model": "m"}}}, {"builtin_tools": ("Read",)}),
        ({"clients": {"claude": {"builtin_tools": None}}}, {}),
        ({"clients": {"claude": None}}, None),
        ({"clients": None}, None),
        ({"builtin_tools": []}, {}),
        ({"builtin_tools": [], "clients": READ_ONLY}, {"builtin_tools": ("Read",)}),
        ({"builtin_tools": {"remove": ["web"]}}, {"builtin_tools": ("Read",)}),
        ({"builtin_tools": {"remove": ["read"]}}, {"builtin_tools": ()}),
        ({"builtin_tools": {"add": ["web"]}}, {"builtin_tools": ("Read", "WebFetch", "WebSearch")}),
    ],
)
def test_clients_merge_by_client_and_key(fields, expected):
    assert resolve_child({"clients": READ_ONLY}, fields).clients.get("claude") == expected


@pytest.mark.parametrize("value", ["", "{claude: }", "{claude: {builtin_tools: }}"])
def test_blank_client_setting_keeps_the_parents_allowlist(value):
    path = write_pool({"parent": make_agent(clients=READ_ONLY)})
    write_file(
        POOL_PATH, path.read_text() + f"  child:\n    extends: parent\n    clients: {value}\n"
    )
    agents = load_validated_project(load_project()).pool.agents
    assert agents["child"].clients == agents["parent"].clients


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({"a": {"tools": [], "builtin_tools": [], "name": "B"}, "new": make_agent()}, []),
        ({"a": {"tools": ["claim_task"]}}, ["'a' gains claim_task over the pool's 'a'"]),
        ({"a": {"mcp_tools": {"db": ["drop"]}}}, ["'a' gains db/drop over the pool's 'a'"]),
        (
            {"a": {"clients": {"claude": {"builtin_tools": ["Read", "Bash"]}}}},
            ["'a' gains claude:Bash over the pool's 'a'"],
        ),
        (
            {"b": {"extends": "a"}, "c": {"extends": "b", "builtin_tools": {"add": ["web"]}}},
            ["'c' gains built-in/web over the pool's 'a'"],
        ),
    ],
)
def test_session_entry_that_grants_more_gets_a_warning(entries, expected):
    write_pool({"a": make_agent(tools=["send_message"], builtin_tools=["read"])})
    write_pool(entries, ".relay/session-agents-s.yml")
    project = load_project()
    warnings = load_validated_project(project, project.read_session("s")).warnings
    assert [warning.message for warning in warnings] == expected
