"""A binary file that forked processes can read at the same time."""

import io
import os
import sys


class _PositionalFile(io.FileIO):
    """Keeps its offset in memory: a descriptor's offset is shared with every forked process."""

    _offset = 0

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._offset, os.SEEK_END: self._get_size()}
        self._offset = super().seek(origins[whence] + offset)  # rejects a negative offset
        return self._offset

    def read(self, size: int | None = -1, /) -> bytes:
        remaining = max(self._get_size() - self._offset, 0)
        size = remaining if size is None or size < 0 else min(size, remaining)
        if sys.platform == "win32":
            data = super().read(size)  # no fork, so the two offsets are equal
        else:
            data = os.pread(self.fileno(), size, self._offset)
        self._offset += len(data)
        return data

    def _get_size(self) -> int:
        return os.fstat(self.fileno()).st_size


def open_fork_safe_file(path: str) -> io.FileIO:
    return _PositionalFile(path)
