"""Template overrides."""

from pathlib import Path

import pytest

from tests.helpers import (
    make_agent,
    run_cli,
    write_file,
    write_pool,
    write_settings,
)
from tests.sample_pool import pool  # noqa: F401


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("fine\n{{ agent.nmae }}", "mine/identity.md.j2:2:1: error"),
        ("fine\n\n{% if %}", "mine/identity.md.j2:3:1: error"),
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
    ],
)
def test_template_error_has_position(text, expected_message):
    write_settings(templates="mine")
    write_file("mine/identity.md.j2", text)
    assert expected_message in run_cli(status=1).stderr


def test_unknown_template_name_has_spelling_hint():
    write_settings(templates="mine")
    write_file("mine/identity.j2", "Hello.")
    assert "did you mean 'identity.md.j2'" in run_cli().stderr


def build_prompt(language):
    write_settings(templates="mine")
    write_pool({"a": make_agent(tools=["send_message"], language=language)})
    assert run_cli().stderr == ""
    return Path("dist/agents/a/system-prompt.md").read_text(encoding="utf-8")


def test_override_replaces_built_in_translation():
    write_file("mine/identity.md.j2", "I am {{ agent.id }}.")
    assert build_prompt("Korean").endswith("번역하지 않습니다.\n\nWork.\n\nI am a.\n")


@pytest.mark.parametrize(
    ("locale", "language"),
    [("fr", "fr-CA"), ("French", "french"), ("pt_BR", "pt-br"), ("ko", "한국어")],
)
def test_custom_translation_precedes_override(locale, language):
    write_file("mine/identity.md.j2", "override")
    write_file(f"mine/locales/{locale}/identity.md.j2", "translation")
    assert build_prompt(language).endswith("\ntranslation\n")
    assert build_prompt("German").endswith("\noverride\n")
