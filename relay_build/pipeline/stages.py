"""The stages in order: parse, resolve, render, plan, write."""

import os
from contextlib import suppress

from relay_build.core.diagnostics import (
    BuildError,
    Diagnostic,
    DiagnosticCollector,
    create_build_error,
    format_display_path,
)
from relay_build.core.fields import ParseContext
from relay_build.core.servers import ProjectSettings
from relay_build.output import write
from relay_build.output.cache import InputDigests, StageRecord
from relay_build.output.plan import WritePlan, plan_writes
from relay_build.pipeline.incremental import JobRenderer, RenderedJob
from relay_build.pipeline.jobs import SESSION_SOURCE_FILE, OutputJob
from relay_build.pipeline.loader import parse_project_pool, parse_project_settings
from relay_build.pipeline.memo import record_dependencies
from relay_build.pipeline.plan_report import create_plan_report
from relay_build.pipeline.project import Project
from relay_build.pipeline.renderer import create_template_renderer
from relay_build.pipeline.report import Report
from relay_build.pipeline.update import WriteOptions, hash_dependencies
from relay_build.resolve.pool import resolve_pool
from relay_build.system import writes
from relay_build.system.paths import get_relative_path


def run_stages(
    project: Project,
    jobs: dict[OutputJob, InputDigests],
    first_job: OutputJob,
    options: WriteOptions,
) -> tuple[StageRecord, list[Report]]:
    """Returns the pool's record, which the cache of `first_job` stores, and each job's report."""
    diagnostics = DiagnosticCollector()
    context = ParseContext(diagnostics, parse_project_settings(project, diagnostics), project.memo)
    templates = create_template_renderer(project, diagnostics)

    parsed_pool, dependencies = record_dependencies(
        project.reader, lambda: parse_project_pool(project, context)
    )
    pool = resolve_pool(parsed_pool, diagnostics)

    record = StageRecord(dependencies, diagnostics.get_sorted())
    pool_digest = {"pool": hash_dependencies(record)}
    renderer = JobRenderer(project, pool, context, templates, options)
    rendered_jobs = [
        renderer.render_job(job, digests | pool_digest, record if job is first_job else None)
        for job, digests in jobs.items()
    ]
    diagnostics.raise_errors()

    return record, plan_and_write(project.root, rendered_jobs, context.settings, options)


def plan_and_write(
    root: str, jobs: list[RenderedJob], settings: ProjectSettings, options: WriteOptions
) -> list[Report]:
    """Plans and stages every job before committing any, so that an error modifies no output."""
    planned_jobs = [(rendered, _plan_job(rendered, options)) for rendered in jobs]
    reports = [create_plan_report(*planned) for planned in planned_jobs]
    if options.check:
        from relay_build.pipeline.permission_changes import add_permission_changes

        for (_, plan), report in zip(planned_jobs, reports, strict=True):
            add_permission_changes(report, plan, settings)
        return reports
    if errors := [
        error for planned in planned_jobs for error in _find_conflicts(*planned, options)
    ]:
        raise BuildError(*errors)
    try:
        staged_jobs = {r.job for r, plan in planned_jobs if _stage_job(root, r, plan, options)}
        for _, plan in planned_jobs:
            write.check_concurrent_modifications(plan)
        for (rendered, plan), report in zip(planned_jobs, reports, strict=True):
            if rendered.job in staged_jobs:
                report.backups = _commit_job(rendered, plan)
    except OSError as error:
        path = format_display_path(os.fsdecode(error.filename2 or error.filename or root))
        hint = "nothing is lost: build again when it is writable"
        raise create_build_error(f"cannot write '{path}': {error.strerror}", hint) from error
    finally:
        for _, plan in planned_jobs:
            with suppress(OSError):
                write.remove_staged_files(plan.layout)
    return reports


def _plan_job(rendered: RenderedJob, options: WriteOptions) -> WritePlan:
    job = rendered.job
    return plan_writes(job.layout, rendered.outputs, job.cache, is_thorough=options.is_thorough)


def _find_conflicts(
    rendered: RenderedJob, plan: WritePlan, options: WriteOptions
) -> list[Diagnostic]:
    """--force never replaces a user's own agent file; --adopt does, and keeps a backup."""
    layout, agent_ids = plan.layout, rendered.outputs.agent_ids
    edited_paths = [] if options.force else plan.edited_paths
    replaces_unmanaged = options.adopt if rendered.job.install_target else options.force
    unmanaged_paths = [] if replaces_unmanaged else plan.unmanaged_paths
    return [
        *(layout.describe_edited_file(path, agent_ids) for path in edited_paths),
        *(layout.describe_unmanaged_file(p, is_replaced=p in plan.writes) for p in unmanaged_paths),
    ]


def _stage_job(root: str, rendered: RenderedJob, plan: WritePlan, options: WriteOptions) -> bool:
    """Returns False if the outputs are current, and only the cache cannot be saved."""
    job, layout = rendered.job, plan.layout
    try:
        if job.session and not job.install_target and not job.refreshed_session_id:
            writes.create_gitignored_directory(layout.root, layout.state_directory)
            source_path = os.fsencode(get_relative_path(job.session.source.path, root))
            writes.write_file(f"{layout.root}/{SESSION_SOURCE_FILE}", source_path)
        write.stage_files(plan, rendered.cache, options.progress)
    except OSError:
        if plan.writes or plan.obsolete_paths:
            raise
        return False
    return True


def _commit_job(rendered: RenderedJob, plan: WritePlan) -> list[str]:
    """Returns the paths of the backups."""
    adopted_paths = plan.unmanaged_paths if rendered.job.install_target else []
    backups = write.commit_files(plan, adopted_paths + plan.superseded_paths)
    if not rendered.outputs.digests:
        write.remove_state_directory(plan.layout)
        if rendered.job.refreshed_session_id:
            writes.remove_empty_directory(plan.layout.root)
    return backups
