"""Reads the agents of a project or a bundle into the form that is compared."""

import fnmatch
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from relay_build.bundle_format import paths
from relay_build.bundle_format.agents import READ_ERRORS
from relay_build.bundle_format.documents import ServerEntry
from relay_build.bundle_format.servers import read_server_entry
from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, DiagnosticCollector, create_bundle_error
from relay_build.core.fields import ParseContext
from relay_build.core.model import Agent
from relay_build.core.pool import AGENT_ID_PLACEHOLDER
from relay_build.core.servers import McpServerConfig
from relay_build.operations.diff.servers import ServerSnapshot, snapshot_server
from relay_build.operations.inspect import read_bundled_agent
from relay_build.pipeline.loader import LoadedProject, load_validated_project, resolve_team
from relay_build.pipeline.project import Project
from relay_build.pipeline.renderer import create_template_renderer
from relay_build.render.prompt import render_system_prompt
from relay_build.resolve.session_gains import map_pool_origins
from relay_build.runtime.bundle import Bundle
from relay_build.system.files import compute_digest

_PRELOAD_DIGEST = "8c741f78285050c3bc382ef2a5356f22c2671cdfc7523a48ed856e6cc37299f1"


@dataclass(frozen=True)
class AgentSnapshot:
    """`agent.prompt` is the whole system prompt or, in a session, only a prompt that it sets."""

    agent: Agent
    servers: Mapping[str, ServerSnapshot]
    origin_id: str = ""  # in a session, the pool agent that it derives from


@dataclass(frozen=True)
class Snapshot:
    agents: Mapping[str, AgentSnapshot]
    session_agents: Mapping[str, AgentSnapshot] | None  # by SESSION/ID; None for a bundle


EMPTY_SNAPSHOT = Snapshot({}, {})


def snapshot_project(project: Project) -> Snapshot:
    """Compiles the pool in memory. Raises BuildError if it has errors."""
    loaded, diagnostics = load_validated_project(project), DiagnosticCollector()
    templates = create_template_renderer(project, diagnostics)
    is_validated = not (project.settings_file and project.settings_file.is_historical)
    declared_servers = {
        name: snapshot_server(server, is_validated=is_validated)
        for name, server in loaded.settings.servers.items()
    }

    def snapshot_agent(agent: Agent, prompt: str, origin_id: str = "") -> AgentSnapshot:
        servers = {name: declared_servers[name] for name in agent.grants}
        return AgentSnapshot(agent._replace(prompt=prompt, origins={}), servers, origin_id)

    pool_agents = loaded.pool.agents
    agents = {
        a.id: snapshot_agent(a, render_system_prompt(a, templates)) for a in pool_agents.values()
    }
    diagnostics.raise_errors()
    session_agents = {}
    for session_id, team in _resolve_sessions(loaded):
        for agent_id, origin in map_pool_origins(team, pool_agents).items():
            agent = team[agent_id]
            # A block with {agent_id} gives an additional instance a different text.
            is_inherited = origin and (
                agent.prompt.replace(agent_id, origin.id)
                == origin.prompt.replace(agent_id, origin.id)
            )
            prompt = "" if is_inherited else agent.prompt.removesuffix("\n") + "\n"
            name = f"{session_id}/{agent_id}"
            session_agents[name] = snapshot_agent(agent, prompt, origin.id if origin else "")
    return Snapshot(agents, session_agents)


def _resolve_sessions(loaded: LoadedProject) -> Iterator[tuple[str, Mapping[str, Agent]]]:
    """Each session file in .relay/, except one with errors, from which no agent can start."""
    project = loaded.project
    directory, pattern = os.path.split(os.path.normpath(f"{project.root}/{relay.SESSION_FILE}"))
    for name in sorted(fnmatch.filter(project.reader.list_entries(directory), pattern.format("*"))):
        context = ParseContext(DiagnosticCollector(), loaded.settings, project.memo)
        with suppress(BuildError, OSError):
            project.reader.get_real_path(path := os.path.join(directory, name))  # records a symlink
            session = project.read_session(path)
            team = resolve_team(project, loaded.pool, session, context)
            context.diagnostics.raise_errors()
            assert session
            yield session.id, team.agents


def snapshot_bundle(bundle: Bundle) -> Snapshot:
    snapshots: dict[str, ServerSnapshot] = {}  # each server is scanned for credentials once

    def snapshot_entry(name: str, entry: ServerEntry, agent_id: str) -> ServerSnapshot:
        server = read_server_entry(entry)
        if name == relay.NAME:
            server = _normalize_legacy_relay(server, agent_id)
        if (key := repr(server)) not in snapshots:
            snapshots[key] = replace(snapshot_server(server, is_validated=False), oauth=None)
        return snapshots[key]

    agents = {agent_id: read_bundled_agent(bundle, agent_id) for agent_id in bundle}
    servers = {}
    try:
        shared_entries = {}
        if paths.GATEWAY_FILE in bundle.files:  # the agents' entries have only the gateway's URL
            shared_entries[relay.NAME] = json.loads(bundle.read_file(paths.GATEWAY_FILE))["relay"]
        for agent_id, agent in bundle.items():
            servers[agent_id] = {
                name: snapshot_entry(name, shared_entries.get(name, entry), agent_id)
                for name, entry in agent.mcp_config["mcpServers"].items()
            }
    except READ_ERRORS:
        raise create_bundle_error(bundle.path, "a server entry is malformed") from None
    return Snapshot({name: AgentSnapshot(agents[name], servers[name]) for name in agents}, None)


def _normalize_legacy_relay(server: McpServerConfig, agent_id: str) -> McpServerConfig:
    """Removes what version 0.1 added: the id in a gateway's URL, and a preload in NODE_OPTIONS."""
    env = dict(server.env)
    preload, _, options = env.get("NODE_OPTIONS", "").partition(" ")
    if compute_digest(preload.encode()) == _PRELOAD_DIGEST:
        env["NODE_OPTIONS"] = options
        if not options:
            del env["NODE_OPTIONS"]
    url = server.url.replace(f"/agents/{agent_id}/", f"/agents/{AGENT_ID_PLACEHOLDER}/")
    return server._replace(url=url, env=env)
