"""Opens, renames and classifies files with POSIX semantics on every system."""

from __future__ import annotations

import errno
import os
import stat
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Result = TypeVar("Result")

SHARING_TIMEOUT_SECONDS = 2.0
_NAME_SURROGATE_BIT = 0x20000000  # in the reparse tag of a junction, but not of a cloud file


def is_link(status: os.stat_result) -> bool:
    """Whether the result of `os.lstat` is a symlink's or a Windows junction's."""
    if sys.platform == "win32" and status.st_reparse_tag & _NAME_SURROGATE_BIT:
        return True
    return stat.S_ISLNK(status.st_mode)


def is_link_entry(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32":  # there the listing includes the status
        return is_link(entry.stat(follow_symlinks=False))
    else:
        return entry.is_symlink()


def open_descriptor(path: str, flags: int, mode: int = 0o666) -> int:
    """Opens in binary mode, without waiting for a FIFO. A link raises OSError with ELOOP."""
    if sys.platform == "win32":
        if not flags & os.O_EXCL and os.path.lexists(path):
            status = os.lstat(path)
            if is_link(status) or stat.S_ISDIR(status.st_mode):
                code = errno.ELOOP if is_link(status) else errno.EISDIR
                raise OSError(code, os.strerror(code), path)
        return retry_while_in_use(lambda: os.open(path, flags | os.O_BINARY, mode))
    else:
        return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode)


def retry_while_in_use(operation: Callable[[], Result]) -> Result:
    """Windows denies access to a file that is open, and virus scanners open every new file."""
    deadline = time.monotonic() + SHARING_TIMEOUT_SECONDS
    while True:
        try:
            return operation()
        except PermissionError as error:
            if sys.platform != "win32":
                raise
            if time.monotonic() > deadline:
                error.strerror = "access is denied, or another program has the file open"
                error.filename = error.filename2 or error.filename
                raise
        time.sleep(0.02)
