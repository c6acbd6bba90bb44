"""Selects agents from the pool, and writes them to a session file."""

import os
from collections.abc import Sequence
from itertools import count

from relay_build.core.diagnostics import create_build_error, format_spelling_hint
from relay_build.core.pool import ResolvedPool
from relay_build.core.yaml_emitter import dump_block_mapping
from relay_build.operations.inspect import select_tagged_agents
from relay_build.pipeline.build import build
from relay_build.pipeline.loader import load_validated_project
from relay_build.pipeline.project import Project, load_project
from relay_build.pipeline.report import Report
from relay_build.system import writes

MAX_INSTANCE_COUNT = 999


def create_session(
    session_id: str,
    members: Sequence[str],
    tags: Sequence[str],
    *,
    pool: str | None,
    out: str | None,
    targets: Sequence[str] | None,
) -> tuple[str, Report]:
    """Writes the session file and builds it, or writes nothing. Returns its path and the report."""
    project = load_project(pool)
    had_directory = os.path.isdir(
        directory := os.path.dirname(project.get_session_path(session_id))
    )
    path = _write_session_file(project, session_id, members, tags)
    try:
        return path, build(pool, out=out, targets=targets, session=session_id, keep_targets=True)
    except BaseException:
        writes.remove_file(path)
        if not had_directory:
            writes.remove_empty_directory(directory)
        raise


def _write_session_file(
    project: Project, session_id: str, members: Sequence[str], tags: Sequence[str]
) -> str:
    """A member is `ID` or `ID:COUNT`. Returns the path of the new file."""
    path = project.get_session_path(session_id)
    pool = load_validated_project(project).pool
    entries = _create_entries(pool, _count_instances(pool, members, tags))
    data = dump_block_mapping({"agents": entries}).encode()
    if os.path.lexists(path):
        message = f"session '{session_id}' already exists"
        raise create_build_error(message, "edit this file, or choose another id", path)
    writes.create_file(path, data)
    return path


def _count_instances(
    pool: ResolvedPool, members: Sequence[str], tags: Sequence[str]
) -> dict[str, int]:
    counts: dict[str, int] = {}
    for member in members:
        agent_id, colon, digits = member.partition(":")
        is_valid = digits.isdecimal() and len(digits) < 9 and 0 < int(digits) <= MAX_INSTANCE_COUNT
        if colon and not is_valid:
            message = f"'{member}' needs a count from 1 to {MAX_INSTANCE_COUNT}"
            raise create_build_error(message, "write it as fe:2")
        counts[pool.get_agent(agent_id).id] = counts.get(agent_id, 0) + int(digits or 1)
    for tag in tags:
        if not (agents := select_tagged_agents(pool.agents, [tag])):
            known_tags = {tag for agent in pool.agents.values() for tag in agent.tags}
            hint = format_spelling_hint(tag, known_tags)
            raise create_build_error(f"no agent has the tag '{tag}'", hint)
        counts |= {agent.id: 1 for agent in agents if agent.id not in counts}
    return counts


def _create_entries(pool: ResolvedPool, counts: dict[str, int]) -> dict[str, dict[str, str]]:
    """An additional instance gets a numbered id that no agent of the pool has."""
    entries = {}
    used_ids = {agent_id.lower() for agent_id in [*pool.agents, *pool.parsed.disabled]}
    for agent_id, instance_count in counts.items():
        entries[agent_id] = {"extends": agent_id}
        numbers = count(2)
        for _ in range(instance_count - 1):
            candidates = (f"{agent_id}{number}" for number in numbers)
            instance_id = next(name for name in candidates if name.lower() not in used_ids)
            used_ids.add(instance_id.lower())
            entries[instance_id] = {"extends": agent_id}
    return entries
