"""GitHub Copilot CLI."""

import json
import shlex
from pathlib import Path

from tests.clients.mock_model import encode_script
from tests.clients.wire import chat

WIRE = chat
# The client unpacks over 200 MB of itself on first use, which every scratch home would repeat.
PACKAGE_CACHE_DIRECTORY = Path(__file__).parents[3] / ".cache/copilot"
BUILT_IN_AGENTS = ["general-purpose", "task", "research", "code-review"]


def log_in(home, project, url):
    # An untrusted project's own config is not loaded, so it could not test an allowlist.
    # Without a date of first launch, the client rewrites this file to add one.
    state = {"trustedFolders": [str(project)], "firstLaunchAt": "2026-01-01T00:00:00.000Z"}
    write_file(home / ".copilot/config.json", json.dumps(state))
    write_file(home / ".copilot/settings.json", json.dumps({"includeCoAuthoredBy": False}))
    return {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_MODEL": "mock",
        "COPILOT_PKG_CACHE_HOME": str(PACKAGE_CACHE_DIRECTORY),
    }


def get_headless_arguments(message, approve):
    return ["-p", message, *(["--allow-all"] if approve else [])]


def format_tool_name(server, name):
    return f"{server}-{name}"


def declare_servers(project, servers):
    write_file(project / ".mcp.json", json.dumps({"mcpServers": make_server_entries(servers)}))


def make_server_entries(servers):
    return {
        name: {"type": "local", "command": argv[0], "args": argv[1:], "tools": ["*"]}
        for name, argv in servers.items()
    }


def make_delegation_scripts(project, message):
    """Call after `declare_servers`: one subagent starts its own copies of those servers."""
    config = project / ".mcp.json"
    declared = json.loads(config.read_text())["mcpServers"] if config.exists() else {}
    extra_frontmatter = {"permissive": "", "own-servers": f"mcp-servers: {json.dumps(declared)}\n"}
    for name, extra in extra_frontmatter.items():
        text = f'---\ndescription: Helps\ntools: ["*"]\n{extra}---\nHelp.\n'
        write_file(project / f".github/agents/{name}.agent.md", text)
    return [
        [make_delegation_call(agent, message)] for agent in [*BUILT_IN_AGENTS, *extra_frontmatter]
    ]


def make_write_call(path):
    return "create", {"path": str(path), "file_text": "written"}


def make_shell_call(path):
    return "bash", {"command": shlex.join(["touch", str(path)]), "description": "Create a file"}


def make_read_call(path):
    return "view", {"path": str(path)}


def get_installed_invocations(home, project, agent, message):
    return [
        (["copilot", f"--agent={agent}"], message),
        (["copilot"], encode_script(make_delegation_call(agent, message))),
    ]


def make_delegation_call(agent, message):
    labels = {"name": "child", "description": "Delegate"}
    return "task", labels | {"agent_type": agent, "prompt": message, "mode": "sync"}


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
