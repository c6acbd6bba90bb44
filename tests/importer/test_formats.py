"""How each client's agent files are read."""

from pathlib import Path

import pytest
import yaml

from relay_build import BuildError
from relay_build.importer.agents import import_agents
from tests.helpers import POOL_PATH, make_agent, run_cli, write_pool, write_settings
from tests.importer.helpers import (
    import_file,
    import_frontmatter,
    import_role,
    load_agents,
    write_agent_file,
)

ALL = "read shell web write"
SERVERS = {
    "docs": {"command": "x", "tools": ["get", "put"]},
    "my_db": {"command": "y"},
}


def format_hook(matcher):
    return f"hooks:\n  PreToolUse:\n    - matcher: '{matcher}'\n      hooks: [{{command: exit 2}}]"


def format_capabilities(agent):
    return None if agent.builtin_tools is None else " ".join(agent.builtin_tools)


def read_installed_frontmatter(client):
    run_cli("install", "--target", client, "--adopt")
    (path,) = Path().glob(".*/agents/a.*md")
    return yaml.safe_load(path.read_text(encoding="utf-8").split("---\n")[1])


@pytest.mark.parametrize(
    ("client", "frontmatter", "expected"),
    [
        ("claude", "description: x", None),
        ("claude", "tools: '*'", None),
        ("claude", "tools:", ""),
        ("claude", "tools: Read, Write, MultiEdit", "read write"),
        ("claude", "tools: [Edit, WebSearch, Bash]", "shell web write"),
        ("claude", "tools: Glob, NotebookEdit, TaskStop", ""),
        ("claude", "tools: Read, Bash(git add:*, git log), Task", "read"),
        ("claude", "description: a: b\ntools:\n  - Write", "write"),
        ("claude", "tools: Bash, Read\nallowed-tools: Read", "read"),
        ("claude", "tools: Bash, Read\ndisallowedTools: Bash(rm:*)", "read"),
        ("claude", "disallowedTools: Edit", "read shell web"),
        ("claude", "disallowedTools: Agent", ALL),
        ("claude", "disallowedTools: {Bash: true}", ""),
        ("claude", "permissionMode: plan", "read web"),
        ("claude", format_hook("Write|Edit"), "read shell web"),
        ("claude", format_hook("^(Bash|Web.*)$"), "read write"),
        ("claude", format_hook("[BW]a?sh"), ""),
        ("claude", format_hook("Bashh*"), ""),
        ("claude", format_hook(""), ""),
        ("claude", "hooks: {Stop: [{hooks: [{command: make}]}]}", None),
        ("copilot", "description: x", None),
        ("copilot", "tools: []", ""),
        ("copilot", "tools: [read, search, Vendor Edit]", "read"),
        ("copilot", "tools: codebase, edit/editFiles, web/fetch", "read web write"),
        ("copilot", "tools: [execute/runInTerminal, Grep]", "read shell"),
        ("copilot", "tools: [execute/runTests, read/terminalLastCommand, agent]", ""),
        ("copilot", "tools: [docs/search, other/edit]", ""),
        ("gemini", "kind: local", None),
        ("gemini", "tools: [read_file, grep_search]", "read"),
        ("gemini", "tools: [glob, replace, google_web_search]", "web write"),
        ("gemini", "tools: [search_file_content, run_shell_command]", "read shell"),
        ("opencode", "mode: all", None),
        ("opencode", "permission: {edit: deny, bash: deny}", "read web"),
        ("opencode", "permission: deny", ""),
        ("opencode", "permission: {task: deny}", ALL),
        ("opencode", "permission: {'*': deny, read: allow, webfetch: allow}", "read web"),
        ("opencode", "permission: {bash: allow, 'b*': deny}", "read web write"),
        ("opencode", "permission: {bash: ask, edit: {'*.env': deny}}", "read web"),
        ("opencode", "permission: {bash: {'rm *': deny, '*': allow}}", ALL),
        ("opencode", "permission: {write: deny, bash: nope}", "read web"),
        ("opencode", "permissions: {bash: {'*': deny}}", "read web write"),
        ("opencode", "tools: {write: false, webfetch: false}", "read shell"),
        ("opencode", "tools: {bash: false}\npermission: {bash: allow}", None),
        ("opencode", "tools: {grep: false}", ALL),
        ("opencode", "tools: {read: false}", "shell web write"),
        ("opencode", "tools: Read, Grep", ""),
    ],
)
def test_import_grants_only_capabilities_of_source(client, frontmatter, expected):
    assert format_capabilities(import_frontmatter(client, frontmatter)[0]) == expected


