"""Reads an agent back from its files in a bundle."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from relay_build.bundle_format import paths
from relay_build.bundle_format.documents import ToolsDocument
from relay_build.core.model import Agent
from relay_build.core.targets import CLIENT_NAMES

FileReader = Callable[[str], bytes | None]  # takes a path relative to the agent's directory
# What the functions here raise for a file that is not the JSON that a build writes.
READ_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)

_CODEX_SETTING_KEY = re.compile(r"model(_reasoning_\w+|_verbosity)?|sandbox_mode")
_CODEX_DISABLING_ARGUMENTS = {
    "read": "features.view_image=false",
    "shell": "features.shell_tool=false",
    "web": 'web_search="disabled"',
    "write": "features.image_generation=false",
}


def read_agent(agent_id: str, read_file: FileReader) -> Agent:
    """The agent's `prompt` is its whole system prompt, and it has no `origins`."""
    metadata = json.loads(read_file(paths.METADATA_FILE) or b"") | {"id": agent_id}
    metadata["clients"] = metadata.get("clients") or recover_client_settings(read_file)
    prompt = (read_file(paths.PROMPT_FILE) or b"").decode()
    return create_agent(json.loads(read_file(paths.TOOLS_FILE) or b""), metadata, prompt)


def create_agent(
    tools: ToolsDocument, metadata: Mapping[str, Any] | None = None, prompt: str = ""
) -> Agent:
    """`metadata` has any keys of agent.json."""
    values = metadata or {}

    def get_text(key: str) -> str | None:
        return None if values.get(key) is None else str(values[key])

    def convert_list(items: Any) -> tuple[str, ...]:
        return tuple(map(str, items))

    return Agent(
        id=get_text("id") or "",
        name=get_text("name") or "",
        emoji=get_text("emoji") or "",
        description=get_text("description"),
        tags=convert_list(values.get("tags", ())),
        language=get_text("language"),
        extends=get_text("extends"),
        validate_prompt=get_text("validate_prompt"),
        review_checklist=get_text("review_checklist"),
        hooks={name: convert_list(items) for name, items in values.get("hooks", {}).items()},
        tools=convert_list(tools["allow"]),
        mcp_tools={name: convert_list(items) for name, items in tools.get("servers", {}).items()},
        builtin_tools=convert_list(tools["builtin"]) if "builtin" in tools else None,
        clients={
            client: {k: convert_list(v) if isinstance(v, list) else v for k, v in settings.items()}
            for client, settings in values.get("clients", {}).items()
            if client in CLIENT_NAMES
        },
        prompt=prompt,
        origins={},
    )


def recover_client_settings(read_file: FileReader) -> dict[str, dict[str, Any]]:
    """Version 0.1 recorded an agent's `clients` only in the files of the clients that it built."""
    clients: dict[str, dict[str, Any]] = {}
    for client in CLIENT_NAMES:
        if not (data := read_file(f"{client}/{paths.LAUNCH_FILE}")):
            continue
        argv = json.loads(data)["argv"]
        options = dict(argument.partition("=")[::2] for argument in argv)
        names = ("model", "effort", "reasoning-effort")
        settings = {name: options[f"--{name}"] for name in names if f"--{name}" in options}
        if client == "claude" and "--tools" in options:
            settings["builtin_tools"] = [name for name in options["--tools"].split(",") if name]
        elif client == "codex":
            keys = list(filter(_CODEX_SETTING_KEY.fullmatch, options))
            settings |= {key: json.loads(options[key]) for key in keys}
            if "agents.enabled=false" in argv:  # present with any allowlist
                disabling = _CODEX_DISABLING_ARGUMENTS.items()
                settings["builtin_tools"] = [name for name, text in disabling if text not in argv]
        elif client == "opencode":
            config = json.loads(read_file("opencode/opencode.json") or b"{}")
            values = config.get("mode", {}).get("build", {})
            keys = ["model", "temperature", "top_p", "steps"]
            settings |= {key: values[key] for key in keys if key in values}
        clients[client] = settings
    return {client: settings for client, settings in clients.items() if settings}
