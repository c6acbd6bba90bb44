"""Every modification of the file system."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from relay_build.system.descriptors import is_link, open_descriptor, retry_while_in_use
from relay_build.system.files import DirectoryReader

_ERROR_PRIVILEGE_NOT_HELD = 1314


def write_file(path: str, data: bytes, mode: int = 0o666) -> None:
    _write_with_flags(path, data, os.O_TRUNC, mode)


def append_to_file(path: str, data: bytes) -> None:
    _write_with_flags(path, data, os.O_APPEND)


def replace_file(path: str, data: bytes, mode: int | None = None, *, flush: bool = True) -> None:
    """Writes `path` atomically and, with `flush`, durably.

    The file gets exactly `mode`, whatever the umask. By default it keeps the mode that it has.
    """
    if mode is None and os.path.isfile(path):
        mode = stat.S_IMODE(os.stat(path).st_mode)
    temporary_path = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        _write_with_flags(temporary_path, data, os.O_EXCL, 0o666 if mode is None else 0o600, flush)
        if mode is not None:
            set_file_mode(temporary_path, mode)
        move_path(temporary_path, path)
    finally:
        remove_file(temporary_path)


def create_file(path: str, data: bytes, mode: int = 0o666) -> None:
    """Leaves no partial file after an error. Raises FileExistsError if `path` exists."""
    create_directories(os.path.dirname(path))
    try:
        _write_with_flags(path, data, os.O_EXCL, mode)
    except FileExistsError:
        raise
    except OSError:
        remove_file(path)
        raise


def create_file_tree(root: str, files: Iterable[tuple[str, bytes]]) -> None:
    """Creates the directory `root`, which must not exist, with these files below it."""
    created_directories: set[str] = set()

    def create_directory(path: str) -> None:
        if path not in created_directories:
            if path:
                create_directory(path.rpartition("/")[0])
            os.mkdir(f"{root}/{path}")
            created_directories.add(path)

    create_directory("")
    for path, data in files:
        create_directory(path.rpartition("/")[0])
        _write_with_flags(f"{root}/{path}", data, os.O_EXCL)


def create_directories(path: str) -> None:
    os.makedirs(path, exist_ok=True)


def create_gitignored_directory(root: str, path: str) -> None:
    reader = DirectoryReader(root, follow_internal_links=True)
    if reader.read_file(f"{path}/.gitignore") != b"*\n":
        create_directories(f"{root}/{path}")
        write_file(f"{root}/{path}/.gitignore", b"*\n")


def create_private_directory(parent: str | None, prefix: str) -> str:
    """Creates a uniquely named directory that only its owner can read.

    A `parent` of None is the system's temporary directory.
    """
    from tempfile import gettempdir, mkdtemp

    create_directories(parent := parent or gettempdir())
    return mkdtemp(prefix=prefix, dir=os.path.abspath(parent))


@contextmanager
def create_temporary_directory() -> Iterator[str]:
    """Yields the real path of a private directory, and removes it afterwards."""
    path = os.path.realpath(create_private_directory(None, "relay-build-"))
    try:
        yield path
    finally:
        remove_tree(path)


def create_symlink(link_path: str, target_path: str) -> None:
    """On Windows without the privilege for symlinks, creates a junction or a hard link."""
    try:
        os.symlink(target_path, link_path)
    except OSError as error:
        if sys.platform != "win32" or error.winerror != _ERROR_PRIVILEGE_NOT_HELD:
            raise
        elif os.path.isdir(target_path):
            import _winapi

            _winapi.CreateJunction(os.path.abspath(target_path), link_path)
        else:
            os.link(target_path, link_path)


def set_file_mode(path: str, mode: int) -> None:
    os.chmod(path, mode)


def move_path(source_path: str, destination_path: str) -> None:
    """Renames a file or a directory, replacing a file at `destination_path`."""
    retry_while_in_use(lambda: os.replace(source_path, destination_path))


def remove_file(path: str) -> None:
    """Does nothing if `path` is missing."""
    with suppress(FileNotFoundError):
        if sys.platform == "win32" and not os.lstat(path).st_mode & stat.S_IWRITE:
            os.chmod(path, stat.S_IWRITE)  # read-only files, such as git's, cannot be deleted
        retry_while_in_use(lambda: os.unlink(path))


def remove_tree(path: str) -> None:
    """Removes a directory with its contents, a file or a symlink, if it exists."""
    if _is_real_directory(path):
        for name in os.listdir(path):  # shutil.rmtree fails on Windows where remove_file does not
            remove_tree(f"{path}/{name}")
        retry_while_in_use(lambda: os.rmdir(path))
    elif os.path.lexists(path):
        remove_file(path)


def remove_empty_directory(path: str) -> None:
    if _is_real_directory(path) and not os.listdir(path):
        retry_while_in_use(lambda: os.rmdir(path))


def remove_empty_parents(root: str, paths: Iterable[str]) -> None:
    """Removes the empty directories between `root` and each of the relative `paths`."""
    parents = {path[:index] for path in paths for index, c in enumerate(path) if c == "/"}
    for parent in sorted(parents, reverse=True):
        remove_empty_directory(f"{root}/{parent}")


def _is_real_directory(path: str) -> bool:
    return os.path.isdir(path) and not is_link(os.lstat(path))


def _write_with_flags(
    path: str, data: bytes, flags: int, mode: int = 0o666, flush: bool = False
) -> None:
    descriptor = open_descriptor(path, os.O_WRONLY | os.O_CREAT | flags, mode)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
        if flush:
            os.fsync(descriptor)
    except OSError as error:
        error.filename = path
        raise
    finally:
        os.close(descriptor)
