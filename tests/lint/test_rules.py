"""`lint`."""

import json
from pathlib import Path

import pytest

from tests.helpers import (
    POOL_PATH,
    make_agent,
    run_cli,
    write_file,
    write_pool,
    write_settings,
)

PREAMBLE = """\
shared_blocks: {on_each_spawn: a, declaring_end: b, core_rules: c%s}
x-ok: &ok {name: A, emoji: x, tools: [], systemPrompt: "{{on_each_spawn}}{{declaring_end}}{{core_rules}}"}
agents:
  root: *ok
"""  # noqa: E501
WORKER_TOOLS = ["send_message", "write_memory", "create_task"]


def list_findings(*arguments):
    return json.loads(run_cli("lint", "--json", *arguments).stdout)


def list_messages(rule, *arguments):
    return [
        f"{f['subject']}: {f['message']}" for f in list_findings(*arguments) if f["rule"] == rule
    ]


@pytest.mark.parametrize(
    ("blocks", "text", "rule", "expected_message"),
    [
        ("", "a: {extends: root, systemPrompt: Call claim_task().}", "missing-tool", "claim_task"),
        ("", "a: {extends: root, systemPrompt: claim_task를 호출}", "missing-tool", "claim_task"),
        ("", "a: {extends: root, systemPrompt: Use get_my_tasks}", "missing-tool", "removed"),
        ("", "a: {extends: root, systemPrompt: Never call claim_task}", None, ""),
        ("", "a: {extends: root, systemPrompt: claim_task를 호출하지 마세요}", None, ""),
        ("", "a: {<<: *ok, validate_prompt: x}", "validate-without-update-task", "update_task"),
        ("", "a: {<<: *ok, tools: [start_session]}", "orchestrator-tool", "start_session"),
        ("", "a: {<<: *ok, tools: [start_session], tags: [orchestrator]}", None, ""),
        (", spare: x", "", "unused-block", "spare"),
        ("", "a: {<<: *ok, description: '{{core_rules}}'}", "not-expanded", "description"),
        ("", "a: {extends: root, systemPrompt: 'I am {agent_id}'}", "not-expanded", "{agent_id}"),
        ("", "a: {extends: root, systemPrompt: '{{ core_rules }}'}", "not-expanded", "spaces"),
        ("", "a: {<<: *ok, systemPrompt: x}", "relay-refuses", "{{core_rules}}"),
        ("", "a: {<<: *ok, tools: send_message}", "relay-refuses", "as a list"),
        ("", "a: {extends: b}\n  b: {extends: root}", "relay-refuses", "move it up"),
        ("", "a: {extends: root, tools: {add: [get_messages]}}", "relay-refuses", "no `add`"),
        ("", "a: {extends: root, systemPrompt: '{{super}}'}", "relay-refuses", "no {{super}}"),
        ("", "a: {extends: root, systemPromptFile: a.md}", "relay-refuses", "`systemPromptFile`"),
        ("", "b: *ok\ninclude: [a.md]", "relay-refuses", "no `include`"),
        ("", "a: {<<: *ok, disabled: no}", "relay-differs", "as disabled"),
        ("", "a: {<<: *ok, disabled: false}", None, ""),
        ("", "007: *ok", "relay-differs", "007"),
        ("", "a: {<<: *ok, tags: [3.10, on]}", "relay-differs", "3.10"),
        ("", "a: {<<: *ok, language: X}\n  b: {extends: a}\nlanguage: Y", "relay-differs", "Y"),
        (
            ", me: '{agent_id}'",
            "a: {extends: root, systemPrompt: '{{me}}'}\n  b: {extends: a}",
            "relay-differs",
            "ancestor's id",
        ),
    ],
)
def test_lint_reports_rule(blocks, text, rule, expected_message):
    write_file(".relay/a.md", "---\nextends: root\n---\nWork.\n")
    write_file(POOL_PATH, f"{PREAMBLE % blocks}  {text}\n")
    findings = list_findings("--ignore", "protocol-tool,unwritable-memory")
    assert [finding["rule"] for finding in findings] == ([rule] if rule else [])
    assert expected_message in json.dumps(findings)


def test_lint_skips_ignored_rule():
    write_pool({"a": make_agent()})
    assert ": a: relay needs" in run_cli("lint", "--strict", status=1).stdout
    run_cli("lint", "--strict", "--ignore", "relay-refuses")
    run_cli("lint", "--ignore", "nonsense", status=2)
    write_settings(lint={"ignore": ["relay-refuses"]})
    run_cli("lint", "--strict")


@pytest.mark.parametrize(
    "prompt",
    [
        'Ask with send_message(to: "designer").',
        "send_message(content: 'Hi (again)', to='designer')",
        'send_message({"to": "designer"})',
        "send_message(\n  to: designer,\n  content: ...)",
        "Call `send_message` with to: `designer`",
        'create_task(title: "x", assignee: "designer")',
        'Set assignee: "designer".',
        'send_message(to: "designer")를 호출합니다',
    ],
)
def test_unknown_agent_is_reported(prompt):
    write_pool({"fe": make_agent(systemPrompt=prompt)})
    [message] = list_messages("unknown-agent")
    assert "'designer', which is not an agent of this pool" in message


