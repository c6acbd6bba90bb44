"""Decides which jobs are stale, and runs the stages only for those."""

from __future__ import annotations

import gc
import marshal
import os

from relay_build.core.progress import ignore_progress
from relay_build.output.cache import InputDigests, StageRecord
from relay_build.pipeline.jobs import OutputJob
from relay_build.pipeline.memo import get_compiler_digest, hash_values, save_memo
from relay_build.pipeline.project import Project, find_pool_in
from relay_build.pipeline.report import Report
from relay_build.system.files import compute_digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relay_build.core.progress import ProgressCallback


class WriteOptions:
    def __init__(
        self,
        *,
        check: bool,
        force: bool,
        adopt: bool = False,
        progress: ProgressCallback = ignore_progress,
    ) -> None:
        self.check = check
        self.force = force
        self.adopt = adopt
        self.progress = progress

    @property
    def is_thorough(self) -> bool:
        """Whether to search every agent's directory for files that the manifest does not list."""
        return self.check or self.force


def update_outputs(project: Project, jobs: list[OutputJob], options: WriteOptions) -> list[Report]:
    """Returns a report for each job. The first has the pool's warnings."""
    shared_digests = _compute_shared_digests(project)
    pool_record = jobs[0].cache.records.get("pool")
    is_pool_unchanged = pool_record and project.reader.are_unchanged(pool_record.dependencies)
    pool_digest = hash_dependencies(pool_record) if pool_record and is_pool_unchanged else None

    reports: dict[OutputJob, Report] = {}
    stale_jobs: dict[OutputJob, InputDigests] = {}
    for job in jobs:
        digests = shared_digests | _compute_job_digests(job)
        has_same_inputs = job.cache.input_digests == digests | {"pool": pool_digest}
        if has_same_inputs and _is_up_to_date(project, job, options):
            reports[job] = report = Report(job.layout.root)
            report.unchanged = job.cache.agent_ids
            report.warnings = job.cache.records["job"].warnings
        else:
            stale_jobs[job] = digests
    if stale_jobs:
        was_collecting = gc.isenabled()
        gc.disable()  # on a large pool, the collector would take longer than the parser
        try:
            from relay_build.pipeline.stages import run_stages

            pool_record, new_reports = run_stages(project, stale_jobs, jobs[0], options)
        finally:
            if was_collecting:
                gc.enable()
        reports.update(zip(stale_jobs, new_reports, strict=True))
    if not options.check:
        save_memo(project.memo, project.root)
    assert pool_record
    reports[jobs[0]].add_warnings(pool_record.warnings)
    return [reports[job] for job in jobs]


def hash_dependencies(record: StageRecord) -> str:
    # Version 2 has no object references, so equal values have equal bytes.
    return compute_digest(marshal.dumps(record.dependencies, 2))


def _is_up_to_date(project: Project, job: OutputJob, options: WriteOptions) -> bool:
    cache, layout = job.cache, job.layout
    get_digest = layout.reader.get_digest
    return (
        not job.is_removal
        and project.reader.are_unchanged(cache.records["job"].dependencies)
        and get_digest(layout.journal_path) is None
        and all(get_digest(path) == digest for path, digest in cache.file_digests.items())
        and layout.hash_foreign_files(cache.file_digests) == cache.foreign_digests
        and not layout.find_unlisted_files(
            cache.agent_ids, cache.file_digests, is_thorough=options.is_thorough
        )
    )


def _compute_shared_digests(project: Project) -> InputDigests:
    # Not merged: even a copy of a built-in template takes precedence over its translations.
    templates = [
        *project.read_built_in_templates().items(),
        *project.read_custom_templates().items(),
    ]
    settings = project.settings_file
    return {
        "compiler": get_compiler_digest(),
        "settings": hash_values(settings and compute_digest(settings.source.data)),
        "templates": hash_values([(name, compute_digest(s.data)) for name, s in templates]),
        # Cached warnings have paths relative to the working directory.
        "paths": hash_values(project.pool_path, project.options.template_directory, os.getcwd()),
        "default pool": hash_values(find_pool_in(project.root)),  # an install record omits it
    }


def _compute_job_digests(job: OutputJob) -> InputDigests:
    source = job.session.source if job.session else None
    return {
        "targets": hash_values(job.targets),
        "session id": hash_values(job.session and job.session.id),
        "session path": hash_values(source and source.path),
        "session": hash_values(source and compute_digest(source.data)),
    }
