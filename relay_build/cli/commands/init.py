"""Write a starter pool."""

from argparse import Namespace

from relay_build.cli.options import Option
from relay_build.core.diagnostics import format_display_path
from relay_build.operations.init import write_starter_files

OPTIONS: list[Option] = []


def handle_command(arguments: Namespace) -> None:
    paths = " and ".join(map(format_display_path, write_starter_files()))
    print(f"wrote {paths}; run `relay-build` to build the pool")
