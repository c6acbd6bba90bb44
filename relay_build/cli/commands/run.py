"""Start a client as one agent; arguments after -- are passed to the client."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.printing import print_warnings
from relay_build.core.targets import CLIENT_NAMES

OPTIONS = [
    options.AGENT,
    options.POOL,
    options.SESSION,
    options.BUNDLE,
    options.create_option(
        "--with",
        ", ".join(CLIENT_NAMES),
        "CLIENT",
        dest="client",
        required=True,
        choices=CLIENT_NAMES,
    ),
    options.create_option("--no-memory", "do not append relay's memory to the prompt"),
    options.create_option("--dry-run", "print the command, and start nothing"),
]


def handle_command(arguments: Namespace) -> None:
    from relay_build.operations import run

    agent_id, client = arguments.agent, arguments.client
    if bundle_path := options.get_bundle_path(arguments):
        source = run.read_bundle_agent(bundle_path, agent_id, client)
    else:
        source = run.render_project_agent(arguments.pool, arguments.session, agent_id, client)
    launch = run.prepare_agent_launch(
        source, arguments.client_arguments, include_memory=not arguments.no_memory
    )
    print_warnings(source.warnings)
    if launch.has_private_relay:
        print_warnings([f"{agent_id} has a private relay: to share one, run `relay-build serve`"])
    if not arguments.dry_run:
        launch.start_client()
    print_warnings(error.replace_fields(severity="warning") for error in launch.errors)
    print(launch.format_command())
