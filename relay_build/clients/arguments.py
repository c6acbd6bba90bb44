"""Recognizes a client's options in the user's arguments, in every spelling."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Option:
    name: str  # normalized; "" for a positional argument
    value: str  # attached to the option, or else the next argument
    spelling: str  # without its value, which may be a secret


def parse_options(arguments: Sequence[str], *, has_short_groups: bool = False) -> Iterator[Option]:
    """With `has_short_groups`, -ab is -a -b; otherwise it is -a with the value b.

    `--` does not end the options, because a preceding option may consume it as its value.
    """
    for argument, next_argument in zip(arguments, [*arguments[1:], ""], strict=False):
        if match := re.fullmatch(r"(?s)(--[^=\s]+)(?:=(.*))?", argument):
            value = next_argument if match[2] is None else match[2]
            yield Option(normalize_option_name(match[1]), value, match[1])
        elif has_short_groups and (match := re.match(r"-(\w+)", argument)):
            yield from (Option(letter, next_argument, f"-{letter}") for letter in match[1])
        elif match := re.fullmatch(r"(?s)-(\w)=?(.*)", argument):
            yield Option(match[1], match[2] or next_argument, f"-{match[1]}")
        else:
            yield Option("", argument, argument)


def normalize_option_name(spelling: str) -> str:
    """yargs also accepts --adminPolicy, --no-admin-policy and --admin-policy.key."""
    return spelling.removeprefix("--no-").partition(".")[0].replace("-", "").lower()


def find_listed_argument(
    arguments: Sequence[str], rejected: Collection[str], *, has_short_groups: bool = False
) -> str | None:
    """The first argument that spells one of the `rejected` options or subcommands."""
    names = {normalize_option_name(entry) for entry in rejected if entry.startswith("-")}
    for option in parse_options(arguments, has_short_groups=has_short_groups):
        if option.name in names or (not option.name and option.value in rejected):
            return option.spelling
    return None
