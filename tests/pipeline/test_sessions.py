"""A pool build refreshes or removes the session bundles."""

from pathlib import Path

import pytest

from relay_build import build
from tests.helpers import (
    make_agent,
    read_json,
    run_cli,
    write_pool,
)
from tests.sample_pool import AGENTS, pool  # noqa: F401

SESSION_PATH = ".relay/session-agents-s1.yml"


@pytest.mark.parametrize("session", ["s1", "teams/s1.yml"])
def test_pool_build_refreshes_sessions(session):
    file = write_pool({"base2": {"extends": "base"}}, SESSION_PATH if session == "s1" else session)
    build(session=session)
    assert Path("dist/sessions/s1/.gitignore").read_text() == "*\n"
    write_pool(AGENTS | {"base": make_agent(tools=[])})
    assert build().sessions == {"s1": "refreshed"}
    assert read_json("dist/sessions/s1/agents/base2/tools.json")["allow"] == []
    assert not build().stale
    file.unlink()
    assert build().sessions == {"s1": "removed"}
    assert not Path("dist/sessions").exists()


def test_build_removes_unresolvable_session():
    write_pool({"base2": {"extends": "base"}}, SESSION_PATH)
    build()
    build(session="s1")
    write_pool({"other": make_agent()})
    assert "removed the bundle of session 's1': there is no agent 'base'" in run_cli().stderr
    assert not Path("dist/sessions").exists()


def list_built_clients(directory):
    return sorted(path.parent.name for path in Path(directory).glob("agents/base/*/launch.json"))


def test_session_refresh_keeps_sessions_targets():
    write_pool({"base": {}}, SESSION_PATH)
    build(session="s1", targets=["gemini"])
    write_pool(AGENTS | {"base": make_agent(tools=["get_messages"])})
    assert build(targets=["claude"]).sessions == {"s1": "refreshed"}
    assert list_built_clients("dist/sessions/s1") == ["claude", "gemini"]
    assert not build(targets=["claude"]).stale


def test_team_builds_session_with_pools_targets():
    build(targets=["gemini"])
    run_cli("team", "s1", "base")
    assert list_built_clients("dist/sessions/s1") == list_built_clients("dist") == ["gemini"]


def test_session_prompts_follow_change_of_teammate():
    write_pool({"base": {}, "other": {}}, SESSION_PATH)
    build(session="s1")
    write_pool(AGENTS | {"other": make_agent(description="Writes the docs")})
    assert build(session="s1").reasons["base"] == ["team changed"]
    assert b"Writes the docs" in Path("dist/sessions/s1/agents/base/system-prompt.md").read_bytes()


def test_pool_warnings_are_stored_once_for_all_sessions():
    write_pool({"base": make_agent(owner="me")})
    for session_id in ("s1", "s2"):
        write_pool({"base": {}}, f".relay/session-agents-{session_id}.yml")
        assert len(build(session=session_id).warnings) == 1
    write_pool({"base": make_agent(owner="you")})
    assert len(build().warnings) == len(build().warnings) == 1
    caches = [path for path in Path("dist").rglob("cache") if b"'owner'" in path.read_bytes()]
    assert caches == [Path("dist/.relay-build/cache")]
