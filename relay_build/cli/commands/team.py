"""Write a session file, and build it."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.printing import print_report
from relay_build.core.diagnostics import format_display_path
from relay_build.operations.team import create_session

OPTIONS = [
    options.create_option("id", "the session's id", "ID"),
    options.create_option("members", "an agent, or fe:2 for two instances", "AGENT", nargs="*"),
    options.TAG,
    options.POOL,
    options.OUT,
    options.TARGET,
    options.JSON,
]


def handle_command(arguments: Namespace) -> int:
    if not arguments.members and not arguments.tag:
        raise options.UsageError("name at least one AGENT, or a --tag")
    path, report = create_session(
        arguments.id,
        arguments.members,
        arguments.tag,
        pool=arguments.pool,
        out=arguments.out,
        targets=arguments.target,
    )
    if not arguments.json:
        print(f"wrote {format_display_path(path)}")
    return print_report(report, as_json=arguments.json)
