"""The trees that confine the paths of a pool, and globs over them."""

import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple, Protocol

from relay_build.core import limits
from relay_build.core.diagnostics import BuildError, create_build_error, format_display_path
from relay_build.core.source import SourceFile
from relay_build.parse.confinement import validate_real_path
from relay_build.parse.input_reader import DIRECTORY, REGULAR_FILE, SYMLINK, InputReader


class FileTree(Protocol):
    """The project's repository, or a git source. Paths are absolute."""

    def resolve_path(self, path: str) -> str:
        """The canonical path. Raises BuildError if it is outside the tree."""

    def list_entries(self, directory: str) -> Mapping[str, str]:
        """Name -> its kind, such as REGULAR_FILE; empty if `directory` is not a directory."""

    def is_file(self, path: str) -> bool: ...

    def read_source(self, path: str) -> SourceFile: ...


class RepositoryTree(NamedTuple):
    reader: InputReader
    project_root: str
    boundary: str

    def resolve_path(self, path: str) -> str:
        return validate_real_path(self.reader.get_real_path(path), self.boundary)

    def list_entries(self, directory: str) -> Mapping[str, str]:
        return self.reader.list_entries(directory)

    def is_file(self, path: str) -> bool:
        return self.reader.is_file(path)

    def read_source(self, path: str) -> SourceFile:
        return self.reader.read_source(path)


class Directory(NamedTuple):
    """Where the relative paths of a file start."""

    tree: FileTree
    path: str


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


class GlobExpander:
    """Unlike `glob.glob`, it lists only directories in the tree, and each listing is recorded."""

    def __init__(self, excluded_directory: str) -> None:
        self.excluded_directory = excluded_directory  # no wildcard matches it
        self.entry_count = 0

    def expand_glob(self, tree: FileTree, directory: str, pattern: str) -> list[tuple[str, str]]:
        """The name and the canonical path of each matching file, sorted by directory and name."""
        *segments, name_pattern = (f"{pattern}/*" if pattern.endswith("**") else pattern).split("/")
        directories = {directory}
        for index, segment in enumerate(segments):
            if segment == "**":
                directories = self._collect_descendants(tree, directories)
            elif is_glob(segment):
                matches = self._match_entries(tree, directories, segment, (DIRECTORY, SYMLINK))
                directories = {path for _, path in matches}
            else:
                name = segment or ("." if index else "/")
                directories = {tree.resolve_path(os.path.join(d, name)) for d in directories}
                self._count_entries(len(directories))
        return list(self._match_entries(tree, directories, name_pattern, (REGULAR_FILE, SYMLINK)))

    def _collect_descendants(self, tree: FileTree, directories: set[str]) -> set[str]:
        """As in git and bash, `**` follows no symlink."""
        found = set(directories)
        while directories:
            matches = self._match_entries(tree, directories, "*", (DIRECTORY,))
            directories = {path for _, path in matches} - found
            found |= directories
        return found

    def _match_entries(
        self, tree: FileTree, directories: set[str], pattern: str, kinds: tuple[str, ...]
    ) -> Iterator[tuple[str, str]]:
        for directory in sorted(directories):
            entries = tree.list_entries(directory)
            self._count_entries(1 + len(entries))
            for name, kind in sorted(entries.items()):
                if kind in kinds and fnmatchcase(name, pattern):
                    path = os.path.join(directory, name)
                    if path != self.excluded_directory:
                        yield name, path if kind == REGULAR_FILE else _resolve_match(tree, path)

    def _count_entries(self, count: int) -> None:
        self.entry_count += count
        if self.entry_count > limits.MAX_GLOB_ENTRY_COUNT:
            message = (
                f"the globs exceed the limit of {limits.MAX_GLOB_ENTRY_COUNT} directory entries"
            )
            raise create_build_error(message, "start each glob in the directory of its files")


def _resolve_match(tree: FileTree, path: str) -> str:
    """An error names `path`, which the glob's text does not."""
    try:
        return tree.resolve_path(path)
    except BuildError as error:
        cause = error.get_first_error()
        message = f"it matches '{format_display_path(path)}', and {cause.message}"
        raise create_build_error(message, cause.hint) from None
