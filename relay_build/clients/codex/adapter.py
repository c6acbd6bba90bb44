"""Renders an agent for Codex, as -c options: the only layer that a project cannot override."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import tomli_w

from relay_build.bundle_format.paths import BUNDLE_PLACEHOLDER, LAUNCH_FILE, get_agent_path
from relay_build.clients.codex.definitions import DISABLING_SETTINGS
from relay_build.clients.context import (
    DENIAL_MESSAGE,
    PUBLIC_OAUTH_KEYS,
    ClientContext,
    LaunchEnvironment,
)
from relay_build.clients.permissions import get_effective_permissions
from relay_build.clients.protocol import AgentFile, LaunchFiles
from relay_build.clients.servers import select_set_options, wrap_remote_server
from relay_build.core import relay
from relay_build.core.diagnostics import Diagnostic
from relay_build.core.model import Agent, FileContents
from relay_build.core.serialization import serialize_json
from relay_build.core.servers import McpServerConfig, Transport
from relay_build.system.files import compute_digest

PROMPT_KEY = "developer_instructions"
# Only builtins of the user's shell: Codex allows the call if the hook's program is missing.
DENY_HOOK_COMMAND = f"echo '{DENIAL_MESSAGE}' >&2; exit 2"
MAX_ARGUMENT_BYTES = 131_071  # Linux's limit for one argument
CONFIG_HEADER = "# What launch.json passes with -c. A project's config would override a profile.\n"


def find_warnings(agents: Iterable[Agent]) -> Iterator[Diagnostic]:
    message = "codex reads text only through its shell, so there this agent can read only images"
    hint = "under clients.codex, set builtin_tools: [read, shell] and sandbox_mode: read-only"
    for agent in agents:
        capabilities = get_effective_permissions(agent, "codex").capabilities
        if "read" in capabilities and "shell" not in capabilities:
            location = agent.origins.get("builtin_tools") or agent.origins["clients"]
            yield location.create_diagnostic(message, hint, "warning")


def render_launch_files(context: ClientContext) -> LaunchFiles:
    errors = [
        *context.find_tool_name_errors(_format_tool_name, _is_supported_tool),
        *context.find_oauth_errors(PUBLIC_OAUTH_KEYS),
    ]
    environment = LaunchEnvironment()
    servers = {}
    for name, server in context.servers.items():
        # Codex has no SSE, and a url is an argument, whose value would be in the process list.
        if server.transport is Transport.SSE or "${" in server.url:
            if server.oauth:
                action = f"log in to '{name}' over SSE, or with a variable in its url"
                hint = "use a literal streamable HTTP url, or another client"
                errors.append(context.create_server_error(name, action, hint))
            server = wrap_remote_server(context, name)
        servers[name] = _create_server_entry(server, list(context.grants[name]), environment)
    if relay.NAME not in servers:  # disables the project's relay; an entry needs a transport
        is_http = context.declared_servers[relay.NAME].url
        transport = {"url": "http://127.0.0.1/"} if is_http else {"command": "false"}
        servers[relay.NAME] = {**transport, "enabled": False}
    config = context.settings | {
        PROMPT_KEY: context.prompt,
        "mcp_servers": servers,
        "features.hooks": True,
        "features.shell_snapshot": False,  # a snapshot saves the environment, including secrets
    }
    # The hook denies what no setting can: undeclared servers, and apply_patch.
    granted = tuple(_format_tool_name(*pair) for pair in context.granted_tools)
    matcher = "^mcp__" + _build_complement_regex(granted)
    if context.launch_permissions.is_restricted:
        config |= {"agents.enabled": False, "features.multi_agent_v2": False}
        for capability, (settings, tool) in DISABLING_SETTINGS.items():
            if capability not in context.launch_permissions.capabilities:
                config |= settings
                matcher += f"|^{tool}$"
    config["hooks"] = _create_trusted_hook(matcher)

    argv, sections = ["codex"], [CONFIG_HEADER]
    for key in sorted(config, key=lambda key: isinstance(config[key], dict)):  # tables are last
        argument, section = _serialize_setting(key, json.dumps(config[key]))
        argv += ["-c", argument]
        sections.append(section)
        if (size := len(argument.encode())) > MAX_ARGUMENT_BYTES:
            action = f"accept `{key}` of {size} bytes; an argument must be under 128 KiB"
            errors.append(context.create_error("systemPrompt", action, "shorten it"))
    files = {"config.toml": "".join(sections).encode()}
    return LaunchFiles(argv, files, environment.variables, errors=errors)


def render_agent_file(context: ClientContext) -> AgentFile:
    hint = "use `relay-build run ID --with codex`"
    return AgentFile({}, [context.create_error("id", "enforce an allowlist in a role file", hint)])


def append_prompt(files: FileContents, agent_id: str, text: str) -> FileContents:
    """Truncates `text` if the argument would exceed its limit."""
    path = get_agent_path(agent_id, "codex", LAUNCH_FILE)
    document = json.loads(files[path])
    argv = document["argv"]
    index = next(i for i, argument in enumerate(argv) if argument.startswith(f"{PROMPT_KEY}="))
    while True:
        argument = argv[index].removesuffix('"') + _serialize_inline(text).removeprefix('"')
        if len(argument.encode()) <= MAX_ARGUMENT_BYTES or not text:
            break
        text = text[: len(text) // 2]
    argv[index] = argument
    return files | {path: serialize_json(document)}


def _format_tool_name(server: str, tool: str) -> str:
    return re.sub(r"\W", "_", f"{server}__{tool}")


def _is_supported_tool(server: str, tool: str) -> bool:
    return not re.search(r"^mcp__|_/|/_|.{101}", f"{server}/{tool}")


def _create_server_entry(
    server: McpServerConfig, tools: list[str], environment: LaunchEnvironment
) -> dict[str, Any]:
    entry: dict[str, Any]
    if server.url:
        headers = {key: environment.add_variable(value) for key, value in server.headers.items()}
        entry = {"url": server.url, "env_http_headers": headers}
    else:  # Codex expands no references, and passes only the listed variables
        entry = {"command": server.command, "args": list(server.args), "cwd": "."}
        entry["env_vars"] = server.list_variables()
    entry |= select_set_options(
        startup_timeout_sec=server.startup_timeout, tool_timeout_sec=server.tool_timeout
    )
    if oauth := server.oauth:
        client = select_set_options(client_id=oauth.client_id, callback_port=oauth.callback_port)
        entry |= select_set_options(oauth=client, scopes=list(oauth.scopes))
    # The table is merged with the project's, so every key that could widen it is set here.
    return entry | {
        "enabled": True,
        "required": True,
        "enabled_tools": tools,
        "disabled_tools": [],
        "tools": {tool: {"approval_mode": "approve"} for tool in tools},
    }


def _create_trusted_hook(matcher: str) -> dict[str, Any]:
    """Codex skips a hook unless the config contains this hash of it."""
    hook = {"type": "command", "command": DENY_HOOK_COMMAND, "timeout": 600, "async": False}
    group = {"matcher": matcher, "hooks": [hook]}
    canonical_json = json.dumps(
        {"event_name": "pre_tool_use", **group}, sort_keys=True, separators=(",", ":")
    )
    trust = {"enabled": True, "trusted_hash": f"sha256:{compute_digest(canonical_json.encode())}"}
    return {
        "PreToolUse": [group],
        "state": {"/<session-flags>/config.toml:pre_tool_use:0:0": trust},
    }


@cache
def _build_complement_regex(names: tuple[str, ...]) -> str:
    """Matches any string except `names`. Codex's regular expressions have no look-ahead."""
    next_characters: dict[str, set[str]] = {"": set()}
    for name in names:
        for length in range(len(name) + 1):
            next_characters.setdefault(name[:length], set()).update(name[length : length + 1])
    alternatives = []
    for prefix, characters in sorted(next_characters.items()):
        other = f"[^{''.join(sorted(characters))}]" if characters else "."
        alternatives.append(prefix + (other if prefix in names else f"(?:{other}|$)"))
    return f"(?:{'|'.join(alternatives)})"


@lru_cache(256)
def _serialize_setting(key: str, value_json: str) -> tuple[str, str]:
    """The -c argument and the config.toml section. Cached: tomli-w is slow, and values repeat."""
    value = json.loads(value_json)
    inline = _serialize_inline(value)
    is_table = isinstance(value, dict)
    section = "\n" + tomli_w.dumps({key: value}) if is_table else f"{key} = {inline}\n"
    return f"{key}={inline}", section


def _serialize_inline(value: object) -> str:
    """tomli-w serializes the scalars; it has no option for the inline tables that -c needs."""
    if isinstance(value, dict):
        entries = (f"{_serialize_inline(k)}={_serialize_inline(v)}" for k, v in value.items())
        return "{" + ",".join(entries) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_serialize_inline, value))}]"
    return _serialize_scalar(value)


@lru_cache(1024, typed=True)
def _serialize_scalar(value: object) -> str:
    text = tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")
    return text.replace(BUNDLE_PLACEHOLDER, "\\u0024" + BUNDLE_PLACEHOLDER[1:])
