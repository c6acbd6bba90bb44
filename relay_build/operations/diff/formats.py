"""Formats changes as text, as Markdown and as JSON."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TypedDict

from relay_build.core.markdown import escape_markdown, format_code_block
from relay_build.operations.diff.changes import Change, ChangeKind

NO_CHANGES = "No agent changes."
MAX_LISTED_AGENTS = 20
MAX_MARKDOWN_LENGTH = 60_000  # a GitHub comment has at most 65,536 characters


class ChangeDocument(TypedDict):
    kind: str
    subject: str
    removed: Sequence[str]
    added: Sequence[str]
    is_gain: bool
    agents: Sequence[str]


class DiffDocument(TypedDict):
    """The output of `diff --json`."""

    has_gains: bool
    changes: list[ChangeDocument]


def create_document(changes: Sequence[Change]) -> DiffDocument:
    return {
        "has_gains": any(change.is_gain for change in changes),
        "changes": [
            {
                "kind": change.kind.value,
                "subject": change.subject,
                "removed": change.removed,
                "added": change.added,
                "is_gain": change.is_gain,
                "agents": change.agents,
            }
            for change in changes
        ],
    }


def format_text(changes: Sequence[Change]) -> str:
    lines = []
    for heading, agents, body in _iter_groups(changes):
        lines += ["", heading] if heading else []
        lines += [f"  {agents}", *(f"    {line}".rstrip() for line in body)]
    return "\n".join(lines[1:]) or NO_CHANGES


def format_markdown(changes: Sequence[Change]) -> str:
    """The end is omitted if it would not fit a comment. Gains come first, so they are kept."""
    lines, length = ["## Agent changes"], 0
    for heading, agents, body in _iter_groups(changes):
        lines += ["", f"### {heading}"] if heading else []
        lines += ["", escape_markdown(agents)]
        shown_lines: list[str] = []
        length += len(heading) + len(lines[-1]) + 20
        for line in body:
            length += len(line) + 1 + 2 * line.count("`")  # backticks lengthen both fences
            if length > MAX_MARKDOWN_LENGTH:
                break
            shown_lines.append(line)
        lines += ["", *format_code_block(shown_lines, "diff")] if shown_lines else []
        if length > MAX_MARKDOWN_LENGTH:
            lines += ["", "**The rest does not fit a comment: run `relay-build diff` to see it.**"]
            break
    return "\n".join(lines if changes else [*lines, "", NO_CHANGES])


def _iter_groups(changes: Sequence[Change]) -> Iterator[tuple[str, str, list[str]]]:
    """(heading if the kind is new, agents, lines) for each set of agents in each kind."""
    previous_kind: ChangeKind | None = None
    for (kind, agents), group in groupby(changes, lambda change: (change.kind, change.agents)):
        heading = "" if kind is previous_kind else kind.replace("_", " ").capitalize()
        body = [_escape_invisible(line) for change in group for line in _format_change(change)]
        yield heading, _escape_invisible(_format_agents(agents)), body
        previous_kind = kind


def _format_change(change: Change) -> Iterator[str]:
    if change.subject or change.kind is ChangeKind.PROMPTS:
        yield f"@@ {change.subject}".rstrip()
    before, after = change.context
    for sign, values in ((" ", before), ("-", change.removed), ("+", change.added), (" ", after)):
        yield from (f"{sign} {line}" for value in values for line in value.split("\n"))


def _format_agents(agents: Sequence[str]) -> str:
    if len(agents) <= MAX_LISTED_AGENTS:
        return ", ".join(agents) or "(no agent)"
    return f"{len(agents)} agents: {', '.join(agents[:MAX_LISTED_AGENTS])}, ..."


def _escape_invisible(line: str) -> str:
    """A reviewer must see a control, bidirectional or zero-width character, not its effect."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
