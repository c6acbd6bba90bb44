"""Parses one [servers.NAME] table."""

import re
from typing import TYPE_CHECKING, Any

from relay_build.core import relay
from relay_build.core.memo import Memo
from relay_build.core.servers import McpServerConfig, OAuthConfig, Transport
from relay_build.parse.settings_file import KeyPath, SettingsValidator

if TYPE_CHECKING:
    from relay_build.parse.server_values import ValueProblem

STDIO_KEY_TYPES = {"command": str, "args": list, "env": dict, "cwd": str}
REMOTE_KEY_TYPES = {"url": str, "headers": dict, "oauth": dict}
TIMEOUT_KEY_TYPES = {"startup_timeout": float, "tool_timeout": float}
SERVER_KEY_TYPES = {
    "type": str,
    **STDIO_KEY_TYPES,
    **REMOTE_KEY_TYPES,
    **TIMEOUT_KEY_TYPES,
    "tools": list,
    "not_secret": list,
}
OAUTH_KEY_TYPES = {"client_id": str, "client_secret": str, "scopes": list, "callback_port": int}
TRANSPORTS = {str(member): member for member in Transport} | {"streamablehttp": Transport.HTTP}
NAME_PATTERNS = {"env": r"[A-Za-z_]\w*", "headers": r"[\w-]+"}
MAX_TIMEOUT_SECONDS = 7 * 24 * 3600  # Node's timers overflow at 24 days, and then fire at once


def parse_server(
    name: str, table: dict[str, Any], validator: SettingsValidator, memo: Memo
) -> McpServerConfig:
    path, report = ("servers", name), validator.report_diagnostic
    if not relay.is_valid_id(name):
        report(path, f"'{name}' is not a valid server name", relay.ID_RULE)
    if isinstance(table.get("oauth"), bool):
        table = dict(table)
        if table.pop("oauth"):
            table["oauth"] = {}
    values = validator.validate_table(table, SERVER_KEY_TYPES, path, strict=True)
    not_secret = values.pop("not_secret", [])
    for key in values.keys() & NAME_PATTERNS.keys():
        values[key] = _parse_string_table(values[key], (*path, key), validator)
    for key in values.keys() & {"args", "tools"}:
        values[key] = tuple(values[key])
    for key in values.keys() & TIMEOUT_KEY_TYPES.keys():
        if not 0 < values[key] <= MAX_TIMEOUT_SECONDS:
            message = f"`{key}` must be above 0 and at most {MAX_TIMEOUT_SECONDS} seconds"
            report((*path, key), message)
            del values[key]
    if "oauth" in values:
        values["oauth"] = _parse_oauth(values["oauth"], (*path, "oauth"), validator)
    if name == relay.NAME:
        values.setdefault("tools", relay.TOOLS)
        if not values.keys() & {"command", "url"}:
            values = {"command": relay.COMMAND, "args": relay.ARGS} | values
    values["transport"] = _parse_transport(values.pop("type", None), values, path, validator)
    server = McpServerConfig(**values)

    def find_problems() -> "list[ValueProblem]":
        # Compiling its patterns takes a fifth of a small rebuild.
        from relay_build.parse.server_values import find_value_problems

        return find_value_problems(name, server, not_secret)

    if not validator.file.is_historical:
        for problem in memo.get_value("settings", path, table, find_problems):
            report(*problem)
    return server


def _parse_string_table(
    table: dict[str, Any], path: KeyPath, validator: SettingsValidator
) -> dict[str, str]:
    key_types = {}
    for name in table:
        if re.fullmatch(NAME_PATTERNS[path[-1]], name, re.ASCII):
            key_types[name] = str
        else:  # not quoted, since it may be `NAME=value`
            message = f"this key is not a valid name in `{path[-1]}`"
            validator.report_diagnostic((*path, name), message, 'write NAME = "value"')
    entries = validator.validate_table({name: table[name] for name in key_types}, key_types, path)
    for name, value in entries.items() if path[-1] == "headers" else ():
        if re.search("[\r\n]", value.strip()):
            validator.report_diagnostic((*path, name), f"the header `{name}` contains a line break")
    return dict(sorted(entries.items()))


def _parse_oauth(table: dict[str, Any], path: KeyPath, validator: SettingsValidator) -> OAuthConfig:
    values = validator.validate_table(table, OAUTH_KEY_TYPES, path, strict=True)
    scopes = tuple(scope for item in values.pop("scopes", ()) for scope in item.split())
    if any(re.search(r"[${}]", scope) for scope in scopes):
        validator.report_diagnostic((*path, "scopes"), "`scopes` cannot contain a reference")
    if not 0 < values.get("callback_port", 1) < 65536:
        message = "`callback_port` must be from 1 to 65535"
        validator.report_diagnostic((*path, "callback_port"), message)
    if "client_secret" in table and "client_id" not in table:
        validator.report_diagnostic((*path, "client_secret"), "`client_secret` needs `client_id`")
    return OAuthConfig(scopes=scopes, **values)


def _parse_transport(
    type_name: str | None, values: dict[str, Any], path: KeyPath, validator: SettingsValidator
) -> Transport:
    report, url = validator.report_diagnostic, values.get("url")
    default = Transport.HTTP if url else Transport.STDIO
    transport = TRANSPORTS.get(
        re.sub("[-_]", "", default if type_name is None else type_name).lower()
    )
    is_mixed = values.keys() & STDIO_KEY_TYPES.keys() and values.keys() & REMOTE_KEY_TYPES.keys()
    if is_mixed or not (url or values.get("command")):
        hint = "set `command` (with `args`, `env`, `cwd`), or `url` (with `headers`, `oauth`)"
        report(path, f"server '{path[-1]}' must be either stdio or HTTP", hint)
    elif not transport:
        report((*path, "type"), f"`type` must be one of {', '.join(Transport)}")
    elif (transport is Transport.STDIO) == bool(url):
        report((*path, "type"), f"type '{transport}' needs `{'command' if url else 'url'}`")
    else:
        if url and not url.startswith(("http://", "https://", "${")):
            report((*path, "url"), "`url` must start with http:// or https://")
        return transport
    return default
