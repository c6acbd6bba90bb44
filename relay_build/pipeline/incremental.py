"""Renders the agents of a job that differ from its cache."""

import marshal
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from relay_build.bundle_format.manifest import serialize_manifest
from relay_build.core.diagnostics import BuildError, Diagnostic, DiagnosticCollector
from relay_build.core.fields import ParseContext
from relay_build.core.model import Agent, FileContents
from relay_build.core.pool import ResolvedPool
from relay_build.core.targets import RELAY_TARGET
from relay_build.output.cache import (
    AgentRecord,
    BuildCache,
    InputDigests,
    StageRecord,
    create_empty_cache,
)
from relay_build.output.layout import OutputLayout
from relay_build.output.plan import ExpectedOutputs
from relay_build.pipeline.install_layout import RELAY_POOL_FILE
from relay_build.pipeline.install_record import describe_install_source
from relay_build.pipeline.jobs import OutputJob
from relay_build.pipeline.loader import resolve_team
from relay_build.pipeline.memo import hash_values, record_dependencies
from relay_build.pipeline.project import Project
from relay_build.pipeline.update import WriteOptions
from relay_build.render.bundle import AgentRenderer
from relay_build.render.prompt import create_team
from relay_build.render.templates import TemplateRenderer
from relay_build.system.files import compute_digest

SHARED_INPUTS = ("compiler", "settings", "templates", "targets", "session id")  # of every agent


class RenderedJob(NamedTuple):
    job: OutputJob
    outputs: ExpectedOutputs
    cache: BuildCache
    reasons: dict[str, list[str]]  # why each agent was rendered
    warnings: list[Diagnostic]


def render_removal(job: OutputJob, *warnings: Diagnostic) -> RenderedJob:
    return RenderedJob(job, ExpectedOutputs({}, {}, []), create_empty_cache(), {}, [*warnings])


class JobRenderer(NamedTuple):
    """Errors that must stop the build are added to `context.diagnostics`."""

    project: Project
    pool: ResolvedPool
    context: ParseContext
    templates: TemplateRenderer
    options: WriteOptions

    def render_job(
        self, job: OutputJob, input_digests: InputDigests, pool_record: StageRecord | None
    ) -> RenderedJob:
        if job.is_removal:
            return render_removal(job)
        try:
            return self._render_team(job, input_digests, pool_record)
        except BuildError as error:
            if not job.refreshed_session_id:
                self.context.diagnostics.add(*error.diagnostics)
                return render_removal(job)
            # The pool still builds, and a revoked tool must not remain in the session's bundle.
            cause = error.get_first_error()
            message = f"removed the bundle of session '{job.refreshed_session_id}': {cause.message}"
            return render_removal(job, cause.replace_fields(message=message, severity="warning"))

    def _render_team(
        self, job: OutputJob, input_digests: InputDigests, pool_record: StageRecord | None
    ) -> RenderedJob:
        diagnostics = DiagnosticCollector()
        context = self.context._replace(diagnostics=diagnostics)
        team, dependencies = record_dependencies(
            self.project.reader, lambda: resolve_team(self.project, self.pool, job.session, context)
        )
        session_id = job.session.id if job.session else None
        renderer = AgentRenderer(
            context.settings, self.templates, diagnostics, team.agents, session_id
        )
        records, contents, reasons = self._render_changed_agents(job, input_digests, renderer)
        renderer.report_client_warnings(team.agents.values(), job.targets)
        diagnostics.raise_errors()

        shared_files = self._render_shared_files(job, renderer)
        digests = {path: compute_digest(data) for path, data in shared_files.items()}
        agent_digests = {agent_id: file_digests for agent_id, (_, file_digests) in records.items()}
        for file_digests in agent_digests.values():
            digests |= file_digests
        source = describe_install_source(self.project, job.session) if job.install_target else None
        manifest = serialize_manifest(agent_digests, digests, source)
        digests[job.layout.manifest_path] = compute_digest(manifest)
        contents |= shared_files | {job.layout.manifest_path: manifest}

        agent_ids, warnings = list(team.agents), diagnostics.get_sorted()
        stage_records = {"job": StageRecord(dependencies, warnings)}
        stage_records |= {"pool": pool_record} if pool_record else {}
        cache = BuildCache(input_digests, stage_records, digests, agent_ids, marshal.dumps(records))
        return RenderedJob(
            job, ExpectedOutputs(digests, contents, agent_ids), cache, reasons, warnings
        )

    def _render_changed_agents(
        self, job: OutputJob, input_digests: InputDigests, renderer: AgentRenderer
    ) -> tuple[dict[str, AgentRecord], FileContents, dict[str, list[str]]]:
        """Every agent's record, and the files and reasons of the agents that were rendered."""
        if job.install_target == RELAY_TARGET:
            return {}, {}, {agent_id: ["the pool changed"] for agent_id in renderer.team}
        cached_records = job.cache.load_agent_records()
        shared_reasons = [
            f"{name} changed"
            for name in SHARED_INPUTS
            if input_digests[name] != job.cache.input_digests.get(name)
        ]
        # Only a session's prompts describe the teammates.
        team_digest = hash_values(create_team(renderer.team.values())) if job.session else None
        records: dict[str, AgentRecord] = {}
        reasons: dict[str, list[str]] = {}
        contents: FileContents = {}
        for agent in self.options.progress(renderer.team.values(), "rendering"):
            fingerprint = _create_fingerprint(agent, team_digest)
            record = cached_records.get(agent.id)
            differences = ["new"]
            if record:
                differences = [*shared_reasons, *_find_differences(job.layout, fingerprint, record)]
            if record and not differences:
                records[agent.id] = record
                continue
            if job.install_target:
                files = renderer.render_install_files(agent, job.install_target)
            else:
                files = renderer.render_bundle_files(agent, job.targets)
            reasons[agent.id] = differences
            contents |= files
            records[agent.id] = fingerprint, {p: compute_digest(data) for p, data in files.items()}
        return records, contents, reasons

    def _render_shared_files(self, job: OutputJob, renderer: AgentRenderer) -> FileContents:
        if job.install_target == RELAY_TARGET:
            from relay_build.render.relay_pool import render_relay_pool

            self.context.diagnostics.raise_errors()
            return {RELAY_POOL_FILE: render_relay_pool(self.pool)}
        if job.install_target == "claude":
            from relay_build.clients.claude.plugin import render_project_plugin

            source = describe_install_source(self.project, job.session)
            return render_project_plugin(renderer.team, source["pool"], source["session"])
        return {} if job.install_target else renderer.render_shared_files(job.targets)


def _create_fingerprint(agent: Agent, team_digest: str | None) -> dict[str, object]:
    """Every value that an output of `agent` can depend on, by name."""
    fingerprint = agent.to_document()
    fingerprint["clients"] = repr(agent.clients)  # 1, 1.0 and True are equal, but not in JSON
    fingerprint["prompt"] = compute_digest(agent.prompt.encode())
    fingerprint["team"] = team_digest
    return fingerprint


def _find_differences(
    layout: OutputLayout, fingerprint: Mapping[str, object], record: AgentRecord
) -> Iterator[str]:
    """The reasons to render an agent again. One comparison both decides and explains."""
    cached_fingerprint, file_digests = record
    if fingerprint != cached_fingerprint:
        for name, value in fingerprint.items():
            if value != cached_fingerprint.get(name):
                yield f"{name} changed"
    for path, expected in file_digests.items():
        if (actual := layout.reader.get_digest(path)) != expected:
            yield f"{path} {'differed' if actual else 'was missing'}"
