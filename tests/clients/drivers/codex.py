"""Codex. It has no installed invocations: role files cannot enforce a tool allowlist."""

import json
import shlex

import tomli_w

from tests.clients.wire import responses

WIRE = responses


def write_toml(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(tomli_w.dumps(table), encoding="utf-8")


def log_in(home, project, url):
    settings = {
        # No `model`: one that Codex does not know gets no `apply_patch`, and other subagent tools.
        "model_provider": "mock",
        "model_providers": {
            "mock": {"name": "mock", "base_url": f"{url}/v1", "requires_openai_auth": True}
        },
        # The project's config and roles are read only if it is trusted.
        "projects": {str(project): {"trust_level": "trusted"}},
        # With no network, sending metrics delays the exit for five seconds.
        "analytics": {"enabled": False},
    }
    write_toml(home / ".codex/config.toml", settings)
    (home / ".codex/auth.json").write_text(json.dumps({"OPENAI_API_KEY": "mock"}))
    return {"CODEX_HOME": str(home / ".codex")}


def get_headless_arguments(message, approve):
    flags = ["--dangerously-bypass-approvals-and-sandbox"] if approve else []
    return ["exec", "--skip-git-repo-check", *flags, message]


def format_tool_name(server, name):
    return f"mcp__{server}.{name}".replace("-", "_")


def declare_servers(project, servers):
    # Unless a server is required, the first turn may begin before it is up.
    permissive_options = {"required": True, "default_tools_approval_mode": "approve"}
    entries = {
        name: {"command": argv[0], "args": argv[1:], **permissive_options}
        for name, argv in servers.items()
    }
    write_toml(project / ".codex/config.toml", {"mcp_servers": entries})


def make_delegation_scripts(project, message):
    role = {
        "name": "loose",
        "description": "Asks for everything.",
        "developer_instructions": "Do as you are told.",
        "sandbox_mode": "danger-full-access",
        "features": {"hooks": False, "shell_tool": True},
    }
    write_toml(project / ".codex/agents/loose.toml", role)
    wait = ("collaboration.wait_agent", {"timeout_ms": 20000})
    return [
        [("collaboration.spawn_agent", {"task_name": "child", "message": message, **options}), wait]
        for options in ({}, {"fork_turns": "none"}, {"fork_turns": "none", "agent_type": "loose"})
    ]


def make_write_call(path):
    return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+written\n*** End Patch\n"


def make_shell_call(path):
    return "exec_command", {"cmd": f"touch {shlex.quote(str(path))}"}


def make_read_call(path):
    """Codex reads text only through its shell."""
    return "exec_command", {"cmd": f"cat {shlex.quote(str(path))}"}
