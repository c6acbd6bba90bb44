"""Reads and hashes files."""

from __future__ import annotations

import errno
import os
import stat
from hashlib import sha256

from relay_build.core import limits
from relay_build.core.diagnostics import create_build_error
from relay_build.core.source import SourceFile
from relay_build.system.descriptors import is_link, open_descriptor
from relay_build.system.paths import is_confined_path

NOT_A_FILE = "not a file"  # the digest of a symlink or a directory
_CHUNK_BYTES = 1 << 16


def compute_digest(data: bytes) -> str:
    return sha256(data).hexdigest()


def read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        # Allocating MAX_FILE_BYTES costs more than reading a small file. A pipe has no size.
        size = os.fstat(file.fileno()).st_size or limits.MAX_FILE_BYTES
        return validate_file_size(file.read(min(size, limits.MAX_FILE_BYTES) + 1), path)


def read_source(path: str) -> SourceFile:
    return SourceFile(path, read_file(path))


def validate_file_size(data: bytes, path: str) -> bytes:
    if len(data) > limits.MAX_FILE_BYTES:
        message = f"the file exceeds the limit of {limits.MAX_FILE_BYTES >> 20} MiB"
        raise create_build_error(message, path=path)
    return data


class DirectoryReader:
    """Reads below `root` without following symlinks, and hashes each file at most once.

    With `follow_internal_links`, it follows a link to a directory inside `root`, except in `.git`.
    """

    def __init__(self, root: str, *, follow_internal_links: bool = False) -> None:
        self.root = root
        self.follow_internal_links = follow_internal_links
        self._digests: dict[str, str | None] = {}
        self._directories = {"": True}

    def has_directory(self, path: str) -> bool:
        """Raises BuildError if `path` or a parent is a file, or a symlink that is not followed."""
        if path not in self._directories:
            has_parent = self.has_directory(path.rpartition("/")[0])
            self._directories[path] = has_parent and self._check_directory(f"{self.root}/{path}")
        return self._directories[path]

    def _check_directory(self, full_path: str) -> bool:
        try:
            status = os.lstat(full_path)
        except FileNotFoundError:
            return False
        hint = "move it: relay-build follows no symlink in a directory that it manages"
        if not is_link(status):
            if stat.S_ISDIR(status.st_mode):
                return True
            actual, hint = "a regular file", "move it"
        elif not self.follow_internal_links:
            actual = "a symlink"
        else:
            target = os.path.realpath(full_path)
            if is_confined_path(target, os.path.realpath(self.root)) and os.path.isdir(target):
                return True
            actual = f"a symlink to {target}"
            hint = "a symlink must lead to a directory inside the project, and not into .git"
        raise create_build_error(f"expected a directory, found {actual}", hint, full_path)

    def get_digest(self, path: str) -> str | None:
        """The file's SHA-256, None if it is missing, or NOT_A_FILE."""
        if path not in self._digests:
            self._digests[path] = self._hash_file(path)
        return self._digests[path]

    def _hash_file(self, path: str) -> str | None:
        if not self.has_directory(path.rpartition("/")[0]):
            return None
        try:
            # Unbuffered system calls: this is most of an unchanged build's time.
            descriptor = open_descriptor(f"{self.root}/{path}", os.O_RDONLY)
            try:
                hasher = sha256(chunk := os.read(descriptor, _CHUNK_BYTES))
                while len(chunk) == _CHUNK_BYTES:
                    hasher.update(chunk := os.read(descriptor, _CHUNK_BYTES))
            finally:
                os.close(descriptor)
        except FileNotFoundError:
            return None
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.EISDIR):
                return NOT_A_FILE
            raise
        return hasher.hexdigest()

    def read_file(self, path: str) -> bytes | None:
        """The bytes of a regular file, else None."""
        full_path = f"{self.root}/{path}"
        try:
            has_parent = self.has_directory(path.rpartition("/")[0])
            if has_parent and stat.S_ISREG(os.lstat(full_path).st_mode):
                return read_file(full_path)
        except FileNotFoundError:
            pass
        return None

    def list_names(self, path: str = "") -> list[str]:
        try:
            return sorted(os.listdir(f"{self.root}/{path}")) if self.has_directory(path) else []
        except FileNotFoundError:
            return []
