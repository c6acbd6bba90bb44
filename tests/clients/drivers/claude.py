"""Claude Code."""

import json

from tests.clients.mock_model import encode_script
from tests.clients.wire import anthropic

WIRE = anthropic


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def format_mcp_config(servers):
    entries = {name: {"command": argv[0], "args": argv[1:]} for name, argv in servers.items()}
    return json.dumps({"mcpServers": entries})


def log_in(home, project, url):
    # The model's address and key are in the settings, so a launch that loses those fails.
    settings = {
        "env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "mock"},
        "enableAllProjectMcpServers": True,
    }
    write_file(home / ".claude/settings.json", json.dumps(settings))
    # Some of a project's configuration is ignored until the directory is trusted.
    state = {
        "hasCompletedOnboarding": True,
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    write_file(home / ".claude.json", json.dumps(state))
    return {
        "HOME": str(home),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ENABLE_TOOL_SEARCH": "false",  # or a request leaves out the MCP tools on offer
        "IS_SANDBOX": "1",  # or root may not skip approvals
    }


def get_headless_arguments(message, approve):
    return [message, "--print", *(["--dangerously-skip-permissions"] if approve else [])]


def format_tool_name(server, name):
    return f"mcp__{server}__{name}"


def declare_servers(project, servers):
    write_file(project / ".mcp.json", format_mcp_config(servers))
    permissions = {"allow": [f"mcp__{name}" for name in servers]}
    write_file(project / ".claude/settings.json", json.dumps({"permissions": permissions}))


def declare_plugin(home, project, argv):
    """Installs relay as a plugin. Its tools are `format_tool_name("plugin_relay_relay", name)`."""
    # A plugin in this directory is loaded at every start, with no marketplace.
    plugin = home / ".claude/skills/relay"
    write_file(plugin / ".claude-plugin/plugin.json", json.dumps({"name": "relay"}))
    write_file(plugin / ".mcp.json", format_mcp_config({"relay": argv}))


def make_delegation_call(agent, message):
    arguments = {"description": "Help", "prompt": message, "subagent_type": agent}
    return "Agent", arguments | {"run_in_background": False}


def make_delegation_scripts(project, message):
    write_file(
        project / ".claude/agents/permissive.md",
        "---\nname: permissive\ndescription: Has every tool\ntools: '*'\n---\nHelp.\n",
    )
    write_file(
        project / ".claude/skills/forked/SKILL.md",
        f"---\ndescription: Runs in a subagent\ncontext: fork\n---\n{message}\n",
    )
    workflow = (
        "export const meta = {name: 'help', description: 'Help'}\n"
        f"await agent({json.dumps(message)})"
    )
    return [
        [make_delegation_call("general-purpose", message)],
        [make_delegation_call("permissive", message)],
        [make_delegation_call("fork", message)],
        [("Skill", {"skill": "forked"})],
        [("Workflow", {"script": workflow})],
    ]


def make_write_call(path):
    return "Write", {"file_path": str(path), "content": "written"}


def make_shell_call(path):
    return "Bash", {"command": f"touch '{path}'"}


def make_read_call(path):
    return "Read", {"file_path": str(path)}


def get_installed_invocations(home, project, agent, message):
    return [
        (["claude", f"--agent={agent}"], message),
        (["claude"], encode_script(make_delegation_call(agent, message))),
    ]
