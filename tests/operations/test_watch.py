"""`--watch`."""

import os
from contextlib import contextmanager, suppress
from pathlib import Path

from relay_build import build
from tests.helpers import (
    CLI_EXECUTABLE,
    POOL_PATH,
    make_agent,
    run_cli,
    start_process,
    wait_until,
    write_file,
    write_pool,
    write_settings,
)


def test_watch_survives_errors_and_tracks_every_input(tmp_path):
    log, prompt = tmp_path / "log", Path("dist/agents/a/system-prompt.md")

    def save_by_rename(text):
        os.replace(
            write_pool({"a": make_agent(systemPrompt=text, tools="claim_task")}, ".relay/next"),
            POOL_PATH,
        )

    def wait_for_prompt(text):
        wait_until(lambda: prompt.exists() and text in prompt.read_text())

    save_by_rename("One.")
    with (
        log.open("w") as file,
        start_process([CLI_EXECUTABLE, "--watch"], stdout=file, stderr=file) as process,
    ):
        wait_for_prompt("One.")
        write_file(POOL_PATH, "agents: [")
        wait_until(lambda: "invalid YAML" in log.read_text())
        save_by_rename("Two.")
        wait_for_prompt("Two.")
        write_file("mine/identity.md.j2", "Three.")
        write_settings(templates="mine")
        wait_for_prompt("Three.")
        write_file("mine/identity.md.j2", "Four.")
        wait_for_prompt("Four.")
        assert process.poll() is None


@contextmanager
def start_watch(log_path):
    with (
        log_path.open("w") as log,
        start_process([CLI_EXECUTABLE, "--watch"], stdout=log, stderr=log),
    ):
        wait_until(lambda: b"built" in log_path.read_bytes())
        yield


def wait_for_text(path, text):
    def has_text():
        with suppress(OSError):  # it is missing, or being replaced
            return text.encode() in Path(path).read_bytes()

    wait_until(has_text)


def test_watch_tracks_session_file_outside_relay_directory(tmp_path):
    write_pool({"a": make_agent()})
    write_pool({"a": {}}, "teams/s.yml")
    build(session="teams/s.yml")
    with start_watch(tmp_path / "log"):
        write_pool({"a": {"systemPrompt": "Changed."}}, "teams/s.yml")
        wait_for_text("dist/sessions/s/agents/a/system-prompt.md", "Changed.")


def test_watch_refreshes_installed_client(tmp_path):
    write_pool({"a": make_agent()})
    run_cli("install", "--target", "gemini")
    with start_watch(tmp_path / "log"):
        write_pool({"a": make_agent(systemPrompt="Changed.")})
        wait_for_text(".gemini/agents/a.md", "Changed.")


def test_watch_tracks_included_files_and_new_matches(tmp_path):
    write_pool({"a": make_agent()}, include=["../team/**/*.md"])
    write_file("team/b.md", "---\nextends: a\n---\nOne.\n")
    with start_watch(tmp_path / "log"):
        write_file("team/b.md", "---\nextends: a\n---\nTwo.\n")
        wait_for_text("dist/agents/b/system-prompt.md", "Two.")
        write_file("team/new/c.md", "---\nextends: a\n---\nThree.\n")
        wait_for_text("dist/agents/c/system-prompt.md", "Three.")
        write_file("team/new/c.md", "---\nextends: a\n---\nFour.\n")
        wait_for_text("dist/agents/c/system-prompt.md", "Four.")


def test_watch_tracks_session_that_is_built_later(tmp_path):
    write_pool({"a": make_agent()})
    write_pool({"a": {}}, "teams/s.yml")
    with start_watch(tmp_path / "log"):
        build(session="teams/s.yml")
        write_pool({"a": {"systemPrompt": "Changed."}}, "teams/s.yml")
        wait_for_text("dist/sessions/s/agents/a/system-prompt.md", "Changed.")
