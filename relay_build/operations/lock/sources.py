"""Opens git sources for `lock`: as they are upstream, and as they were last vendored."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from relay_build.core.diagnostics import BuildError, create_build_error
from relay_build.operations.git import SUBMODULE_MODE, SYMLINK_MODE, fetch_commit
from relay_build.parse.file_trees import Directory, RepositoryTree
from relay_build.parse.git_sources import (
    VendoredSources,
    create_source_tree,
    get_source_root,
    identify_source,
)
from relay_build.parse.include_field import Include
from relay_build.parse.pool_lock import (
    GitSource,
    LockedSource,
    PoolLock,
    compute_vendored_digest,
    is_portable_path,
)
from relay_build.system.executables import find_executable
from relay_build.system.paths import convert_to_text


@dataclass
class UsedSource:
    commit: str
    directory: Directory
    files: dict[str, bytes]  # those that the pool has read
    patterns: set[str] = field(default_factory=set)

    def to_locked_source(self) -> LockedSource:
        digests = {path: compute_vendored_digest(data) for path, data in self.files.items()}
        return LockedSource(self.commit, tuple(sorted(self.patterns)), digests)


@dataclass
class UpstreamSources:
    """Fetches each source: at its commit in `pinned` if it has one, else at its ref."""

    tree: RepositoryTree
    pinned: PoolLock
    exit_stack: ExitStack
    used: dict[GitSource, UsedSource] = field(default_factory=dict)

    def open_source(self, include: Include, directory: Directory) -> Directory:
        source = identify_source(include, directory)
        if source not in self.used:
            self.used[source] = self._fetch_source(source)
        self.used[source].patterns.add(include.pattern)
        return self.used[source].directory

    def _fetch_source(self, source: GitSource) -> UsedSource:
        revision = self.pinned[source].commit if source in self.pinned else source.ref
        if not find_executable("git"):
            raise create_build_error("git is not on PATH", "install git to fetch a git source")
        fetch = fetch_commit(source.url, revision, self.tree.project_root)
        git, commit = self.exit_stack.enter_context(fetch)
        read_blob = self.exit_stack.enter_context(git.open_blob_reader())
        entries = {convert_to_text(e.path): e for e in git.list_entries(commit)}
        files: dict[str, bytes] = {}

        def read_file(path: str) -> bytes:
            if entries[path].mode in (SYMLINK_MODE, SUBMODULE_MODE):
                raise create_build_error("it is a symlink or a submodule", "include its target")
            if not is_portable_path(path):
                raise create_build_error(f"'{path}' is not a valid file name on every system")
            if path not in files:
                files[path] = read_blob(entries[path])
            return files[path]

        root, message = get_source_root(self.tree, source), f"there is no such file in {source}"
        tree = create_source_tree(source, root, entries, read_file, message)
        return UsedSource(commit, Directory(tree, root), files)


def open_previous_source(
    vendored: VendoredSources, include: Include, directory: Directory
) -> Directory | None:
    """The vendored version, even if `ref` has changed since. None if it has no such files."""
    source = identify_source(include, directory)
    for candidate in (source, *(other for other in vendored.lock if other.url == source.url)):
        if candidate in vendored.lock and include.pattern in vendored.lock[candidate].patterns:
            with suppress(BuildError):
                return vendored.open_locked_source(candidate)
    return None
