"""Finds a command's module in `commands/`, parses its arguments, and calls its handler."""

from __future__ import annotations

import argparse
import os
from importlib import import_module

from relay_build.cli.options import Option, UsageError
from relay_build.cli.printing import print_json_errors
from relay_build.core.diagnostics import (
    BuildError,
    Diagnostic,
    convert_os_error,
    format_spelling_hint,
)
from relay_build.core.version import VERSION
from relay_build.system.console import is_broken_pipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn, Protocol

    class Command(Protocol):
        """A module in `commands/`. Its docstring is its summary in `--help`."""

        OPTIONS: list[Option]

        def handle_command(self, arguments: argparse.Namespace) -> int | None:
            """Returns the exit status; None means 0."""


DESCRIPTION = "Compiles a relay agent pool into prompts, tool allowlists and MCP configs."
EXAMPLES = """\
examples:
  relay-build init                       write a starter pool
  relay-build                            build the pool into dist/
  relay-build --target claude,codex      add those clients' files
  relay-build --check                    exit 1 if dist/ is stale
  relay-build run reviewer --with codex  start a client as one agent
  relay-build team login pm fe:2         select a team, and build it
  relay-build pack -o team.zip           archive the bundle

The default command is `build`. `relay-build COMMAND --help` lists a command's options."""


class CommandParser(argparse.ArgumentParser):
    prints_json = False

    def error(self, message: str) -> NoReturn:
        if self.prints_json:
            print_json_errors([Diagnostic(message)])
        super().error(message)


def list_commands() -> dict[str, str]:
    """Command -> module name. `import` is a keyword, so its module is `import_`."""
    file_names = sorted(os.listdir(os.path.join(os.path.dirname(__file__), "commands")))
    modules = [name[:-3] for name in file_names if name.endswith(".py") and name[0] != "_"]
    return {module.removesuffix("_"): module for module in modules}


def load_command(name: str) -> Command:
    return import_module(f"relay_build.cli.commands.{list_commands()[name]}")


def list_build_options() -> list[Option]:
    """Those that are valid without a command name: all but the positional one."""
    return [option for option in load_command("build").OPTIONS if option[0][0].startswith("-")]


def get_summary(command: Command) -> str:
    summary = (command.__doc__ or "").partition("\n")[0]
    return summary[:1].lower() + summary[1:].removesuffix(".")


def dispatch_command(argv: list[str]) -> int:
    if argv[0] not in list_commands():
        if argv[0] in ("-h", "--help", "--version") or not argv[0].startswith("-"):
            _handle_top_level_options(argv[0], prints_json="--json" in argv)
        argv = ["build", *argv]
    name, *argument_strings = argv
    command = load_command(name)
    epilog = EXAMPLES if name == "build" else ""
    parser = _create_parser(f"relay-build {name}", get_summary(command), epilog, command.OPTIONS)
    has_separator = "--" in argument_strings
    end = argument_strings.index("--") if name == "run" and has_separator else len(argument_strings)
    has_list = any(keywords.get("nargs") in ("*", "+") for _, keywords in command.OPTIONS)
    parse = parser.parse_intermixed_args if has_list and not has_separator else parser.parse_args
    parser.prints_json = "--json" in argument_strings[:end]
    arguments = parse(argument_strings[:end])
    arguments.client_arguments = argument_strings[end + 1 :]
    try:
        return command.handle_command(arguments) or 0
    except UsageError as error:
        parser.error(str(error))
    except (BuildError, OSError) as error:
        if parser.prints_json and not (isinstance(error, OSError) and is_broken_pipe(error)):
            build_error = convert_os_error(error) if isinstance(error, OSError) else error
            print_json_errors(build_error.diagnostics)
        raise


def _create_parser(
    program: str, description: str, epilog: str, options: list[Option]
) -> CommandParser:
    parser = CommandParser(
        program,
        description=description,
        epilog=epilog,
        allow_abbrev=False,
        # A fixed width, because querying the terminal imports shutil.
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 28, 96),
    )
    for names, keywords in options:
        parser.add_argument(*names, **keywords)  # type: ignore[arg-type]
    return parser


def _handle_top_level_options(argument: str, *, prints_json: bool) -> NoReturn:
    """Handles --help, --version and an unknown command."""
    names = list_commands()
    rows = [
        f"  {n:12}{get_summary(load_command(n))}" for n in names if argument in ("-h", "--help")
    ]
    description = "\n".join([DESCRIPTION, "", "commands:", *rows])
    parser = _create_parser("relay-build", description, EXAMPLES, list_build_options())
    parser.prints_json = prints_json
    parser.usage = "relay-build [COMMAND] [OPTIONS]"
    parser.add_argument("--version", action="version", version=f"relay-build {VERSION}")
    parser.parse_known_args([argument])
    hint = (
        format_spelling_hint(argument, names) or f"for a pool, use `relay-build build {argument}`"
    )
    parser.error(f"unknown command '{argument}'; {hint}")
