"""Adds agents to the pool's files in memory, and verifies the result."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import chain, count, product
from typing import Any

from relay_build.clients import get_adapter
from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, DiagnosticCollector, create_build_error
from relay_build.core.model import Agent
from relay_build.core.pool import BLOCK_REFERENCE, ResolvedPool
from relay_build.core.source import SourceFile
from relay_build.core.targets import CLIENT_NAMES
from relay_build.core.yaml_emitter import LiteralScalar, create_text_scalar, dump_block_mapping
from relay_build.importer.candidates import ImportCandidate
from relay_build.importer.detection import MARKDOWN_CLIENTS
from relay_build.importer.insertion import iter_insertion_candidates
from relay_build.importer.selection import ImportLog
from relay_build.lint.relay_compatibility import find_relay_load_errors, is_disabled_in_relay
from relay_build.parse.pool_fields import AGENT_FIELDS
from relay_build.pipeline.loader import LoadedProject, load_validated_project
from relay_build.pipeline.renderer import create_agent_renderer
from relay_build.system.files import validate_file_size

Candidates = Mapping[str, ImportCandidate]  # by the id that each will have
Entries = dict[str, dict[str, Any]]  # id -> the agent's keys
_DIRECTORY_GLOB = re.compile(r"([^*?\[]+)[/\\](?:\*\*[/\\])?\*\.md")


def plan_pool_changes(
    loaded: LoadedProject, candidates: Candidates, pool_exists: bool, log: ImportLog
) -> dict[str, bytes]:
    """Path -> new contents. Raises BuildError unless the changed pool has the expected agents."""
    if not candidates:
        return {}
    parsed = loaded.pool.parsed
    is_read_by_relay = pool_exists and not (loaded.project.has_source_pool or parsed.is_composed)
    relay_loads_pool = is_read_by_relay and not any(find_relay_load_errors(loaded))
    entries, blocks = _create_entries(loaded.pool, candidates)
    if relay_loads_pool:
        _extend_base_agent(loaded.pool, entries)
    reason = ""
    for files in _iter_layouts(loaded.pool, entries, blocks):
        try:
            changed = _load_changed_project(loaded, files)
            if _has_expected_agents(loaded.pool, changed.pool, candidates) and not (
                relay_loads_pool and any(find_relay_load_errors(changed))
            ):
                _check_rendering(changed, candidates, log)
                return files
        except BuildError as error:
            reason = f": {error.get_first_error().message}"
    hint = "nothing was written; import into a new file with --pool, and copy the agents from it"
    message = f"cannot add these agents to this pool{reason}"
    raise create_build_error(message, hint, parsed.source.path)


def _create_entries(pool: ResolvedPool, candidates: Candidates) -> tuple[Entries, dict[str, str]]:
    """The agents' keys, and the blocks to add for them."""
    blocks = pool.parsed.blocks
    block_names = chain(["open-braces"], (f"open-braces-{number}" for number in count(2)))
    braces_block = next(n for n in block_names if n not in blocks or blocks[n].value == "{{")
    entries, new_blocks = {}, {}
    for agent_id, candidate in candidates.items():
        prompt = candidate.template or candidate.prompt
        if blocks and not candidate.template:  # {{name}} would be a reference
            prompt = BLOCK_REFERENCE.sub(lambda m: f"{{{{{braces_block}}}}}{m[0][2:]}", prompt)
            if prompt != candidate.prompt and braces_block not in blocks:
                new_blocks[braces_block] = "{{"
        entries[agent_id] = candidate.fields | {"systemPrompt": create_text_scalar(prompt)}
    return entries, new_blocks


