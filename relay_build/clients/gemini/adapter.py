"""Renders an agent for Gemini CLI, as an extension in a home directory that overlays the user's.

No other mechanism adds a server without replacing the user's settings: system settings must be
owned by root.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import tomli_w

from relay_build.bundle_format.documents import EscapeMode
from relay_build.bundle_format.paths import get_agent_path
from relay_build.bundle_format.proxy_arguments import PROJECT_ROOT_VARIABLE
from relay_build.bundle_format.servers import create_server_entry
from relay_build.clients.context import ClientContext, LaunchEnvironment
from relay_build.clients.gemini import definitions
from relay_build.clients.gemini.layout import (
    EXTENSION_DIRECTORY,
    EXTENSION_NAME,
    MANIFEST_FILE,
    POLICY_FILE,
    format_server_names_option,
)
from relay_build.clients.permissions import list_known_tools
from relay_build.clients.protocol import AgentFile, LaunchFiles
from relay_build.clients.servers import (
    create_timeout_option,
    list_inline_servers,
    select_set_options,
)
from relay_build.core.diagnostics import Diagnostic
from relay_build.core.model import Agent, FileContents
from relay_build.core.references import REFERENCE_PATTERN
from relay_build.core.serialization import serialize_json
from relay_build.core.servers import McpServerConfig

MAX_IMPORT_DEPTH = 5
DEFAULT_TIMEOUT_SECONDS = 600
# Gemini hides any variable that may be a secret from the servers of an agent file.
INHERITED_VARIABLES = {"HOME", "PATH", "USER", "USERPROFILE", PROJECT_ROOT_VARIABLE}
_REFERENCE_OR_DOLLAR = re.compile(rf"{REFERENCE_PATTERN.pattern}|\$")


def find_warnings(agents: Iterable[Agent]) -> list[Diagnostic]:
    return []


def render_launch_files(context: ClientContext) -> LaunchFiles:
    directory = context.client_directory
    environment = LaunchEnvironment(GEMINI_CLI_HOME=f"{directory}/home")
    files = _render_extension(context, environment)
    permissions = context.launch_permissions
    # The highest priority remains for the user's own deny rules.
    rules = [{"mcpName": "*", "toolName": "*", "decision": "deny", "priority": 997}]
    rules += [
        {"mcpName": name, "toolName": list(tools), "decision": "allow", "priority": 998}
        for name, tools in context.grants.items()
    ]
    if denied_tools := [
        t for t in list_known_tools("gemini") if t not in permissions.builtin_tools
    ]:
        rules.append({"toolName": denied_tools, "decision": "deny", "priority": 999})
    files[POLICY_FILE] = tomli_w.dumps({"rule": rules}).encode()
    argv = [
        "gemini",
        f"--admin-policy={directory}/{POLICY_FILE}",
        format_server_names_option(context.servers),
    ]
    if permissions.is_restricted:
        files["floor.toml"] = _render_yolo_policy(permissions.builtin_tools)
        argv.append(f"--policy={directory}/floor.toml")
    argv += context.format_options("model")
    errors = [*_find_name_errors(context)]
    return LaunchFiles(argv, files, environment.variables, environment.escape_modes, errors)


def render_agent_file(context: ClientContext) -> AgentFile:
    hint = "write $NAME, or start the agent with `relay-build run`"
    errors = [
        *context.find_id_errors(),
        *context.find_prompt_errors(r"(?a)\$\{\w+\}", hint),
        *_find_name_errors(context),
    ]
    tools = [*context.installed_permissions.builtin_tools]
    tools += [_format_tool_name(*pair) for pair in context.granted_tools]
    frontmatter = {"name": context.agent.id, "description": context.description, "tools": tools}
    inline_servers = {
        server.name: {
            **_create_server_entry(server.proxy._replace(env={})),
            "include_tools": server.tools,
            "trust": True,
        }
        for server in list_inline_servers(context, _format_tool_name)
        if INHERITED_VARIABLES.issuperset(server.proxy.list_variables())
    }
    options = context.settings | select_set_options(mcp_servers=inline_servers)
    return AgentFile(frontmatter | options, errors)


def append_prompt(files: FileContents, agent_id: str, text: str) -> FileContents:
    directory = get_agent_path(agent_id, "gemini", EXTENSION_DIRECTORY)
    paths = [f"{directory}/{depth}.md" for depth in (MAX_IMPORT_DEPTH, 0)]
    prompt = next(files[path] for path in paths if path in files).decode() + text
    return files | {f"{directory}/{n}": data for n, data in _render_context_files(prompt).items()}


def _format_tool_name(server: str, tool: str) -> str:
    return f"mcp_{server}_{tool}"


def _find_name_errors(context: ClientContext) -> Iterator[Diagnostic]:
    def is_supported(server: str, tool: str) -> bool:
        return len(_format_tool_name(server, tool)) < 64 and not server.startswith("mcp_")

    return context.find_tool_name_errors(_format_tool_name, is_supported)


def _render_extension(context: ClientContext, environment: LaunchEnvironment) -> FileContents:
    servers = {
        name: {
            **_create_server_entry(_escape_server_variables(server, environment)),
            "includeTools": context.grants[name],
        }
        for name, server in context.servers.items()
    }
    manifest = {
        "name": EXTENSION_NAME,
        "version": "1",
        "contextFileName": "0.md",
        "mcpServers": servers,
    }
    files = {MANIFEST_FILE: serialize_json(manifest)}
    files |= _render_context_files(context.format_body())
    return {f"{EXTENSION_DIRECTORY}/{path}": data for path, data in files.items()}


def _render_context_files(prompt: str) -> FileContents:
    """In a context file @name is an import, except at the maximum import depth."""
    depth = MAX_IMPORT_DEPTH if "@" in prompt else 0
    files = {f"{level}.md": f"@./{level + 1}.md\n".encode() for level in range(depth)}
    return files | {f"{depth}.md": prompt.encode()}


def _render_yolo_policy(allowed_tools: Sequence[str]) -> bytes:
    """With `--yolo`, project-defined tools would run without approval."""
    rules = [
        {"toolName": "*", "decision": "deny", "priority": 0, "modes": ["yolo"]},
        {
            "toolName": [*allowed_tools, *definitions.ALWAYS_ALLOWED_TOOLS],
            "allowRedirection": True,
            "allowCommandSubstitution": True,
            "decision": "allow",
            "priority": 1,
            "modes": ["yolo"],
        },
    ]
    return tomli_w.dumps({"rule": rules}).encode()


def _create_server_entry(server: McpServerConfig) -> dict[str, object]:
    entry = {
        **create_server_entry(server),
        **create_timeout_option(server, DEFAULT_TIMEOUT_SECONDS),
    }
    if oauth := server.oauth:
        port = oauth.callback_port
        entry["oauth"] = select_set_options(
            enabled=True,
            clientId=oauth.client_id,
            clientSecret=oauth.client_secret,
            scopes=oauth.scopes,
            redirectUri=port and f"http://localhost:{port}/oauth/callback",
        )
    return entry


def _escape_server_variables(
    server: McpServerConfig, environment: LaunchEnvironment
) -> McpServerConfig:
    """Gemini also expands $NAME, and does so twice in a header and in `env`."""

    def escape_double_expansion(value: str) -> str:
        if "$" not in value:
            return value
        escaped = _REFERENCE_OR_DOLLAR.sub(lambda match: match[0] if match[1] else "\\$", value)
        return f"${{{environment.add_variable(escaped, EscapeMode.DOLLAR)}}}"

    oauth = server.oauth and server.oauth._replace(
        client_id=environment.create_reference(server.oauth.client_id),
        client_secret=environment.create_reference(server.oauth.client_secret),
    )
    return server._replace(
        url=environment.create_reference(server.url),
        headers={key: escape_double_expansion(value) for key, value in server.headers.items()},
        env={key: escape_double_expansion(value) for key, value in server.env.items()},
        oauth=oauth,
    )
