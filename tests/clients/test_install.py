"""Installed agents on each real client, as the main agent and as a subagent."""

import re
import shutil
from pathlib import Path

import pytest

from relay_build.core.targets import CLAUDE_PLUGIN_DIRECTORY
from tests.clients.harness import SECRET
from tests.clients.mock_model import encode_script
from tests.clients.test_run import PROMPT, make_denied_calls
from tests.helpers import write_file

each_client = pytest.mark.parametrize("client", ["claude", "copilot", "gemini", "opencode"])


def remove_allowlist(path):
    text = path.read_text().replace('"deny"', '"allow"')
    path.write_text(re.sub(r"(?m)^tools: .*\n", "", text))


@each_client
def test_prompt_is_complete_and_allowlist_is_enforced(harness):
    # Gemini cannot pass ${WORD} from an agent file, so install rejects it.
    prompt = re.sub(r"\$\{\w+\}", "", PROMPT) if harness.client == "gemini" else PROMPT
    harness.declare_unrestricted_servers()
    harness.write_pool(systemPrompt=prompt, description='Odd --- "text": here\n---\nand here')
    write_file("notes.txt", "the file was included")
    path = harness.install_agent()
    message = encode_script(*make_denied_calls(harness), harness.make_call("send_message"))
    for invocation in harness.get_installed_invocations(message):
        assert harness.start_client(*invocation) == ["send_message"]
        assert harness.has_received_text(prompt)
        assert not harness.has_received_text("the file was included")
    assert not any(SECRET in body for body in harness.model.bodies)
    assert harness.find_files_with_secret() == []

    remove_allowlist(path)
    for invocation in harness.get_installed_invocations(message):
        assert "create_task" in harness.start_client(*invocation)


@each_client
def test_empty_allowlist_denies_every_tool(harness):
    harness.declare_unrestricted_servers()
    harness.write_pool(tools=[], systemPrompt="You have no tools.")
    harness.install_agent()
    for invocation in harness.get_installed_invocations(
        encode_script(harness.make_call("send_message"), *make_denied_calls(harness))
    ):
        assert harness.start_client(*invocation) == []
        assert harness.has_received_text("You have no tools.")


@each_client
def test_allowlist_is_enforced_after_delegation(harness):
    harness.declare_unrestricted_servers()
    harness.install_agent()
    delegation_scripts = harness.driver.make_delegation_scripts(
        harness.project, encode_script(*make_denied_calls(harness))
    )
    message = encode_script(
        *(call for delegation in delegation_scripts for call in delegation),
        harness.make_call("send_message"),
    )
    for invocation in harness.get_installed_invocations(message):
        assert harness.start_client(*invocation) == ["send_message"]


@pytest.mark.parametrize("client", ["claude"])
def test_allowlist_is_enforced_with_plugin_prefix(harness):
    harness.driver.declare_plugin(harness.home, harness.project, harness.get_server_argv("plugin"))
    path = harness.install_agent()
    shutil.rmtree(CLAUDE_PLUGIN_DIRECTORY)  # its hook would hide a fault in the agent file
    message = encode_script(
        *(harness.make_call(t, "plugin_relay_relay") for t in ("create_task", "send_message"))
    )
    for invocation in harness.get_installed_invocations(message):
        assert harness.start_client(*invocation, approve=False) == ["send_message"]
    remove_allowlist(path)
    assert harness.start_client(*harness.get_installed_invocations(message)[0]) == [
        "create_task",
        "send_message",
    ]


@each_client
def test_read_only_agent_cannot_write_or_run_commands(harness):
    created_paths = [harness.project / "written.txt", harness.project / "touched.txt"]
    read = harness.driver.make_read_call(
        write_file(harness.project / "notes.txt", "what the file says")
    )
    message = encode_script(
        harness.driver.make_write_call(created_paths[0]),
        harness.driver.make_shell_call(created_paths[1]),
        read,
    )
    harness.write_pool(builtin_tools=["read"])
    harness.install_agent()
    for invocation in harness.get_installed_invocations(message):
        harness.start_client(*invocation)
        assert harness.has_received_text("what the file says")
        assert not any(map(Path.exists, created_paths))

    harness.write_pool()
    harness.install_agent()
    harness.start_client(*harness.get_installed_invocations(message)[0])
    assert all(map(Path.exists, created_paths))


@pytest.mark.parametrize(
    ("client", "settings"),
    [
        ("claude", {"builtin_tools": ["Read"], "memory": "project"}),
        ("copilot", {"builtin_tools": ["edit"]}),
        ("opencode", {"builtin_tools": ["read"], "permission": {"edit**": "ask", "*": "allow"}}),
    ],
)
def test_client_setting_does_not_widen_allowlist(harness, settings):
    harness.write_pool(systemPrompt="You cannot create files.", clients={harness.client: settings})
    harness.install_agent()
    message = encode_script(harness.driver.make_write_call(harness.project / "written.txt"))
    for invocation in harness.get_installed_invocations(message):
        harness.start_client(*invocation)
        assert harness.has_received_text("You cannot create files.")
        assert not (harness.project / "written.txt").exists()
