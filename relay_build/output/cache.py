"""The inputs and outputs of a job's last build. Deleting the cache only makes a build slower."""

from __future__ import annotations

import marshal

from relay_build.core.diagnostics import Diagnostic
from relay_build.output.layout import OutputLayout
from relay_build.output.state_file import read_state_file, serialize_state

CACHE_VERSION = "4"
InputDigests = dict[str, str]  # the input's name -> its digest
FileDigests = dict[str, str]  # path -> digest
AgentRecord = tuple[dict[str, object], FileDigests]  # the agent's values by name, and its files


class StageRecord:
    """The inputs that a pool or a session was loaded from, and the warnings that it caused."""

    def __init__(
        self, dependencies: dict[tuple[str, str], object], warnings: list[Diagnostic]
    ) -> None:
        self.dependencies = dependencies
        self.warnings = warnings


class BuildCache:
    def __init__(
        self,
        input_digests: InputDigests,
        records: dict[str, StageRecord],
        file_digests: FileDigests,
        agent_ids: list[str],
        agent_records_data: bytes,
        foreign_digests: FileDigests | None = None,
    ) -> None:
        self.input_digests = input_digests
        # "job" and, only for a build's first job, "pool": a copy in each would be quadratic.
        self.records = records
        self.file_digests = file_digests
        self.agent_ids = agent_ids
        self.agent_records_data = agent_records_data  # an unchanged build does not decode it
        self.foreign_digests = foreign_digests or {}  # the user's own files beside the outputs

    def load_agent_records(self) -> dict[str, AgentRecord]:
        records: dict[str, AgentRecord] = marshal.loads(self.agent_records_data)
        return records


def create_empty_cache() -> BuildCache:
    return BuildCache({}, {}, {}, [], marshal.dumps({}))


def load_cache(layout: OutputLayout) -> BuildCache:
    if not (state := read_state_file(layout.reader, layout.cache_path, CACHE_VERSION)):
        return create_empty_cache()
    records = {
        name: StageRecord(dependencies, [Diagnostic(**document) for document in warnings])
        for name, (dependencies, warnings) in state["records"].items()
    }
    return BuildCache(
        state["inputs"],
        records,
        state["files"],
        state["agent_ids"],
        state["agents"],
        state["foreign"],
    )


def serialize_cache(cache: BuildCache, layout: OutputLayout) -> bytes:
    state = {
        "inputs": cache.input_digests,
        "records": {
            name: (record.dependencies, [warning.to_document() for warning in record.warnings])
            for name, record in cache.records.items()
        },
        "files": cache.file_digests,
        "agent_ids": cache.agent_ids,
        "agents": cache.agent_records_data,
        "foreign": cache.foreign_digests,
    }
    return serialize_state(state, f"{layout.root}/{layout.cache_path}", CACHE_VERSION)
