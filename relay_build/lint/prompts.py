"""Rules about the text of prompts, and the tools that agents have."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, DiagnosticCollector
from relay_build.core.fields import ParseContext, ParsedFields
from relay_build.core.pool import AGENT_ID_PLACEHOLDER, BLOCK_REFERENCE, ParsedPool
from relay_build.core.project_paths import VENDOR_DIRECTORY
from relay_build.core.source import SourceLocation
from relay_build.pipeline.loader import LoadedProject, parse_session

RuleResults = Iterator[tuple[SourceLocation, str, str]]  # location, subject, message

_TOOL_NAME = re.compile(r"(?<![A-Za-z0-9_-])[A-Za-z0-9-]+(?:_+[A-Za-z0-9-]+)+")
_CLAUSE_END = re.compile(r"[.;:!?](?:\s|$)|[\n—]|\b(?:but|instead|until|unless|before|without)\b")
_NEGATION_BEFORE = re.compile(
    r"(?i)(?:never|not|n['\u2019]t|avoid)\s+(?:\w+\s+)?(?:call|use|us|invoke|run|have|need)"
    r"|\b(?:never|no|not|avoid)\W+$|no access"
)
_NEGATION_AFTER = re.compile(r"지 ?(?:않|마|말)|금지|없|(?:not |un)available")
_SPACED_REFERENCE = re.compile(r"\{\{\s*([a-zA-Z0-9_-]+)\s*\}\}")


def iter_prompt_texts(loaded: LoadedProject) -> Iterator[tuple[str, SourceLocation, str]]:
    """(agent id, location, text) for each text that instructs an agent."""
    for agent in loaded.team.agents.values():
        yield agent.id, agent.origins["systemPrompt"], agent.prompt
        if agent.validate_prompt:
            yield agent.id, agent.origins["validate_prompt"], agent.validate_prompt


def iter_parsed_sessions(loaded: LoadedProject) -> Iterator[ParsedPool]:
    """Errors in a session file are ignored, so that they do not stop the pool's lint."""
    project = loaded.project
    for path in Path(project.root).glob(relay.SESSION_FILE.format("*")):
        context = ParseContext(DiagnosticCollector(), loaded.settings, project.memo)
        with suppress(BuildError, OSError):
            yield parse_session(project, project.read_session_source(str(path)), context)


def find_missing_tools(loaded: LoadedProject) -> RuleResults:
    known_tools = {
        tool for server in loaded.settings.servers.values() for tool in server.tools or ()
    }
    known_tools.update(relay.REMOVED_TOOL_REPLACEMENTS)

    @cache
    def find_called_tools(text: str) -> set[str]:
        return {
            tool
            for line in text.split("\n")
            if "_" in line
            for clause in _CLAUSE_END.split(line)
            for match in _TOOL_NAME.finditer(clause)
            if (tool := match[0].rpartition("__")[2]) in known_tools
            and not _NEGATION_BEFORE.search(clause[max(0, match.start() - 80) : match.start()])
            and not _NEGATION_AFTER.search(clause[match.end() : match.end() + 30])
        }

    for agent_id, location, text in iter_prompt_texts(loaded):
        grants = loaded.team.agents[agent_id].grants
        for tool in find_called_tools(text).difference(*grants.values()):
            is_removed = tool in relay.REMOVED_TOOL_REPLACEMENTS
            reason = "relay has removed" if is_removed else "is not among its tools"
            yield location, agent_id, f"is told to call {tool}, which {reason}"


def find_validation_without_update_task(loaded: LoadedProject) -> RuleResults:
    for agent in loaded.team.agents.values():
        if agent.validate_prompt and "update_task" not in agent.tools:
            message = "has a validate_prompt, but no update_task to mark a task done with"
            yield agent.origins["validate_prompt"], agent.id, message


def find_orchestrator_tools(loaded: LoadedProject) -> RuleResults:
    for agent in loaded.team.agents.values():
        tools = [tool for tool in agent.tools if tool in relay.ORCHESTRATOR_TOOLS]
        if tools and "orchestrator" not in " ".join([agent.id, agent.name, *agent.tags]).lower():
            message = f"has {', '.join(tools)}, but is not tagged `orchestrator`"
            yield agent.origins["tools"], agent.id, message


def find_unused_blocks(loaded: LoadedProject) -> RuleResults:
    parsed = loaded.team.parsed
    # A session's prompts can use the pool's blocks.
    files = [parsed] if loaded.session else [parsed, *iter_parsed_sessions(loaded)]
    used_names = {
        name
        for file in files
        for _, fields in _iter_declared_fields(file)
        if "systemPrompt" in fields
        for name in BLOCK_REFERENCE.findall(str(fields["systemPrompt"].value))
    }
    vendor_directory = Path(loaded.project.root, VENDOR_DIRECTORY)
    for name in parsed.blocks.keys() - used_names:
        # A shared source offers blocks that this project need not use.
        if not Path(parsed.blocks[name].source.path).is_relative_to(vendor_directory):
            yield parsed.blocks[name], f"block {name}", "no systemPrompt uses it"


def find_unexpanded_references(loaded: LoadedProject) -> RuleResults:
    parsed = loaded.team.parsed
    blocks = loaded.pool.parsed.blocks | parsed.blocks

    def find_references(text: str, *, is_prompt: bool) -> list[str]:
        references = {match[0] for match in _SPACED_REFERENCE.finditer(text) if match[1] in blocks}
        return sorted(r for r in references if not (is_prompt and BLOCK_REFERENCE.fullmatch(r)))

    for name, node in parsed.blocks.items():
        for reference in find_references(str(node.value), is_prompt=False):
            yield node, f"block {name}", f"{reference} is not expanded inside a block"
    for subject, fields in [("pool", parsed.fields), *_iter_declared_fields(parsed)]:
        for key, field in fields.items():
            if isinstance(field.value, str) or key == "hooks":
                text = str(field.value)
                for reference in find_references(text, is_prompt=key == "systemPrompt"):
                    message = f"{reference} is not expanded in {key}: only systemPrompt expands"
                    yield field.key, subject, message + " blocks, and only without spaces"
                if AGENT_ID_PLACEHOLDER in text:
                    message = f"{AGENT_ID_PLACEHOLDER} is not expanded in {key}, only in a block"
                    yield field.key, subject, message


def _iter_declared_fields(parsed: ParsedPool) -> Iterator[tuple[str, ParsedFields]]:
    """(agent id, fields) for each declaration, and for the included ones that it overrides."""
    for agent_id, declaration in parsed.agents.items():
        yield agent_id, declaration.fields or {}
        while declaration.overridden:
            declaration = declaration.overridden
            yield agent_id, declaration.fields or {}
