"""Selects the agents that are not in the pool yet, and gives each an id."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from relay_build.bundle_format.manifest import extract_recorded_digests
from relay_build.clients.agent_reading import get_mapping
from relay_build.core.diagnostics import (
    BuildError,
    DiagnosticCollector,
    convert_os_error,
    create_build_error,
    format_display_path,
)
from relay_build.core.source import SourceFile
from relay_build.importer.candidates import ImportCandidate, read_candidate
from relay_build.importer.detection import MARKDOWN_CLIENTS
from relay_build.importer.identifiers import IdAllocator
from relay_build.importer.pool_agents import convert_pool_agent, is_same_agent, load_other_pool
from relay_build.parse.frontmatter import convert_node, parse_frontmatter
from relay_build.parse.input_reader import is_generated_pool
from relay_build.parse.pool_additions import find_pool_additions
from relay_build.parse.yaml_parser import parse_yaml
from relay_build.pipeline.install_layout import RELAY_POOL_FILE, InstallLayout
from relay_build.pipeline.loader import LoadedProject
from relay_build.system.files import read_source
from relay_build.system.paths import convert_to_text, get_relative_path

ORIGIN_KEY = "x-imported-from"


@dataclass
class ImportLog:
    """The decisions of one import, in the form of `ImportResult`."""

    added: dict[str, str] = field(default_factory=dict)
    servers: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)

    def add_notes(self, label: str, notes: Sequence[str]) -> None:
        if notes:
            self.notes.setdefault(label, []).extend(notes)


@dataclass
class AgentSelector:
    loaded: LoadedProject
    log: ImportLog
    candidates: dict[str, ImportCandidate] = field(default_factory=dict)  # by new id

    def select_agents(self, paths: Sequence[str], client: str | None) -> None:
        pool_paths = [path for path in paths if path.lower().endswith((".yml", ".yaml"))]
        for path in pool_paths:  # first, since their agents keep their ids
            self._select_pool_agents(read_source(path))
        file_paths = [path for path in paths if not path.lower().endswith((".yml", ".yaml"))]
        if not self._select_agent_files(file_paths, client) and not pool_paths:
            reasons = [f"{path}: {reason}" for path, reason in self.log.skipped.items()]
            raise create_build_error("found no agent file to import", "; ".join(reasons[:5]))

    def _list_used_ids(self) -> list[str]:
        return [*self.loaded.pool.agents, *self.loaded.pool.parsed.disabled, *self.candidates]

    def _select_pool_agents(self, source: SourceFile) -> None:
        pool, other_pool = self.loaded.pool, load_other_pool(source, self.loaded)
        used_ids = {agent_id.lower() for agent_id in self._list_used_ids()}
        for agent_id in other_pool.parsed.disabled:
            self.log.skipped[f"{source.display_path}#{agent_id}"] = "it is disabled"
        deleted_ids = self._list_generated_ids(source, other_pool.agents) - pool.agents.keys()
        for agent_id, agent in other_pool.agents.items():
            label = f"{source.display_path}#{agent_id}"
            if agent_id in deleted_ids:
                self.log.skipped[label] = "it was generated, and the source no longer has it"
            elif agent_id.lower() not in used_ids:
                self.candidates[agent_id] = convert_pool_agent(agent, other_pool, pool)
                self.log.added[agent_id] = source.display_path
            elif agent_id not in pool.agents or not is_same_agent(agent, pool.agents[agent_id]):
                self.log.skipped[label] = "the pool has a different agent with this id"

    def _list_generated_ids(self, source: SourceFile, agent_ids: Iterable[str]) -> set[str]:
        """Those of `agent_ids` that this project's own build wrote to `source`."""
        path = get_relative_path(source.path, self.loaded.project.root)
        if path != RELAY_POOL_FILE or not is_generated_pool(source):
            return set()
        return set(agent_ids).difference(find_pool_additions(source).agent_ids)

    def _select_agent_files(self, paths: Sequence[str], client: str | None) -> int:
        """Returns the number of files that are agents, including those already in the pool."""
        allocator, ids_by_origin = IdAllocator(self._list_used_ids()), dict(self._iter_origins())
        ids_by_signature = {
            _create_signature(agent.prompt, agent.to_document()): agent.id
            for agent in self.loaded.pool.agents.values()
        }
        agent_file_count = 0
        for path in paths:
            label, origin = format_display_path(path), self._format_origin(path)
            try:
                candidate = read_candidate(read_source(path), self.loaded.settings, client)
            except (BuildError, OSError) as error:
                build_error = convert_os_error(error) if isinstance(error, OSError) else error
                self.log.skipped[label] = build_error.get_first_error().message
                continue
            agent_file_count += 1
            signature = _create_signature(candidate.prompt, candidate.fields)
            if duplicate_id := ids_by_origin.get(origin) or ids_by_signature.get(signature):
                self.log.skipped[label] = f"already in the pool as '{duplicate_id}'"
                continue
            agent_id = allocator.allocate_id(candidate.preferred_id, origin)
            ids_by_signature[signature], self.log.added[agent_id] = agent_id, label
            fields = candidate.fields | {ORIGIN_KEY: origin}
            self.candidates[agent_id] = replace(candidate, fields=fields)
            if agent_id != candidate.preferred_id:
                self.log.add_notes(
                    label, [f"renamed from '{candidate.preferred_id}' to '{agent_id}'"]
                )
            self.log.add_notes(label, candidate.notes)
        return agent_file_count

    def _format_origin(self, path: str) -> str:
        path = get_relative_path(path, self.loaded.project.root)
        # A file name need not be valid UTF-8, but the pool must be.
        return convert_to_text(path)

    def _iter_origins(self) -> Iterator[tuple[str, str]]:
        """(path, agent id) for the files that were imported before or written by `install`."""
        for source in self.loaded.pool.parsed.sources:
            for agent_id, entry in (
                _parse_entries(source) if ORIGIN_KEY.encode() in source.data else ()
            ):
                if isinstance(entry, dict) and ORIGIN_KEY in entry:
                    yield str(entry[ORIGIN_KEY]), agent_id
        for client in MARKDOWN_CLIENTS:
            layout = InstallLayout(self.loaded.project.root, client)
            record = layout.reader.read_file(layout.manifest_path) or b""
            for path, _ in extract_recorded_digests(record):
                if layout.get_agent_id(path) in self.loaded.pool.agents:
                    yield path, layout.get_agent_id(path)


def _parse_entries(source: SourceFile) -> Iterator[tuple[str, object]]:
    """(id, keys as written) for the agents of one of the pool's files."""
    stem, extension = os.path.splitext(os.path.basename(source.path))
    if extension.lower() == ".md":
        yield stem, parse_frontmatter(source)[0]
    elif extension.lower() in (".yml", ".yaml") and (
        node := parse_yaml(source, DiagnosticCollector())
    ):
        yield from get_mapping(convert_node(node), "agents").items()


def _create_signature(prompt: str, fields: Mapping[str, Any]) -> tuple[str, str]:
    keys = ("name", "description", "tools", "mcp_tools", "clients")
    capabilities = fields.get("builtin_tools")
    values = [*(fields.get(key) or None for key in keys), capabilities and sorted(capabilities)]
    return prompt, json.dumps(values, sort_keys=True)
