"""Reads the files of a bundle archive."""

import io
import zipfile
import zlib

from relay_build.core import limits
from relay_build.core.diagnostics import create_bundle_error
from relay_build.system.positional_file import open_fork_safe_file

_CORRUPTION_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class ZipStorage:
    """Nothing is extracted, so no entry name or symlink can refer to a file outside."""

    def __init__(self, path: str, file: io.FileIO, archive: zipfile.ZipFile) -> None:
        self.path = path
        self.archive = archive
        self._file = file

    def close(self) -> None:
        self.archive.close()
        self._file.close()

    __del__ = close  # as in ZipFile: a bundle may be used without `with`

    def read_file(self, path: str) -> bytes | None:
        try:
            entry = self.archive.getinfo(path)
            if entry.file_size > limits.MAX_FILE_BYTES:
                limit = f"{limits.MAX_FILE_BYTES >> 20} MiB"
                message = f"{path}: size {entry.file_size} exceeds the limit of {limit}"
                raise create_bundle_error(self.path, message)
            # zipfile reads only these two methods in bounded memory.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                message = f"{path}: unsupported compression method {entry.compress_type}"
                raise create_bundle_error(self.path, message)
            with self.archive.open(entry) as file:
                return file.read(entry.file_size + 1)
        except KeyError:
            return None
        except _CORRUPTION_ERRORS as error:
            raise create_bundle_error(self.path, f"{path} is corrupt: {error}") from None


def open_archive(path: str) -> ZipStorage:
    try:
        file = open_fork_safe_file(path)
    except OSError as error:
        raise create_bundle_error(path, error.strerror or "unreadable") from error
    try:
        storage = ZipStorage(path, file, zipfile.ZipFile(file))
    except (OSError, *_CORRUPTION_ERRORS):
        file.close()
        raise create_bundle_error(path, "not a bundle directory or a valid zip archive") from None
    names = set()
    for name in storage.archive.namelist():
        if name in names:
            raise create_bundle_error(path, f"duplicate archive entry '{name}'")
        names.add(name)
    return storage
