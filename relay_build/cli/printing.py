"""Prints progress, reports, JSON and warnings."""

from __future__ import annotations

import sys
import time

from relay_build.core.diagnostics import Diagnostic, format_display_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

    from relay_build.core.progress import Item
    from relay_build.pipeline.report import Report


class ProgressDisplay:
    """Displays a counter on a terminal, once a build has taken a second."""

    def __enter__(self) -> ProgressDisplay:
        self._next_update_time = time.monotonic() + 1
        self._is_visible = False
        return self

    def __exit__(self, *exception_info: object) -> None:
        if self._is_visible:
            print(f"\r{'':<30}\r", end="", file=sys.stderr, flush=True)

    def __call__(self, items: Collection[Item], stage: str) -> Iterable[Item]:
        return self._count_items(items, stage) if sys.stderr.isatty() else items

    def _count_items(self, items: Collection[Item], stage: str) -> Iterator[Item]:
        for index, item in enumerate(items):
            if time.monotonic() > self._next_update_time:
                self._next_update_time, self._is_visible = time.monotonic() + 0.1, True
                counter = f"{stage} {index}/{len(items)}"
                print(f"\r{counter:<30}", end="", file=sys.stderr, flush=True)
            yield item


def print_json(document: object) -> None:
    import json

    print(json.dumps(document, indent=2, ensure_ascii=False))


def print_json_errors(diagnostics: Iterable[Diagnostic]) -> None:
    """The document that `--json` prints when a command fails."""
    print_json({"ok": False, "diagnostics": [item.to_document() for item in diagnostics]})


def print_warnings(warnings: Iterable[object]) -> None:
    for warning in warnings:
        print(warning, file=sys.stderr)


def print_report(
    report: Report, *, check: bool = False, explain: bool = False, as_json: bool = False
) -> int:
    """Returns the exit status."""
    print_warnings(report.warnings)
    if as_json:
        print_json(report.to_document())
    else:
        print("\n".join(_format_report(report, check, explain)))
    return int(check and report.stale)


def _format_report(report: Report, check: bool, explain: bool) -> Iterator[str]:
    if check:
        yield from (f"{name} gains {', '.join(tools)}" for name, tools in report.gained.items())
        yield from (f"{name} loses {', '.join(tools)}" for name, tools in report.lost.items())
        yield from (f"{change} {path}" for path, change in sorted(report.changes.items()))
    if explain:
        yield from (f"{name}: {', '.join(reasons)}" for name, reasons in report.reasons.items())
        yield from (f"{name}: no longer in the build" for name in report.removed)
    yield from (f"kept a backup in {format_display_path(path)}" for path in report.backups)
    built, unchanged, removed = len(report.built), len(report.unchanged), len(report.removed)
    directory = format_display_path(report.out)
    outputs = {f"session {name}": change for name, change in report.sessions.items()}
    outputs |= {f"{name} install": change for name, change in report.installs.items()}
    suffix = "".join(f"; {name} {'stale' if check else change}" for name, change in outputs.items())
    if not check:
        yield f"{built} built, {unchanged} unchanged, {removed} removed in {directory}{suffix}"
    elif report.stale:
        counts = f"{built} to build, {unchanged} unchanged, {removed} to remove"
        yield f"{directory} is stale: {counts}{suffix}"
    else:
        yield f"{directory} is up to date: {unchanged} unchanged"
