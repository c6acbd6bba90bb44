"""The lint rules by name, and the function that runs them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.pool import ResolvedPool
from relay_build.core.source import SourceLocation
from relay_build.lint import prompts, protocol, references, relay_compatibility
from relay_build.parse.settings import parse_ignored_rules
from relay_build.pipeline.loader import LoadedProject

RULES = {
    "missing-tool": prompts.find_missing_tools,
    "validate-without-update-task": prompts.find_validation_without_update_task,
    "orchestrator-tool": prompts.find_orchestrator_tools,
    "unused-block": prompts.find_unused_blocks,
    "not-expanded": prompts.find_unexpanded_references,
    "unknown-agent": references.find_unknown_agents,
    "orphaned-memory": references.find_orphaned_memory,
    "protocol-tool": protocol.find_missing_protocol_tools,
    "unwritable-memory": protocol.find_unwritable_memory,
    "relay-refuses": relay_compatibility.find_relay_load_errors,
    "relay-differs": relay_compatibility.find_relay_differences,
}


@dataclass(frozen=True)
class LintFinding:
    location: SourceLocation
    subject: str  # an agent's id, "block NAME" or "pool"
    message: str
    rule: str
    other_subjects: tuple[str, ...]  # the agents that inherit the same value

    def __str__(self) -> str:
        others = f" (and {len(self.other_subjects)} more)" if self.other_subjects else ""
        return f"{self.location}: {self.subject}{others}: {self.message} [{self.rule}]"

    def to_document(self) -> dict[str, object]:
        """A finding in `lint --json`."""
        return {
            "place": str(self.location),
            "subject": self.subject,
            "message": self.message,
            "rule": self.rule,
            "other_subjects": self.other_subjects,
        }


def lint_project(
    loaded: LoadedProject, ignored_rules: Collection[str], diagnostics: DiagnosticCollector
) -> list[LintFinding]:
    """Reports problems in the [lint] table to `diagnostics`."""
    ignored = {
        *ignored_rules,
        *parse_ignored_rules(loaded.project.settings_file, RULES, diagnostics),
    }
    diagnostics.raise_errors()
    findings = [
        finding
        for name, rule in RULES.items()
        if name not in ignored
        for finding in _merge_inherited_results(name, rule(loaded), loaded.team)
    ]
    return sorted(
        findings, key=lambda f: (f.location.source.path, f.location.line, f.subject, f.message)
    )


def _merge_inherited_results(
    rule: str, results: prompts.RuleResults, team: ResolvedPool
) -> Iterator[LintFinding]:
    """One finding for each location and message, however many agents share that value."""
    groups: dict[tuple[str, int, int, str], tuple[SourceLocation, set[str]]] = {}
    for location, subject, message in results:
        key = (location.source.path, location.line, location.column, message)
        groups.setdefault(key, (location, set()))[1].add(subject)
    for (*_, message), (location, subjects) in groups.items():
        children = {s for s in subjects if s in team.agents and team.agents[s].extends in subjects}
        subject = min(subjects, key=lambda name: (name in children, name))
        yield LintFinding(location, subject, message, rule, tuple(sorted(subjects - {subject})))
