"""Decides which client an agent file was written for."""

import re

from relay_build.clients import get_setting_fields
from relay_build.clients.agent_reading import AgentFormat, Document, get_agent_format
from relay_build.core.targets import AGENT_FILE_PATTERNS

MARKDOWN_CLIENTS = tuple(client for client, pattern in AGENT_FILE_PATTERNS.items() if pattern)
# Several clients have these keys, so only their values are evidence.
SHARED_KEYS = ("name", "tools", "model", "color", "hooks")


def find_format_by_path(path: str) -> AgentFormat | None:
    """The format whose directory or suffix is nearest to the end of `path`."""
    formats = {
        match.end(): agent_format
        for agent_format in map(get_agent_format, MARKDOWN_CLIENTS)
        for match in re.finditer(agent_format.path_pattern, path)
    }
    return formats[max(formats)] if formats else None


def find_formats_by_keys(document: Document) -> list[AgentFormat]:
    """The formats that recognise the most keys and values of `document`."""
    formats = list(map(get_agent_format, MARKDOWN_CLIENTS))
    scores = [_count_evidence(agent_format, document) for agent_format in formats]
    return [f for f, score in zip(formats, scores, strict=True) if score == max(scores)]


def _count_evidence(agent_format: AgentFormat, document: Document) -> int:
    setting_keys = get_setting_fields(agent_format.client)
    own_keys = {*agent_format.keys, *agent_format.harmless_keys, *setting_keys}
    key_count = len(own_keys.difference(SHARED_KEYS).intersection(document))
    return key_count + agent_format.count_native_values(document)
