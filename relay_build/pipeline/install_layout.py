"""The files that `install` manages in a project: a client's agents, or relay's pool."""

from __future__ import annotations

import os

from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, Diagnostic
from relay_build.core.project_paths import BACKUP_DIRECTORY, INSTALL_RECORD, STATE_DIRECTORY
from relay_build.core.source import SourceFile
from relay_build.core.targets import AGENT_FILE_PATTERNS, CLAUDE_PLUGIN_DIRECTORY, RELAY_TARGET
from relay_build.output.layout import OutputLayout
from relay_build.parse.input_reader import is_generated_pool
from relay_build.system.files import DirectoryReader, compute_digest, read_file, read_source
from relay_build.system.paths import list_files_recursively

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from relay_build.parse.pool_additions import PoolAdditions

RELAY_POOL_FILE = relay.POOL_FILES[0]


class InstallLayout(OutputLayout):
    """A client's agent files, beside the user's own."""

    def __init__(self, root: str, target: str) -> None:
        super().__init__(root)
        self.target = target
        pattern = AGENT_FILE_PATTERNS.get(target, RELAY_POOL_FILE)
        self.path_prefix, _, self.path_suffix = pattern.partition("{}")
        self.manifest_path = INSTALL_RECORD.format(target)
        self.state_directory = f"{STATE_DIRECTORY}/{target}"

    def create_reader(self) -> DirectoryReader:
        return DirectoryReader(self.root, follow_internal_links=True)

    def get_agent_id(self, path: str) -> str:
        is_agent_file = path.startswith(self.path_prefix) and path.endswith(self.path_suffix)
        return path[len(self.path_prefix) : -len(self.path_suffix)] if is_agent_file else ""

    def is_allowed_path(self, path: str) -> bool:
        if self.target == "claude" and path.startswith(f"{CLAUDE_PLUGIN_DIRECTORY}/"):
            parts = (part.removeprefix(".").removesuffix(".json") for part in path.split("/"))
            return all(map(relay.is_valid_id, parts))
        return relay.is_valid_id(self.get_agent_id(path))

    def find_unlisted_files(
        self, agent_ids: list[str], listed_paths: Collection[str], *, is_thorough: bool
    ) -> list[str]:
        return []

    def hash_foreign_files(self, listed_paths: Collection[str]) -> dict[str, str]:
        return {
            self.path_prefix + name: compute_digest(read_file(path))
            for name, path in list_files_recursively(f"{self.root}/{self.path_prefix}").items()
            if name.endswith(".md")
            and self.path_prefix + name not in listed_paths
            and os.path.isfile(path)
            and os.access(path, os.R_OK)
        }

    def find_name_conflicts(
        self, foreign_paths: Collection[str], agent_ids: list[str]
    ) -> list[str]:
        """A client selects an agent by its `name`, and could load a file without the allowlist."""
        names, conflicts = set(agent_ids), []
        for path in foreign_paths:
            from relay_build.parse.frontmatter import parse_frontmatter

            try:
                fields = parse_frontmatter(read_source(f"{self.root}/{path}"))[0]
            except BuildError:
                continue
            if str(fields.get("name", self.get_agent_id(path))) in names:
                conflicts.append(path)
        return conflicts

    def describe_unmanaged_file(self, path: str, *, is_replaced: bool) -> Diagnostic:
        hint = (
            f"`relay-build install --target {self.target} --adopt` moves it to {BACKUP_DIRECTORY}/"
        )
        return self.create_error(path, "this file conflicts with one that the pool generates", hint)

    def list_backups(self) -> list[str]:
        """The files that `--adopt` moved out of this layout."""
        directory = f"{self.root}/{BACKUP_DIRECTORY}/{self.path_prefix.rpartition('/')[0]}"
        return list(list_files_recursively(directory).values())


class RelayPoolLayout(InstallLayout):
    """The generated pool that relay reads, to which relay's skill may append agents."""

    def get_agent_id(self, path: str) -> str:
        return ""

    def is_allowed_path(self, path: str) -> bool:
        return path == RELAY_POOL_FILE and not self.is_handwritten_file(path)

    def is_handwritten_file(self, path: str) -> bool:
        source = self._read_pool()
        return path == RELAY_POOL_FILE and bool(source.data) and not is_generated_pool(source)

    def is_superseded_edit(
        self, path: str, recorded: set[tuple[str, str]], agent_ids: list[str]
    ) -> bool:
        """True if the edit only added entries, and each added agent is now in the source."""
        added_ids, remaining_data = self._find_additions()
        is_imported = bool(added_ids) and set(added_ids).issubset(agent_ids)
        return is_imported and (path, compute_digest(remaining_data)) in recorded

    def describe_unmanaged_file(self, path: str, *, is_replaced: bool) -> Diagnostic:
        error = super().describe_unmanaged_file(path, is_replaced=is_replaced)
        hint = f"`relay-build import {path}` copies its agents; then {error.hint}"
        return error.replace_fields(hint=hint)

    def describe_edited_file(self, path: str, agent_ids: list[str]) -> Diagnostic:
        if not (added_ids := sorted(set(self._find_additions().agent_ids).difference(agent_ids))):
            return super().describe_edited_file(path, agent_ids)
        names = ", ".join(f"'{agent_id}'" for agent_id in added_ids)
        message = f"edited since it was built: it has agents that the source lacks: {names}"
        hint = f"`relay-build import {path}` adds them to the source; --force discards them"
        return self.create_error(path, message, hint)

    def _read_pool(self) -> SourceFile:
        data = self.reader.read_file(RELAY_POOL_FILE) or b""
        return SourceFile(f"{self.root}/{RELAY_POOL_FILE}", data)

    def _find_additions(self) -> PoolAdditions:
        from relay_build.parse.pool_additions import find_pool_additions  # imports yaml

        return find_pool_additions(self._read_pool())


def create_install_layout(root: str, target: str) -> InstallLayout:
    return (RelayPoolLayout if target == RELAY_TARGET else InstallLayout)(root, target)
