"""Describes an MCP server as lines that can be compared and printed."""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from relay_build.core.servers import McpServerConfig, Transport, ValuePath
from relay_build.parse.credentials import find_literal_credentials

REDACTED = "<redacted>"
Lines = tuple[str, ...]


@dataclass(frozen=True)
class ServerSnapshot:
    definition: Lines = ()  # what is started or contacted
    timeouts: Lines = ()
    oauth: Lines | None = field(default=(), compare=False)  # None: a bundle does not record it
    redacted_lines: Mapping[str, str] = field(default_factory=dict, compare=False)

    def list_missing_lines(self, other: "ServerSnapshot") -> Lines:
        """The printable lines of this server that `other` lacks."""
        oauth = () if other.oauth is None else self.oauth or ()
        other_lines = {*other.definition, *other.timeouts, *(other.oauth or ())}
        lines = (*self.definition, *oauth, *self.timeouts)
        return tuple(self.redacted_lines.get(n, n) for n in lines if n not in other_lines)


def snapshot_server(server: McpServerConfig, *, is_validated: bool) -> ServerSnapshot:
    """An earlier revision or a bundle may contain a credential that validation now rejects."""
    lines = _format_lines(server, ())
    redacted = _format_lines(server, () if is_validated else {*find_literal_credentials(server)})
    timeouts = {"startup_timeout": server.startup_timeout, "tool_timeout": server.tool_timeout}
    return ServerSnapshot(
        definition=tuple(line for line in lines if not line.startswith("oauth.")),
        timeouts=tuple(f"{key}: {value:g}" for key, value in timeouts.items() if value),
        oauth=tuple(line for line in lines if line.startswith("oauth.")),
        redacted_lines=dict(zip(lines, redacted, strict=True)),
    )


def _format_lines(server: McpServerConfig, secret_paths: Collection[ValuePath]) -> list[str]:
    lines, argv = [], []
    for path, value in server.iter_values():
        text = REDACTED if path in secret_paths else value
        if path[0] in ("command", "args"):
            argv.append(text)
        elif text or path[0] in ("env", "headers"):
            lines.append(f"{'.'.join(map(str, path))}: {text}")
    if server.command:
        lines.insert(0, f"command: {shlex.join(argv)}")
    if server.transport is Transport.SSE:
        lines.append("type: sse")
    if oauth := server.oauth:
        lines += ["oauth: true", *(f"oauth.scopes: {scope}" for scope in oauth.scopes)]
        lines += [f"oauth.callback_port: {oauth.callback_port}"] if oauth.callback_port else []
    return lines
