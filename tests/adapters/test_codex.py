"""The files generated for Codex."""

import re
import tomllib
from pathlib import Path

import pytest

from relay_build import build
from tests.helpers import (
    make_agent,
    run_cli,
    write_file,
    write_pool,
    write_settings,
)


@pytest.fixture(autouse=True)
def pool():
    write_pool({"a": make_agent(tools=["send_message"])})


def test_codex_config_has_allowlist_and_warning_repeats():
    write_pool({"a": make_agent(tools=["send_message"], builtin_tools=["read"])})
    assert "only images" in run_cli("--target", "codex").stderr
    config = tomllib.loads(Path("dist/agents/a/codex/config.toml").read_text())
    assert config["mcp_servers"]["relay"]["enabled_tools"] == ["send_message"]
    assert config["features"]["shell_tool"] is False
    write_file(
        ".relay/agents.pool.yml", "# moved down\n" + Path(".relay/agents.pool.yml").read_text()
    )
    assert "only images" in run_cli("--target", "codex").stderr


def test_install_for_codex_suggests_run():
    assert "relay-build run" in run_cli("install", "--target", "codex", status=1).stderr


@pytest.mark.parametrize("allowed_tools", [[], ["get"], ["get", "get_all", "go"]])
def test_deny_hook_matches_every_tool_outside_allowlist(allowed_tools):
    write_settings(servers={"docs": {"command": "x"}})
    write_pool({"a": make_agent(mcp_tools={"docs": allowed_tools})})
    build(targets=["codex"])
    config = tomllib.loads(Path("dist/agents/a/codex/config.toml").read_text())
    matcher = config["hooks"]["PreToolUse"][0]["matcher"]
    for tool in ("", "g", "get", "get_", "get_all", "get_all_x", "go", "got", "x"):
        assert bool(re.match(matcher, f"mcp__docs__{tool}")) == (tool not in allowed_tools)
    assert re.match(matcher, "mcp__other__get")
