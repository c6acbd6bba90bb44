"""Chooses agent ids that every client can install."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from relay_build.clients import get_definitions
from relay_build.core.identifiers import is_reserved_name
from relay_build.importer.detection import MARKDOWN_CLIENTS

MAX_STEM_LENGTH = 56  # with a numeric suffix, an id has at most 64 characters


class IdAllocator:
    def __init__(self, used_ids: Iterable[str]) -> None:
        self._used_ids = {agent_id.lower() for agent_id in used_ids}
        self._collision_counts: Counter[str] = Counter()

    def allocate_id(self, name: str, path: str) -> str:
        """`name` as an id; if that is in use, with its directory's name, and then numbered."""
        *directories, file_name = path.split("/")
        agent_id = _create_slug(name) or _create_slug(file_name.partition(".")[0]) or "agent"
        if agent_id in self._used_ids:
            named_directories = (d for d in directories if d not in ("agent", "agents"))
            slugs = [_create_slug(d) for d in named_directories if not d.startswith(".")]
            prefix = next(filter(None, reversed(slugs)), "")
            agent_id = f"{prefix[: max(0, MAX_STEM_LENGTH - len(agent_id))]}-{agent_id}".lstrip("-")
        if not _is_installable(agent_id):
            agent_id = f"{agent_id[:MAX_STEM_LENGTH]}-agent"
        stem = agent_id[:MAX_STEM_LENGTH]
        while agent_id in self._used_ids:
            self._collision_counts[stem] += 1
            agent_id = f"{stem}-{self._collision_counts[stem] + 1}"
        self._used_ids.add(agent_id)
        return agent_id


def _create_slug(text: str) -> str:
    """Lower case, since Gemini installs no other ids."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.sub(r"[^a-z0-9_-]+", "-", unaccented.lower()).lstrip("-_")[:64].rstrip("-")


def _is_installable(agent_id: str) -> bool:
    return not is_reserved_name(agent_id) and not any(
        agent_id in client.RESERVED_AGENT_NAMES
        or (client.UNSUPPORTED_ID_PATTERN and re.search(client.UNSUPPORTED_ID_PATTERN, agent_id))
        for client in map(get_definitions, MARKDOWN_CLIENTS)
    )
