"""Rank the agents for a task."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.loading import load_selected_project
from relay_build.cli.printing import print_json
from relay_build.cli.tables import print_table
from relay_build.operations.suggest import rank_agents

OPTIONS = [
    options.create_option("task", "the task, in any language", "TASK", nargs="+"),
    options.POOL,
    options.JSON,
    options.create_option(
        "--limit",
        "show at most N (default: 10)",
        "N",
        type=options.parse_positive_integer,
        default=10,
    ),
]


def handle_command(arguments: Namespace) -> None:
    agents = load_selected_project(arguments).team.agents.values()
    matches = rank_agents(" ".join(arguments.task), agents)[: arguments.limit]
    if arguments.json:
        print_json([{"id": match.agent.id, "matched": match.matched_words} for match in matches])
    elif not matches:
        print("no agent's tags, name or description matched; `relay-build list` shows them all")
    else:
        print_table(
            [
                match.agent.id,
                f"{match.agent.emoji} {match.agent.name}",
                "; ".join(
                    f"{key}: {', '.join(words)}" for key, words in match.matched_words.items()
                ),
            ]
            for match in matches
        )
