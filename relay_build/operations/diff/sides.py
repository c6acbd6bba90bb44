"""Finds what an argument of `diff` names: a bundle, a project directory or a git revision."""

import os
from dataclasses import dataclass

from relay_build.bundle_format.paths import MANIFEST_FILE, STATE_DIRECTORY
from relay_build.core.diagnostics import BuildError, Diagnostic, create_build_error
from relay_build.core.project_paths import POOL_FILES
from relay_build.operations.diff.revisions import Revision, find_revision
from relay_build.operations.diff.snapshots import (
    EMPTY_SNAPSHOT,
    Snapshot,
    snapshot_bundle,
    snapshot_project,
)
from relay_build.operations.git import SYMLINK_MODE, TreeEntry
from relay_build.pipeline.project import (
    Project,
    find_pool,
    find_pool_in,
    load_project,
    load_project_at,
    locate_project,
)
from relay_build.runtime.bundle import open_bundle
from relay_build.system import writes
from relay_build.system.paths import get_relative_path, is_inside_directory


def load_snapshots(base: str, head: str | None, pool: str | None) -> tuple[Snapshot, Snapshot]:
    """Without `head`, the second snapshot is the work tree's. `pool` is as for a build."""
    base_snapshot = _load_snapshot(base, pool, is_base=True)
    if head is None:
        return base_snapshot, snapshot_project(load_project(pool))
    head_snapshot = _load_snapshot(head, pool, is_base=False)
    if base_snapshot is head_snapshot is EMPTY_SNAPSHOT:
        hint = "run `relay-build diff` in the project's directory, or name the pool with --pool"
        raise create_build_error(f"neither '{base}' nor '{head}' has a pool", hint)
    return base_snapshot, head_snapshot


def _load_snapshot(name: str, pool: str | None, *, is_base: bool) -> Snapshot:
    if os.path.isfile(name) or os.path.isfile(os.path.join(name, MANIFEST_FILE)):
        with open_bundle(name) as bundle:
            return snapshot_bundle(bundle)
    root, pool_path = locate_project(pool) if pool else ((find_pool() or (".",))[0], None)
    if revision := find_revision(name, root):
        return _RevisionProject(name, revision, root, pool_path, is_base).take_snapshot()
    if name and (pool_path := find_pool_in(os.path.abspath(name))):
        return snapshot_project(load_project_at(os.path.abspath(name), pool_path))
    hint = f"a bundle directory has a {MANIFEST_FILE}; in a shallow clone, fetch the revision first"
    raise create_build_error(f"'{name}' is not a git revision, a bundle or an archive", hint)


@dataclass(frozen=True)
class _RevisionProject:
    """The project at `root` in the work tree, as it was in `revision`."""

    name: str
    revision: Revision
    root: str
    pool_path: str | None  # None: whichever pool the revision has in `root`
    is_base: bool

    def take_snapshot(self) -> Snapshot:
        """Exports the whole revision only if the project has an input outside .relay/."""
        paths = [os.path.join(self.root, name) for name in (".relay", *POOL_FILES)]
        paths += [self.pool_path] if self.pool_path else []
        relative_paths = [self._get_relative_path(path) for path in paths]
        entries = self._list_entries(relative_paths)
        if entries and all(entry.mode != SYMLINK_MODE for entry in entries):
            with writes.create_temporary_directory() as directory:
                self.revision.export_entries(entries, directory)
                if snapshot := self._try_partial_export(directory, relative_paths):
                    return snapshot
        with writes.create_temporary_directory() as directory:
            self.revision.export_entries(self._list_entries([]), directory)
            try:
                project = self._load_project(directory)
                return snapshot_project(project) if project else EMPTY_SNAPSHOT
            except BuildError as error:
                diagnostics = (
                    self._relocate_diagnostic(item, directory) for item in error.diagnostics
                )
                raise BuildError(*diagnostics) from None

    def _list_entries(self, paths: list[str]) -> list[TreeEntry]:
        """Omits private state: a committed memo must not replace the revision's inputs."""
        entries = self.revision.list_entries(paths)
        return [entry for entry in entries if STATE_DIRECTORY not in entry.path.split("/")]

    def _try_partial_export(self, directory: str, relative_paths: list[str]) -> Snapshot | None:
        try:
            if not (project := self._load_project(directory)):
                return None
            snapshot = snapshot_project(project)
        except BuildError:
            return None
        exported_paths = [os.path.join(directory, *path.split("/")) for path in relative_paths]
        is_complete = all(
            any(is_inside_directory(path, exported) for exported in exported_paths)
            for query, path in project.reader.dependencies
            if query != "boundary" and is_inside_directory(path, directory)
        )
        return snapshot if is_complete else None

    def _load_project(self, directory: str) -> Project | None:
        def map_path(path: str) -> str:
            return os.path.normpath(os.path.join(directory, self._get_relative_path(path)))

        writes.create_directories(os.path.join(directory, ".git"))  # confines the inputs
        root = map_path(self.root)
        pool_path = map_path(self.pool_path) if self.pool_path else find_pool_in(root)
        if not pool_path or not os.path.lexists(pool_path):
            return None
        project = load_project_at(root, pool_path)
        if project.settings_file:
            project.settings_file.is_historical = self.is_base
        return project

    def _get_relative_path(self, path: str) -> str:
        """From the repository's top. A symlink in the project is the revision's to define."""
        root = os.path.realpath(self.root)
        path = os.path.normpath(os.path.join(root, get_relative_path(path, self.root)))
        if not is_inside_directory(path, self.revision.repository):
            raise create_build_error(f"not in the repository of '{self.name}'", path=path)
        return get_relative_path(path, self.revision.repository)

    def _relocate_diagnostic(self, diagnostic: Diagnostic, directory: str) -> Diagnostic:
        """Names the file as git does, REVISION:PATH."""
        if not is_inside_directory(path := os.path.abspath(diagnostic.path), directory):
            return diagnostic
        relative_path = get_relative_path(path, directory)
        return diagnostic.replace_fields(path=f"{self.name}:{relative_path}")
