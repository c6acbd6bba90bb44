"""Finds other programs' reference syntax in a server's values, where it would stay text."""

import re
from collections.abc import Iterator

from relay_build.core.references import REFERENCE_PATTERN
from relay_build.core.servers import McpServerConfig, ValuePath

_NAME = r"([A-Za-z_][A-Za-z0-9_-]*)"
_EDITOR_VARIABLES = {
    "${workspaceFolder}": ".",
    "${workspaceRoot}": ".",
    "${userHome}": "${HOME}",
    "${pathSeparator}": "/",
}
# OpenCode, VS Code and Cursor; GitHub Actions; a template placeholder
_CONFIG_REFERENCE = re.compile(
    rf"\$?\{{(?:env|input|localEnv):{_NAME}\}}|\$\{{\{{ *(?:secrets|env|vars)\.{_NAME} *\}}\}}"
    r"|\{\{ *([A-Z][A-Z0-9_]*) *\}\}"
)
# A POSIX shell, PowerShell and cmd. Inside a value, only an uppercase name is taken for one.
_SHELL_REFERENCE = re.compile(
    r"\$env:(\w+)|\A\$([A-Za-z_]\w*)\Z|(?<![\w$\\])\$([A-Z][A-Z0-9_]+)\b"
    r"|%([A-Z][A-Z0-9_]{2,})%(?![0-9A-Fa-f]{2})",
    re.ASCII,
)
_HOME_DIRECTORY = re.compile(r"(\A|\A[\w.-]+=|\A\$\{\w+:-)~(?=[/\\}]|\Z)")
_SCRIPT_OPTION = re.compile(r"(?i)-[a-z]{0,3}c|/[ck]|-command")
_SHELL = re.compile(r"(?i)(.*[/\\])?((ba|da|z|k|a|fi|pw)?sh|cmd|powershell)(\.exe)?")


def convert_foreign_references(string: str) -> str:
    """`string` with every foreign reference that has an equivalent written as `${NAME}`."""
    string = _HOME_DIRECTORY.sub(r"\1${HOME}", _convert_config_references(string))
    return _SHELL_REFERENCE.sub(_format_reference, string)


def find_foreign_references(server: McpServerConfig) -> Iterator[tuple[ValuePath, str, str]]:
    """(path, problem, hint) for each value with one. Neither string reveals the value."""
    script_index = _find_script_index(server)
    for path, value in server.iter_values():
        is_script = path[0] == "args" and int(path[1]) >= script_index
        match = _CONFIG_REFERENCE.search(value)
        if match := match or (None if is_script else _SHELL_REFERENCE.search(value)):
            reference = _format_reference(match)
            if match[0].startswith("$") and not re.search(
                r"[:{]|\A\$[A-Z]+(_[A-Z0-9]+)*\Z", match[0]
            ):
                reference = "${NAME}"  # it may be a password that starts with `$`
            yield path, "has a reference that would stay text", f"write {reference}"
        elif variable := next((name for name in _EDITOR_VARIABLES if name in value), None):
            hint = (
                f"write {_EDITOR_VARIABLES[variable]}; a relative path starts at the project root"
            )
            yield path, f"has the editor variable {variable}", hint
        elif re.search(r"\$\{|\{(file|env|input):", REFERENCE_PATTERN.sub("", value)):
            hint = "write ${NAME} or ${NAME:-default}, with no brace in the default"
            yield path, "has a malformed variable reference", hint
        elif not is_script and (_HOME_DIRECTORY.search(value) or re.match(r"~\w+/", value)):
            yield path, "starts with `~`, which only a shell expands", "write ${HOME}"


def _convert_config_references(string: str) -> str:
    for variable, replacement in _EDITOR_VARIABLES.items():
        string = string.replace(variable, replacement)
    return _CONFIG_REFERENCE.sub(_format_reference, string)


def _format_reference(match: re.Match[str]) -> str:
    name = "".join(match.groups("")).replace("-", "_")
    return f"${{{name.upper() if 'input:' in match[0] else name}}}"


def _find_script_index(server: McpServerConfig) -> int:
    """The index of the first argument that a shell interprets, as in `sh -c` or `cmd /c`."""
    has_shell = bool(_SHELL.fullmatch(server.command))
    for index, argument in enumerate(server.args):
        if has_shell and _SCRIPT_OPTION.fullmatch(argument):
            return index + 1
        has_shell = has_shell or bool(_SHELL.fullmatch(argument))
    return len(server.args)
