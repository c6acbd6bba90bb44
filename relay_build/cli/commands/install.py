"""Write clients' native agent files, or relay's pool, into the project."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.printing import ProgressDisplay, print_report
from relay_build.core.targets import CLIENT_NAMES, RELAY_TARGET
from relay_build.pipeline.install import install_agents

OPTIONS = [
    options.create_list_option(
        "--target", "the client", (*CLIENT_NAMES, RELAY_TARGET), required=True
    ),
    options.POOL,
    options.SESSION,
    options.FORCE,
    options.CHECK,
    options.JSON,
    options.create_option("--adopt", "move conflicting files of your own to .relay/backup/"),
    options.create_option("--remove", "remove the installed files"),
]


def handle_command(arguments: Namespace) -> int:
    with ProgressDisplay() as progress:
        report = install_agents(
            arguments.target,
            arguments.pool,
            session=arguments.session,
            force=arguments.force,
            adopt=arguments.adopt,
            check=arguments.check,
            remove=arguments.remove,
            progress=progress,
        )
    return print_report(report, check=arguments.check, as_json=arguments.json)
