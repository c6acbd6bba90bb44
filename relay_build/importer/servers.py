"""Converts the servers of an .mcp.json to tables of the settings, without their credentials."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import tomli_w

from relay_build.clients.agent_reading import get_mapping, list_entries
from relay_build.core.diagnostics import BuildError, DiagnosticCollector, create_build_error
from relay_build.core.memo import Memo
from relay_build.core.references import REFERENCE_PATTERN
from relay_build.core.servers import McpServerConfig, OAuthConfig, ValuePath
from relay_build.core.source import SourceFile, SourceLocation
from relay_build.parse.credentials import find_literal_credentials
from relay_build.parse.foreign_references import convert_foreign_references, find_foreign_references
from relay_build.parse.settings import parse_settings
from relay_build.parse.settings_file import SettingsFile
from relay_build.parse.toml_parser import parse_toml

ServerTable = dict[str, Any]
# A client's key -> ours
SERVER_KEYS = {
    spelling: key
    for key, spellings in {
        "type": ("transport", "transportType"),
        "command": (),
        "args": (),
        "env": ("environment",),
        "cwd": (),
        "url": ("httpUrl", "serverUrl"),
        "headers": (),
        "oauth": (),
        "tools": ("includeTools",),
        "startup_timeout": ("startup_timeout_sec",),
        "tool_timeout": ("tool_timeout_sec",),
    }.items()
    for spelling in (key, *spellings)
}
SERVER_LIST_KEYS = ("mcpServers", "servers", "mcp")
EXCLUDED_TOOLS_KEYS = ("excludeTools", "disabledTools")
OAUTH_KEYS = {
    "clientId": "client_id",
    "clientSecret": "client_secret",
    "scopes": "scopes",
    "callbackPort": "callback_port",
}
# A `$` that is more likely part of a password than the start of a variable's name.
_LITERAL_DOLLAR = re.compile(r"[^\s=/:@]\$(?!\{)|\$(?!\{|env:|[A-Z][A-Z0-9_]*\b)")
_PUBLIC_PREFIX = re.compile(r"(Bearer|Basic|[Tt]oken) |--[a-z-]+=")


def read_server_entries(source: SourceFile) -> dict[str, Any]:
    """Name -> entry. An error has no excerpt, since any line may contain a credential."""
    try:
        document = json.loads(source.decode_text())
    except json.JSONDecodeError as error:
        location = SourceLocation(source, error.lineno, error.colno)
        hint = "JSON has no comments and no trailing commas"
        diagnostic = location.create_diagnostic(f"invalid JSON: {error.msg}", hint)
        raise BuildError(diagnostic.replace_fields(excerpt="")) from None
    except (RecursionError, ValueError):
        raise create_build_error("invalid JSON: a value is too large", path=source.path) from None
    if isinstance(document, dict):  # a plugin's file has its servers at the top level
        document = next((document[key] for key in SERVER_LIST_KEYS if key in document), document)
    if not isinstance(document, dict) or not any(map(_is_server_entry, document.values())):
        hint = 'expected {"mcpServers": {"NAME": {"command": ...}}}'
        raise create_build_error("found no MCP server in this file", hint, source.path)
    return document


def convert_server(name: str, entry: Any) -> tuple[ServerTable, list[str]]:
    """The table and its notes. Raises BuildError, with the reason, if it is not valid."""
    if not _is_server_entry(entry):
        raise create_build_error("it has neither `command` nor `url`")
    if entry.get("disabled") is True or entry.get("enabled") is False:
        raise create_build_error("it is disabled")
    table, omitted_keys = _rename_keys(entry)
    notes = [f"not imported: {', '.join(omitted_keys)}"] if omitted_keys else []
    try:
        notes += _replace_literal_values(name, table)
        source = SourceFile("build.toml", _format_server(name, table).encode())
    except (AttributeError, KeyError, TypeError, UnicodeError):
        raise create_build_error("one of its values has the wrong type") from None
    diagnostics = DiagnosticCollector()
    parse_settings(SettingsFile(source, parse_toml(source)), diagnostics, Memo())
    diagnostics.raise_errors()
    return table, notes


def convert_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:64]


def get_server_tables(settings_document: dict[str, Any]) -> Mapping[str, ServerTable]:
    return get_mapping(settings_document, "servers")


def append_servers(settings: SourceFile, tables: Mapping[str, ServerTable]) -> SourceFile:
    """The settings with `tables` after their last byte."""
    text = "".join(f"\n{_format_server(name, table)}" for name, table in tables.items())
    if b"\r\n" in settings.data:
        text = text.replace("\n", "\r\n")
    source = SourceFile(settings.path, settings.data + text.encode()[not settings.data :])
    try:
        parse_toml(source)
    except BuildError:
        hint = "write each of its servers as a [servers.NAME] table"
        raise create_build_error("cannot add to `servers`", hint, settings.path) from None
    return source


def _format_server(name: str, table: ServerTable) -> str:
    return tomli_w.dumps({"servers": {name: table}})


def _is_server_entry(entry: object) -> bool:
    return isinstance(entry, dict) and any(SERVER_KEYS.get(k) in ("command", "url") for k in entry)


def _rename_keys(entry: dict[str, Any]) -> tuple[ServerTable, list[str]]:
    """The table, and the keys of `entry` that have no equivalent."""
    entry = {key: value for key, value in entry.items() if value not in (None, "", [], {})}
    table = {SERVER_KEYS[key]: value for key, value in entry.items() if key in SERVER_KEYS}
    omitted_keys = [key for key in entry if key not in (*SERVER_KEYS, "disabled", "enabled")]
    if "command" in table or "http" in str(table.get("type")).lower():
        table.pop("type", None)  # implied by `command` or `url`, however it is spelt
    if isinstance(argv := table.get("command"), list) and "args" not in table:
        table["command"], *table["args"] = argv
    if table.get("tools") == ["*"]:
        del table["tools"]
    for key in entry.keys() & EXCLUDED_TOOLS_KEYS if isinstance(table.get("tools"), list) else ():
        table["tools"] = [tool for tool in table["tools"] if tool not in list_entries(entry[key])]
        omitted_keys.remove(key)
    # Most clients count milliseconds; a smaller number is from one that counts seconds.
    if isinstance(timeout := entry.get("timeout"), int | float) and 0 < timeout < 1e12:
        seconds = timeout if timeout < 1000 else timeout / 1000
        table.setdefault("tool_timeout", seconds if seconds % 1 else int(seconds))
        omitted_keys.remove("timeout")
    if isinstance(oauth := table.get("oauth"), dict):
        table["oauth"] = {OAUTH_KEYS[key]: oauth[key] for key in oauth if key in OAUTH_KEYS}
        omitted_keys += [f"oauth.{key}" for key in oauth if key not in OAUTH_KEYS]
        if isinstance(scopes := oauth.get("scopes"), str):
            table["oauth"]["scopes"] = scopes.split()
    for key in ("env", "headers"):
        if isinstance(table.get(key), dict):
            table[key] = {name: _convert_scalar(value) for name, value in table[key].items()}
    if isinstance(table.get("args"), list):
        table["args"] = [_convert_scalar(value) for value in table["args"]]
    return table, omitted_keys


def _convert_scalar(value: object) -> object:
    return json.dumps(value) if isinstance(value, int | float) else value


def _replace_literal_values(name: str, table: ServerTable) -> Iterator[str]:
    """Rewrites references in our syntax, and replaces each credential with a reference."""
    secret_paths = []
    for path, _, _ in list(find_foreign_references(_create_config(table))):
        container = _get_container(table, path)
        if _LITERAL_DOLLAR.search(container[path[-1]]):
            secret_paths.append(path)
        else:
            container[path[-1]] = convert_foreign_references(container[path[-1]])
    for path in list(find_literal_credentials(_create_config(table))):
        container = _get_container(table, path)
        if (match := REFERENCE_PATTERN.fullmatch(container[path[-1]])) and path not in secret_paths:
            container[path[-1]] = f"${{{match[1]}}}"
            yield f"the default of {match[1]} is a credential, and is not imported"
    for path in dict.fromkeys([*secret_paths, *find_literal_credentials(_create_config(table))]):
        container = _get_container(table, path)
        match = _PUBLIC_PREFIX.match(container[path[-1]])
        prefix, variable = match[0] if match else "", _create_variable_name(name, path)
        container[path[-1]] = f"{prefix}${{{variable}}}"
        label = ".".join(map(str, path)) + (f" after '{prefix}'" if prefix else "")
        yield f"a credential is not imported; set {variable} to the value of {label}"


def _get_container(table: ServerTable, path: ValuePath) -> Any:
    return table if len(path) == 1 else table[str(path[0])]


def _create_config(table: ServerTable) -> McpServerConfig:
    values = {
        key: table[key]
        for key in ("command", "args", "env", "cwd", "url", "headers")
        if key in table
    }
    oauth = table.get("oauth")
    return McpServerConfig(
        **values, oauth=OAuthConfig(**oauth) if isinstance(oauth, dict) else None
    )


def _create_variable_name(server: str, path: ValuePath) -> str:
    """Starts with the server's name, so that no server receives another's credential."""
    key = f"arg_{path[1]}" if path[0] == "args" else str(path[-1])
    prefix, suffix = (re.sub("[^A-Z0-9]", "_", text.upper()) for text in (server, key))
    variable = suffix if suffix.startswith(f"{prefix}_") else f"{prefix}_{suffix}"
    return f"_{variable}" if variable[0].isdigit() else variable
