"""[servers.NAME]: its keys, and the references in its values."""

import pytest
import tomli_w

from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.memo import Memo
from relay_build.core.references import expand_references, list_required_variables
from relay_build.core.servers import McpServerConfig, OAuthConfig, Transport
from relay_build.core.source import SourceFile
from relay_build.parse.foreign_references import convert_foreign_references
from relay_build.parse.settings import parse_settings
from relay_build.parse.settings_file import SettingsFile


def parse_table(**table):
    """Return the server, and the text of every diagnostic."""
    document = {"servers": {"s": table}}
    file = SettingsFile(SourceFile("build.toml", tomli_w.dumps(document).encode()), document)
    diagnostics = DiagnosticCollector()
    server = parse_settings(file, diagnostics, Memo()).servers["s"]
    return server, "\n".join(map(str, diagnostics.get_sorted()))


def test_stdio_options_are_parsed():
    values = {"command": "x", "cwd": "tools", "startup_timeout": 90, "tool_timeout": 0.5}
    values["env"] = {"LEVEL": "${LOG_LEVEL:-info}"}
    assert parse_table(**values) == (McpServerConfig(**values), "")


@pytest.mark.parametrize(
    ("values", "expected_transport"),
    [
        ({}, "http"),
        ({"type": "sse"}, "sse"),
        ({"type": "SSE"}, "sse"),
        ({"type": "streamable-http"}, "http"),
    ],
)
def test_remote_transport_is_parsed(values, expected_transport):
    expected = McpServerConfig(url="http://x", transport=Transport(expected_transport))
    assert parse_table(url="http://x", **values) == (expected, "")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (True, OAuthConfig()),
        (False, None),
        (
            {"client_id": "a", "client_secret": "${S}", "scopes": ["b c"], "callback_port": 80},
            OAuthConfig("a", "${S}", ("b", "c"), 80),
        ),
    ],
)
def test_oauth_is_parsed(value, expected):
    server, diagnostics = parse_table(url="http://x", oauth=value)
    assert (server.oauth, diagnostics) == (expected, "")


FOREIGN_REFERENCES = {
    "{env:DB_NAME}": "${DB_NAME}",
    "${env:DB_NAME}": "${DB_NAME}",
    "${input:db-name}": "${DB_NAME}",
    "${{ secrets.DB_NAME }}": "${DB_NAME}",
    "{{DB_NAME}}": "${DB_NAME}",
    "$DB_NAME": "${DB_NAME}",
    "$env:DB_NAME": "${DB_NAME}",
    "%DB_NAME%": "${DB_NAME}",
    "~": "${HOME}",
    "${userHome}": "${HOME}",
}


@pytest.mark.parametrize(("value", "expected"), FOREIGN_REFERENCES.items())
@pytest.mark.parametrize("key", ["command", "args", "env", "cwd"])
def test_foreign_reference_is_rejected_with_its_equivalent(key, value, expected):
    table = {"command": "x", key: {"args": [value], "env": {"A": value}}.get(key, value)}
    assert f"hint: write {expected}" in parse_table(**table)[1]
    assert convert_foreign_references(value) == expected


@pytest.mark.parametrize(
    "value",
    ["Bearer $TOKEN", "/bin:$PATH", "~/data", "--root=~/data", "${DIR:-~/data}", "$name",
     "${workspaceFolder}/a", "{file:./key}", "${A-b}", "${A:?}", "${A:-${B}}", "${A", "${1}",
     "{env:a.b}", "{env:A:-b}", "~bob/data"],
)  # fmt: skip
def test_unexpanded_syntax_is_rejected(value):
    assert "error: argument 2 of server 's'" in parse_table(command="x", args=["a", value])[1]


def test_header_with_line_break_is_rejected():
    table = {"url": "https://a.example", "headers": {"Accept": "a\nHost: b"}}
    assert "the header `Accept` contains a line break" in parse_table(**table)[1]


@pytest.mark.parametrize(
    "args",
    [
        ["^a.*$", "$.items[0]", "?$filter=a", "5$", "a~b", "pkg@~1.2", "caf%C3%A9S%20", "{name}"],
        ["${UNSET:-$}VAR"],
        ["run", "image", "sh", "-c", 'cd ~/a && exec "$HOME/server" $1'],
        ["cmd", "/c", "server", "%APPDATA%"],
    ],
)
def test_text_and_shell_scripts_are_accepted(args):
    assert parse_table(command="x", args=args)[1] == ""


@pytest.mark.parametrize(
    "env", [{"PASSWORD": "$wordfish"}, {"PASSWORD": "${A:-wordfish}"}, {"PASSWORD=wordfish": ""}]
)
def test_diagnostic_does_not_reveal_value(env):
    diagnostics = parse_table(command="x", env=env)[1]
    assert "error" in diagnostics
    assert "wordfish" not in diagnostics


def test_not_secret_accepts_a_false_alarm():
    table = {"command": "x", "env": {"DEMO_TOKEN": "demo"}}
    assert 'not_secret = ["DEMO_TOKEN"]' in parse_table(**table)[1]
    assert parse_table(**table, not_secret=["DEMO_TOKEN"])[1] == ""


def test_unused_not_secret_entry_is_a_warning_without_its_text():
    diagnostics = parse_table(command="x", not_secret=["wordfish"])[1]
    assert "warning: entry 1 of `not_secret` matches nothing" in diagnostics
    assert "wordfish" not in diagnostics


def test_default_replaces_unset_or_empty_variable():
    variables = {"SET": "${EMPTY}", "EMPTY": ""}
    text = "${SET:-a} ${EMPTY:-b} ${UNSET:-c} ${UNSET:-}${EMPTY}."
    assert expand_references(text, variables) == "${EMPTY} b c ."
    assert list_required_variables([text]) == ["EMPTY"]
