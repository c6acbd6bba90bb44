"""Declares options, and the options that several commands share."""

from __future__ import annotations

import argparse

from relay_build.core.targets import TARGET_NAMES

Option = tuple[tuple[str, ...], dict[str, object]]  # the arguments of `add_argument`


class UsageError(Exception):
    """The arguments are invalid. The command exits with status 2."""


def create_option(names: str, help_text: str, metavar: str = "", **keywords: object) -> Option:
    """A boolean flag, unless it has a `metavar`."""
    action = {"metavar": metavar} if metavar else {"action": "store_true"}
    return tuple(names.split()), {"help": help_text, **action, **keywords}


def create_list_option(
    names: str, help_text: str, choices: tuple[str, ...], **keywords: object
) -> Option:
    def parse_names(value: str) -> list[str]:
        selected_names = [name for part in value.split(",") if (name := part.strip())]
        for name in set(selected_names).difference(choices):
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(choices)}")
        return selected_names

    parse_names.choices = choices  # type: ignore[attr-defined]  # for shell completion
    help_text = f"{help_text}, repeated or comma-separated: {', '.join(choices)}"
    return create_option(names, help_text, "NAME", type=parse_names, action="extend", **keywords)


def get_bundle_path(arguments: argparse.Namespace) -> str | None:
    """The value of --bundle, which excludes the options that select a project's files."""
    path: str | None = arguments.bundle
    for name in ("pool", "session", "out"):
        if path is not None and getattr(arguments, name, None):
            raise UsageError(f"--bundle cannot be combined with --{name}")
    if path == "":
        raise UsageError("--bundle needs a path")
    return path


def parse_positive_integer(value: str) -> int:
    if not (value.isascii() and value.isdecimal() and len(value) < 10 and int(value)):
        raise argparse.ArgumentTypeError(f"expected a positive integer, found '{value}'")
    return int(value)


AGENT = create_option("agent", "the agent's id", "ID")
POOL = create_option("--pool", "the pool (default: searched from the working directory)", "FILE")
POOL_ARGUMENT = create_option(
    "pool", "the pool (default: searched from the working directory)", "POOL", nargs="?"
)
BUNDLE = create_option("--bundle", "use this bundle directory or archive, and no project", "PATH")
SESSION = create_option("--session", "use this session's team", "ID_OR_FILE")
OUT = create_option("-o --out", "the bundle directory (default: dist)", "DIR")
TARGET = create_list_option("--target", "additional outputs", TARGET_NAMES)
FORCE = create_option("--force", "replace outputs that were edited")
CHECK = create_option("--check", "write nothing; list the changes, and exit 1 if there are any")
JSON = create_option("--json", "print the result as JSON")
TAG = create_option(
    "--tag", "agents with this tag; may be repeated", "TAG", action="append", default=[]
)