@pytest.mark.parametrize(
    ("keys", "expected", "expected_settings"),
    [
        ('model = "m"', None, {"model": "m"}),
        ('web_search = "disabled"', "read shell write", None),
        ("[sandbox_workspace_write]\nnetwork_access = true", None, None),
        ("[features]\nshell_tool = false", "web write", None),
        ("[features]\nmulti_agent = false", ALL, None),
        ('default_permissions = ":workspace"', None, {"sandbox_mode": "workspace-write"}),
        ('default_permissions = "audit"', "", None),
        ('sandbox_mode = "danger-full-access"', None, None),
        *(
            (keys, "read", {"sandbox_mode": "read-only", "builtin_tools": ("read", "shell", "web")})
            for keys in ('sandbox_mode = "read-only"', 'default_permissions = ":read-only"')
        ),
    ],
)
def test_import_grants_only_capabilities_of_codex_role(keys, expected, expected_settings):
    agent, _ = import_role(keys)
    assert (format_capabilities(agent), agent.clients.get("codex")) == (expected, expected_settings)


@pytest.mark.parametrize(
    ("client", "frontmatter", "expected"),
    [
        ("claude", "blockedTools: [Bash]", ""),
        ("claude", "permission: {bash: deny}", ""),
        ("claude", "permissionMode: Plan", ""),
        ("claude", "builtin_tools: [Read]", ""),
        ("claude", "readonly: true", "read"),
        ("copilot", "disallowedTools: [edit]", ""),
        ("gemini", "access: read-only", "read"),
        ("opencode", "bash: deny", ""),
        ("opencode", "permission: {bash: {'rm ${HOME}': deny}}", ""),
    ],
)
def test_unknown_restriction_gives_narrowest_reading(client, frontmatter, expected):
    agent, notes = import_frontmatter(client, frontmatter)
    assert (format_capabilities(agent), agent.clients) == (expected, {})
    assert f"`{frontmatter.partition(':')[0]}` may restrict them" in notes


def test_descriptive_keys_restrict_nothing():
    agent, notes = import_frontmatter("claude", "readonly: false\nversion: 2\ncredit: me")
    assert agent.builtin_tools is None
    assert "not imported: readonly, version, credit" in notes


@pytest.mark.parametrize(
    ("client", "frontmatter"),
    [
        ("claude", "tools: mcp__plugin_relay_relay__send_message, mcp__docs, mcp__my_db__find\n"
         "disallowedTools: mcp__docs__put"),
        ("claude", "tools: mcp__relay__send_message, mcp__relay__create_task, mcp__docs__*,"
         " mcp__my_db__find\n" + format_hook("mcp__plugin_relay_relay__create.*|__put$")),
        ("copilot", "tools: [relay/send_message, docs/*, my_db/find]\n"
         "mcp-servers: {docs: {tools: [get]}}"),
        ("gemini", "tools: [mcp_relay_send_message, mcp_docs_*, mcp_my_db_find]\n"
         "mcp_servers: {docs: {exclude_tools: [put]}}"),
        ("opencode", "permission: {relay_send_message: allow, 'docs_*': allow, docs_put: ask,"
         " my_db_find: allow}"),
    ],
)  # fmt: skip
def test_import_grants_unrestricted_mcp_tools_of_declared_servers(client, frontmatter):
    write_settings(servers=SERVERS)
    agent, notes = import_frontmatter(client, frontmatter)
    assert agent.grants == {"relay": ("send_message",), "docs": ("get",), "my_db": ("find",)}
    assert "also restricts: docs/put" in notes


def test_import_grants_enabled_mcp_tools_of_codex_role():
    write_settings(servers=SERVERS)
    keys = '[mcp_servers.docs]\ndisabled_tools = ["put"]\n[mcp_servers.relay]\nenabled = false'
    assert import_role(keys)[0].grants == {"docs": ("get",)}