def _extend_base_agent(pool: ResolvedPool, entries: Entries) -> None:
    """relay requires its three blocks in every prompt, except that of an agent with `extends`."""
    base = None
    for entry in entries.values():
        prompt = entry.pop("systemPrompt")
        if not set(BLOCK_REFERENCE.findall(prompt)).issuperset(relay.MANDATORY_BLOCKS):
            base = base or _find_base_agent(pool)
            # Every field is set, so that nothing is inherited, now or later.
            excluded_keys = (*entry, "disabled", "systemPrompt", "systemPromptFile")
            entry |= {key: None for key in AGENT_FIELDS if key not in excluded_keys}
            entry |= {"tags": entry["tags"] or [], "hooks": entry["hooks"] or False}
            entry["extends"] = base.id
            if own_settings := entry["clients"]:  # `clients` merges by client and key
                entry["clients"] = dict.fromkeys(CLIENT_NAMES) | {
                    client: dict.fromkeys(base.clients.get(client, ())) | settings
                    for client, settings in own_settings.items()
                }
        entry["systemPrompt"] = prompt


def _find_base_agent(pool: ResolvedPool) -> Agent:
    for agent in pool.agents.values():
        fields = pool.parsed.agents[agent.id].fields or {}
        if not agent.extends and not is_disabled_in_relay(fields):
            return agent
    raise create_build_error(
        "relay loads this pool, and would reject it with prompts that lack its mandatory blocks",
        "add one agent that has them, or delete this pool and let import write a new one",
        pool.parsed.source.path,
    )


def _iter_layouts(
    pool: ResolvedPool, entries: Entries, blocks: Mapping[str, str]
) -> Iterator[dict[str, bytes]]:
    """The ways to write `entries`, best first: as included Markdown files, or in the pool."""
    matches = map(_DIRECTORY_GLOB.fullmatch, pool.parsed.agent_globs)
    directory = next((os.path.realpath(match[1]) for match in matches if match), None)
    files, inline_entries = {}, {}
    for agent_id, entry in entries.items():
        keys = {key: value for key, value in entry.items() if key != "systemPrompt"}
        path, prompt = os.path.join(directory or "", f"{agent_id}.md"), entry["systemPrompt"]
        is_valid_body = isinstance(prompt, LiteralScalar) and not re.search("\r\n|\0", prompt)
        if directory and is_valid_body and not os.path.lexists(path):
            files[path] = f"---\n{dump_block_mapping(keys)}---\n{prompt}".encode()
        else:
            inline_entries[agent_id] = entry
    source = pool.parsed.source
    layouts = [(files, inline_entries), ({}, entries)] if files else [(files, entries)]
    for markdown_files, agents in layouts:
        additions = {"shared_blocks": blocks, "agents": agents}
        for data in iter_insertion_candidates(source, additions):
            yield markdown_files | ({source.path: data} if data != source.data else {})


def _load_changed_project(loaded: LoadedProject, files: dict[str, bytes]) -> LoadedProject:
    project, source = loaded.project, loaded.pool.parsed.source
    data = validate_file_size(files.get(source.path, source.data), source.path)
    project.reader.overlay = {path: files[path] for path in files if path != source.path}
    return load_validated_project(project, pool_source=SourceFile(source.path, data))


def _has_expected_agents(old: ResolvedPool, new: ResolvedPool, candidates: Candidates) -> bool:
    """Whether the old agents are unchanged, and the new prompts are exact."""
    return (
        new.agents.keys() == old.agents.keys() | candidates.keys()
        and all(new.agents[agent.id].has_same_values(agent) for agent in old.agents.values())
        and all(c.template or new.agents[name].prompt == c.prompt for name, c in candidates.items())
    )


def _check_rendering(changed: LoadedProject, candidates: Candidates, log: ImportLog) -> None:
    """Raises BuildError if the project would not build. Notes what a client cannot install."""
    renderer = create_agent_renderer(changed, DiagnosticCollector())
    agents = [changed.pool.agents[agent_id] for agent_id in candidates]
    for agent in agents if changed.project.options.targets else ():
        renderer.render_bundle_files(agent, changed.project.options.targets)
    renderer.diagnostics.raise_errors()
    for agent, client in product(agents, MARKDOWN_CLIENTS):
        diagnostics = DiagnosticCollector()
        context = renderer.create_install_context(agent, client)
        diagnostics.add(*get_adapter(client).render_agent_file(context).errors)
        errors = [item.message for item in diagnostics.get_sorted() if item.is_error]
        log.add_notes(log.added[agent.id], [f"not installable: {error}" for error in errors[:1]])
