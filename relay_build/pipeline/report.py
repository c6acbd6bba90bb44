"""The result of a build or of `--check`."""

from __future__ import annotations

from relay_build.bundle_format.paths import get_session_path
from relay_build.core.diagnostics import Diagnostic, format_display_path
from relay_build.core.targets import AGENT_FILE_PATTERNS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal, TypedDict

    from relay_build.core.diagnostics import DiagnosticDocument

    FileChange = Literal["create", "update", "remove", "edited", "foreign"]
    OutputChange = Literal["refreshed", "removed"]

    class ReportDocument(TypedDict):
        """The output of `--json`."""

        out: str
        built: list[str]
        unchanged: list[str]
        removed: list[str]
        reasons: dict[str, list[str]]
        gained: dict[str, list[str]]
        lost: dict[str, list[str]]
        changes: dict[str, FileChange]
        sessions: dict[str, OutputChange]
        installs: dict[str, OutputChange]
        backups: list[str]
        warnings: list[DiagnosticDocument]
        stale: bool


class Report:
    """Agents are listed by id. Paths are relative to `out`, or to the project for an install."""

    def __init__(self, out: str) -> None:
        self.out = out
        self.built: list[str] = []
        self.unchanged: list[str] = []
        self.removed: list[str] = []
        self.reasons: dict[str, list[str]] = {}  # why each agent was built
        self.gained: dict[str, list[str]] = {}  # new permissions by agent; with `check` only
        self.lost: dict[str, list[str]] = {}  # likewise, revoked permissions
        self.changes: dict[str, FileChange] = {}
        self.sessions: dict[str, OutputChange] = {}
        self.installs: dict[str, OutputChange] = {}  # by target
        self.is_removal = False
        self.backups: list[str] = []
        self.warnings: list[Diagnostic] = []
        self._warning_texts: set[str] | None = None

    @property
    def stale(self) -> bool:
        """Whether the outputs differed from those of the current inputs."""
        return bool(self.changes)

    def add_warnings(self, warnings: list[Diagnostic]) -> None:
        """Skips duplicates: each output of a pool repeats the warnings about its agents."""
        if self._warning_texts is None:
            self._warning_texts = set(map(str, self.warnings))
        for warning in warnings:
            if (text := str(warning)) not in self._warning_texts:
                self._warning_texts.add(text)
                self.warnings.append(warning)

    def add_session(self, session_id: str, report: Report) -> None:
        prefix = f"{get_session_path(session_id)}/"
        self._add_report(report, self.sessions, session_id, lambda agent_id: prefix + agent_id)
        self.changes |= {prefix + path: change for path, change in report.changes.items()}

    def add_install(self, target: str, report: Report) -> None:
        """Its paths stay relative to the project root, and name its agents too."""
        self._add_report(report, self.installs, target, AGENT_FILE_PATTERNS.get(target, "").format)
        self.changes |= report.changes

    def add_agents(self, report: Report) -> None:
        self.built = sorted({*self.built, *report.built})
        self.unchanged = sorted({*self.unchanged, *report.unchanged}.difference(self.built))
        self.removed = sorted({*self.removed, *report.removed})
        self.reasons |= report.reasons

    def _add_report(
        self,
        report: Report,
        summary: dict[str, OutputChange],
        name: str,
        format_agent: Callable[[str], str],
    ) -> None:
        self.add_warnings(report.warnings)
        self.backups += report.backups
        self.gained |= {format_agent(agent_id): tools for agent_id, tools in report.gained.items()}
        self.lost |= {format_agent(agent_id): tools for agent_id, tools in report.lost.items()}
        if report.changes:
            summary[name] = "removed" if report.is_removal else "refreshed"

    def to_document(self) -> ReportDocument:
        return {
            "out": format_display_path(self.out),
            "built": self.built,
            "unchanged": self.unchanged,
            "removed": self.removed,
            "reasons": self.reasons,
            "gained": self.gained,
            "lost": self.lost,
            "changes": self.changes,
            "sessions": self.sessions,
            "installs": self.installs,
            "backups": self.backups,
            "warnings": [warning.to_document() for warning in self.warnings],
            "stale": self.stale,
        }

    def __repr__(self) -> str:
        return (
            f"<Report of {self.out!r}: {len(self.built)} built, {len(self.unchanged)} unchanged, "
            f"{len(self.removed)} removed, {len(self.warnings)} warnings>"
        )
