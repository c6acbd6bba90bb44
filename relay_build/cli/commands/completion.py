"""Print a shell completion script."""

from argparse import Namespace

from relay_build.cli import options

SHELLS = ("bash", "zsh", "fish", "powershell")
OPTIONS = [options.create_option("shell", ", ".join(SHELLS), "SHELL", choices=SHELLS)]


def handle_command(arguments: Namespace) -> None:
    from relay_build.cli.completion import generate_completion_script  # `--help` skips shtab

    print(generate_completion_script(arguments.shell))