def test_unknown_agent_ignores_valid_ids_placeholders_and_prose():
    recipients = ['"fe"', '"fe2"', '"orchestrator"', "null", '"{agent}"', '"<id>"', "agentId"]
    lines = [f"send_message(to: {recipient}, content: x)" for recipient in recipients]
    lines += ["get_all_tasks(assignee: your_agent_id)", 'Set it to: "done"', "Go to: school, now"]
    write_pool({"fe": make_agent(systemPrompt="\n".join(lines))})
    assert list_messages("unknown-agent") == []


def test_unknown_agent_reports_pool_agent_outside_session():
    write_pool({"ux": make_agent(), "fe": make_agent(systemPrompt='send_message(to: "ux")')})
    write_pool({"fe": {"extends": "fe"}}, ".relay/session-agents-s.yml")
    assert list_messages("unknown-agent", "--session", "s") == [
        "fe: is told to send a message to 'ux', which is not an agent of this session"
    ]


def test_orphaned_memory_reports_only_undeclared_ids():
    write_pool({"backend": make_agent(), "old": {"disabled": True}})
    write_pool({"guest": make_agent()}, ".relay/session-agents-s.yml")
    for agent_id in ("backend", "backend2", "old", "guest", "orchestrator", "back-end"):
        write_file(f".relay/memory/agents/{agent_id}.md", "notes")
    assert list_messages("orphaned-memory") == [
        "memory back-end: no agent has this id, so none reads this file: rename it, or delete it"
    ]


@pytest.mark.parametrize(
    ("tools", "expected_message"),
    [
        (["send_message", "submit_review", "get_artifact"], "but no request_review"),
        (["send_message", "submit_review", "request_review"], "but no get_artifact"),
        (["send_message", "claim_task"], "but no update_task"),
        (["send_message", "request_review"], "no agent has submit_review"),
        (["get_messages"], "no send_message"),
    ],
)
def test_protocol_tool_is_reported(tools, expected_message):
    write_pool({"a": make_agent(tools=tools), "no-relay": make_agent()})
    [message] = list_messages("protocol-tool")
    assert expected_message in message


@pytest.mark.parametrize("memory_path", ["project.md", "agents/a.md"])
def test_unwritable_memory_is_reported_until_memory_exists(memory_path):
    write_pool({"a": make_agent(tools=["send_message"]), "b": make_agent(tools=WORKER_TOOLS)})
    [message] = list_messages("unwritable-memory")
    assert message.startswith("a: has no write_memory")
    write_file(f".relay/memory/{memory_path}", "notes")
    assert list_messages("unwritable-memory") == []


def test_inherited_finding_is_reported_once():
    children = {f"child{index}": {"extends": "parent"} for index in range(3)}
    write_pool({"parent": make_agent(systemPrompt="Call claim_task."), **children})
    [finding] = list_findings("--ignore", "relay-refuses")
    assert (finding["subject"], finding["other_subjects"]) == ("parent", list(children))
    assert "parent (and 3 more): is told to call claim_task" in run_cli("lint").stdout


def test_source_pool_findings_are_located_in_included_files():
    frontmatter = "name: A\nemoji: x\ntools: []\ndescription: '{{used}}'"
    write_file(".relay/agents/a.md", f"---\n{frontmatter}\n---\n{{{{used}}}}\nCall claim_task.\n")
    write_pool(
        {"a": {"extends": "a", "tags": {"add": ["007"]}}},
        ".relay/pool.yml",
        include=["agents/*.md"],
        shared_blocks={"used": "text"},
    )
    findings = [(Path(f["place"]).name, f["rule"]) for f in list_findings()]
    assert findings == [("a.md:5:1", "not-expanded"), ("a.md:7:1", "missing-tool")]


def test_unknown_agent_is_found_after_argument_with_parentheses():
    write_pool({"pm": make_agent(systemPrompt='create_task(title: "a (b)", assignee: backend)')})
    assert list_messages("unknown-agent") == [
        "pm: is told to use the assignee 'backend', which is not an agent of this pool"
    ]


def test_rules_read_the_includes_of_sessions_and_skip_invalid_sessions():
    write_pool({"pm": make_agent()}, shared_blocks={"used": "x", "unused": "y"})
    write_file(".relay/session-agents-s.yml", "include: guest.md\n")
    write_file(".relay/guest.md", "---\nextends: pm\n---\n{{used}}\n")
    write_file(".relay/session-agents-invalid.yml", "agents: [")
    write_file(".relay/memory/agents/guest.md", "notes")
    assert list_messages("unused-block") == ["block unused: no systemPrompt uses it"]
    assert list_messages("orphaned-memory") == []
