"""Parses the [servers], [gateway] and [lint] tables of .relay/build.toml."""

from collections.abc import Collection
from typing import Any

from relay_build.core import relay
from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.memo import Memo
from relay_build.core.servers import DEFAULT_RELAY_SERVER, ProjectSettings
from relay_build.parse.server_settings import parse_server
from relay_build.parse.settings_file import SettingsFile, SettingsValidator


def parse_settings(
    file: SettingsFile | None, diagnostics: DiagnosticCollector, memo: Memo
) -> ProjectSettings:
    if not file:
        return ProjectSettings()
    validator = SettingsValidator(file, diagnostics)
    values = validator.validate_top_level()
    tables = values.get("servers", {})
    tables = validator.validate_table(tables, dict.fromkeys(tables, dict), ("servers",))
    servers = {relay.NAME: DEFAULT_RELAY_SERVER}
    servers |= {name: parse_server(name, table, validator, memo) for name, table in tables.items()}
    port = _parse_gateway_port(values["gateway"], validator) if "gateway" in values else None
    return ProjectSettings(dict(sorted(servers.items())), port)


def parse_ignored_rules(
    file: SettingsFile | None, rule_names: Collection[str], diagnostics: DiagnosticCollector
) -> tuple[str, ...]:
    if not file:
        return ()
    validator = SettingsValidator(file, diagnostics)
    table = validator.validate_top_level().get("lint", {})
    names = validator.validate_table(table, {"ignore": list}, ("lint",)).get("ignore", [])
    return validator.validate_choices("ignore", names, rule_names, "rule")


def _parse_gateway_port(table: dict[str, Any], validator: SettingsValidator) -> int:
    port: int = validator.validate_table(table, {"port": int}, ("gateway",)).get("port", 0)
    if not 0 < port < 65536:
        message = "[gateway] needs a port from 1 to 65535"
        validator.report_diagnostic(("gateway",), message, "write port = 8737")
    return port
