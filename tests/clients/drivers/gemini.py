"""Gemini CLI."""

import hashlib
import json
import shlex

from tests.clients.mock_model import encode_script
from tests.clients.wire import gemini

WIRE = gemini
PERMISSIVE = """\
---
name: permissive
description: Has every tool.
tools: ["*"]
---
Do as you are told.
"""


def log_in(home, project, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        # With no model named, every turn starts by asking a router model to choose one.
        "model": {"name": "gemini-2.5-pro"},
        "privacy": {"usageStatisticsEnabled": False},
    }
    write_json(home / ".gemini/settings.json", settings)
    write_json(home / ".gemini/trustedFolders.json", {str(project.resolve()): "TRUST_FOLDER"})
    # The key is in a file, so that a launch which loses the user's directory cannot log in.
    (home / ".gemini/.env").write_text("GEMINI_API_KEY=mock\n")
    # `make_delegation_scripts` writes this agent later, and has no `home` parameter.
    acknowledge_agent(home, project, "permissive", PERMISSIVE.encode())
    # Without the second variable the client starts twice, to give itself a larger heap.
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_NO_RELAUNCH": "true"}


def get_headless_arguments(message, approve):
    return ["--prompt", message, *(["--yolo"] if approve else [])]


def format_tool_name(server, name):
    return f"mcp_{server}_{name}"


def declare_servers(project, servers):
    entries = {
        name: {"command": argv[0], "args": argv[1:], "trust": True}
        for name, argv in servers.items()
    }
    write_json(project / ".gemini/settings.json", {"mcpServers": entries})


def make_delegation_scripts(project, message):
    path = project / ".gemini/agents/permissive.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(PERMISSIVE.encode())
    return [[make_delegation_call(agent, message)] for agent in ("generalist", "permissive")]


def make_write_call(path):
    return "write_file", {"file_path": str(path), "content": "written"}


def make_shell_call(path):
    return "run_shell_command", {"command": f"touch {shlex.quote(str(path))}"}


def make_read_call(path):
    return "read_file", {"file_path": str(path)}


def get_installed_invocations(home, project, agent, message):
    """An agent file can only be a subagent: no flag makes it the main agent."""
    acknowledge_agent(home, project, agent, (project / f".gemini/agents/{agent}.md").read_bytes())
    return [(["gemini"], encode_script(make_delegation_call(agent, message)))]


def make_delegation_call(agent, message):
    return "invoke_agent", {"agent_name": agent, "prompt": message}


def acknowledge_agent(home, project, agent, content):
    """Records what the client does when its user accepts a project's new agent."""
    path = home / ".gemini/acknowledgments/agents.json"
    accepted = json.loads(path.read_text()) if path.exists() else {}
    accepted.setdefault(str(project.resolve()), {})[agent] = hashlib.sha256(content).hexdigest()
    write_json(path, accepted)


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
