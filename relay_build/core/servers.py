"""MCP servers as the settings declare them."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from relay_build.core import references, relay

ValuePath = tuple[str | int, ...]  # in a server's table, such as ("env", "DEBUG") or ("args", 0)


class Transport(StrEnum):
    STDIO = "stdio"
    HTTP = "http"
    SSE = "sse"


class OAuthConfig(NamedTuple):
    """The OAuth client of a remote server. Without `client_id`, a client registers dynamically."""

    client_id: str = ""
    client_secret: str = ""
    scopes: tuple[str, ...] = ()
    callback_port: int | None = None


class McpServerConfig(NamedTuple):
    """A stdio server has `command`; an HTTP or SSE server has `url`. Timeouts are in seconds."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    url: str = ""
    headers: Mapping[str, str] = {}
    tools: tuple[str, ...] | None = None  # the declared tools, if any
    cwd: str = ""  # relative to the project root, which is also the default
    startup_timeout: float | None = None
    tool_timeout: float | None = None
    oauth: OAuthConfig | None = None
    transport: Transport = Transport.STDIO

    def iter_values(self) -> Iterator[tuple[ValuePath, str]]:
        """Every string that may contain a variable reference, with its path."""
        yield ("command",), self.command
        yield from ((("args", index), argument) for index, argument in enumerate(self.args))
        yield from ((("env", name), value) for name, value in self.env.items())
        yield ("cwd",), self.cwd
        yield ("url",), self.url
        yield from ((("headers", name), value) for name, value in self.headers.items())
        if self.oauth:
            yield ("oauth", "client_id"), self.oauth.client_id
            yield ("oauth", "client_secret"), self.oauth.client_secret

    def list_strings(self) -> list[str]:
        return [value for _, value in self.iter_values()]

    def list_variables(self) -> list[str]:
        return references.list_variables(self.list_strings())


DEFAULT_RELAY_SERVER = McpServerConfig(relay.COMMAND, relay.ARGS, tools=relay.TOOLS)


class ProjectSettings(NamedTuple):
    """The parts of .relay/build.toml that agents' files depend on."""

    servers: Mapping[str, McpServerConfig] = {relay.NAME: DEFAULT_RELAY_SERVER}
    gateway_port: int | None = None
