"""Renders the files of a bundle, and the agent files that `install` writes."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from relay_build.bundle_format import paths
from relay_build.bundle_format.documents import LaunchDocument, create_agent_document
from relay_build.clients import get_adapter
from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.model import Agent, FileContents
from relay_build.core.references import list_required_variables
from relay_build.core.serialization import serialize_json
from relay_build.core.servers import ProjectSettings
from relay_build.core.targets import AGENT_FILE_PATTERNS, CATALOG_TARGET, CLIENT_NAMES
from relay_build.render.gateway import render_gateway_files
from relay_build.render.permissions import create_tools_document
from relay_build.render.prompt import Team, create_team, render_system_prompt
from relay_build.render.servers import create_mcp_config, get_client_servers
from relay_build.render.templates import TemplateRenderer

if TYPE_CHECKING:
    from relay_build.clients.context import ClientContext

_ID_PLACEHOLDER = "AGENT_ID"


class AgentRenderer:
    """Renders the agents of one pool or session. Errors are reported to `diagnostics`."""

    def __init__(
        self,
        settings: ProjectSettings,
        templates: TemplateRenderer,
        diagnostics: DiagnosticCollector,
        team: Mapping[str, Agent],
        session_id: str | None = None,
    ) -> None:
        self.settings = settings
        self.templates = templates
        self.diagnostics = diagnostics
        self.team = team
        self.session_id = session_id
        self._permission_files: dict[str, tuple[bytes, bytes]] = {}

    def render_bundle_files(self, agent: Agent, targets: Sequence[str]) -> FileContents:
        prompt = render_system_prompt(agent, self.templates, self._prompt_team)
        files = {
            paths.PROMPT_FILE: prompt.encode(),
            paths.METADATA_FILE: serialize_json(create_agent_document(agent)),
            **self._render_permission_files(agent),
        }
        for client in filter(CLIENT_NAMES.__contains__, targets):
            client_files = self._render_client_files(client, agent, prompt)
            files |= {f"{client}/{path}": data for path, data in client_files.items()}
        return {paths.get_agent_path(agent.id, path): data for path, data in files.items()}

    def render_shared_files(self, targets: Sequence[str]) -> FileContents:
        """The files of a bundle that belong to no agent, except the manifest."""
        files = {".gitattributes": b"* -text\n"}
        if self.session_id:
            files[".gitignore"] = b"*\n"
        files |= render_gateway_files(self.settings, self.session_id)
        if CATALOG_TARGET in targets:
            from relay_build.render.catalog import render_catalog

            files[paths.CATALOG_FILE] = render_catalog(self.team, self.templates).encode()
        return files

    def render_install_files(self, agent: Agent, client: str) -> FileContents:
        context = self.create_install_context(agent, client)
        agent_file = get_adapter(client).render_agent_file(context)
        self.diagnostics.add(*agent_file.errors)
        path = AGENT_FILE_PATTERNS[client].format(agent.id)
        return {path: context.format_markdown(agent_file.frontmatter)}

    def create_install_context(self, agent: Agent, client: str) -> "ClientContext":
        from relay_build.clients.context import ClientContext

        prompt = render_system_prompt(agent, self.templates, self._prompt_team)
        servers = get_client_servers(agent, self.settings, self.session_id, use_gateway=False)
        return ClientContext(client, agent, prompt, servers)

    def report_client_warnings(self, agents: Collection[Agent], targets: Sequence[str]) -> None:
        for client in filter(CLIENT_NAMES.__contains__, targets):
            self.diagnostics.add(*get_adapter(client).find_warnings(agents))

    def _render_permission_files(self, agent: Agent) -> FileContents:
        """Serializes once for all agents with equal permissions and hooks, which most have."""
        key = repr((agent.grants, agent.builtin_tools, agent.clients, agent.hooks))
        if key not in self._permission_files:
            config = create_mcp_config(
                agent._replace(id=_ID_PLACEHOLDER), self.settings, self.session_id
            )
            tools = create_tools_document(agent, self.settings)
            self._permission_files[key] = serialize_json(tools), serialize_json(config)
        tools_data, config_data = self._permission_files[key]
        # Only relay's entry has the id. It is first, and no user's text precedes it.
        if agent.tools:
            config_data = config_data.replace(_ID_PLACEHOLDER.encode(), agent.id.encode(), 1)
        return {paths.TOOLS_FILE: tools_data, paths.MCP_CONFIG_FILE: config_data}

    @cached_property
    def _prompt_team(self) -> Team:
        return create_team(self.team.values()) if self.session_id else ()

    def _render_client_files(self, client: str, agent: Agent, prompt: str) -> FileContents:
        from relay_build.clients.context import ClientContext

        servers = get_client_servers(agent, self.settings, self.session_id)
        context = ClientContext(client, agent, prompt, servers)
        launch = get_adapter(client).render_launch_files(context)
        self.diagnostics.add(*launch.errors)
        strings = [text for server in context.servers.values() for text in server.list_strings()]
        document: LaunchDocument = {
            "argv": launch.argv,
            "env": launch.env,
            "requires": list_required_variables(strings),
            "escape": launch.escape_modes,
        }
        return launch.files | {paths.LAUNCH_FILE: serialize_json(document)}
