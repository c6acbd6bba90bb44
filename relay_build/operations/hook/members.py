"""Compiles the pool and a session file for the hook, when their memoized result is stale."""

import os

from relay_build.bundle_format.plugin import create_member, create_session_members
from relay_build.core import relay
from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.fields import ParseContext
from relay_build.core.pool import ResolvedPool
from relay_build.parse.pool_additions import find_pool_additions
from relay_build.pipeline.loader import load_validated_project, resolve_team
from relay_build.pipeline.project import Project, load_project_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relay_build.bundle_format.plugin import Members


def compile_members(project: Project, session_path: str | None) -> "tuple[Members, Members | None]":
    """The members of the pool, and of the session if there is one."""
    loaded = load_validated_project(project)
    pool = _include_appended_agents(project, loaded.pool)
    pool_members = {agent_id: create_member(agent) for agent_id, agent in pool.agents.items()}
    if not (session_file := project.read_session(session_path)):
        return pool_members, None
    # Through the reader, so that the memoized result depends on the compiled bytes.
    session_file.source = project.reader.read_source(session_file.source.path)
    context = ParseContext(DiagnosticCollector(), loaded.settings, project.memo)
    team = resolve_team(project, pool, session_file, context)
    context.diagnostics.raise_errors()
    return pool_members, create_session_members(team)


def _include_appended_agents(project: Project, pool: ResolvedPool) -> ResolvedPool:
    """relay's skill appends an agent to the generated pool, and spawns it before any import."""
    path = os.path.join(project.root, relay.POOL_FILES[0])
    if path == project.pool_path or not project.reader.is_file(path):
        return pool
    added_ids = set(find_pool_additions(project.reader.read_source(path)).agent_ids)
    if not (added_ids := added_ids.difference(pool.agents, pool.parsed.disabled)):
        return pool
    generated_project = load_project_at(project.root, path)
    generated_project.reader = project.reader
    generated = load_validated_project(generated_project).pool
    added_agents = {name: agent for name, agent in generated.agents.items() if name in added_ids}
    return pool._replace(
        inherited=pool.inherited | {name: generated.inherited[name] for name in added_agents},
        agents=pool.agents | added_agents,
    )
