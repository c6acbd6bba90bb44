"""Stores the memo in a project's state directory."""

from __future__ import annotations

import os
import sys

from relay_build.core.diagnostics import BuildError
from relay_build.core.memo import Memo
from relay_build.core.project_paths import STATE_DIRECTORY
from relay_build.output.state_file import read_state_file, serialize_state
from relay_build.system.files import DirectoryReader, compute_digest
from relay_build.system.paths import PACKAGE_DIRECTORY, list_files_recursively

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from relay_build.core.memo import MemoTable, Value
    from relay_build.parse.input_reader import Dependencies, InputReader
    from relay_build.pipeline.project import Project

MEMO_DIRECTORY = f"{STATE_DIRECTORY}/memo"
# The layers above the pipeline, and the runtime, determine no output.
COMPILER_PACKAGES = (
    "bundle_format", "clients", "core", "output", "parse", "pipeline", "render", "resolve",
)  # fmt: skip
_compiler_digests: list[str] = []


def get_compiler_digest() -> str:
    """Identifies the running code, so that an upgrade invalidates every cache and memo."""
    if not _compiler_digests:
        digests: list[str | None] = [sys.version]
        for name in COMPILER_PACKAGES:
            package = DirectoryReader(f"{PACKAGE_DIRECTORY}/{name}")
            digests += map(package.get_digest, list_files_recursively(package.root))
        _compiler_digests.append(hash_values(digests))
    return _compiler_digests[0]


def hash_values(*values: object) -> str:
    return compute_digest(ascii(values).encode())


def open_memo(root: str) -> Memo:
    def load_table(stage: str) -> MemoTable:
        reader = DirectoryReader(root, follow_internal_links=True)
        try:
            return read_state_file(reader, f"{MEMO_DIRECTORY}/{stage}", get_compiler_digest()) or {}
        except (OSError, BuildError):
            return {}

    return Memo(load_table)


def save_memo(memo: Memo, root: str) -> None:
    """Does nothing in a project without .relay/, or without write access: it only saves time."""
    if not memo.modified_tables or not os.path.isdir(f"{root}/.relay"):
        return
    from relay_build.system import writes

    try:
        DirectoryReader(root, follow_internal_links=True).has_directory(MEMO_DIRECTORY)
        writes.create_gitignored_directory(root, MEMO_DIRECTORY)
        for stage, table in memo.modified_tables.items():
            path = f"{root}/{MEMO_DIRECTORY}/{stage}"
            data = serialize_state(table, path, get_compiler_digest())
            # Not atomic: the checksum rejects a partial file. Truncating one makes ext4 flush it.
            writes.remove_file(path)
            writes.create_file(path, data)
    except (OSError, BuildError, ValueError):  # ValueError: marshal does not support a TOML date
        pass
    memo.modified_tables.clear()


def record_dependencies(
    reader: InputReader, compute: Callable[[], Value]
) -> tuple[Value, Dependencies]:
    """The result of `compute`, and the inputs that it read through `reader`."""
    outer_dependencies, reader.dependencies = reader.dependencies, {}
    try:
        return compute(), reader.dependencies
    finally:
        outer_dependencies.update(reader.dependencies)
        reader.dependencies = outer_dependencies


def load_memoized(
    project: Project, name: str, compute: Callable[[], Value], key: object = None
) -> Value:
    """The stored result of `compute`, while `key`, the settings and all that it read are equal."""
    settings = project.settings_file and compute_digest(project.settings_file.source.data)
    memo, full_key = open_memo(project.root), (key, project.pool_path, settings)
    entry: tuple[Value, Dependencies] | None = memo.find_value(name, None, full_key)
    if not entry or not project.reader.are_unchanged(entry[1]):
        memo.store_value(
            name, None, full_key, entry := record_dependencies(project.reader, compute)
        )
        save_memo(memo, project.root)
    return entry[0]
