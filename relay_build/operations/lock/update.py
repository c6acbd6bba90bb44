"""Updates the lock file and the vendor directory, after validating the pool that they give."""

import os
from contextlib import ExitStack
from functools import partial
from typing import Literal, NamedTuple

from relay_build.core.diagnostics import BuildError, Diagnostic, format_display_path
from relay_build.core.project_paths import LOCK_FILE, VENDOR_DIRECTORY
from relay_build.operations.diff import EMPTY_SNAPSHOT, Change, compare_snapshots, snapshot_project
from relay_build.operations.lock.sources import UpstreamSources, open_previous_source
from relay_build.parse.file_trees import RepositoryTree
from relay_build.parse.git_sources import VendoredSources, read_lock
from relay_build.parse.pool_lock import GitSource, PoolLock, compute_vendored_digest, serialize_lock
from relay_build.pipeline.loader import create_repository_tree
from relay_build.pipeline.project import Project
from relay_build.system import writes
from relay_build.system.files import DirectoryReader
from relay_build.system.lock import DirectoryLock
from relay_build.system.paths import convert_to_filesystem_string, list_files_recursively


class SourceUpdate(NamedTuple):
    source: GitSource
    status: Literal["locked", "unchanged", "removed"]
    old_commit: str | None
    new_commit: str | None

    def __str__(self) -> str:
        commits = dict.fromkeys(c[:12] for c in (self.old_commit, self.new_commit) if c)
        return f"{self.status} {self.source} at {' -> '.join(commits)}"

    def to_document(self) -> dict[str, str | None]:
        """A source in `lock --json`."""
        return {
            "git": self.source.url,
            "ref": self.source.ref,
            "status": self.status,
            "old_commit": self.old_commit,
            "new_commit": self.new_commit,
        }


class LockResult(NamedTuple):
    updates: list[SourceUpdate]
    changes: list[Change]


def lock_sources(project: Project, *, update: bool, force: bool) -> LockResult:
    """`update` moves each source to the current commit of its ref. An error writes nothing."""
    tree = create_repository_tree(project)
    with DirectoryLock(project.root), ExitStack() as exit_stack:
        try:
            old_lock = read_lock(tree)
        except BuildError:
            if not force:
                raise
            old_lock = {}
        project.open_git_source = partial(open_previous_source, VendoredSources(tree, old_lock))
        try:
            before = snapshot_project(project)
        except BuildError:  # the pool depends on a source that is not vendored yet
            before = EMPTY_SNAPSHOT
        upstream = UpstreamSources(tree, {} if update else old_lock, exit_stack)
        project.open_git_source = upstream.open_source
        after = snapshot_project(project)

        new_lock = {source: used.to_locked_source() for source, used in upstream.used.items()}
        files = {
            convert_to_filesystem_string(f"{source.directory_name}/{path}"): data
            for source, used in upstream.used.items()
            for path, data in used.files.items()
        }
        _write_vendored_files(tree, old_lock, new_lock, files, force)
        _write_lock(tree, new_lock)
    updates = [
        _describe_update(source, old_lock, new_lock) for source in sorted({*old_lock, *new_lock})
    ]
    return LockResult(updates, compare_snapshots(before, after))


def _describe_update(source: GitSource, old_lock: PoolLock, new_lock: PoolLock) -> SourceUpdate:
    old, new = old_lock.get(source), new_lock.get(source)
    commits = old.commit if old else None, new.commit if new else None
    return SourceUpdate(
        source, "removed" if not new else "unchanged" if old == new else "locked", *commits
    )


def _write_vendored_files(
    tree: RepositoryTree,
    old_lock: PoolLock,
    new_lock: PoolLock,
    files: dict[str, bytes],
    force: bool,
) -> None:
    """The keys of `files` are relative to the vendor directory."""
    root = tree.resolve_path(os.path.join(tree.project_root, VENDOR_DIRECTORY))
    reader = DirectoryReader(root)
    old_digests = {
        convert_to_filesystem_string(f"{source.directory_name}/{path}"): digest
        for source, locked in old_lock.items()
        for path, digest in locked.file_digests.items()
    }
    existing_paths = {
        f"{source.directory_name}/{path}"
        for source in new_lock
        for path in list_files_recursively(os.path.join(root, source.directory_name))
    }
    changed_paths, errors = [], []
    for path in sorted({*old_digests, *existing_paths, *files}):
        data = reader.read_file(path)
        digest = None if data is None else compute_vendored_digest(data)
        if path in files and digest == compute_vendored_digest(files[path]):
            continue
        changed_paths.append(path)
        if digest not in (None, old_digests.get(path)) and not force:
            hint = "move the edit into an override; --force discards it"
            display_path = format_display_path(os.path.join(root, path))
            errors.append(Diagnostic("edited since it was vendored", hint, display_path))
    if errors:
        raise BuildError(*errors)
    obsolete_paths = [path for path in changed_paths if path not in files]
    for path in obsolete_paths:
        writes.remove_file(os.path.join(root, path))
    writes.remove_empty_parents(root, obsolete_paths)
    for path in filter(files.__contains__, changed_paths):
        writes.create_directories(os.path.dirname(os.path.join(root, path)))
        writes.replace_file(os.path.join(root, path), files[path], flush=False)
    writes.remove_empty_directory(root)


def _write_lock(tree: RepositoryTree, lock: PoolLock) -> None:
    path = tree.resolve_path(os.path.join(tree.project_root, LOCK_FILE))
    if not lock:
        writes.remove_file(path)
    elif not tree.is_file(path) or tree.read_source(path).data != serialize_lock(lock):
        writes.replace_file(path, serialize_lock(lock))
