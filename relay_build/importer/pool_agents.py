"""Reads the agents of another pool file, such as the generated one that relay's skill edits."""

import re

from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.fields import ParseContext
from relay_build.core.model import Agent
from relay_build.core.pool import (
    AGENT_ID_PLACEHOLDER,
    BLOCK_REFERENCE,
    POOL_DEFAULT_KEYS,
    ResolvedPool,
)
from relay_build.core.source import SourceFile
from relay_build.core.yaml_emitter import create_text_scalar
from relay_build.importer.candidates import ImportCandidate
from relay_build.parse.input_reader import is_generated_pool
from relay_build.pipeline.loader import LoadedProject, parse_project_pool
from relay_build.pipeline.project import load_project_at
from relay_build.resolve.merging import get_field_value
from relay_build.resolve.pool import resolve_pool


def load_other_pool(source: SourceFile, loaded: LoadedProject) -> ResolvedPool:
    """Resolves it with the settings of `loaded`. Raises BuildError for any error."""
    diagnostics = DiagnosticCollector()
    project = load_project_at(loaded.project.root, source.path)
    parsed = parse_project_pool(
        project, ParseContext(diagnostics, loaded.settings, project.memo), source
    )
    pool = resolve_pool(parsed, diagnostics)
    diagnostics.raise_errors()
    return pool


def is_same_agent(first: Agent, second: Agent) -> bool:
    return first._replace(extends=None).has_same_values(second._replace(extends=None))


def convert_pool_agent(agent: Agent, origin: ResolvedPool, target: ResolvedPool) -> ImportCandidate:
    """The agent with every inherited value written out."""
    document = agent.to_document()
    document["hooks"] = {name: commands for name, commands in agent.hooks.items() if commands}
    fields = {key: document.pop(key) for key in ("name", "emoji", "tools")}
    for key, value in document.items():
        if key in POOL_DEFAULT_KEYS:
            default = get_field_value(target.parsed.fields, key) or ""
            # The generated pool has no default checklist, so there the source's is meant.
            is_unset = not value and key != "language" and is_generated_pool(origin.parsed.source)
            if (value or "").strip() != default.strip() and not is_unset:
                fields[key] = create_text_scalar(value or "")
        elif key not in ("id", "extends") and (value or (key, value) == ("builtin_tools", ())):
            fields[key] = create_text_scalar(value) if isinstance(value, str) else value
    return ImportCandidate(
        agent.id, agent.prompt, fields, [], _create_template(agent, origin, target)
    )


def _create_template(agent: Agent, origin: ResolvedPool, target: ResolvedPool) -> str | None:
    """The prompt with its references to the blocks that `target` shares, if it has any."""
    blocks, target_blocks = origin.parsed.blocks, target.parsed.blocks
    # A generated pool may have an empty copy of a block, where the source's block is meant.
    is_generated = is_generated_pool(origin.parsed.source)
    text = str((origin.inherited[agent.id] or {})["systemPrompt"].node.value)
    names = set(BLOCK_REFERENCE.findall(text))
    if not names.issubset(blocks):
        return None
    shared_names = {
        name
        for name in names.intersection(target_blocks)
        if is_generated or target_blocks[name].value == blocks[name].value
    }
    if not shared_names or any("{{" in str(blocks[name].value) for name in names - shared_names):
        return None

    def expand_reference(match: re.Match[str]) -> str:
        block = str(blocks[match[1]].value).replace(AGENT_ID_PLACEHOLDER, agent.id)
        return match[0] if match[1] in shared_names else block

    return BLOCK_REFERENCE.sub(expand_reference, text)
