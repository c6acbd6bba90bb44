"""The files that one manifest lists: a bundle, or a client's installed agents."""

from __future__ import annotations

import os

from relay_build.bundle_format import paths
from relay_build.core.diagnostics import Diagnostic, format_display_path
from relay_build.system.files import DirectoryReader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection


class OutputLayout:
    """The layout of a bundle; subclasses describe installs. Paths are relative to `root`."""

    manifest_path = paths.MANIFEST_FILE
    state_directory = paths.STATE_DIRECTORY

    def __init__(self, root: str) -> None:
        self.root = root
        self.reader = self.create_reader()

    def create_reader(self) -> DirectoryReader:
        return DirectoryReader(self.root)

    @property
    def journal_path(self) -> str:
        return f"{self.state_directory}/journal"

    @property
    def cache_path(self) -> str:
        return f"{self.state_directory}/cache"

    def get_agent_id(self, path: str) -> str:
        """The agent that `path` belongs to, or "" for a shared file."""
        return paths.get_agent_id(path)

    def is_allowed_path(self, path: str) -> bool:
        return paths.is_allowed_path(path)

    def find_unlisted_files(
        self, agent_ids: list[str], listed_paths: Collection[str], *, is_thorough: bool
    ) -> list[str]:
        """Files that are not in the manifest, but that could be loaded as an agent's.

        The directories of `agent_ids` are searched only if `is_thorough`, or after a checkout.
        """
        is_thorough = is_thorough or self._is_manifest_newer_than_cache()
        names = set(self.reader.list_names(paths.AGENTS_DIRECTORY))
        unlisted_paths = []
        for name in sorted(names if is_thorough else names.difference(agent_ids)):
            directory = f"{self.root}/{paths.get_agent_path(name)}"
            for parent, _, file_names in () if os.path.islink(directory) else os.walk(directory):
                prefix = parent[len(self.root) + 1 :].replace(os.sep, "/")
                found = (f"{prefix}/{file_name}" for file_name in file_names)
                unlisted_paths += [path for path in found if path not in listed_paths]
        return sorted(filter(paths.is_generated_agent_path, unlisted_paths))

    def _is_manifest_newer_than_cache(self) -> bool:
        """A build writes the cache last, so git wrote such a manifest, even if it is equal."""
        try:
            manifest_time = os.path.getmtime(f"{self.root}/{self.manifest_path}")
            return manifest_time > os.path.getmtime(f"{self.root}/{self.cache_path}")
        except OSError:
            return True

    def hash_foreign_files(self, listed_paths: Collection[str]) -> dict[str, str]:
        """The digest of each agent file that is not in `listed_paths`, where a user may add one."""
        return {}

    def find_name_conflicts(
        self, foreign_paths: Collection[str], agent_ids: list[str]
    ) -> list[str]:
        """Those of `foreign_paths` that a client could load in place of one of `agent_ids`."""
        return []

    def is_handwritten_file(self, path: str) -> bool:
        """Whether the user has replaced a managed file with one of their own."""
        return False

    def is_superseded_edit(
        self, path: str, recorded: set[tuple[str, str]], agent_ids: list[str]
    ) -> bool:
        """Whether the edit of `path` is now in the pool too. `recorded` has (path, digest)."""
        return False

    def describe_edited_file(self, path: str, agent_ids: list[str]) -> Diagnostic:
        hint = "move the edit into the pool; --force discards it"
        return self.create_error(path, "edited since it was built", hint)

    def describe_unmanaged_file(self, path: str, *, is_replaced: bool) -> Diagnostic:
        if is_replaced:
            hint = "move it, or pass --force to replace it"
            return self.create_error(path, "relay-build did not write this file", hint)
        hint = "move it, or pass --force to remove it"
        return self.create_error(path, "the manifest does not list this agent file", hint)

    def create_error(self, path: str, message: str, hint: str) -> Diagnostic:
        return Diagnostic(message, hint, format_display_path(f"{self.root}/{path}"))
