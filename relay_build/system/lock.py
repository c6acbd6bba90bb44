"""Locks a directory across processes."""

import os
import sys

if sys.platform == "win32":
    from relay_build.system import windows
else:
    import fcntl


class DirectoryLock:
    """Creates no lock file, and is released at process exit.

    Windows cannot lock a directory. There it is a mutex named after the directory's identity, so
    `shared` holders exclude each other too.
    """

    def __init__(self, directory: str, *, shared: bool = False) -> None:
        self.directory = directory
        self.shared = shared

    def __enter__(self) -> None:
        if sys.platform == "win32":
            status = os.stat(self.directory)
            self._handle = windows.acquire_mutex(f"relay-build-{status.st_dev}-{status.st_ino}")
        else:
            self._handle = os.open(self.directory, os.O_RDONLY | os.O_DIRECTORY)
            fcntl.flock(self._handle, fcntl.LOCK_SH if self.shared else fcntl.LOCK_EX)

    def __exit__(self, *exception_info: object) -> None:
        if sys.platform == "win32":
            windows.release_mutex(self._handle)
        else:
            fcntl.flock(self._handle, fcntl.LOCK_UN)  # a forked child may share the descriptor
            os.close(self._handle)
