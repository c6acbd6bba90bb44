"""`build`: updates the bundle, its sessions and the installed clients."""

from __future__ import annotations

import os

from relay_build.bundle_format.paths import SESSIONS_DIRECTORY
from relay_build.core.diagnostics import convert_os_error
from relay_build.core.progress import ignore_progress
from relay_build.core.targets import validate_target_names
from relay_build.pipeline.install_record import list_installed_jobs, reject_shared_directories
from relay_build.pipeline.jobs import OutputJob, list_bundle_jobs
from relay_build.pipeline.project import Project, load_project, locate_project
from relay_build.pipeline.report import Report
from relay_build.pipeline.update import WriteOptions, update_outputs
from relay_build.system.lock import DirectoryLock
from relay_build.system.paths import iter_ancestor_directories

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from relay_build.core.progress import ProgressCallback
    from relay_build.system.paths import StrPath


def build(
    pool: StrPath | None = None,
    *,
    out: StrPath | None = None,
    targets: Iterable[str] | None = None,
    session: StrPath | None = None,
    force: bool = False,
    check: bool = False,
    keep_targets: bool = False,
    refresh_installs: bool = True,
    progress: ProgressCallback = ignore_progress,
    input_paths: set[str] | None = None,
) -> Report:
    """Updates every output of the pool or, with `check`, only reports what would change.

    Paths are relative to the working directory. Raises BuildError for any error. `keep_targets`
    adds the targets that the bundle already has. `input_paths` receives the paths that were read.
    """
    target_names = None if targets is None else validate_target_names(targets)
    options = WriteOptions(check=check, force=force, progress=progress)
    jobs: list[OutputJob] = []

    def update_jobs(project: Project, directory: str) -> Report:
        names = project.options.targets if target_names is None else target_names
        session_file = project.read_session(session)
        jobs.extend(
            list_bundle_jobs(project, directory, names, session_file, keep_targets=keep_targets)
        )
        for job in list_installed_jobs(project) if refresh_installs else ():
            if not session_file or (job.session and job.session.id == session_file.id):
                jobs.append(job)
        reject_shared_directories(jobs)
        return _merge_reports(jobs, update_outputs(project, jobs, options))

    try:
        # Inputs are read under the lock, so the last build to finish has the newest pool.
        with DirectoryLock(locate_project(pool)[0], shared=check):
            project = load_project(pool)
            directory = project.get_output_directory(out)
            try:
                return _run_in_output_directory(project, directory, update_jobs, check=check)
            finally:
                if input_paths is not None:
                    input_paths.update(project.reader.list_queried_paths())
                    input_paths.update(job.session.source.path for job in jobs if job.session)
    except OSError as error:
        raise convert_os_error(error) from error


def _run_in_output_directory(
    project: Project, directory: str, action: Callable[[Project, str], Report], *, check: bool
) -> Report:
    """Creates and locks `directory`. A failed first build leaves no empty directory."""
    missing = [path for path in iter_ancestor_directories(directory) if not os.path.lexists(path)]
    if (missing and check) or (not missing and os.path.samefile(directory, project.root)):
        return action(project, directory)
    try:
        if missing:
            from relay_build.system.writes import create_directories

            create_directories(directory)
        with DirectoryLock(directory, shared=check):
            return action(project, directory)
    finally:
        for path in () if check else (f"{directory}/{SESSIONS_DIRECTORY}", *missing):
            if os.path.isdir(path) and not os.listdir(path):
                from relay_build.system.writes import remove_empty_directory

                remove_empty_directory(path)


def _merge_reports(jobs: list[OutputJob], reports: list[Report]) -> Report:
    report = reports[0]
    for job, job_report in zip(jobs[1:], reports[1:], strict=True):
        if job.install_target:
            report.add_install(job.install_target, job_report)
        elif job.refreshed_session_id:
            report.add_session(job.refreshed_session_id, job_report)
    return report
