"""Handle a Claude Code hook event from stdin, for the plugins that relay-build writes."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.operations.hook import run_hook

OPTIONS = [options.create_option("plugin", "the plugin's root directory", "DIRECTORY")]


def handle_command(arguments: Namespace) -> int:
    return run_hook(arguments.plugin)
