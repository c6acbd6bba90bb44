"""Each encoding and line ending gives the same output, or an error that names the cause."""

import os
import shutil

import pytest

from relay_build import build, open_bundle
from tests.helpers import (
    POOL_PATH,
    run_cli,
    snapshot_directory,
    write_file,
)

FILES = {
    POOL_PATH: "agents:\n  a:\n    name: Zoé\n    emoji: x\n    tools: [send_message]\n"
    "    systemPrompt: |\n      첫 줄\n      café\n",
    ".relay/session-agents-s.yml": "language: 한국어\nagents:\n  a2: {extends: a}\n  b:\n",
    ".relay/build.toml": 'templates = "서식"\n[servers.relay.env]\nNOTE = """é\n둘"""\n',
    "서식/identity.md.j2": "나는\n{{ agent.id }}\n",
    "agents/b.md": "---\nname: b\ndescription: résumé: 요약\n---\n\n하나\n둘\n",
    "agents/c.toml": 'name = "c"\ndeveloper_instructions = """\né\n셋\n"""\n',
}

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def build_all_outputs(encode=str.encode, **options):
    for name in os.listdir():
        shutil.rmtree(name)
    for path, text in FILES.items():
        write_file(path, encode(text))
    run_cli("import", "agents", **options)
    run_cli(**options)
    run_cli("--session", "s", **options)
    run_cli("install", "--target", "claude", **options)
    return snapshot_directory(), snapshot_directory(".claude"), run_cli("list", **options).stdout


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
    ],
    ids=["bom", "crlf", "notepad", "cr"],
)
def test_output_is_independent_of_bom_and_line_endings(encode):
    assert build_all_outputs(encode) == build_all_outputs()


def test_output_is_independent_of_directory_and_locale(tmp_path, monkeypatch):
    expected = build_all_outputs()
    (tmp_path / "내 프로젝트 é").mkdir()
    monkeypatch.chdir(tmp_path / "내 프로젝트 é")
    assert build_all_outputs(env=os.environ | ASCII_LOCALE) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "cp949"])
@pytest.mark.parametrize("path", FILES)
def test_non_utf8_file_is_reported(path, encoding):
    for name, text in FILES.items():
        write_file(name, text.encode(encoding if name == path else "utf-8", "replace"))
    if path.startswith("agents/"):
        assert f"{path}: skipped: this file is not UTF-8" in run_cli("import", "agents").stdout
    else:
        write_file(".relay/session-agents-t.yml", "agents: {a: {}}")
        error = run_cli("--session", "s" if "session" in path else "t", status=1).stderr
        assert f"{path}:" in error
        assert "not UTF-8" in error


@pytest.mark.parametrize("path", [POOL_PATH, ".relay/build.toml"])
@pytest.mark.parametrize(
    ("corrupt", "expected_message"),
    [
        (lambda text: f"```\n{text}```\n", "``` lines"),
        (lambda text: text.replace(": ", ":\xa0").replace("= ", "=\xa0"), "no-break"),
        (lambda text: text.replace("\n", "\n<<<<<<< HEAD\n", 1), "merge conflict"),
    ],
)
def test_paste_or_merge_artifact_is_reported(path, corrupt, expected_message):
    write_file(POOL_PATH, FILES[POOL_PATH])
    write_file(path, corrupt(FILES[path]))
    assert expected_message in run_cli(status=1).stderr


def test_key_indented_with_no_break_spaces_is_reported():
    write_file(POOL_PATH, FILES[POOL_PATH] + "\xa0" * 4 + "builtin_tools: []\n")
    assert "no-break" in run_cli(status=1).stderr


@pytest.mark.parametrize("separator", "\x85\u2028\u2029")
@pytest.mark.parametrize("style", ["|-\n      {}", '"{}"', "{}"])
def test_unicode_line_separator_is_not_a_line_break(style, separator):
    prompt = f"one {separator} two{separator}three{separator}"
    prefix = f"agents:  # a{separator}b\n  a:\n    name: A\n    emoji: x\n    tools: []\n"
    pool = f"{prefix}    systemPrompt: {style.format(prompt)}\n"
    write_file(POOL_PATH, pool)
    write_file("b.md", FILES["agents/b.md"])
    run_cli("import", "b.md")
    assert open_bundle(build().out)["a"].system_prompt == prompt + "\n"
    write_file(POOL_PATH, pool + "    tgas: []\n")
    assert f":{pool.count(chr(10)) + 1}:5: error: unknown key" in run_cli(status=1).stderr


@pytest.mark.parametrize("character", "\ufdd0\ufdd1\U0010ffff\U0010fffe")
@pytest.mark.parametrize("escaped", [False, True])
def test_unicode_line_separator_alters_no_other_character(character, escaped):
    source_text = f"\\U{ord(character):08X}" if escaped else character
    prefix = "agents:\n  a:\n    name: A\n    emoji: x\n    tools: []\n"
    write_file(POOL_PATH, f'{prefix}    systemPrompt: "a\u2028b{source_text}c"\n')
    assert open_bundle(build().out)["a"].system_prompt == f"a\u2028b{character}c\n"


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("comment", ["plain", "한국어", "\x85\u2028" * 20])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_control_character_error_has_position(bom, comment, newline):
    write_file(
        POOL_PATH,
        f"{bom}# {comment}\nagents:\n  a\x1b:\n    name: A\n".replace("\n", newline).encode(),
    )
    assert ":3:4: error: YAML forbids the control character U+001B" in run_cli(status=1).stderr
