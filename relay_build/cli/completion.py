"""Generates a static completion script from the commands' option definitions."""

from argparse import ArgumentParser
from typing import Any

import shtab

from relay_build.cli.dispatch import get_summary, list_build_options, list_commands, load_command
from relay_build.cli.options import Option

COMPLETERS_BY_METAVAR = {
    "DIR": shtab.DIRECTORY,
    **dict.fromkeys(("FILE", "FILE.zip", "ID_OR_FILE", "PATH", "POOL", "BASE", "HEAD"), shtab.FILE),
}


def generate_completion_script(shell: str) -> str:
    parser = ArgumentParser("relay-build")
    parser.add_argument("--version", action="store_true", help="print the version")
    _add_options(parser, list_build_options())
    subparsers = parser.add_subparsers()
    for name in list_commands():
        command = load_command(name)
        summary = get_summary(command)
        _add_options(
            subparsers.add_parser(name, help=summary, description=summary), command.OPTIONS
        )
    return shtab.complete(parser, shell)


def _add_options(parser: ArgumentParser, options: list[Option]) -> None:
    for names, keywords in options:
        action: Any = parser.add_argument(*names, **keywords)  # type: ignore[arg-type]
        action.choices = getattr(action.type, "choices", action.choices)
        if action.metavar in COMPLETERS_BY_METAVAR:
            action.complete = COMPLETERS_BY_METAVAR[action.metavar]
