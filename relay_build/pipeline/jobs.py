"""The sets of outputs that a build updates, and those of them that are bundles."""

from __future__ import annotations

import os

from relay_build.bundle_format.paths import (
    MANIFEST_FILE,
    SESSIONS_DIRECTORY,
    STATE_DIRECTORY,
    find_built_targets,
    get_session_path,
)
from relay_build.core.diagnostics import create_build_error
from relay_build.core.identifiers import is_valid_session_id
from relay_build.core.source import SessionFile
from relay_build.output.cache import BuildCache, load_cache
from relay_build.output.layout import OutputLayout
from relay_build.pipeline.memo import hash_values
from relay_build.pipeline.project import Project
from relay_build.system.files import DirectoryReader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

SESSION_SOURCE_FILE = f"{STATE_DIRECTORY}/source"  # the session file's path, from the project root
IGNORED_NAMES = {".DS_Store", ".gitkeep"}


class OutputJob:
    """One set of outputs, what it is rendered from, and the cache of its last build."""

    def __init__(
        self,
        layout: OutputLayout,
        cache: BuildCache,
        targets: Iterable[str],
        session: SessionFile | None = None,
        *,
        install_target: str | None = None,
        refreshed_session_id: str | None = None,
        is_removal: bool = False,
    ) -> None:
        self.layout = layout
        self.cache = cache
        self.targets = tuple(sorted(set(targets)))
        self.session = session
        self.install_target = install_target  # set if the outputs are not a bundle
        self.refreshed_session_id = refreshed_session_id  # set if it only follows the pool
        self.is_removal = is_removal


def list_bundle_jobs(
    project: Project,
    output_directory: str,
    targets: tuple[str, ...],
    session: SessionFile | None,
    *,
    keep_targets: bool,
) -> list[OutputJob]:
    """The requested bundle and, if it is the pool's, the sessions that were built in it."""
    pool_layout = layout = OutputLayout(output_directory)
    _reject_unmanaged_directory(pool_layout.reader)
    if session:
        pool_layout.reader.has_directory(get_session_path(session.id))  # rejects a symlink
        layout = OutputLayout(f"{output_directory}/{get_session_path(session.id)}")
    cache = load_cache(layout)
    if keep_targets:
        is_built = layout.reader.get_digest(MANIFEST_FILE)  # a new session starts with the pool's
        built = (layout, cache) if is_built else (pool_layout, load_cache(pool_layout))
        targets = (*targets, *_read_built_targets(*built))
    jobs = [OutputJob(layout, cache, targets, session)]
    for session_id in () if session else _list_built_sessions(layout.reader):
        jobs.append(_create_session_job(project, output_directory, targets, session_id))
    return jobs


def _read_built_targets(layout: OutputLayout, cache: BuildCache) -> set[str]:
    if layout.reader.get_digest(MANIFEST_FILE) == cache.file_digests.get(MANIFEST_FILE):
        return find_built_targets(cache.file_digests)
    from relay_build.bundle_format.manifest import extract_recorded_digests

    recorded = extract_recorded_digests(layout.reader.read_file(MANIFEST_FILE) or b"")
    return find_built_targets([path for path, _ in recorded] or cache.file_digests)


def _list_built_sessions(bundle: DirectoryReader) -> list[str]:
    """Includes a session whose build was interrupted."""

    def is_built(path: str) -> bool:
        if not os.path.isdir(f"{bundle.root}/{path}"):
            return False
        names = bundle.list_names(path)
        return (
            not names or STATE_DIRECTORY in names or _is_manifest(bundle, f"{path}/{MANIFEST_FILE}")
        )

    names = filter(is_valid_session_id, bundle.list_names(SESSIONS_DIRECTORY))
    return [name for name in names if is_built(get_session_path(name))]


def _create_session_job(
    project: Project, output_directory: str, pool_targets: tuple[str, ...], session_id: str
) -> OutputJob:
    layout = OutputLayout(f"{output_directory}/{get_session_path(session_id)}")
    recorded_path = os.fsdecode(layout.reader.read_file(SESSION_SOURCE_FILE) or b"")
    path = os.path.normpath(os.path.join(project.root, recorded_path))
    cache = load_cache(layout)
    if not (os.path.isfile(path) and is_trusted_session_path(project, cache, path)):
        path = project.get_session_path(session_id)
    session = (
        SessionFile(session_id, project.read_session_source(path)) if os.path.isfile(path) else None
    )
    targets = {*pool_targets, *_read_built_targets(layout, cache)}
    return OutputJob(
        layout, cache, targets, session, refreshed_session_id=session_id, is_removal=not session
    )


def is_trusted_session_path(project: Project, cache: BuildCache, path: str) -> bool:
    """A record may come from git, so only a build on this machine can name a file outside."""
    return cache.input_digests.get("session path") == hash_values(path) or project.is_confined_path(
        path
    )


def _is_manifest(reader: DirectoryReader, path: str) -> bool:
    from relay_build.bundle_format.manifest import is_manifest

    return is_manifest(reader.read_file(path) or b"", f"{reader.root}/{path}")


def _reject_unmanaged_directory(reader: DirectoryReader) -> None:
    names = set(reader.list_names()) - IGNORED_NAMES
    # A project's .relay/ has a state directory of the same name, which holds the memo.
    has_state = STATE_DIRECTORY in names and not os.path.isdir(
        f"{reader.root}/{STATE_DIRECTORY}/memo"
    )
    if not names or has_state or _is_manifest(reader, MANIFEST_FILE):
        return
    if names == {SESSIONS_DIRECTORY} and (
        not reader.list_names(SESSIONS_DIRECTORY) or _list_built_sessions(reader)
    ):
        return
    raise create_build_error(
        "the output directory is not empty, and is not a relay-build bundle",
        "choose another with --out DIR, or with `out` in .relay/build.toml",
        reader.root,
    )
