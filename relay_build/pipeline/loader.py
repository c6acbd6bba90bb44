"""Parses and resolves a project, for the commands that need agents but write no outputs."""

import os
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from relay_build.core import relay
from relay_build.core.diagnostics import (
    Diagnostic,
    DiagnosticCollector,
    create_build_error,
    format_display_path,
)
from relay_build.core.fields import ParseContext
from relay_build.core.pool import ParsedPool, ResolvedPool
from relay_build.core.project_paths import LOCK_FILE, SOURCE_POOL_FILE
from relay_build.core.servers import ProjectSettings
from relay_build.core.source import SessionFile, SourceFile
from relay_build.parse.file_trees import Directory, RepositoryTree
from relay_build.parse.include_field import Include
from relay_build.parse.pool import parse_pool
from relay_build.parse.settings import parse_settings
from relay_build.parse.settings_file import parse_build_options
from relay_build.pipeline.project import Project, find_pool_in
from relay_build.resolve.pool import resolve_pool

if TYPE_CHECKING:
    from relay_build.parse.git_sources import VendoredSources


class LoadedProject(NamedTuple):
    """A project without errors. `team` is the session's agents, or `pool` without a session."""

    project: Project
    settings: ProjectSettings
    pool: ResolvedPool
    session: SessionFile | None
    team: ResolvedPool
    warnings: list[Diagnostic]


def load_validated_project(
    project: Project, session: SessionFile | None = None, pool_source: SourceFile | None = None
) -> LoadedProject:
    """`pool_source` replaces the contents of the pool's file. Raises BuildError for any error."""
    diagnostics = DiagnosticCollector()
    context = ParseContext(diagnostics, parse_project_settings(project, diagnostics), project.memo)
    pool = resolve_pool(parse_project_pool(project, context, pool_source), diagnostics)
    team = resolve_team(project, pool, session, context)
    diagnostics.raise_errors()
    return LoadedProject(project, context.settings, pool, session, team, diagnostics.get_sorted())


def parse_project_settings(project: Project, diagnostics: DiagnosticCollector) -> ProjectSettings:
    parse_build_options(project.settings_file, project.root, diagnostics)
    return parse_settings(project.settings_file, diagnostics, project.memo)


def parse_project_pool(
    project: Project, context: ParseContext, source: SourceFile | None = None
) -> ParsedPool:
    tree = create_repository_tree(project)

    @cache
    def get_vendored_sources() -> "VendoredSources":
        from relay_build.parse.git_sources import VendoredSources, read_lock  # few pools have one

        return VendoredSources(tree, read_lock(tree))

    def open_vendored_source(include: Include, directory: Directory) -> Directory:
        return get_vendored_sources().open_source(include, directory)

    opener = project.open_git_source or open_vendored_source
    parsed = parse_pool(source or project.read_pool(), context, tree, opener)
    if (
        not project.open_git_source
        and tree.is_file(os.path.join(project.root, LOCK_FILE))
        and project.pool_path == find_pool_in(project.root)  # another pool need not use the lock
    ):
        context.diagnostics.add(*get_vendored_sources().describe_unused_entries())
    if project.has_source_pool:
        _report_relay_pools(tree, parsed, context.diagnostics)
    return parsed


def create_repository_tree(project: Project) -> RepositoryTree:
    # Recorded, so that a cached result does not outlive a change of the repository's root.
    project.reader.get_boundary(os.path.dirname(project.pool_path))
    return RepositoryTree(project.reader, project.root, project.boundary)


def resolve_team(
    project: Project, pool: ResolvedPool, session: SessionFile | None, context: ParseContext
) -> ResolvedPool:
    """The agents of `session`, or `pool` itself without one."""
    if not session:
        return pool
    parsed = parse_session(project, session.source, context)
    return resolve_pool(parsed, context.diagnostics, pool)


def parse_session(project: Project, source: SourceFile, context: ParseContext) -> ParsedPool:
    return parse_pool(source, context, create_repository_tree(project), _reject_git_source)


def _reject_git_source(include: Include, directory: Directory) -> Directory:
    raise create_build_error("a session file cannot have a git source", "include it in the pool")


def _report_relay_pools(
    tree: RepositoryTree, parsed: ParsedPool, diagnostics: DiagnosticCollector
) -> None:
    """Reports a hand-written pool that .relay/pool.yml hides, and a generated one in it."""
    for name in relay.POOL_FILES:
        path = os.path.join(tree.project_root, name)
        real_path, display_path = tree.reader.get_real_path(path), format_display_path(path)
        is_handwritten = tree.reader.is_handwritten_pool(path)
        is_included = any(source.path == real_path for source in parsed.sources)
        if is_handwritten and not is_included:
            message = f"this hand-written pool is not built: {SOURCE_POOL_FILE} takes precedence"
            hint = f"`relay-build import {display_path}` copies its agents; then delete it"
            diagnostics.add(Diagnostic(message, hint, display_path, severity="warning"))
        elif is_included and not is_handwritten:
            message = f"{SOURCE_POOL_FILE} includes this pool, which is generated from it"
            diagnostics.add(Diagnostic(message, "remove the include", display_path))
