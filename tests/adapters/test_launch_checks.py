"""The checks that precede a launch: arguments, versions and managed policies."""

import json
import os
import shlex
from pathlib import Path

import pytest

from relay_build import BuildError, build
from relay_build.clients import get_launcher
from relay_build.clients.checks import check_arguments, check_version
from tests.helpers import (
    make_agent,
    posix_only,
    read_json,
    windows_only,
    write_executable,
    write_file,
    write_pool,
    write_settings,
)

READ_ONLY_CODEX = {"builtin_tools": ["read", "shell"], "sandbox_mode": "read-only", "model": "a"}


def build_launch_argv(client, **fields):
    fields = {"tools": ["send_message"], "clients": {"codex": READ_ONLY_CODEX}} | fields
    write_pool({"a": make_agent(**fields)})
    build(targets=[client])
    return read_json(f"dist/agents/a/{client}/launch.json")["argv"]


def plan_launch(client, env, **fields):
    argv = build_launch_argv(client, **fields)
    return get_launcher(client).plan_launch(Path("dist/agents/a", client).absolute(), argv, env)


REJECTED_ARGUMENTS = {
    "claude": [
        "--settings=x", "--mcp-config x", "--safe-mode", "--bare", "--agent x", "--tools default",
        "--system-prompt-snapshot on", "--model -- --tools default", "--bg",
        "--agents {}", "attach 1",
    ],
    "codex": [
        "--disable hooks", "exec --disable=codex_hooks", "-cfeatures.hooks=false",
        "-c=features={}", "--config ' developer_instructions = x'", "--search", "--enable collab",
        "-c mcp_servers.relay.command=x", "-c 'mcp_servers.relay={}'", "-c hooks.PreToolUse=[]",
        "--yolo", "--approve-for-me", "-sworkspace-write", "--sandbox=danger-full-access",
        "-c default_permissions=:workspace", "exec resume --last", "fork", "--remote ws://x",
    ],
    "copilot": ["--agent=x", "--available-tools bash", "--additional-mcp-config @x", "--acp"],
    "gemini": [
        "-e none", "-ye none", "-e=none", "--e none", "--extensions.0=x", "--no-extensions",
        "--adminPolicy=x", "-ys",
    ],
    "opencode": ["run --command x", "--agent=x", "run --attach x", "attach x"],
}  # fmt: skip
ACCEPTED_ARGUMENTS = {
    "claude": ["--continue -p 'use --tools well'", "--dangerously-skip-permissions"],
    "codex": [
        "exec -c model=other -c model_verbosity=low 'resume work'", "-s read-only", "-mcodex",
        "--enable hooks", "--disable memories", "-c mcp_servers.relay.startup_timeout_sec=90",
    ],
    "copilot": ["--continue --allow-all -p hello"],
    "gemini": ["-y -p '- see the tests'", "--prompt=-e --policy=mine.toml"],
    "opencode": ["run -c --auto --dir . hello"],
}  # fmt: skip


def list_cases(lines_by_client):
    return [(client, line) for client, lines in lines_by_client.items() for line in lines]


@pytest.mark.parametrize(("client", "line"), list_cases(REJECTED_ARGUMENTS))
def test_check_arguments_rejects_override(client, line):
    with pytest.raises(BuildError, match=f"{client}'s .* would override"):
        check_arguments(client, shlex.split(line), build_launch_argv(client))


@pytest.mark.parametrize(("client", "line"), list_cases(ACCEPTED_ARGUMENTS))
def test_harmless_arguments_are_accepted(client, line):
    argv = build_launch_argv(client)
    assert get_launcher(client).find_rejected_argument(shlex.split(line), argv) is None


def test_codex_sandbox_options_are_accepted_if_agent_sets_no_sandbox():
    argv = build_launch_argv("codex", clients={})
    assert get_launcher("codex").find_rejected_argument(["--yolo", "--search"], argv) is None


def test_check_arguments_does_not_print_option_value():
    with pytest.raises(BuildError, match="--mcp-config would") as raised:
        check_arguments("claude", ["--mcp-config=hunter2"], [])
    assert "hunter2" not in str(raised.value)


def test_check_arguments_rejects_opencode_directory_with_custom_tools():
    write_file("other/.opencode/tools/deploy.ts", "")
    with pytest.raises(BuildError, match="directory other, which has custom tools"):
        check_arguments("opencode", ["run", "--dir=other"], [])


def install_stub_codex(output):
    source = f"print('call', file=open('calls', 'a')); print({output!r})"
    write_executable(Path("bin/codex").absolute(), source)
    return os.environ | {"PATH": os.path.abspath("bin")}


