"""Private copies of an agent's files, which no build modifies while a client runs."""

import os
import re
import threading
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from relay_build.core.model import FileContents
from relay_build.system import writes
from relay_build.system.files import DirectoryReader
from relay_build.system.paths import get_cache_directory
from relay_build.system.processes import create_self_shim, is_process_running

REUSE_SECONDS = 3600
RETENTION_SECONDS = 24 * 3600


@dataclass(frozen=True)
class LaunchDirectory:
    path: str
    creation_time: int

    @property
    def bundle_root(self) -> str:
        return os.path.join(self.path, "bundle")

    @property
    def bin_directory(self) -> str:
        """Contains only `relay-build`, so it can be first on PATH without hiding a program."""
        return os.path.join(self.path, "bin")


class _CachedDirectory(NamedTuple):
    directory: LaunchDirectory
    static_files: FileContents
    files: FileContents


_latest_directories: dict[Hashable, _CachedDirectory] = {}
directory_lock = threading.Lock()  # held while a launch reads or updates its directory


def get_launch_directory(
    key: Hashable, static_files: FileContents, files: FileContents
) -> LaunchDirectory:
    """A directory with `files`, which are `static_files` with memory appended to the prompt.

    Memory changes between most launches, and newer notes do not harm a running client. So this
    process's last directory for `key` is updated, as long as `static_files` are the same.
    """
    # A client's directory may link to files in a home directory.
    homes = sorted(item for item in os.environ.items() if item[0].endswith("HOME"))
    key = (key, os.getpid(), *homes)
    with directory_lock:
        cached = _latest_directories.get(key)
        if cached and cached.static_files == static_files and _update_files(cached, files):
            directory = cached.directory
            _latest_directories[key] = cached._replace(files=files)
        else:
            directory = _create_directory(files)
            _latest_directories[key] = _CachedDirectory(directory, static_files, files)
            _remove_expired_directories(os.path.dirname(directory.path))
        return directory


def _update_files(cached: _CachedDirectory, files: FileContents) -> bool:
    """Returns False if the directory is too old, was modified, or cannot be written."""
    root = cached.directory.bundle_root
    reader = DirectoryReader(root)
    if time.time() - cached.directory.creation_time >= REUSE_SECONDS or any(
        reader.read_file(path) != data for path, data in cached.files.items()
    ):
        return False
    try:
        for path, data in files.items():
            if data != cached.files.get(path):
                writes.replace_file(os.path.join(root, path), data, flush=False)
    except OSError:  # Windows cannot replace a file that a client has open
        return False
    return True


def _create_directory(files: FileContents) -> LaunchDirectory:
    parent, now = os.path.join(get_cache_directory(), "relay-build", "run"), int(time.time())
    path = writes.create_private_directory(parent, f"{now}-{os.getpid()}-")
    directory = LaunchDirectory(path, now)
    writes.create_file_tree(directory.bundle_root, files.items())
    writes.create_directories(directory.bin_directory)
    create_self_shim(directory.bin_directory)
    return directory


def _remove_expired_directories(parent: str) -> None:
    """Nothing reports that a client has exited, and `run` is replaced by it. So age decides."""
    latest_paths = {cached.directory.path for cached in _latest_directories.values()}
    for name in os.listdir(parent):
        match, path = re.match(r"(\d+)-(\d+)-", name), os.path.join(parent, name)
        if match and time.time() - int(match[1]) > RETENTION_SECONDS and path not in latest_paths:
            process_id = int(match[2])
            if process_id == os.getpid() or not is_process_running(process_id):
                with suppress(OSError):
                    writes.remove_tree(path)
