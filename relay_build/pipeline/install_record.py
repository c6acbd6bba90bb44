"""Which pool and session an install came from, so that later builds keep it current."""

from __future__ import annotations

import os

from relay_build.core.diagnostics import create_build_error
from relay_build.core.project_paths import INSTALL_RECORD
from relay_build.core.source import SessionFile
from relay_build.core.targets import INSTALL_TARGETS
from relay_build.output.cache import load_cache
from relay_build.pipeline.install_layout import InstallLayout, create_install_layout
from relay_build.pipeline.jobs import OutputJob, is_trusted_session_path
from relay_build.pipeline.project import Project, find_pool_in
from relay_build.system.paths import (
    convert_to_filesystem_string,
    convert_to_text,
    get_relative_path,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relay_build.bundle_format.manifest import InstallSource


def describe_install_source(project: Project, session: SessionFile | None) -> InstallSource:
    """`pool` is None for the project's default pool, so that it can move to another such path."""

    def format_path(path: str) -> str:
        return convert_to_text(get_relative_path(path, project.root))

    is_default = find_pool_in(project.root) == project.pool_path
    return {
        "pool": None if is_default else format_path(project.pool_path),
        "session": format_path(session.source.path) if session else None,
    }


def create_install_job(layout: InstallLayout, session: SessionFile | None) -> OutputJob:
    target = layout.target
    return OutputJob(layout, load_cache(layout), [target], session, install_target=target)


def list_installed_jobs(project: Project) -> list[OutputJob]:
    """A job for each target that was installed from this pool."""
    jobs = []
    for target in INSTALL_TARGETS:
        if not os.path.lexists(f"{project.root}/{INSTALL_RECORD.format(target)}"):
            continue
        layout = create_install_layout(project.root, target)
        source = _read_install_source(project, layout)
        if _is_installed_from(project, source["pool"]):
            jobs.append(job := create_install_job(layout, None))
            name = convert_to_filesystem_string(source["session"] or "")
            # relay's skill deletes a session's file at its end; the pool is then installed again.
            if not os.path.isfile(path := os.path.normpath(os.path.join(project.root, name))):
                continue
            if not is_trusted_session_path(project, job.cache, path):
                message = f"the installed session '{name}' is outside the repository"
                hint = f"to read it, run `relay-build install --target {target} --session FILE`"
                raise create_build_error(message, hint, f"{layout.root}/{layout.manifest_path}")
            job.session = project.read_session(path)
    return jobs


def reject_shared_directories(jobs: list[OutputJob]) -> None:
    """Through a symlink, two clients' different files could have the same path."""
    targets_by_path: dict[str, str] = {}
    for layout in (job.layout for job in jobs if isinstance(job.layout, InstallLayout)):
        directory = f"{layout.root}/{layout.path_prefix}"
        pattern = os.path.realpath(directory) + layout.path_suffix
        if (other := targets_by_path.setdefault(pattern, layout.target)) != layout.target:
            message = f"{other} and {layout.target} share this directory, but need different files"
            raise create_build_error(message, "replace the symlink with a directory", directory)


def _is_installed_from(project: Project, recorded_pool: str | None) -> bool:
    name = convert_to_filesystem_string(recorded_pool or "")
    path = os.path.join(project.root, name) if name else find_pool_in(project.root)
    return path is not None and os.path.realpath(path) == os.path.realpath(project.pool_path)


def _read_install_source(project: Project, layout: InstallLayout) -> InstallSource:
    def parse_record() -> InstallSource | None:
        from relay_build.bundle_format.manifest import extract_install_source

        return extract_install_source(layout.reader.read_file(layout.manifest_path) or b"")

    digest = layout.reader.get_digest(layout.manifest_path)
    source = project.memo.get_value("settings", layout.manifest_path, digest, parse_record)
    if source:
        return source
    from relay_build.pipeline.install_inference import infer_installed_session

    session, is_match = infer_installed_session(project, layout)
    if is_match or not find_pool_in(project.root):
        return describe_install_source(project, session)
    return {"pool": None, "session": None}
