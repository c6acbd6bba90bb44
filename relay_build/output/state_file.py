"""Private state in marshal format, which loads without the imports that json needs."""

from __future__ import annotations

import marshal
import os

from relay_build.system.files import DirectoryReader, compute_digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHECKSUM_LENGTH = 64


def read_state_file(reader: DirectoryReader, path: str, version: str) -> Any:
    """Returns None if the file is missing, corrupt, copied, or of another `version`."""
    data = reader.read_file(path) or b""
    checksum, body = data[:CHECKSUM_LENGTH], data[CHECKSUM_LENGTH:]
    is_valid = data and checksum == _compute_checksum(f"{reader.root}/{path}", version, body)
    return marshal.loads(body) if is_valid else None


def serialize_state(value: Any, full_path: str, version: str) -> bytes:
    """The contents for the file at `full_path`, whose directory must exist."""
    body = marshal.dumps(value)
    return _compute_checksum(full_path, version, body) + body


def _compute_checksum(full_path: str, version: str, body: bytes) -> bytes:
    # The checksum includes the directory inode, so a file from git or an archive is invalid.
    inode = os.stat(os.path.dirname(full_path)).st_ino
    return compute_digest(
        f"{version} {marshal.version} {inode} {compute_digest(body)}".encode()
    ).encode()
