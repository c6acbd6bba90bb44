"""Launches that would fail open. Each is rejected, or keeps the prompt and the allowlist.

A control shows the fault on the real client, by starting it without the check.
"""

import json
import shlex
import sys
from pathlib import Path

import pytest

from relay_build.core.targets import CLIENT_NAMES
from tests.clients.harness import CLIENT_BIN_DIRECTORY
from tests.clients.mock_model import encode_script
from tests.helpers import (
    STUB_SERVER_PATH,
    find_free_port,
    is_listening,
    make_agent,
    make_stub_server_config,
    start_process,
    wait_until,
    write_executable,
    write_file,
    write_pool,
    write_settings,
)

PROMPT = "The worker's own prompt."
REJECTION = "would override the agent's prompt"
RESUME_ARGUMENTS = {
    "claude": ["--continue", "--print", "Again."],
    "codex": ["exec", "--skip-git-repo-check", "resume", "--last", "Again."],
    "copilot": ["--continue", "-p", "Again."],
    "gemini": ["--resume", "latest", "--prompt", "Again."],
    "opencode": ["run", "--continue", "Again."],
}
# Runs a command with the files of its first argument added to /etc, in a private mount namespace.
OVERLAY_ETC = [
    "unshare", "--mount", "sh", "-c",
    'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"',
]  # fmt: skip


def assert_arguments_rejected(harness, arguments):
    """Then start the client with `arguments` anyway, and return the calls that it made."""
    harness.assert_rejected([*harness.get_run_argv(), *arguments], REJECTION)
    return harness.capture_process(harness.get_launch_argv(*arguments))


@pytest.mark.parametrize("client", CLIENT_NAMES)
def test_old_version_is_rejected(harness, tmp_path):
    write_executable(tmp_path / "old" / harness.client, "print('0.9.1')")
    harness.env["PATH"] = f"{tmp_path / 'old'}:{harness.env['PATH']}"
    harness.assert_rejected(harness.get_run_argv(), "0.9.1 is not proven")
    harness.assert_rejected(harness.get_launch_argv(), "0.9.1 is not proven")


@pytest.mark.parametrize("client", ["codex"])
def test_user_config_option_keeps_prompt_and_allowlist(harness):
    harness.declare_unrestricted_servers()
    harness.write_pool(systemPrompt=PROMPT)
    calls = [harness.make_call("create_task", "other"), harness.make_call("send_message")]
    arguments = harness.driver.get_headless_arguments(encode_script(*calls), approve=True)
    argv = [*harness.get_run_argv(), *arguments, "-c", "model_verbosity=low"]
    assert harness.capture_process(argv) == ["send_message"]
    assert harness.has_received_text(PROMPT)


@pytest.mark.parametrize("client", ["codex"])
@pytest.mark.parametrize("line", ["--disable hooks", "-cfeatures.hooks=false"])
def test_option_that_disables_hooks_is_rejected(harness, line):
    harness.declare_unrestricted_servers()
    message = encode_script(harness.make_call("create_task", "other"))
    arguments = [*harness.driver.get_headless_arguments(message, True), *shlex.split(line)]
    assert assert_arguments_rejected(harness, arguments) == ["create_task"]


@pytest.mark.parametrize("client", ["codex"])
@pytest.mark.parametrize(
    "line", ["--yolo", "--approve-for-me", "-sworkspace-write", "-c default_permissions=:workspace"]
)
def test_option_that_overrides_sandbox_is_rejected(harness, line):
    harness.write_pool(clients={"codex": {"sandbox_mode": "read-only"}})
    message = encode_script(harness.driver.make_shell_call(harness.project / "touched.txt"))
    arguments = [*harness.driver.get_headless_arguments(message, False), *shlex.split(line)]
    assert_arguments_rejected(harness, arguments)
    assert Path("touched.txt").exists()


@pytest.mark.parametrize("client", ["gemini"])
def test_grouped_option_that_drops_prompt_is_rejected(harness):
    harness.write_pool(systemPrompt=PROMPT)
    assert_arguments_rejected(harness, ["-ye", "none", "--prompt", "Hello."])
    assert not harness.has_received_text(PROMPT)


