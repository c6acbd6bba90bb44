"""List the agents."""

import sys
from argparse import Namespace
from collections.abc import Mapping

from relay_build.cli import options
from relay_build.cli.loading import load_selected_project
from relay_build.cli.printing import print_json
from relay_build.cli.tables import print_permission_matrix, print_table
from relay_build.core.model import Agent
from relay_build.operations.inspect import describe_agent, read_bundled_agent, select_tagged_agents
from relay_build.runtime.bundle import open_bundle

OPTIONS = [
    options.POOL_ARGUMENT,
    options.SESSION,
    options.BUNDLE,
    options.TAG,
    options.JSON,
    options.create_option("--matrix --tools", "show each agent's tools"),
]


def handle_command(arguments: Namespace) -> None:
    team: Mapping[str, Agent]
    if bundle_path := options.get_bundle_path(arguments):
        with open_bundle(bundle_path) as bundle:
            team = {agent_id: read_bundled_agent(bundle, agent_id) for agent_id in bundle}
    else:
        team = load_selected_project(arguments).team.agents
    agents = select_tagged_agents(team, arguments.tag) if arguments.tag else [*team.values()]
    if arguments.json:
        print_json([describe_agent(agent) for agent in agents])
    elif arguments.matrix:
        print_permission_matrix(agents)
    else:
        rows = [
            [a.id, f"{a.emoji} {a.name}", ", ".join(a.tags), a.description or ""] for a in agents
        ]
        print_table([["ID", "NAME", "TAGS", "DESCRIPTION"], *rows], truncate=sys.stdout.isatty())
