"""Add the agents of any client to the pool, and MCP servers to the settings."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.printing import print_json
from relay_build.core.diagnostics import replace_control_characters
from relay_build.core.project_paths import SETTINGS_FILE
from relay_build.core.targets import CLIENT_NAMES

OPTIONS = [
    options.create_option(
        "paths", "agent files, directories of them, a pool file or an .mcp.json", "PATH", nargs="+"
    ),
    options.create_option(
        "--from",
        f"the Markdown files' format (default: detected): {', '.join(CLIENT_NAMES)}",
        "CLIENT",
        dest="client",
        choices=CLIENT_NAMES,
    ),
    options.POOL,
    options.JSON,
]


def handle_command(arguments: Namespace) -> None:
    from relay_build.importer.agents import import_agents

    result = import_agents(arguments.paths, arguments.pool, arguments.client)
    if arguments.json:
        print_json(result)
        return
    for path, notes in result["notes"].items():
        print(replace_control_characters(f"{path}: {'; '.join(notes)}"))
    for path, reason in result["skipped"].items():
        print(replace_control_characters(f"{path}: skipped: {reason}"))
    if result["servers"]:
        print(f"servers added to {SETTINGS_FILE}: {', '.join(result['servers'])}")
    if result["added"] or not result["servers"]:
        print(f"{len(result['added'])} added, {len(result['skipped'])} skipped in {result['pool']}")
