"""Renders an agent for Copilot CLI, in a plugin, where no user file can shadow it."""

from collections.abc import Iterable, Iterator, Sequence

from relay_build.bundle_format.paths import get_agent_path
from relay_build.bundle_format.servers import create_server_entry
from relay_build.clients.context import PUBLIC_OAUTH_KEYS, ClientContext, LaunchEnvironment
from relay_build.clients.copilot import definitions
from relay_build.clients.permissions import list_known_tools
from relay_build.clients.protocol import AgentFile, LaunchFiles
from relay_build.clients.servers import (
    create_timeout_option,
    list_inline_servers,
    select_set_options,
    wrap_remote_server,
)
from relay_build.core.diagnostics import Diagnostic
from relay_build.core.model import Agent, FileContents
from relay_build.core.serialization import serialize_json
from relay_build.core.servers import McpServerConfig

DEFAULT_TIMEOUT_SECONDS = 180
_DELEGATION_ALIASES = ("task", "agent", "custom-agent")
_BUILTIN_SPELLINGS = {*definitions.TOOL_ALIASES, *list_known_tools("copilot"), *_DELEGATION_ALIASES}


def find_warnings(agents: Iterable[Agent]) -> Iterator[Diagnostic]:
    """Copilot delegates by display name, which `extends` also inherits."""
    ids_by_name: dict[str, str] = {}
    for agent in agents:
        name = agent.clients.get("copilot", {}).get("name", agent.id)
        if (other_id := ids_by_name.setdefault(name, agent.id)) != agent.id:
            message = (
                f"copilot cannot distinguish the subagents '{other_id}' and '{agent.id}',"
                f" which are both named '{name}'"
            )
            location = agent.origins.get("clients") or agent.origins["id"]
            yield location.create_diagnostic(message, "set clients.copilot.name", "warning")


def render_launch_files(context: ClientContext) -> LaunchFiles:
    errors = [
        *_find_common_errors(context),
        *context.find_oauth_errors(PUBLIC_OAUTH_KEYS),
    ]
    permissions = context.launch_permissions
    # An empty list would mean every tool.
    builtin_tools = permissions.builtin_tools or ["none"] if permissions.is_restricted else ["*"]
    available = [f"builtin:{tool}" for tool in builtin_tools]
    available += [_format_tool_filter(*pair) for pair in context.granted_tools]
    environment, servers = LaunchEnvironment(), {}
    for name, server in context.servers.items():
        if server.url and not server.url.startswith(("http://", "https://")):
            if server.oauth:
                hint = "start the url with https://, and keep the rest in the variable"
                action = f"log in to '{name}', whose whole url is a variable"
                errors.append(context.create_server_error(name, action, hint))
            server = wrap_remote_server(context, name)
        server = _escape_server_variables(server, environment)
        servers[name] = _create_server_entry(server, context.grants[name])
    agent_file = context.format_markdown({"description": context.description})
    files = {
        "mcp-config.json": serialize_json({"mcpServers": servers}),
        "plugin/plugin.json": serialize_json({"name": "relay-build"}),
        _get_agent_file_path(context.agent.id): agent_file,
    }
    argv = [
        "copilot",
        f"--available-tools={','.join(available)}",
        *(f"--allow-tool={server}({tool})" for server, tool in context.granted_tools),
        *([] if "github-mcp-server" in servers else ["--disable-builtin-mcps"]),
        f"--additional-mcp-config=@{context.client_directory}/mcp-config.json",
        f"--plugin-dir={context.client_directory}/plugin",
        *context.format_options("model", "reasoning-effort"),
        f"--agent=relay-build:{context.agent.id}",
    ]
    return LaunchFiles(argv, files, environment.variables, errors=errors)


def render_agent_file(context: ClientContext) -> AgentFile:
    hint = "put spaces inside the braces, or start the agent with `relay-build run`"
    errors = [
        *context.find_id_errors(),
        *context.find_prompt_errors(r"\{\{(?:cwd|(?:grep|glob|shell)ToolName)\}\}", hint),
        *_find_common_errors(context),
    ]
    inline_servers = list_inline_servers(context, _format_tool_name)
    builtin_tools = context.installed_permissions.builtin_tools
    # In an agent file, `edit` is an alias that includes `create`.
    spellings = {} if "create" in builtin_tools else {"edit": "editFiles"}
    tools = [
        *(spellings.get(tool, tool) for tool in builtin_tools),
        *(_format_tool_filter(*pair) for pair in context.granted_tools),
        *(_format_tool_filter(s.name, tool) for s in inline_servers for tool in s.tools),
    ]
    frontmatter = {"description": context.description, "tools": tools, **context.settings}
    if inline_servers:
        frontmatter["mcp-servers"] = {
            server.name: {"type": "local", **_create_server_entry(server.proxy, server.tools)}
            for server in inline_servers
        }
    return AgentFile(frontmatter, errors)


def append_prompt(files: FileContents, agent_id: str, text: str) -> FileContents:
    path = get_agent_path(agent_id, "copilot", _get_agent_file_path(agent_id))
    return files | {path: files[path] + text.encode()}


def _get_agent_file_path(agent_id: str) -> str:
    return f"plugin/agents/{agent_id}.agent.md"


def _format_tool_name(server: str, tool: str) -> str:
    return f"{server}-{tool}"


def _format_tool_filter(server: str, tool: str) -> str:
    """In SERVER/TOOL, Copilot also matches TOOL against its built-in tools and their aliases."""
    is_ambiguous = tool.lower() in _BUILTIN_SPELLINGS
    return _format_tool_name(server, tool) if is_ambiguous else f"{server}/{tool}"


def _find_common_errors(context: ClientContext) -> Iterator[Diagnostic]:
    yield from context.find_prompt_errors("\r\n", "end its lines with \\n alone")
    yield from context.find_tool_name_errors(
        _format_tool_name,
        lambda server, tool: "." not in tool and len(_format_tool_name(server, tool)) <= 64,
    )


def _create_server_entry(server: McpServerConfig, tools: Sequence[str]) -> dict[str, object]:
    entry = {**create_server_entry(server), "tools": tools}
    entry |= create_timeout_option(server, DEFAULT_TIMEOUT_SECONDS)
    if oauth := server.oauth:
        entry |= select_set_options(
            oauthClientId=oauth.client_id,
            oauthScopes=oauth.scopes,
            auth=select_set_options(redirectPort=oauth.callback_port),
        )
    return entry


def _escape_server_variables(
    server: McpServerConfig, environment: LaunchEnvironment
) -> McpServerConfig:
    """Copilot also expands $NAME, and validates a url's scheme before it expands the url."""
    scheme, separator, address = server.url.partition("://")
    url = scheme + separator + environment.create_reference(address)
    headers = {key: environment.create_reference(value) for key, value in server.headers.items()}
    return server._replace(url=url, headers=headers)