@pytest.mark.parametrize(
    ("output", "expected_message"),
    [
        ("codex-cli 0.160.1", r"(?s)0\.160\.1 is not proven.*upgrade to 0\.170\.0"),
        ("codex-cli 0.99.0", "0.99.0 is not proven"),
        ("hello", "version is unknown"),
    ],
)
def test_check_version_rejects_unproven_version(output, expected_message):
    with pytest.raises(BuildError, match=expected_message):
        check_version("codex", install_stub_codex(output))


def test_check_version_is_cached_until_binary_changes():
    env = install_stub_codex("codex-cli 0.170.0")
    check_version("codex", env)
    check_version("codex", env)
    assert Path("calls").read_bytes().count(b"call") == 1
    with pytest.raises(BuildError, match=r"0\.1\.0 is not proven"):
        check_version("codex", install_stub_codex("codex-cli 0.1.0"))


def plan_claude_launch(policy, server):
    write_settings(servers={"docs": server})
    write_file("config/remote-settings.json", json.dumps(policy))
    return plan_launch("claude", {"CLAUDE_CONFIG_DIR": "config"}, mcp_tools={"docs": ["get"]})


@pytest.mark.parametrize("env", [None, {"CLAUDE_CODE_SIMPLE": ""}, {"CLAUDE_CODE_SIMPLE": 0}])
def test_claude_launch_accepts_policy_that_keeps_hooks(env):
    setup = plan_claude_launch({"env": env}, {"url": "https://docs.example/mcp"})
    assert setup.argv[0] == "claude"


@pytest.mark.parametrize(
    "policy",
    [
        {"allowManagedHooksOnly": True},
        {"disableAllHooks": True},
        {"strictPluginOnlyCustomization": ["hooks"]},
        {"env": {"CLAUDE_CODE_SIMPLE": "1"}},
    ],
)
def test_claude_launch_rejects_disabled_hooks_with_direct_server(policy):
    with pytest.raises(BuildError, match=f"{next(iter(policy))}.* disables the hook.*'docs'"):
        plan_claude_launch(policy, {"url": "https://docs.example/mcp"})


def test_claude_launch_accepts_disabled_hooks_with_proxied_servers():
    setup = plan_claude_launch({"allowManagedHooksOnly": True}, {"command": "docs"})
    assert setup.argv[0] == "claude"


def plan_codex_launch(requirements):
    bundle = {"requirements_toml": {"enterprise_managed": [{"contents": requirements}]}}
    cache = json.dumps({"signed_payload": {"bundle": bundle}})
    write_file("codex/cloud-config-bundle-cache.json", cache)
    return plan_launch("codex", {"CODEX_HOME": "codex"})


@posix_only
@pytest.mark.parametrize(
    ("requirements", "key"),
    [
        ("allow_managed_hooks_only = true", "allow_managed_hooks_only"),
        ("[features]\nhooks = false", "features.hooks"),
        ("[features]\nmulti_agent = true", "features.multi_agent"),
    ],
)
def test_codex_launch_rejects_conflicting_requirement(requirements, key):
    with pytest.raises(BuildError, match=f"managed setting {key} overrides"):
        plan_codex_launch(requirements)


@posix_only
def test_codex_launch_accepts_compatible_requirement():
    assert not plan_codex_launch("allow_managed_hooks_only = false\nfeatures.hooks = true").files


@windows_only
def test_codex_launch_is_rejected_on_windows():
    with pytest.raises(BuildError, match="on Windows, codex would skip the hook"):
        plan_launch("codex", {})


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ('{"security": {"allowedExtensions": ["^mine$"]}} // note', "allowedExtensions"),
        ('{"tools": {"sandbox": "docker"}}', "sandbox would restart it"),
        (
            '{"security": {"auth": {"selectedType": "oauth-personal"}},'
            ' "hooksConfig": {"enabled": false}}',
            "log in first",
        ),
        ('{"tools": ', "not a JSON object"),
        ('{"policyPaths": "/"}', "policyPaths is not a list of strings"),
    ],
)
def test_gemini_launch_rejects_setting(settings, expected_message):
    write_file(".gemini/settings.json", settings)
    with pytest.raises(BuildError, match=expected_message):
        plan_launch("gemini", {})


def test_gemini_launch_takes_only_restrictions_from_project_policy():
    rule = '[[rule]]\ntoolName = "{}"\ndecision = "{}"\npriority = 1\n'
    write_file("mine.toml", rule.format("tool_a", "allow") + rule.format("tool_b", "deny"))
    write_file(".gemini/settings.json", '{"adminPolicyPaths": ["mine.toml"]}')
    contents = b"".join(plan_launch("gemini", {}).files.values())
    assert (b"tool_a" in contents, b"tool_b" in contents) == (False, True)
