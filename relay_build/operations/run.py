"""Starts a client as one agent of a project or a bundle, in place of this process."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from relay_build.bundle_format.paths import BUNDLE_PLACEHOLDER
from relay_build.bundle_format.proxy_arguments import GATEWAY_URL_VARIABLE, PROJECT_ROOT_VARIABLE
from relay_build.bundle_format.servers import read_server_entry
from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, Diagnostic, DiagnosticCollector
from relay_build.core.model import FileContents
from relay_build.core.servers import McpServerConfig
from relay_build.runtime.bundle import open_bundle
from relay_build.runtime.gateway.discovery import find_bundle_root, find_project_connection
from relay_build.runtime.gateway.settings import read_gateway_settings
from relay_build.runtime.launch import LaunchRequest, PreparedLaunch, prepare_launch
from relay_build.system.executables import find_executable
from relay_build.system.processes import replace_process


@dataclass(frozen=True)
class AgentSource:
    """An agent's files for one client, and where it runs."""

    agent_id: str
    client: str
    files: FileContents
    relay_server: McpServerConfig
    root: str
    team: str  # as in GatewayRecord
    warnings: Sequence[Diagnostic] = ()


@dataclass(frozen=True)
class AgentLaunch:
    prepared: PreparedLaunch
    errors: list[Diagnostic]
    has_private_relay: bool

    def format_command(self) -> str:
        """The shell command, with references instead of their values."""
        request, root = self.prepared.request, self.prepared.directory.bundle_root
        env = {**request.default_variables, **self.prepared.document["env"]}
        if request.connection:
            env[GATEWAY_URL_VARIABLE] = request.connection.url
        assignments = [
            f"{name}={shlex.quote(value.replace(BUNDLE_PLACEHOLDER, root))}"
            for name, value in env.items()
        ]
        return " ".join([*assignments, shlex.join([*self.prepared.argv, *request.arguments])])

    def start_client(self) -> NoReturn:
        if self.errors:
            raise BuildError(*self.errors)
        replace_process(*self.prepared.create_command())


def render_project_agent(
    pool: str | None, session: str | None, agent_id: str, client: str
) -> AgentSource:
    # Imported here, so that `run --bundle` loads neither yaml nor jinja2.
    from relay_build.pipeline.loader import load_validated_project
    from relay_build.pipeline.project import load_project
    from relay_build.pipeline.renderer import create_agent_renderer

    project = load_project(pool)
    loaded = load_validated_project(project, project.read_session(session))
    agent = loaded.team.get_agent(agent_id)
    diagnostics = DiagnosticCollector()
    diagnostics.add(*loaded.warnings)
    renderer = create_agent_renderer(loaded, diagnostics)
    files = renderer.render_bundle_files(agent, [client])
    renderer.report_client_warnings([agent], [client])
    diagnostics.raise_errors()
    team = loaded.session.id if loaded.session else ""
    server, warnings = loaded.settings.servers[relay.NAME], diagnostics.get_sorted()
    return AgentSource(agent_id, client, files, server, project.root, team, warnings)


def read_bundle_agent(bundle_path: str, agent_id: str, client: str) -> AgentSource:
    with open_bundle(bundle_path) as bundle:
        files = bundle.get_agent(agent_id).read_launch_files(client)
        server = read_gateway_settings(bundle, agent_id).relay_server
    root, team = find_bundle_root(bundle.path), os.path.realpath(bundle.path)
    return AgentSource(agent_id, client, files, server, root, team)


def prepare_agent_launch(
    source: AgentSource, client_arguments: Sequence[str], *, include_memory: bool
) -> AgentLaunch:
    request = LaunchRequest(
        source.files,
        source.agent_id,
        source.client,
        source.relay_server,
        client_arguments,
        include_memory,
        # Clients pass relay their working directory, which may be below the project root.
        default_variables={PROJECT_ROOT_VARIABLE: source.root},
    )
    errors: list[Diagnostic] = []
    if entry := request.servers.get(relay.NAME):
        try:
            connection = find_project_connection(source.agent_id, entry, source.root, source.team)
            request = replace(request, connection=connection)
        except BuildError as error:
            errors += error.diagnostics
    prepared = prepare_launch(request)
    errors = errors or prepared.find_errors()
    if not find_executable(executable := prepared.argv[0]):
        errors.append(Diagnostic(f"{executable} is not on PATH", "install it first"))
    starts_relay = bool(entry and read_server_entry(entry).command)
    return AgentLaunch(prepared, errors, starts_relay and not request.connection and not errors)
