"""Prompt rendering."""

import tomllib
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given

from relay_build import build, open_bundle
from tests.helpers import make_agent, read_json, write_file, write_pool, write_settings
from tests.strategies import enter_temporary_directory, prompt_texts


@given(prompt_texts.filter(bool))
def test_build_preserves_any_prompt(text):
    with enter_temporary_directory():
        write_pool(
            {
                "bare": make_agent(systemPrompt=text),
                "full": make_agent(
                    systemPrompt=text, name=text, language="x", tools=["send_message"]
                ),
            }
        )
        bundle = open_bundle(build(targets=["codex"]).out)
        assert bundle["bare"].system_prompt == text.rstrip("\n") + "\n"
        assert text in bundle["full"].system_prompt
        assert bundle["full"].facts["name"] == text
        argv = read_json("dist/agents/bare/codex/launch.json")["argv"]
        instructions = tomllib.loads("\n".join(argv[2::2]))["developer_instructions"]
        assert instructions == bundle["bare"].system_prompt


@pytest.mark.parametrize(
    ("languages", "expected_heading"),
    [
        (["Korean", "한국어", "ko", "ko-KR", "KO_kr", "Korean (formal)"], "작업을 완료하기 전에"),
        (["japanese", "日本語", "ja", "ja-JP"], "タスクを完了にする前に"),
        (["Chinese", "中文", "简体中文", "zh", "zh-CN", "Simplified Chinese"], "完成任务之前"),
        (["zh-TW", "zh_Hant", "繁體中文", "Chinese (Traditional)"], "完成任務之前"),
        (["English", "French", "Konkani", "Javanese", "Chichewa", "../ko"], "Before you call"),
    ],
)
def test_sections_are_in_agent_language(languages, expected_heading):
    agent = make_agent(tools=["update_task"], validate_prompt="X")
    write_pool({f"a{i}": agent | {"language": name} for i, name in enumerate(languages)})
    bundle = open_bundle(build().out)
    for index, language in enumerate(languages):
        assert f"## {expected_heading}" in bundle[f"a{index}"].system_prompt
        assert language in bundle[f"a{index}"].system_prompt.partition("\n")[0]


TEAM = {
    "pm": make_agent(tools=["create_task"], description="Plans\nthe work"),
    "fe": make_agent(tools=["send_message"], review_checklist="Focus is visible.\n"),
    "qa": make_agent(tools=["submit_review"], review_checklist="Own checklist."),
    "offline": make_agent(),
}


def test_placeholders_give_the_same_prompts_as_direct_rendering():
    texts = ["", "One.\n\n", "\n", "a\0b"]
    combinations = product(texts[1:], texts, ["", "French", "x\0"], [[], ["get_messages"]])
    keys = ("systemPrompt", "validate_prompt", "language", "tools")
    agents = [make_agent(**dict(zip(keys, values, strict=True))) for values in combinations]
    write_pool({f"a{index}": agent for index, agent in enumerate(agents)})
    expected_bundle = open_bundle(build(out="placeholders").out)
    main_template = Path(__file__).parents[2] / "templates/system-prompt.md.j2"
    write_file(f"templates/{main_template.name}", main_template.read_bytes())
    write_settings(templates="templates")
    assert build(out="direct").built
    for agent_id, agent in open_bundle("direct").items():
        assert agent.system_prompt == expected_bundle[agent_id].system_prompt


def build_session(**top_level_fields):
    write_pool(TEAM, **top_level_fields)
    entries = {agent_id: {"extends": agent_id} for agent_id in TEAM} | {"fe2": {"extends": "fe"}}
    write_pool(entries, ".relay/session-agents-s.yml")
    return open_bundle(build(session="s").out)


def test_session_prompt_lists_teammates_and_each_checklist_once():
    bundle = build_session()
    assert bundle["qa"].system_prompt.endswith(
        "- `fe` (A)\n- `fe2` (A)\n- `offline` (A)\n- `pm` (A): Plans the work\n\n"
        "## Review checklists\n\n"
        "When you review the work of `fe`, `fe2`, check:\n\nFocus is visible.\n"
    )
    assert "Focus is visible." not in bundle["pm"].system_prompt
    assert bundle["offline"].system_prompt == "Work.\n"


@pytest.mark.parametrize("language", ["ko", "ja", "zh", "zh-TW"])
def test_team_sections_are_translated(language):
    prompt = build_session(language=language)["qa"].system_prompt
    headings = [line for line in prompt.splitlines() if line.startswith("## ")]
    assert [heading.isascii() for heading in headings] == [False, False]
    assert "`fe`, `fe2`" in prompt


def test_pool_prompt_lists_no_teammates():
    write_pool(TEAM)
    assert "`fe`" not in open_bundle(build().out)["qa"].system_prompt


def test_edit_of_teammate_rebuilds_session_prompts():
    build_session()
    write_pool(TEAM | {"pm": TEAM["pm"] | {"description": "Edited"}})
    assert "Edited" in open_bundle(build(session="s").out)["fe"].system_prompt
