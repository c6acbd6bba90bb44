"""Checks the arguments with which Copilot CLI would start."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from relay_build.clients.arguments import find_listed_argument
from relay_build.clients.protocol import LaunchSetup

MINIMUM_VERSION = "1.0.102"
REJECTED_ARGUMENTS = (
    # These replace an option of the launch.
    "--agent", "--available-tools", "--additional-mcp-config",
    # These start a server whose sessions ignore --agent.
    "--acp", "--headless", "--server",
    # These run the conversation in another process.
    "--connect", "--environment-host", "app",
)  # fmt: skip


def find_rejected_argument(arguments: Sequence[str], launch_argv: Sequence[str]) -> str | None:
    return find_listed_argument(arguments, REJECTED_ARGUMENTS)


def plan_launch(client_directory: Path, argv: Sequence[str], env: Mapping[str, str]) -> LaunchSetup:
    return LaunchSetup()