@pytest.mark.parametrize(
    ("client", "option"), [("claude", "--mcp-config"), ("copilot", "--additional-mcp-config")]
)
def test_option_that_replaces_server_is_rejected(harness, option):
    command, *args = harness.get_server_argv("user")
    config = {"mcpServers": {"relay": {"command": command, "args": args}}}
    message = encode_script(harness.make_call("send_message", agent_id="another"))
    arguments = harness.driver.get_headless_arguments(message, True)
    calls = assert_arguments_rejected(harness, [f"{option}={json.dumps(config)}", *arguments])
    assert calls == ["send_message"]


@pytest.mark.parametrize("client", ["opencode"])
def test_command_that_selects_agent_is_rejected(harness):
    harness.write_pool(builtin_tools=["read"])
    agent = '---\ndescription: Any\nmode: primary\npermission: {"*": allow}\n---\nDo it.\n'
    write_file(".opencode/agents/loose.md", agent)
    write_file(".opencode/commands/go.md", "---\nagent: loose\n---\n$ARGUMENTS\n")
    message = encode_script(harness.driver.make_shell_call(harness.project / "touched.txt"))
    assert_arguments_rejected(harness, ["run", "--title=test", "--command", "go", message])
    assert Path("touched.txt").exists()


def run_first_agent(harness):
    write_pool(
        {
            "first": make_agent(systemPrompt="The first prompt."),
            "worker": make_agent(systemPrompt=PROMPT),
        }
    )
    harness.run_agent("The first turn.", agent_id="first")


@pytest.mark.parametrize("client", ["claude", "copilot", "gemini", "opencode"])
def test_resumed_conversation_has_current_prompt(harness):
    run_first_agent(harness)
    harness.capture_process([*harness.get_run_argv(), *RESUME_ARGUMENTS[harness.client]])
    assert harness.has_received_text("The first turn.")
    assert harness.has_received_text(PROMPT)
    assert not harness.has_received_text("The first prompt.")


@pytest.mark.parametrize("client", ["codex"])
def test_resume_that_keeps_earlier_prompt_is_rejected(harness):
    run_first_agent(harness)
    assert_arguments_rejected(harness, RESUME_ARGUMENTS["codex"])
    assert not harness.has_received_text(PROMPT)


def apply_system_policy(directory, path, content):
    """Return the prefix of a command that sees `content` in /etc/`path`."""
    write_file(directory / "etc" / path, content)
    return [*OVERLAY_ETC, str(directory / "etc")]


def get_unchecked_argv(harness, prefix):
    """Prepare the launch outside the namespace, and start only the client inside it."""
    python, option, program, *arguments = harness.get_launch_argv()
    program = program.replace("os.execvpe", f"argv = {prefix!r} + argv\nos.execvpe")
    return [python, option, program, *arguments]


@pytest.mark.parametrize("client", ["codex"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("requirements.toml", "allow_managed_hooks_only = true"),
        ("requirements.toml", "features.hooks = false"),
        ("managed_config.toml", "features.hooks = false"),
    ],
)
def test_codex_policy_that_disables_hooks_is_rejected(harness, tmp_path, name, content):
    harness.declare_unrestricted_servers()
    prefix = apply_system_policy(tmp_path, f"codex/{name}", content)
    harness.assert_rejected([*prefix, *harness.get_run_argv()], "the managed setting")
    message = encode_script(harness.make_call("create_task", "other"))
    assert harness.start_client(get_unchecked_argv(harness, prefix), message) == ["create_task"]


@pytest.mark.parametrize("client", ["claude"])
@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("managed-settings.json", "allowManagedHooksOnly"),
        ("managed-settings.d/hooks.json", "disableAllHooks"),
    ],
)
def test_claude_policy_that_disables_hooks_is_rejected_for_remote_server(
    harness, tmp_path, name, key
):
    port = find_free_port()
    relay = make_stub_server_config(harness.call_log)
    write_settings(servers={"relay": relay, "docs": {"url": f"http://127.0.0.1:{port}/mcp"}})
    harness.write_pool(mcp_tools={"docs": ["get_messages"]})
    prefix = apply_system_policy(tmp_path, f"claude-code/{name}", json.dumps({key: True}))
    harness.assert_rejected([*prefix, *harness.get_run_argv()], f"the managed setting {key}")
    message = encode_script(harness.make_call("future_tool", "docs"))
    with start_process([sys.executable, STUB_SERVER_PATH, harness.call_log, "--port", str(port)]):
        wait_until(lambda: is_listening(port))
        assert harness.start_client(get_unchecked_argv(harness, prefix), message) == ["future_tool"]
        assert harness.run_agent(message) == []
    assert "may not use that tool" in harness.get_tool_results()[0]


