"""A pool or a session file, as `parse` and `resolve` return it."""

import re
from typing import NamedTuple

from relay_build.core import limits
from relay_build.core.diagnostics import BuildError, create_build_error, format_spelling_hint
from relay_build.core.fields import ParsedField, ParsedFields
from relay_build.core.model import Agent
from relay_build.core.source import SourceFile, SourceLocation
from relay_build.core.yaml_node import YamlNode

BLOCK_REFERENCE = re.compile(r"\{\{([a-zA-Z0-9_-]+)\}\}")
PARENT_PROMPT_NAME = "super"
AGENT_ID_PLACEHOLDER = "{agent_id}"
REQUIRED_AGENT_KEYS = ("name", "emoji", "tools", "systemPrompt")
POOL_DEFAULT_KEYS = ("language", "review_checklist")  # top-level values that agents inherit
# In the pool generated for relay: a mapping -> the key that lists the names generated in it.
GENERATED_NAME_KEYS = {"shared_blocks": "x-generated-blocks", "agents": "x-generated-ids"}


class AgentDeclaration:
    """An agent as written. `fields` is None if its value is not a mapping."""

    def __init__(
        self,
        key: YamlNode,
        fields: ParsedFields | None,
        overridden: "AgentDeclaration | None" = None,
    ) -> None:
        self.key = key
        self.fields = fields
        self.overridden = overridden  # the included agent that it starts from


class ParsedPool(NamedTuple):
    """A file, merged with the files that it includes."""

    source: SourceFile
    fields: ParsedFields  # the top-level keys
    blocks: dict[str, YamlNode]
    agents: dict[str, AgentDeclaration]
    disabled: dict[str, ParsedField]
    sources: tuple[SourceFile, ...] = ()  # every file that was read, `source` first
    agent_globs: tuple[str, ...] = ()  # the absolute patterns that include Markdown agents

    @property
    def is_composed(self) -> bool:
        return "include" in self.fields or len(self.sources) > 1


class ResolvedPool(NamedTuple):
    parsed: ParsedPool
    inherited: dict[str, ParsedFields | None]  # None if an ancestor has an error
    agents: dict[str, Agent]

    def get_agent(self, agent_id: str) -> Agent:
        if agent_id in self.agents:
            return self.agents[agent_id]
        state = "disabled" if agent_id in self.parsed.disabled else "not declared in this file"
        hint = format_spelling_hint(agent_id, self.agents) or "`relay-build list` shows the agents"
        raise create_build_error(f"agent '{agent_id}' is {state}", hint, self.parsed.source.path)


class SizeLimitError(BuildError):
    """The pool exceeds a limit on its total size, so no more of it is read."""


def create_expansion_error(location: SourceLocation) -> SizeLimitError:
    message = f"the expanded pool exceeds the limit of {limits.MAX_EXPANDED_BYTES >> 20} MiB"
    hint = "aliases, inherited fields and blocks count at each use"
    return SizeLimitError(location.create_diagnostic(message, hint))
