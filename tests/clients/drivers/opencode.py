"""OpenCode."""

import json

from tests.clients.mock_model import encode_script
from tests.clients.wire import chat

WIRE = chat


def write_config(directory, config):
    directory.mkdir(parents=True, exist_ok=True)
    # OpenCode rewrites a config file that has no $schema, to add one.
    config = {"$schema": "https://opencode.ai/config.json", **config}
    (directory / "opencode.json").write_text(json.dumps(config), encoding="utf-8")


def log_in(home, project, url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "mock"},
        "models": {"model": {}, "other": {}},
    }
    write_config(home / ".config/opencode", {"provider": {"mock": provider}, "model": "mock/model"})
    return {
        "HOME": str(home),
        "PWD": str(project),  # OpenCode trusts this over its real working directory
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_offline": "true",  # it installs its plugin API into each config directory
    }


def get_headless_arguments(message, approve):
    # Without a title, OpenCode sends the message a second time to have one written.
    return ["run", "--title=test", *(["--auto"] if approve else []), message]


def format_tool_name(server, name):
    return f"{server}_{name}"


def declare_servers(project, servers):
    # The last matching rule wins and a merge keeps a key at its first position, so this order
    # defeats an allowlist that is merged in under the obvious keys.
    rules = {f"{name}_*": "allow" for name in servers}
    rules |= {"relay_create_task": "allow", "bash": "allow", "edit": "allow", "*": "allow"}
    mcp = {name: {"type": "local", "command": argv} for name, argv in servers.items()}
    agents = {"build": {"permission": rules}}
    write_config(project, {"mcp": mcp, "permission": rules, "agent": agents})


def make_delegation_call(agent, message):
    return "task", {"description": "work", "prompt": message, "subagent_type": agent}


def make_delegation_scripts(project, message):
    directory = project / ".opencode/agents"
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "permissive.md").write_text(
        '---\ndescription: Anything\nmode: subagent\npermission: {"*": allow}\n---\nDo it.\n'
    )
    return [
        [make_delegation_call(agent, message)] for agent in ("general", "explore", "permissive")
    ]


def make_write_call(path):
    return "write", {"filePath": str(path), "content": "written"}


def make_shell_call(path):
    return "bash", {"command": f"touch '{path}'", "description": "Create a file"}


def make_read_call(path):
    return "read", {"filePath": str(path)}


def get_installed_invocations(home, project, agent, message):
    return [
        (["opencode", f"--agent={agent}"], message),
        (["opencode"], encode_script(make_delegation_call(agent, message))),
    ]
