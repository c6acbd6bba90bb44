"""The JSON files of a bundle. docs/bundle.md documents each key."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NotRequired, TypedDict

from relay_build.core.model import Agent


class AgentDocument(TypedDict):
    """agent.json"""

    id: str
    name: str
    emoji: str
    description: str | None
    tags: Sequence[str]
    language: str | None
    extends: str | None
    validate_prompt: str | None
    review_checklist: str | None
    hooks: Mapping[str, Sequence[str]]
    clients: NotRequired[Mapping[str, Mapping[str, Any]]]


class ClientPermissions(TypedDict):
    """An agent's built-in tools on one client."""

    builtin: list[str]  # each capability of which it has a tool
    tools: list[str]  # the client's own names; "*" if there is no allowlist; then privileges


class ToolsDocument(TypedDict):
    """tools.json"""

    allow: list[str]
    deny: list[str]
    servers: NotRequired[dict[str, list[str]]]
    builtin: NotRequired[list[str]]
    clients: NotRequired[dict[str, ClientPermissions]]


class ServerEntry(TypedDict, total=False):
    """`command`, `args` and `env` for stdio; `type`, `url` and `headers` for HTTP."""

    command: str
    args: list[str]
    env: dict[str, str]
    type: str
    url: str
    headers: dict[str, str]


class McpConfigDocument(TypedDict):
    """mcp.json"""

    mcpServers: dict[str, ServerEntry]


class EscapeMode(StrEnum):
    """How a variable's value is escaped when it is substituted into an `env` value."""

    JSON = "json"
    DOLLAR = "dollar"


class LaunchDocument(TypedDict):
    """launch.json"""

    argv: Sequence[str]
    env: Mapping[str, str]
    requires: Sequence[str]
    escape: Mapping[str, EscapeMode]


def create_agent_document(agent: Agent) -> AgentDocument:
    document: AgentDocument = {
        "id": agent.id,
        "name": agent.name,
        "emoji": agent.emoji,
        "description": agent.description,
        "tags": agent.tags,
        "language": agent.language,
        "extends": agent.extends,
        "validate_prompt": agent.validate_prompt,
        "review_checklist": agent.review_checklist,
        "hooks": agent.hooks,
    }
    if agent.clients:
        document["clients"] = agent.clients
    return document
