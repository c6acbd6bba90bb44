"""Reads a git revision's files, without modifying the work tree, the index or the repository."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from relay_build.operations.git import SUBMODULE_MODE, SYMLINK_MODE, GitError, GitRunner, TreeEntry
from relay_build.system import writes
from relay_build.system.executables import find_executable


@dataclass(frozen=True)
class Revision:
    repository: str  # the top directory of the work tree
    tree_id: str

    def list_entries(self, paths: Sequence[str] = ()) -> list[TreeEntry]:
        """The files at or below `paths`, or all files."""
        return GitRunner(self.repository).list_entries(self.tree_id, paths)

    def export_entries(self, entries: Sequence[TreeEntry], directory: str) -> None:
        """Unlike `git archive`, this ignores .gitattributes, which could hide or alter a file."""
        symlinks = {}
        with GitRunner(self.repository).open_blob_reader() as read_blob:
            for entry in (entry for entry in entries if entry.mode != SUBMODULE_MODE):
                path, data = os.path.join(directory, entry.path), read_blob(entry)
                with suppress(OSError):  # such as a name that this file system cannot have
                    writes.create_directories(os.path.dirname(path))
                    if entry.mode == SYMLINK_MODE:
                        symlinks[path] = os.path.join(os.path.dirname(path), os.fsdecode(data))
                    else:
                        writes.create_file(path, data)
        for entry in entries:
            if entry.mode == SUBMODULE_MODE:
                self._export_submodule(entry, directory)
        # Created last, so that no write follows one. The loader rejects one that leads outside.
        for path, target in symlinks.items():
            with suppress(OSError, ValueError):
                writes.create_symlink(path, target)

    def _export_submodule(self, entry: TreeEntry, directory: str) -> None:
        checkout = os.path.join(self.repository, entry.path)
        is_initialized = os.path.exists(os.path.join(checkout, ".git"))
        if is_initialized and (revision := find_revision(entry.object_id, checkout)):
            revision.export_entries(revision.list_entries(), os.path.join(directory, entry.path))


def find_revision(name: str, directory: str) -> Revision | None:
    """None without git, or unless `directory` is in a repository with the revision `name`."""
    if not find_executable("git"):
        return None
    git = GitRunner(directory)
    try:
        tree_id = git.run_command("rev-parse", "--verify", "--end-of-options", f"{name}^{{tree}}")
        repository = git.run_command("rev-parse", "--show-toplevel")
    except GitError:
        return None
    return Revision(os.path.realpath(repository.removesuffix("\n")), tree_id.strip())
