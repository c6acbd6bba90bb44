"""Reads one agent file of a client."""

import os
import re
from dataclasses import dataclass
from typing import Any

from relay_build.clients.agent_reading import AgentFormat, Document, get_agent_format
from relay_build.clients.codex.agent_reader import parse_role
from relay_build.core import limits
from relay_build.core.diagnostics import create_build_error
from relay_build.core.servers import ProjectSettings
from relay_build.core.source import SourceFile
from relay_build.importer.conversion import convert_agent
from relay_build.importer.detection import find_format_by_path, find_formats_by_keys
from relay_build.parse.frontmatter import parse_frontmatter
from relay_build.parse.markdown_agent import trim_blank_lines
from relay_build.parse.toml_parser import parse_toml
from relay_build.system.paths import convert_to_posix_path, convert_to_text

DEFAULT_EMOJI = "🤖"
# Skills, prompt files and instructions have frontmatter like an agent's.
_OTHER_FILE_NAME = re.compile(r"SKILL\.md|.*\.(prompt|instructions)\.md")
_FILE_SUFFIX = re.compile(r"(?i)(\.agent|\.chatmode)?\.\w+$")


@dataclass(frozen=True)
class ImportCandidate:
    preferred_id: str
    prompt: str
    fields: dict[str, Any]  # by pool key
    notes: list[str]  # what was not imported
    template: str | None = None  # the prompt with references to the pool's blocks, if it has any


def read_candidate(
    source: SourceFile, settings: ProjectSettings, client: str | None = None
) -> ImportCandidate:
    """Raises BuildError, with the reason, if `source` is not an agent file of one known client."""
    file_name = os.path.basename(source.path)
    if _OTHER_FILE_NAME.fullmatch(file_name):
        raise create_build_error("a skill, a prompt file or instructions, not an agent")
    if file_name.lower().endswith(".toml"):
        document, body = parse_role(parse_toml(source))
        formats = [get_agent_format("codex")]
    else:
        document, body = parse_frontmatter(source)
        formats = _find_markdown_formats(source.path, document, client)
    name = _get_text(document, "name")
    if not (formats := [f for f in formats if name or not f.requires_name]):
        raise create_build_error("not an agent: it has no `name`")
    prompt = _normalize_prompt(body)
    file_stem = _FILE_SUFFIX.sub("", convert_to_text(file_name))
    if len(formats) > 1 or name == file_stem:  # then it is no display name, which is a setting
        document.pop("name", None)

    converted, *alternatives = (convert_agent(f, document, settings) for f in formats)
    if any(alternative.fields != converted.fields for alternative in alternatives):
        clients = " or ".join(agent_format.client for agent_format in formats)
        raise create_build_error(f"ambiguous format: it may be for {clients}; pass --from CLIENT")
    fields = {"name": name or file_stem, "emoji": _get_text(document, "emoji") or DEFAULT_EMOJI}
    if description := _get_text(document, "description"):
        fields["description"] = description
    preferred_id = file_stem if formats[0].is_named_by_file else fields["name"]
    return ImportCandidate(preferred_id, prompt, fields | converted.fields, converted.notes)


def _find_markdown_formats(path: str, document: Document, client: str | None) -> list[AgentFormat]:
    if not document:
        raise create_build_error("not an agent: it has no frontmatter")
    if client == "codex":
        raise create_build_error("not a Codex role, which is a .toml file")
    if client:
        return [get_agent_format(client)]
    if agent_format := find_format_by_path(convert_to_posix_path(path)):
        return [agent_format]
    # Documentation pages and slash commands also have a description.
    if document.keys().isdisjoint(("name", "tools", "permission", "mode")):
        message = "not an agent: it has no `name`; for Copilot or OpenCode, pass --from CLIENT"
        raise create_build_error(message)
    return find_formats_by_keys(document)


def _get_text(document: Document, key: str) -> str:
    value = document.get(key)
    return value.strip() if isinstance(value, str) else ""


def _normalize_prompt(body: object) -> str:
    if not isinstance(body, str) or not body.strip():
        raise create_build_error("it has no prompt")
    _, prompt = trim_blank_lines(body)
    if len(prompt.encode()) > limits.MAX_PROMPT_BYTES:
        limit = f"{limits.MAX_PROMPT_BYTES >> 20} MiB"
        raise create_build_error(f"its prompt exceeds the limit of {limit}")
    return prompt
