"""`install`: writes clients' native agent files, or relay's pool, into the project."""

from __future__ import annotations

import os

from relay_build.core.diagnostics import convert_os_error, create_build_error
from relay_build.core.progress import ignore_progress
from relay_build.core.project_paths import INSTALL_RECORD, SOURCE_POOL_FILE
from relay_build.core.targets import (
    CLIENT_NAMES,
    INSTALL_TARGETS,
    RELAY_TARGET,
    validate_target_names,
)
from relay_build.output.cache import load_cache
from relay_build.pipeline.install_layout import RELAY_POOL_FILE, create_install_layout
from relay_build.pipeline.install_record import create_install_job, reject_shared_directories
from relay_build.pipeline.jobs import OutputJob
from relay_build.pipeline.project import Project, load_project, locate_project
from relay_build.pipeline.report import Report
from relay_build.pipeline.update import WriteOptions, update_outputs
from relay_build.system.lock import DirectoryLock
from relay_build.system.paths import iter_ancestor_directories

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from relay_build.core.progress import ProgressCallback
    from relay_build.system.paths import StrPath


def install_agents(
    targets: Iterable[str],
    pool: StrPath | None = None,
    *,
    session: StrPath | None = None,
    force: bool = False,
    adopt: bool = False,
    check: bool = False,
    remove: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> Report:
    """Installs every target or, after an error, none."""
    names = list(dict.fromkeys(validate_target_names(targets, (*CLIENT_NAMES, RELAY_TARGET))))
    for name in set(names).difference(INSTALL_TARGETS):
        message = f"cannot install for {name}: its agent files cannot enforce a tool allowlist"
        raise create_build_error(message, f"use `relay-build run ID --with {name}`")
    options = WriteOptions(check=check, force=force, adopt=adopt, progress=progress)
    try:
        root = (remove and not pool and _find_installed_root(names)) or locate_project(pool)[0]
        with DirectoryLock(root, shared=check):
            if remove:
                reports = _remove_installs(root, names, options)
            else:
                reports = _install_targets(load_project(pool), names, session, options)
    except OSError as error:
        raise convert_os_error(error) from error
    if len(names) == 1:
        path_prefix = create_install_layout(root, names[0]).path_prefix
        reports[0].out = os.path.dirname(f"{root}/{path_prefix}")
        return reports[0]
    report = Report(root)
    for name, target_report in zip(names, reports, strict=True):
        report.add_install(name, target_report)
        report.add_agents(target_report)
    return report


def _install_targets(
    project: Project, targets: list[str], session: StrPath | None, options: WriteOptions
) -> list[Report]:
    if RELAY_TARGET in targets:
        relay_pool_path = os.path.join(project.root, RELAY_POOL_FILE)
        if os.path.realpath(project.pool_path) == os.path.realpath(relay_pool_path):
            message = "`--target relay` generates this file, so it cannot be the source"
            raise create_build_error(message, f"rename it to {SOURCE_POOL_FILE}", relay_pool_path)
    session_file = project.read_session(session)
    jobs = [
        # relay reads session files itself.
        create_install_job(
            create_install_layout(project.root, target),
            None if target == RELAY_TARGET else session_file,
        )
        for target in targets
    ]
    reject_shared_directories(jobs)
    return update_outputs(project, jobs, options)


def _remove_installs(root: str, targets: list[str], options: WriteOptions) -> list[Report]:
    """Reads neither the pool nor the settings, which may be deleted or invalid."""
    from relay_build.core.servers import ProjectSettings
    from relay_build.pipeline.incremental import render_removal
    from relay_build.pipeline.stages import plan_and_write

    layouts = [create_install_layout(root, target) for target in targets]
    jobs = [OutputJob(x, load_cache(x), (), install_target=x.target) for x in layouts]
    reports = plan_and_write(
        root, [render_removal(job) for job in jobs], ProjectSettings(), options
    )
    for layout, report in zip(layouts, reports, strict=True):
        report.backups = layout.list_backups()
    return reports


def _find_installed_root(targets: list[str]) -> str | None:
    for directory in iter_ancestor_directories("."):
        if any(os.path.lexists(f"{directory}/{INSTALL_RECORD.format(name)}") for name in targets):
            return directory
        if os.path.exists(f"{directory}/.git") or os.path.isdir(f"{directory}/.relay"):
            break
    return None
