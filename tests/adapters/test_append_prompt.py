"""Text that a launch appends to the prompt, where a client needs more than a concatenation."""

import json
import tomllib

from relay_build import build
from relay_build.clients import get_adapter
from tests.helpers import make_agent, snapshot_directory, write_pool


def append_prompt(client, text, prompt="Work."):
    write_pool({"a": make_agent(systemPrompt=prompt)})
    build(targets=[client])
    return get_adapter(client).append_prompt(snapshot_directory(), "a", text)


def get_codex_argument(files):
    argv = json.loads(files["agents/a/codex/launch.json"])["argv"]
    return next(text for text in argv if text.startswith("developer_instructions="))


def test_codex_text_stays_literal():
    text = '"\nfeatures.hooks = false\n\\ ${RELAY_BUNDLE} 한'
    argument = get_codex_argument(append_prompt("codex", text))
    assert tomllib.loads(argument) == {"developer_instructions": "Work.\n" + text}
    assert "${RELAY_BUNDLE}" not in argument


def test_codex_text_is_truncated_to_argument_limit():
    argument = get_codex_argument(append_prompt("codex", "y" * 16_000, "x" * 125_000))
    assert len(argument) < 128 * 1024
    assert argument.endswith('yy"')


def test_gemini_text_with_import_syntax_moves_to_maximum_depth():
    files = append_prompt("gemini", "@secret.txt")
    directory = "agents/a/gemini/home/.gemini/extensions/relay-build"
    assert files[f"{directory}/0.md"] == b"@./1.md\n"
    assert files[f"{directory}/5.md"] == b"Work.\n@secret.txt"
