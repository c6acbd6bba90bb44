"""The resolved agent, which the stages after `resolve` work on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from relay_build.core import relay
from relay_build.core.source import SourceLocation

BUILTIN_CAPABILITIES = ("read", "write", "shell", "web")
HOOK_NAMES = ("before_task", "after_task")

FileContents = dict[str, bytes]  # by relative path
ToolGrants = Mapping[str, tuple[str, ...]]  # server -> tools


class Agent(NamedTuple):
    """An agent after inheritance, defaults and block expansion."""

    id: str
    name: str
    emoji: str
    description: str | None
    tags: tuple[str, ...]
    language: str | None
    extends: str | None
    validate_prompt: str | None
    review_checklist: str | None
    hooks: Mapping[str, tuple[str, ...]]
    tools: tuple[str, ...]
    mcp_tools: ToolGrants
    builtin_tools: tuple[str, ...] | None
    clients: Mapping[str, Mapping[str, Any]]
    prompt: str
    origins: Mapping[str, SourceLocation]  # by pool key, and "id"

    @property
    def grants(self) -> ToolGrants:
        """Server -> tools, for each server on which the agent has a tool."""
        return {relay.NAME: self.tools, **self.mcp_tools} if self.tools else self.mcp_tools

    def has_same_values(self, other: "Agent") -> bool:
        """Ignores `origins`, on which no output depends."""
        return self.to_document() == other.to_document() and self.prompt == other.prompt

    def to_document(self) -> dict[str, Any]:
        """Every value but the prompt, by its public name: `list --json`, `show`, the cache key."""
        return {
            "id": self.id,
            "name": self.name,
            "emoji": self.emoji,
            "description": self.description,
            "tags": self.tags,
            "language": self.language,
            "extends": self.extends,
            "validate_prompt": self.validate_prompt,
            "review_checklist": self.review_checklist,
            "hooks": self.hooks,
            "tools": self.tools,
            "mcp_tools": self.mcp_tools,
            "builtin_tools": self.builtin_tools,
            "clients": self.clients,
        }
