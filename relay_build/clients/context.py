"""The input of a client adapter, and the logic that all adapters share."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from relay_build.bundle_format.documents import EscapeMode
from relay_build.bundle_format.paths import BUNDLE_PLACEHOLDER, PROMPT_FILE, get_agent_path
from relay_build.clients import get_definitions
from relay_build.clients.permissions import EffectivePermissions, get_effective_permissions
from relay_build.core import relay
from relay_build.core.diagnostics import Diagnostic
from relay_build.core.model import Agent, FileContents, ToolGrants
from relay_build.core.servers import McpServerConfig
from relay_build.core.yaml_emitter import dump_block_mapping

DENIAL_MESSAGE = "This agent may not use that tool."
PUBLIC_OAUTH_KEYS = ("client_id", "scopes", "callback_port")  # all but the secret
_WHITESPACE_GUARD = "<!-- -->\n"


class ClientContext:
    """One agent, for one client."""

    def __init__(
        self,
        client: str,
        agent: Agent,
        prompt: str,
        declared_servers: Mapping[str, McpServerConfig],
    ) -> None:
        self.client = client
        self.agent = agent
        self.prompt = prompt
        self.declared_servers = declared_servers  # the agent's stdio servers are the proxy

    @cached_property
    def launch_permissions(self) -> EffectivePermissions:
        return get_effective_permissions(self.agent, self.client)

    @cached_property
    def installed_permissions(self) -> EffectivePermissions:
        return get_effective_permissions(self.agent, self.client, is_installed=True)

    @property
    def grants(self) -> ToolGrants:
        return self.launch_permissions.mcp_tools

    @cached_property
    def servers(self) -> Mapping[str, McpServerConfig]:
        """The servers on which the agent has a tool."""
        return {name: self.declared_servers[name] for name in self.grants}

    @cached_property
    def granted_tools(self) -> list[tuple[str, str]]:
        """(server, tool) for every MCP tool of the agent."""
        return [(server, tool) for server, tools in self.grants.items() for tool in tools]

    @property
    def settings(self) -> dict[str, Any]:
        """The agent's settings for this client, without its allowlist."""
        settings = self.agent.clients.get(self.client, {})
        return {key: value for key, value in settings.items() if key != "builtin_tools"}

    @property
    def prompt_path(self) -> str:
        return f"{BUNDLE_PLACEHOLDER}/{get_agent_path(self.agent.id, PROMPT_FILE)}"

    @property
    def client_directory(self) -> str:
        return f"{BUNDLE_PLACEHOLDER}/{get_agent_path(self.agent.id, self.client)}"

    @property
    def description(self) -> str:
        """Never empty: clients skip an agent without a description."""
        return (self.agent.description or "").strip() or self.agent.name.strip() or self.agent.id

    def format_markdown(self, frontmatter: Mapping[str, object]) -> bytes:
        return f"---\n{dump_block_mapping(frontmatter)}---\n{self.format_body()}".encode()

    def format_body(self) -> str:
        """Clients strip the body, so leading or trailing whitespace gets an HTML comment."""
        prefix, suffix = (
            _WHITESPACE_GUARD if character.isspace() or character == "\ufeff" else ""
            for character in (self.prompt[:1], self.prompt[-2:-1])
        )
        return prefix + self.prompt + suffix

    def format_options(self, *names: str) -> list[str]:
        """Settings as options, joined by '=' so that none consumes the user's arguments."""
        settings = self.settings
        # Only an agent file can inherit a value.
        return [f"--{n}={settings[n]}" for n in names if settings.get(n, "inherit") != "inherit"]

    def find_tool_name_errors(
        self, format_name: Callable[[str, str], str], is_supported: Callable[[str, str], object]
    ) -> Iterator[Diagnostic]:
        """Finds granted tools whose name the client would alter, or share with another tool."""
        tools_by_name: dict[str, set[tuple[str, str]]] = {}
        for server, config in self.declared_servers.items():
            for tool in (*(config.tools or ()), *self.grants.get(server, ())):
                name = format_name(server, tool).lower()
                tools_by_name.setdefault(name, set()).add((server, tool))
        for server, tool in self.granted_tools:
            name = format_name(server, tool)
            if len(duplicates := tools_by_name[name.lower()]) > 1:
                labels = " and ".join(f"'{s}/{t}'" for s, t in sorted(duplicates))
                action = f"distinguish the tools {labels}, which map to the name '{name}'"
                yield self.create_server_error(server, action, "rename a server")
            elif not is_supported(server, tool):
                hint = "docs/clients.md lists the names that each client accepts"
                yield self.create_server_error(server, f"name the tool {server}/{tool}", hint)

    def find_oauth_errors(
        self, supported_keys: Collection[str], *, expands_references: bool = False
    ) -> Iterator[Diagnostic]:
        for name, server in self.servers.items():
            for key, value in server.oauth._asdict().items() if server.oauth else ():
                if value and key not in supported_keys:
                    action = f"accept oauth.{key} of the server '{name}'"
                    yield self.create_server_error(name, action, "remove it, or use another client")
                elif "${" in str(value) and not expands_references:
                    action = f"accept a variable in oauth.{key} of the server '{name}'"
                    yield self.create_server_error(name, action, "write its value in the settings")

    def find_id_errors(self) -> Iterator[Diagnostic]:
        definitions = get_definitions(self.client)
        unsupported_pattern = definitions.UNSUPPORTED_ID_PATTERN
        agent_id, hint = self.agent.id, "rename the agent, or start it with `relay-build run`"
        if agent_id in definitions.RESERVED_AGENT_NAMES:
            action = f"install '{agent_id}', the name of one of its built-in agents"
            yield self.create_error("id", action, hint)
        elif unsupported_pattern and re.search(unsupported_pattern, agent_id):
            yield self.create_error("id", f"install an agent named '{agent_id}'", hint)

    def find_prompt_errors(self, pattern: str, hint: str) -> Iterator[Diagnostic]:
        """Finds prompt text that matches `pattern`, which the client would alter."""
        for text in dict.fromkeys(re.findall(pattern, self.prompt)):
            is_in_criteria = text in (self.agent.validate_prompt or "")
            location = self.agent.origins["validate_prompt" if is_in_criteria else "systemPrompt"]
            message = f"{self.client} cannot pass {text!r} to the model unaltered"
            yield location.find_text(text).create_diagnostic(message, hint)

    def create_error(self, pool_key: str, action: str, hint: str) -> Diagnostic:
        location = self.agent.origins[pool_key]
        return location.create_diagnostic(f"{self.client} cannot {action}", hint)

    def create_server_error(self, server: str, action: str, hint: str) -> Diagnostic:
        return self.create_error("tools" if server == relay.NAME else "mcp_tools", action, hint)


class LaunchEnvironment:
    """Accumulates the `env` of one launch.json."""

    def __init__(self, **variables: str) -> None:
        self.variables = variables
        self.escape_modes: dict[str, EscapeMode] = {}

    def add_variable(self, value: str, escape_mode: EscapeMode | None = None) -> str:
        """Returns the name of a new variable for `value`, whose references expand at launch."""
        # Clients hide variables with such names from the agent's shell and from other servers.
        name = f"RELAY_BUILD_SECRET_{len(self.variables)}"
        self.variables[name] = value
        if escape_mode:
            self.escape_modes[name] = escape_mode
        return name

    def create_reference(self, value: str) -> str:
        """`value`, or a reference to it if the client would expand a `$` by other rules."""
        return f"${{{self.add_variable(value)}}}" if "$" in value else value


def append_to_prompt_file(files: FileContents, agent_id: str, text: str) -> FileContents:
    path = get_agent_path(agent_id, PROMPT_FILE)
    return files | {path: files[path] + text.encode()}


def replace_dots(name: str) -> str:
    return name.replace(".", "_")
