"""Rules about agent ids that are used, but that no file declares."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from string import digits

from relay_build.core import relay
from relay_build.core.source import SourceFile, SourceLocation
from relay_build.lint.prompts import RuleResults, iter_parsed_sessions, iter_prompt_texts
from relay_build.pipeline.loader import LoadedProject

# An argument is an id if it is quoted, or if it is unquoted and ends where an argument ends.
_ID_ARGUMENT = re.compile(
    r"""\b(?P<parameter>to|assignee)["']?\s*[:=]\s*"""
    r"""(?:["'`\u201c\u2018](?P<quoted>[\w-]+)["'`\u201d\u2019]|(?P<unquoted>[\w-]+)\s*[,)}])""",
    re.ASCII,
)
_OPEN_CALL = re.compile(r"(?:send_message|_tasks?)`?\s*\((?:[^()]|\([^()]*\))*+$")
_PLACEHOLDER = re.compile(r"(?i:null|none|undefined|(?:.*[_-])?(?:agent|id|name))|.*[a-z]I[dD]")
_MAX_CALL_LENGTH = 300


def find_unknown_agents(loaded: LoadedProject) -> RuleResults:
    @cache
    def find_unknown_arguments(text: str) -> list[tuple[str, str]]:
        arguments = _iter_id_arguments(text)
        return [(name, value) for name, value in arguments if not _is_agent_id(loaded, value)]

    for agent_id, location, text in iter_prompt_texts(loaded):
        for parameter, value in find_unknown_arguments(text):
            action = "send a message to" if parameter == "to" else "use the assignee"
            scope = "session" if loaded.session else "pool"
            message = f"is told to {action} '{value}', which is not an agent of this {scope}"
            yield location, agent_id, message


def find_orphaned_memory(loaded: LoadedProject) -> RuleResults:
    if loaded.session:
        return
    declared_ids = {*loaded.pool.parsed.disabled}
    for session in iter_parsed_sessions(loaded):
        declared_ids.update(session.agents, session.disabled)
    for path in Path(loaded.project.root).glob(relay.AGENT_MEMORY_FILE.format("*")):
        if path.stem not in declared_ids and not _is_agent_id(loaded, path.stem):
            message = "no agent has this id, so none reads this file: rename it, or delete it"
            yield SourceLocation(SourceFile(str(path), b""), 1, 1), f"memory {path.stem}", message


def _iter_id_arguments(text: str) -> Iterator[tuple[str, str]]:
    for match in _ID_ARGUMENT.finditer(text):
        preceding_text = text[max(0, match.start() - _MAX_CALL_LENGTH) : match.start()]
        is_in_call = _OPEN_CALL.search(preceding_text)
        # Outside a call, `to:` is common in prose.
        is_argument = match["quoted"] and (
            match["parameter"] == "assignee" or "send_message" in preceding_text.rpartition("\n")[2]
        )
        value = match["quoted"] or match["unquoted"]
        if (is_in_call or is_argument) and not _PLACEHOLDER.fullmatch(value):
            yield match["parameter"], value


def _is_agent_id(loaded: LoadedProject, value: str) -> bool:
    """For a pool, this includes the numbered instances (`fe2`) that a session may declare."""
    agents = loaded.team.agents
    is_instance = not loaded.session and value.rstrip(digits) in agents
    return value in agents or value == relay.ORCHESTRATOR_ID or is_instance