@pytest.mark.parametrize(
    "keys",
    [
        'tools.put.approval_mode = "prompt"',
        'default_tools_approval_mode = "prompt"\ntools.get.approval_mode = "approve"',
    ],
)
def test_import_omits_mcp_tool_that_codex_role_must_ask_for(keys):
    write_settings(servers=SERVERS)
    assert import_role(f"[mcp_servers.docs]\n{keys}")[0].grants == {"docs": ("get",)}


def test_codex_role_with_profile_has_no_tools():
    assert import_role('profile = "locked"')[0].builtin_tools == ()


def test_memory_tools_stay_on_claude():
    agent, _ = import_frontmatter("claude", "tools: Grep\nmemory: user\ndisallowedTools: Edit")
    assert agent.builtin_tools == ("read",)
    assert agent.clients["claude"]["builtin_tools"] == ("Grep", "Read", "Write")


@pytest.mark.parametrize("client", ["claude", "copilot", "gemini", "opencode"])
@pytest.mark.parametrize("capabilities", [(), ("read",), ("shell", "web", "write")])
def test_import_of_installed_file_recovers_permissions(client, capabilities):
    write_settings(servers=SERVERS)
    fields = {"tools": ["claim_task"], "mcp_tools": {"docs": ["get"]}}
    write_pool({"a": make_agent(builtin_tools=list(capabilities), **fields)})
    run_cli("install", "--target", client)
    Path(POOL_PATH).unlink()
    agent, _ = import_file(*Path().glob(".*/agents/a.*md"))
    assert agent.builtin_tools == capabilities
    assert agent.grants == {"relay": ("claim_task",), "docs": ("get",)}


def test_plan_mode_grants_no_mcp_tool():
    agent, _ = import_frontmatter("claude", "tools: mcp__relay__create_task\npermissionMode: plan")
    assert agent.grants == {}


def test_undeclared_mcp_tool_is_recorded_but_not_granted():
    agent, notes = import_frontmatter("claude", "tools: mcp__jira__find")
    assert agent.grants == {}
    assert "does not declare: jira/find" in notes
    assert "jira/find" in Path(POOL_PATH).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("client", "frontmatter", "expected_note"),
    [
        ("claude", "description: x", "the MCP tools that it inherited"),
        ("copilot", "tools: ['*']", "the MCP tools that it inherited"),
        ("gemini", "description: x", "the MCP tools that it inherited"),
        ("opencode", "permission: {bash: deny}", "the MCP tools that it inherited"),
        ("claude", "tools: Bash(git:*), Task", "cannot express: Bash(git:*), Task"),
        ("claude", "tools: Read, TodoWrite", "only on claude: TodoWrite"),
        ("claude", "mcpServers: [docs]", "not imported: mcpServers"),
        ("copilot", "tools: [Vendor Docs, problems]", "cannot express: Vendor Docs, problems"),
        ("copilot", "model: [first, second]", "fallback models are not imported: second"),
        ("opencode", "permission: {task: allow}", "cannot express: task"),
        ("opencode", "permission:\n  *: ask", "not a valid mapping"),
        ("opencode", "permission: {bash: ask}", "only on opencode: bash"),
    ],
)
def test_import_reports_loss(client, frontmatter, expected_note):
    assert expected_note in import_frontmatter(client, frontmatter)[1]


@pytest.mark.parametrize(
    ("client", "frontmatter"),
    [
        ("claude", "permissionMode: bypassPermissions"),
        ("claude", "permissionMode: auto"),
        ("claude", "maxTurns: many"),
        ("gemini", "max_turns: 0"),
        ("opencode", "steps: 0"),
        ("opencode", "model: sonnet"),
        ("opencode", "color: red"),
    ],
)
def test_import_omits_unsafe_or_invalid_setting(client, frontmatter):
    key = frontmatter.partition(":")[0]
    agent, notes = import_frontmatter(client, frontmatter)
    assert key not in agent.clients.get(client, {})
    assert f"`{key}" in notes


@pytest.mark.parametrize(
    ("client", "keys"),
    [
        ("claude", {
            "tools": ["Read", "MultiEdit", "Write", "Edit"], "model": "opus", "skills": ["style"],
            "maxTurns": 12, "permissionMode": "dontAsk", "memory": "project", "background": True,
            "isolation": "worktree", "initialPrompt": "Start: now", "effort": "high",
        }),
        ("copilot", {"tools": ["view"], "model": "GPT-4.1", "user-invocable": False}),
        ("gemini", {
            "tools": ["grep_search", "read_file"], "temperature": 0.2, "max_turns": 9,
            "timeout_mins": 3, "display_name": "The Scout",
        }),
        ("opencode", {"mode": "subagent", "model": "a/b", "steps": 4, "temperature": 0}),
    ],
)  # fmt: skip
def test_install_on_same_client_keeps_keys(client, keys):
    import_frontmatter(client, yaml.safe_dump(keys))
    assert read_installed_frontmatter(client).items() >= keys.items()


