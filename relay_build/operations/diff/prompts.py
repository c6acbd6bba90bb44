"""Compares prompts line by line, and groups the hunks that several agents share."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cache, reduce
from itertools import pairwise
from typing import NamedTuple

from relay_build.core.pool import AGENT_ID_PLACEHOLDER

Lines = tuple[str, ...]
Hunk = tuple[Lines, Lines]  # (removed, added)
Context = tuple[Lines, Lines]  # the unchanged lines (before, after) a hunk
CONTEXT_LINE_COUNT = 2
MAX_COMPARED_LINE_PAIRS = 1_000_000  # difflib is quadratic; a larger change is one hunk


class Position(NamedTuple):
    line_number: int  # in the new prompt
    context: Context


def group_prompt_hunks(
    prompts: Mapping[str, tuple[str, str]],
) -> Iterator[tuple[str, Hunk, Context, tuple[str, ...]]]:
    """(subject, hunk, context, agent ids), from each agent's old and new prompt."""
    find_hunks = cache(_find_hunks)
    positions: dict[Hunk, dict[str, Position]] = defaultdict(dict)  # by agent
    for agent_id, (old, new) in prompts.items():
        for hunk, position in _compare_texts(old, new, find_hunks):
            positions[hunk].setdefault(agent_id, position)

    # A block with {agent_id} gives each agent a different text.
    similar_hunks: dict[Hunk, list[Hunk]] = defaultdict(list)
    for hunk, agents in positions.items():
        key = _restore_placeholder(hunk, next(iter(agents))) if len(agents) == 1 else hunk
        similar_hunks[key].append(hunk)
    for key, hunks in similar_hunks.items():
        agents = {name: position for hunk in hunks for name, position in positions[hunk].items()}
        subject = f"line {next(iter(agents.values())).line_number}" if len(agents) == 1 else ""
        context = reduce(_intersect_contexts, (position.context for position in agents.values()))
        yield subject, key if len(hunks) > 1 else hunks[0], context, tuple(sorted(agents))


def _compare_texts(
    old: str, new: str, find_hunks: Callable[[Lines, Lines], list[tuple[int, Hunk]]]
) -> Iterator[tuple[Hunk, Position]]:
    old_lines, new_lines = tuple(old.split("\n")), tuple(new.split("\n"))
    start = _count_equal_lines(old_lines, new_lines)
    end = _count_equal_lines(old_lines[start:][::-1], new_lines[start:][::-1])
    hunks = find_hunks(old_lines[start : -end or None], new_lines[start : -end or None])
    # Context stops at the adjacent hunks, and before the empty string after the last newline.
    boundaries = [*(start + index for index, _ in hunks), len(new_lines) - (not new_lines[-1])]
    previous_end = 0
    for (_, hunk), (first, next_first) in zip(hunks, pairwise(boundaries), strict=True):
        before = new_lines[max(previous_end, first - CONTEXT_LINE_COUNT) : first]
        previous_end = first + len(hunk[1])
        after = new_lines[previous_end : min(previous_end + CONTEXT_LINE_COUNT, next_first)]
        yield hunk, Position(first + 1, (before, after))


def _intersect_contexts(first: Context, second: Context) -> Context:
    before_count = _count_equal_lines(first[0][::-1], second[0][::-1])
    after_count = _count_equal_lines(first[1], second[1])
    return first[0][len(first[0]) - before_count :], first[1][:after_count]


def _count_equal_lines(old: Lines, new: Lines) -> int:
    """The length of the common prefix."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


def _find_hunks(old: Lines, new: Lines) -> list[tuple[int, Hunk]]:
    if len(old) * len(new) > MAX_COMPARED_LINE_PAIRS:
        return [(0, (old, new))]
    opcodes = SequenceMatcher(None, old, new).get_opcodes()
    return [(j1, (old[i1:i2], new[j1:j2])) for tag, i1, i2, j1, j2 in opcodes if tag != "equal"]


def _restore_placeholder(hunk: Hunk, agent_id: str) -> Hunk:
    def replace_id(match: re.Match[str]) -> str:
        return AGENT_ID_PLACEHOLDER if match[0] == agent_id else match[0]

    removed, added = (
        tuple(re.sub(r"[\w-]+", replace_id, line) if agent_id in line else line for line in lines)
        for lines in hunk
    )
    return removed, added
