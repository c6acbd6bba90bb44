"""State that the hook keeps between the events of one Claude Code conversation."""

from __future__ import annotations

import marshal
import os
import time

from relay_build.system.files import compute_digest, read_file
from relay_build.system.paths import get_cache_directory

RETENTION_SECONDS = 30 * 24 * 60 * 60  # as long as Claude Code keeps a conversation by default


class Conversation:
    """A string-to-string map, outside the project so that `git clean` unbinds no subagent."""

    def __init__(self, conversation_id: str) -> None:
        self.id = conversation_id
        self._values: dict[str, str] | None = None

    def get_values(self) -> dict[str, str]:
        if self._values is None:
            self._values = self._read_values()
        return self._values

    def set_value(self, key: str, value: str, *, overwrite: bool = True) -> str:
        """Returns the stored value, which without `overwrite` may be a concurrent hook's."""
        if self.get_values().get(key) == value:
            return value
        from relay_build.system.lock import DirectoryLock
        from relay_build.system.writes import create_directories, replace_file

        directory = os.path.dirname(path := self._get_path())
        create_directories(directory)
        with DirectoryLock(directory):
            self._values = values = self._read_values()
            if not values:
                _remove_expired_files(directory)
            if overwrite or key not in values:
                values[key] = value
                replace_file(path, marshal.dumps(values))
        return values[key]

    def _get_path(self) -> str:
        name = compute_digest(self.id.encode())
        return os.path.join(get_cache_directory(), "relay-build", "conversations", name)

    def _read_values(self) -> dict[str, str]:
        try:
            return dict(marshal.loads(read_file(self._get_path())))
        except FileNotFoundError:
            return {}


def _remove_expired_files(directory: str) -> None:
    from relay_build.system.writes import remove_file

    for name in os.listdir(directory):
        path = os.path.join(directory, name)
        if len(name) == 64 and os.path.getmtime(path) < time.time() - RETENTION_SECONDS:
            remove_file(path)
