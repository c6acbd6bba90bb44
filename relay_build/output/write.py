"""Applies plans so that, after an interruption at any point, the next build can complete them.

1. The new manifest is appended to the journal, so every file about to be written is managed.
2. All files are written to a staging directory: a full disk stops here, with no output modified.
3. Obsolete files are removed, and staged files are renamed to their paths, the manifest last.
4. The cache is saved, and the journal is removed.

`stage_files` is steps 1 and 2, and `commit_files` is steps 3 and 4. A build stages every plan
before it commits one.
"""

from __future__ import annotations

import errno
import os
from typing import TYPE_CHECKING

from relay_build.core.diagnostics import create_build_error
from relay_build.core.project_paths import BACKUP_DIRECTORY
from relay_build.output.cache import BuildCache, serialize_cache
from relay_build.output.layout import OutputLayout
from relay_build.output.plan import WritePlan
from relay_build.system import writes

if TYPE_CHECKING:
    from relay_build.core.progress import ProgressCallback


def stage_files(plan: WritePlan, cache: BuildCache, progress: ProgressCallback) -> None:
    layout, staging_directory = plan.layout, _get_staging_directory(plan.layout)
    _check_destinations(plan)
    writes.create_gitignored_directory(layout.root, layout.state_directory)
    new_manifest = plan.writes.get(layout.manifest_path)
    new_manifest = new_manifest or layout.reader.read_file(layout.manifest_path) or b""
    writes.append_to_file(f"{layout.root}/{layout.journal_path}", b"\n" + new_manifest)
    writes.remove_tree(staging_directory)
    writes.create_file_tree(staging_directory, progress(plan.writes.items(), "writing"))
    cache.foreign_digests = plan.foreign_digests
    writes.write_file(f"{staging_directory}/cache", serialize_cache(cache, layout))


def check_concurrent_modifications(plan: WritePlan) -> None:
    current = plan.layout.create_reader()
    for path in [*plan.writes, *plan.removals]:
        if current.get_digest(path) != plan.layout.reader.get_digest(path):
            message = "the file changed while the build ran"
            raise create_build_error(message, "build again", f"{current.root}/{path}")


def commit_files(plan: WritePlan, paths_to_back_up: list[str]) -> list[str]:
    """Returns the paths of the backups."""
    layout, root = plan.layout, plan.layout.root
    staging_directory = _get_staging_directory(layout)
    backups = [_move_to_backup(root, path) for path in paths_to_back_up]
    for path in plan.removals:
        writes.remove_file(f"{root}/{path}")
    writes.remove_empty_parents(root, plan.obsolete_paths)
    for path in _list_renames(plan):
        writes.move_path(f"{staging_directory}/{path}", f"{root}/{path}")
    # Renaming over an existing file makes ext4 flush it.
    writes.remove_tree(f"{root}/{layout.cache_path}")
    writes.move_path(f"{staging_directory}/cache", f"{root}/{layout.cache_path}")
    remove_staged_files(layout)
    writes.remove_file(f"{root}/{layout.journal_path}")
    return backups


def remove_staged_files(layout: OutputLayout) -> None:
    writes.remove_tree(_get_staging_directory(layout))


def remove_state_directory(layout: OutputLayout) -> None:
    writes.remove_tree(f"{layout.root}/{layout.state_directory}")
    writes.remove_empty_parents(layout.root, [layout.state_directory])


def _get_staging_directory(layout: OutputLayout) -> str:
    return f"{layout.root}/{layout.state_directory}/stage"


def _check_destinations(plan: WritePlan) -> None:
    """Raises what would otherwise fail in step 3, with some outputs modified."""
    for path in [*plan.edited_paths, *plan.unmanaged_paths]:
        if os.path.isdir(full_path := f"{plan.layout.root}/{path}") and not os.path.islink(
            full_path
        ):
            raise create_build_error("expected a file, found a directory", "move it", full_path)
    paths = [*_list_renames(plan), *plan.removals]
    for directory in {os.path.dirname(f"{plan.layout.root}/{path}") for path in paths}:
        if os.path.isdir(directory) and not os.access(directory, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), directory)


def _list_renames(plan: WritePlan) -> list[str]:
    """One rename for each file, or for a whole directory if it is new. The manifest is last."""
    current = plan.layout.create_reader()
    renames: dict[str, None] = {}
    for path in sorted(plan.writes, key=plan.layout.manifest_path.__eq__):
        while not current.has_directory(parent := path.rpartition("/")[0]):
            path = parent
        renames[path] = None
    return list(renames)


def _move_to_backup(root: str, path: str) -> str:
    backup_path = base_path = f"{root}/{BACKUP_DIRECTORY}/{path}"
    backup_number = 1
    while os.path.lexists(backup_path):
        backup_number += 1
        backup_path = f"{base_path}.{backup_number}"
    writes.create_directories(os.path.dirname(backup_path))
    writes.move_path(f"{root}/{path}", backup_path)
    return backup_path
