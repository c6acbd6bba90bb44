"""Finds the values of a server that are literal credentials, or would be misread as text."""

from typing import TYPE_CHECKING

from relay_build.core.servers import McpServerConfig, ValuePath
from relay_build.parse.credentials import find_literal_credentials, get_exemption_key
from relay_build.parse.foreign_references import find_foreign_references
from relay_build.parse.settings_file import KeyPath

if TYPE_CHECKING:
    from relay_build.core.diagnostics import Severity

ValueProblem = tuple[KeyPath, str, str, "Severity"]  # the arguments of `report_diagnostic`


def find_value_problems(
    name: str, server: McpServerConfig, not_secret: list[str]
) -> list[ValueProblem]:
    problems: list[ValueProblem] = []

    def add_error(value_path: ValuePath, problem: str, hint: str) -> None:
        key = value_path[-1]
        label = f"argument {key + 1}" if isinstance(key, int) else f"`{key}`"
        key_path = ("servers", name, *(part for part in value_path if isinstance(part, str)))
        problems.append((key_path, f"{label} of server '{name}' {problem}", hint, "error"))

    reported_paths = set()
    for value_path, problem, hint in find_foreign_references(server):
        add_error(value_path, problem, hint)
        reported_paths.add(value_path)
    for value_path in find_literal_credentials(server, set(not_secret)):
        if value_path not in reported_paths:
            entry = get_exemption_key(value_path, "<the argument>")
            hint = (
                "outputs are shared: write a reference such as ${API_TOKEN}, and set that variable;"
                f' if the value is public, add not_secret = ["{entry}"] to the server'
            )
            add_error(value_path, "contains a literal credential", hint)
    exemption_keys = {get_exemption_key(*entry) for entry in server.iter_values()}
    for number, entry in enumerate(not_secret, 1):
        if entry not in exemption_keys:
            message = f"entry {number} of `not_secret` matches nothing"
            hint = "list a name in `env` or `headers`, an argument's whole text, or url"
            problems.append((("servers", name, "not_secret"), message, hint, "warning"))
    return problems
