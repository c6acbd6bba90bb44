"""Archives a bundle reproducibly: the bytes depend on neither the date nor the machine."""

import io
import os
import zipfile
from collections.abc import Callable
from contextlib import suppress

from relay_build.bundle_format.paths import MANIFEST_FILE
from relay_build.core.diagnostics import BundleError, create_build_error
from relay_build.core.model import FileContents
from relay_build.runtime.bundle import Bundle, open_bundle
from relay_build.system import writes
from relay_build.system.lock import DirectoryLock
from relay_build.system.paths import iter_ancestor_directories

_UNIX_SYSTEM = 3  # zipfile's default depends on the operating system


def pack_bundle(bundle_directory: str, archive_path: str, *, is_session: bool) -> Bundle:
    """Archives the manifest and the files that it lists."""
    lock_directory = f"{bundle_directory}/../.." if is_session else bundle_directory
    with DirectoryLock(lock_directory, shared=True):
        bundle = open_bundle(bundle_directory)
        files = {MANIFEST_FILE: bundle.manifest_data}
        files |= {path: bundle.read_file(path) for path in sorted(bundle.files)}
    write_archive(archive_path, files, _is_unmodified_bundle)
    return bundle


def validate_bundle_archive_path(path: str) -> None:
    """Lets `pack` fail before its build modifies any output."""
    _validate_archive_path(path, _is_unmodified_bundle)


def _validate_archive_path(path: str, is_replaceable: Callable[[str], bool]) -> None:
    if os.path.lexists(path) and not (
        os.path.isfile(path) and (not os.path.getsize(path) or is_replaceable(path))
    ):
        message = f"`--output` '{path}' exists and is not an unmodified archive of this format"
        raise create_build_error(message, "remove it, or choose another name")
    ancestors = iter_ancestor_directories(os.path.dirname(os.path.abspath(path)))
    parent = next(filter(os.path.lexists, ancestors), path)
    if not (os.path.isdir(parent) and os.access(parent, os.W_OK)):
        message = f"cannot write '{path}': '{parent}' is not a writable directory"
        raise create_build_error(message, "choose another `--output`")


def write_archive(path: str, files: FileContents, is_replaceable: Callable[[str], bool]) -> None:
    """Replaces an existing file only if it is empty, or `is_replaceable(path)` is true."""
    _validate_archive_path(path, is_replaceable)
    buffer = io.BytesIO()
    # Stored, not deflated: zlib's output differs between its versions.
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_STORED) as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = _UNIX_SYSTEM, 0o100644 << 16
            archive.writestr(entry, data)
    writes.create_directories(os.path.dirname(os.path.abspath(path)))
    writes.replace_file(path, buffer.getvalue())


def _is_unmodified_bundle(path: str) -> bool:
    with suppress(BundleError), open_bundle(path) as existing:
        return not existing.verify()
    return False
