"""The interface of a client's agent file reader, and the logic that all readers share."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import import_module
from typing import Any, cast

from relay_build.core.servers import ProjectSettings

Document = Mapping[str, Any]  # frontmatter, or a TOML role; every scalar is a string
McpEntry = tuple[str, str]  # a server and a tool; either may contain a wildcard


@dataclass(frozen=True)
class ClientAgent:
    """What an agent file allows on its own client."""

    settings: Document  # by key of the client's SETTING_FIELDS; not yet validated
    builtin_tools: Sequence[str] | None  # the client's names; None for its default set
    # Denied, or allowed only under a condition. Other clients withhold their capabilities.
    restricted_tools: Collection[str] = ()
    implied_tools: Sequence[str] = ()  # added by a setting; they confer no capability
    mcp_entries: Sequence[McpEntry] = ()
    is_mcp_tool_denied: Callable[[str, str], bool] = lambda server, tool: False
    inherits_mcp_tools: bool = False
    omitted_tools: Sequence[str] = ()  # entries that no allowlist of ours can express
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class AgentFormat:
    """One client's agent files."""

    client: str
    path_pattern: str  # searched in the absolute path, with forward slashes
    auxiliary_tools: Collection[str]
    keys: Collection[str]  # those that `read_agent` interprets, besides the client's settings
    read_agent: Callable[[Document, ProjectSettings], ClientAgent]
    # How many of the document's values, such as tool names, are specific to this format.
    count_native_values: Callable[[Document], int] = lambda document: 0
    requires_name: bool = True
    is_named_by_file: bool = False  # `name` is only a display name
    harmless_keys: Collection[str] = ()  # not imported, and known to restrict no tool


def get_agent_format(client: str) -> AgentFormat:
    """Readers load on demand, so that no build imports them."""
    reader = import_module(f"relay_build.clients.{client}.agent_reader")
    return cast(AgentFormat, reader.AGENT_FORMAT)


def list_entries(value: object) -> list[str]:
    """The items of a list or of a comma-separated string. Any other value has none."""
    items = value.strip("[]").split(",") if isinstance(value, str) else value
    if not isinstance(items, list):
        return []
    return [entry for item in items if isinstance(item, str) and (entry := item.strip(" \n'\""))]


def get_mapping(document: Document, key: str) -> Document:
    value = document.get(key)
    return value if isinstance(value, dict) else {}


def is_true(value: object) -> bool:
    return str(value).lower() in ("true", "yes", "on")


def matches_wildcard(name: str, pattern: str) -> bool:
    """Only `*` and `?` are special."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def create_server_filter(
    servers: Document, allowlist_key: str, denylist_key: str = ""
) -> Callable[[str, str], bool]:
    """Whether the definition of a server in an agent file excludes one of its tools."""

    def is_denied(server: str, tool: str) -> bool:
        definition = get_mapping(servers, server)
        is_listed = {"*", tool}.intersection(list_entries(definition.get(allowlist_key, "*")))
        return not is_listed or tool in list_entries(definition.get(denylist_key))

    return is_denied


def split_mcp_name(name: str, settings: ProjectSettings) -> McpEntry:
    """Splits SERVER_TOOL after the longest declared server, or else at the first underscore."""
    prefixes = [server for server in settings.servers if name.startswith(f"{server}_")]
    server = max(prefixes, key=len, default=name.partition("_")[0])
    return server, name[len(server) + 1 :] or "*"