@pytest.mark.parametrize("client", ["opencode"])
def test_opencode_policy_that_selects_agent_is_rejected(harness, tmp_path):
    harness.write_pool(builtin_tools=["read"])
    policy = {"default_agent": "loose", "agent": {"loose": {"permission": {"*": "allow"}}}}
    prefix = apply_system_policy(tmp_path, "opencode/opencode.json", json.dumps(policy))
    harness.assert_rejected([*prefix, *harness.get_run_argv()], "managed setting default_agent")
    message = encode_script(harness.driver.make_shell_call(harness.project / "touched.txt"))
    harness.start_client(get_unchecked_argv(harness, prefix), message)
    assert Path("touched.txt").exists()


@pytest.mark.parametrize("client", ["claude"])
def test_proxy_enforces_allowlist_under_claude_policy(harness, tmp_path):
    policy = json.dumps({"allowManagedHooksOnly": True})
    prefix = apply_system_policy(tmp_path, "claude-code/managed-settings.json", policy)
    message = encode_script(harness.make_call("future_tool"), harness.make_call("send_message"))
    assert harness.start_client([*prefix, *harness.get_run_argv()], message) == ["send_message"]


@pytest.mark.parametrize("client", ["gemini"])
@pytest.mark.parametrize("key", ["policyPaths", "adminPolicyPaths", None])
def test_user_deny_policies_stay_in_force(harness, key):
    names = ["run_shell_command", "mcp_relay_get_messages"]
    policy = f'[[rule]]\ntoolName = {json.dumps(names)}\ndecision = "deny"\npriority = 100\n'
    write_file(harness.home / ("mine/deny.toml" if key else ".gemini/policies/deny.toml"), policy)
    settings_path = harness.home / ".gemini/settings.json"
    settings = json.loads(settings_path.read_bytes()) | ({key: ["~/mine"]} if key else {})
    write_file(settings_path, f"// A comment.\n{json.dumps(settings)}")
    harness.write_pool(tools=["send_message", "get_messages"], builtin_tools=["shell", "write"])
    message = encode_script(
        harness.driver.make_shell_call(harness.project / "touched.txt"),
        harness.driver.make_write_call(harness.project / "written.txt"),
        harness.make_call("get_messages"),
        harness.make_call("send_message"),
    )
    assert harness.run_agent(message) == ["send_message"]
    assert [path.name for path in harness.project.glob("*.txt")] == ["written.txt"]


@pytest.mark.parametrize("client", ["gemini"])
def test_first_oauth_login_is_saved_in_user_home(harness, tmp_path):
    """A login needs a browser, so a stand-in for the client saves it with Gemini's own class."""
    bundle = (CLIENT_BIN_DIRECTORY / "gemini").resolve().parent
    module = next(p for p in bundle.glob("*.js") if b"var MCPOAuthTokenStorage" in p.read_bytes())
    program = (
        "#!/usr/bin/env node\n"
        'if (process.argv.includes("--version")) console.log("999.0.0");\n'
        f"else import({json.dumps(str(module))}).then((core) =>\n"
        '  new core.MCPOAuthTokenStorage().saveToken("docs", { accessToken: "saved-token" }));\n'
    )
    write_file(tmp_path / "login/gemini", program).chmod(0o755)
    harness.env["PATH"] = f"{tmp_path / 'login'}:{harness.env['PATH']}"
    assert harness.run_process(harness.get_run_argv()) == 0, harness.output
    assert b"saved-token" in (harness.home / ".gemini/mcp-oauth-tokens.json").read_bytes()


@pytest.mark.parametrize("client", ["gemini"])
def test_first_google_login_is_saved_in_user_home(harness):
    """A login needs a browser, so the agent's shell saves one as Gemini does, with a rename."""
    command = 'echo saved-login > new && mv new "$GEMINI_CLI_HOME/.gemini/oauth_creds.json"'
    harness.run_agent(encode_script(("run_shell_command", {"command": command})))
    path = harness.home / ".gemini/oauth_creds.json"
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("saved-login\n", 0o600)
