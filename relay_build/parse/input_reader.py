"""Reads a build's inputs, and records each read so that the cache can repeat it."""

from __future__ import annotations

import os

from relay_build.core.diagnostics import BuildError
from relay_build.core.project_paths import GENERATED_POOL_HEADER
from relay_build.core.source import SourceFile
from relay_build.parse.confinement import find_repository_root
from relay_build.system.descriptors import is_link_entry
from relay_build.system.files import compute_digest, read_source
from relay_build.system.paths import is_hidden_name, list_files_recursively

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# (query, path) -> a value that marshal can store, and that changes whenever the result does
Dependencies = dict[tuple[str, str], object]

REGULAR_FILE, DIRECTORY, SYMLINK, SPECIAL_FILE = "file", "directory", "symlink", "special"


class InputReader:
    """Runs each query once, so every stage sees the same inputs."""

    def __init__(self) -> None:
        self.dependencies: Dependencies = {}
        self.overlay: dict[str, bytes] = {}  # real path -> contents that are not written yet
        self._sources: dict[str, SourceFile] = {}
        self._results: Dependencies = {}
        self._attempted_queries: set[tuple[str, str]] = set()

    def read_source(self, path: str) -> SourceFile:
        if path in self.overlay:
            return SourceFile(path, self.overlay[path])
        self._record_query("file", path)
        return self._sources[path]

    def list_files(self, directory: str) -> tuple[str, ...] | None:
        """The relative paths of the files below `directory`, or None if it is not a directory."""
        names = self._record_query("directory", directory)
        return names if isinstance(names, tuple) else None

    def list_entries(self, directory: str) -> dict[str, str]:
        """Name -> its kind, such as REGULAR_FILE; empty if it is not a directory."""
        entries = dict(self._record_query("entries", directory))
        for path in self.overlay:
            if path.startswith(directory + os.sep):
                name, separator, _ = path[len(directory) + 1 :].partition(os.sep)
                entries.setdefault(name, DIRECTORY if separator else REGULAR_FILE)
        return entries

    def get_real_path(self, path: str) -> str:
        return str(self._record_query("real_path", path))

    def get_boundary(self, directory: str) -> str:
        """The real path of the repository around `directory`, else of `directory` itself."""
        return str(self._record_query("boundary", directory))

    def is_file(self, path: str) -> bool:
        return bool(self._record_query("is_file", path))

    def is_handwritten_pool(self, path: str) -> bool:
        """Recorded instead of the digest, which changes whenever the pool is generated."""
        return bool(self._record_query("is_handwritten", path))

    def list_queried_paths(self) -> set[str]:
        """Every file, directory and symlink that was read, also if that failed."""
        return {
            path
            for query, path in self._attempted_queries
            # A directory that a path only passes through is not an input, but a symlink is.
            if query != "boundary"
            and (query != "real_path" or self._results.get((query, path)) != os.path.abspath(path))
        }

    def are_unchanged(self, dependencies: Dependencies) -> bool:
        try:
            return all(self._run_query(*key) == result for key, result in dependencies.items())
        except (OSError, BuildError):
            return False

    def _record_query(self, query: str, path: str) -> Any:
        self.dependencies[query, path] = result = self._run_query(query, path)
        return result

    def _run_query(self, query: str, path: str) -> object:
        if (query, path) not in self._results:
            self._attempted_queries.add((query, path))
            if query == "file":
                self._sources[path] = read_source(path)
                self._results[query, path] = compute_digest(self._sources[path].data)
            else:
                self._results[query, path] = _QUERIES[query](path)
        return self._results[query, path]


def is_generated_pool(source: SourceFile) -> bool:
    return GENERATED_POOL_HEADER.encode() in source.data[:1024]


def _list_entries(directory: str) -> dict[str, str]:
    if not os.path.isdir(directory):
        return {}
    with os.scandir(directory) as entries:
        return {e.name: _get_entry_kind(e) for e in entries if not is_hidden_name(e.name)}


def _get_entry_kind(entry: os.DirEntry[str]) -> str:
    if is_link_entry(entry):
        return SYMLINK
    return DIRECTORY if entry.is_dir() else REGULAR_FILE if entry.is_file() else SPECIAL_FILE


_QUERIES: dict[str, Callable[[str], object]] = {
    "directory": lambda path: tuple(list_files_recursively(path)) if os.path.isdir(path) else None,
    "entries": _list_entries,
    "real_path": os.path.realpath,
    "boundary": lambda path: os.path.realpath(find_repository_root(path) or path),
    "is_file": os.path.isfile,
    "is_handwritten": lambda path: (
        os.path.isfile(path) and not is_generated_pool(read_source(path))
    ),
}
