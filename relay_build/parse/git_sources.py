"""Opens the git sources of a pool. A build reads them from .relay/vendor, never with git."""

import errno
import os
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from relay_build.core.diagnostics import Diagnostic, create_build_error, format_display_path
from relay_build.core.project_paths import LOCK_FILE, VENDOR_DIRECTORY
from relay_build.core.source import SourceFile
from relay_build.parse.file_trees import Directory, RepositoryTree
from relay_build.parse.include_field import Include
from relay_build.parse.input_reader import DIRECTORY, REGULAR_FILE
from relay_build.parse.pool_lock import (
    GitSource,
    LockedSource,
    PoolLock,
    compute_vendored_digest,
    is_local_url,
    parse_lock,
)
from relay_build.system.paths import (
    convert_to_filesystem_string,
    get_relative_path,
    is_hidden_name,
    is_inside_directory,
)

LOCK_HINT = "run `relay-build lock`, and commit .relay/pool.lock and .relay/vendor"


class SourceTree(NamedTuple):
    """The files of one commit, addressed by the paths that they have when vendored."""

    source: GitSource
    root: str
    names: Mapping[str, str]  # absolute path -> path in the source's repository
    entries: Mapping[str, Mapping[str, str]]  # by absolute directory
    read_bytes: Callable[[str], bytes]  # takes a path in the source's repository
    missing_file_message: str

    def resolve_path(self, path: str) -> str:
        if not is_inside_directory(path := os.path.normpath(path), self.root):
            raise create_build_error(f"the path leads outside the git source {self.source}")
        return path

    def list_entries(self, directory: str) -> Mapping[str, str]:
        return self.entries.get(directory, {})

    def is_file(self, path: str) -> bool:
        return path in self.names

    def read_source(self, path: str) -> SourceFile:
        if path not in self.names:
            raise OSError(errno.ENOENT, self.missing_file_message)
        return SourceFile(path, self.read_bytes(self.names[path]))


def create_source_tree(
    source: GitSource,
    root: str,
    paths: Collection[str],
    read_bytes: Callable[[str], bytes],
    missing_file_message: str,
) -> SourceTree:
    names = {get_vendored_path(root, path): path for path in paths}
    entries: dict[str, dict[str, str]] = {}
    for path in names:
        kind = REGULAR_FILE
        while len(path) > len(root):
            path, name = os.path.split(path)
            if not is_hidden_name(name):
                entries.setdefault(path, {})[name] = kind
            kind = DIRECTORY
    return SourceTree(source, root, names, entries, read_bytes, missing_file_message)


def get_vendored_path(root: str, path: str) -> str:
    return os.path.join(root, *convert_to_filesystem_string(path).split("/"))


def get_source_root(tree: RepositoryTree, source: GitSource) -> str:
    vendor_directory = tree.resolve_path(os.path.join(tree.project_root, VENDOR_DIRECTORY))
    return os.path.join(vendor_directory, source.directory_name)


def identify_source(include: Include, directory: Directory) -> GitSource:
    """The source that `include` names, in a file of `directory`."""
    url, tree = include.git_url, directory.tree
    is_relative = is_local_url(url) and not os.path.isabs(url) and not url.startswith("file:")
    if isinstance(tree, SourceTree):
        if is_relative or (is_local_url(url) and not is_local_url(tree.source.url)):
            message = f"the git source {tree.source} cannot include the local repository '{url}'"
            raise create_build_error(message)
    elif is_relative and isinstance(tree, RepositoryTree):
        start = os.path.realpath(tree.project_root)
        url = get_relative_path(os.path.join(directory.path, url), start)
    return GitSource(url, include.git_ref)


def read_lock(tree: RepositoryTree) -> PoolLock:
    path = tree.resolve_path(os.path.join(tree.project_root, LOCK_FILE))
    return parse_lock(tree.read_source(path)) if tree.is_file(path) else {}


class VendoredSources:
    def __init__(self, tree: RepositoryTree, lock: PoolLock) -> None:
        self.tree = tree
        self.lock = lock
        self.opened: dict[GitSource, Directory] = {}
        self.used_patterns: set[tuple[GitSource, str]] = set()

    def open_source(self, include: Include, directory: Directory) -> Directory:
        source = identify_source(include, directory)
        if source not in self.lock:
            raise create_build_error(f"{LOCK_FILE} has no entry for {source}", LOCK_HINT)
        if include.pattern not in self.lock[source].patterns:
            raise create_build_error(f"{LOCK_FILE} does not list this path of {source}", LOCK_HINT)
        self.used_patterns.add((source, include.pattern))
        return self.open_locked_source(source)

    def describe_unused_entries(self) -> list[Diagnostic]:
        """An error for each path in the lock that `open_source` was not called for."""
        lock_path = format_display_path(os.path.join(self.tree.project_root, LOCK_FILE))
        return [
            Diagnostic(f"the pool no longer includes '{pattern}' of {source}", LOCK_HINT, lock_path)
            for source, locked in self.lock.items()
            for pattern in locked.patterns
            if (source, pattern) not in self.used_patterns
        ]

    def open_locked_source(self, source: GitSource) -> Directory:
        if source not in self.opened:
            root = get_source_root(self.tree, source)
            files = self._read_verified_files(root, self.lock[source])
            message = "it is not vendored; run `relay-build lock`"
            tree = create_source_tree(source, root, files, files.__getitem__, message)
            self.opened[source] = Directory(tree, root)
        return self.opened[source]

    def _read_verified_files(self, root: str, locked: LockedSource) -> dict[str, bytes]:
        files = {}
        paths = {get_vendored_path(root, name): name for name in locked.file_digests}
        present = self.tree.reader.list_files(self.tree.resolve_path(root)) or ()
        for path in [*paths, *(os.path.join(root, *name.split("/")) for name in present)]:
            real_path, hint = self.tree.resolve_path(path), LOCK_HINT
            if path not in paths:
                problem, hint = f"is not in {LOCK_FILE}", "move it out of the vendor directory"
            elif not self.tree.is_file(real_path):
                problem = "is missing"
            else:
                files[paths[path]] = data = self.tree.read_source(real_path).data
                if compute_vendored_digest(data) == locked.file_digests[paths[path]]:
                    continue
                problem = f"does not match {LOCK_FILE}"
                hint = "move the edit into an override; `relay-build lock --force` discards it"
            raise create_build_error(f"'{format_display_path(path)}' {problem}", hint)
        return files