def test_install_on_opencode_keeps_conditional_rules_in_order():
    rules = "permission:\n  bash: {'*': ask, 'git diff*': allow}\n  external_directory: allow"
    import_frontmatter("opencode", rules)
    permission = read_installed_frontmatter("opencode")["permission"]
    assert list(permission["bash"].items()) == [("*", "ask"), ("git diff*", "allow")]
    assert "external_directory" not in permission


@pytest.mark.parametrize(
    ("path", "frontmatter", "expected_client"),
    [
        (".gemini/agents/a.md", "name: a\nmodel: opus", "gemini"),
        (".claude/agents/x/.gemini/agents/a.md", "name: a\nmodel: m", "gemini"),
        (".config/opencode/agent/a.md", "model: a/b", "opencode"),
        ("in/a.agent.md", "model: opus", "copilot"),
        ("in/a.md", "name: a\nmodel: opus", "claude"),
        ("in/a.md", "name: a\nmodel: m\ntools: Read, Bash", "claude"),
        ("in/a.md", "name: a\ncolor: red", "claude"),
        ("in/a.md", "name: a\nmodel: GPT-4.1", "copilot"),
        ("in/a.md", "model: m\ntools: [read, search/codebase]", "copilot"),
        ("in/a.md", "name: a\nmodel: m\ntools: [read_file, glob]", "gemini"),
        ("in/a.md", "name: a\nmax_turns: 3\ntemperature: 1", "gemini"),
        ("in/a.md", "mode: subagent", "opencode"),
        ("in/a.md", "temperature: 1\ntools: {bash: true}", "opencode"),
    ],
)
def test_import_detects_format(path, frontmatter, expected_client):
    agent, _ = import_file(write_agent_file(path, frontmatter))
    assert (agent.id, list(agent.clients)) == ("a", [expected_client])


def test_ambiguous_file_needs_from_option():
    write_agent_file("in/a.md", "name: a\nmodel: house-model")
    message = run_cli("import", "in", status=1).stderr
    assert "it may be for claude or copilot or gemini or opencode; pass --from" in message
    run_cli("import", "in", "--from", "gemini")
    assert load_agents()["a"].clients == {"gemini": {"model": "house-model"}}


@pytest.mark.parametrize(
    ("path", "frontmatter", "expected_reason"),
    [
        ("in/commands/fix.md", "description: Fixes\nargument-hint: file", "no `name`"),
        ("in/a.prompt.md", "name: a", "a prompt file"),
        ("in/a.md", "name: a\nkind: remote", "a remote agent"),
        ("in/a.md", "mode: all\ndisable: true", "it is disabled"),
    ],
)
def test_import_skips_file_that_is_no_local_agent(path, frontmatter, expected_reason):
    write_agent_file(path, frontmatter)
    write_agent_file("in/other.md", "name: other")
    assert expected_reason in import_agents(["in"])["skipped"][path]


@pytest.mark.parametrize(
    ("setting", "expected_message"),
    [
        ({"opencode": {"steps": 0}}, "a positive integer for `steps`"),
        ({"opencode": {"model": "sonnet"}}, "provider/model for `model`"),
        ({"opencode": {"top_p": 7}}, "0 to 1 for `top_p`"),
        ({"opencode": {"permission": {"bash": "never"}}}, "one of allow, ask, deny"),
        ({"gemini": {"max_turns": 1.5}}, "a positive integer for `max_turns`"),
        ({"gemini": {"builtin_tools": ["Read"]}}, "unknown gemini tool 'Read'"),
        ({"claude": {"permissionMode": "bypassPermissions"}}, "found 'bypassPermissions'"),
    ],
)
def test_build_rejects_invalid_client_setting(setting, expected_message):
    write_pool({"a": make_agent(clients=setting)})
    with pytest.raises(BuildError, match=expected_message):
        load_agents()
