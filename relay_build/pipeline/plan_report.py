"""Describes a write plan as a report."""

from relay_build.core.targets import RELAY_TARGET
from relay_build.output.plan import WritePlan
from relay_build.pipeline.incremental import RenderedJob
from relay_build.pipeline.report import Report


def create_plan_report(rendered: RenderedJob, plan: WritePlan) -> Report:
    layout, agent_ids = plan.layout, rendered.outputs.agent_ids
    report = Report(layout.root)
    report.warnings = list(rendered.warnings)
    report.is_removal = not rendered.outputs.digests
    for path in plan.writes:
        report.changes[path] = "update" if layout.reader.get_digest(path) else "create"
    report.changes.update(dict.fromkeys(plan.removals, "remove"))
    report.changes.update(dict.fromkeys(plan.edited_paths, "edited"))
    report.changes.update(dict.fromkeys(plan.unmanaged_paths, "foreign"))

    changed_ids = set(map(layout.get_agent_id, report.changes))
    if rendered.job.install_target == RELAY_TARGET and report.changes:  # one file has every agent
        changed_ids.update(agent_ids)
    report.built = [agent_id for agent_id in agent_ids if agent_id in changed_ids]
    report.unchanged = [agent_id for agent_id in agent_ids if agent_id not in changed_ids]
    removed_ids = map(layout.get_agent_id, set(plan.removals).difference(plan.unmanaged_paths))
    report.removed = sorted(set(removed_ids).difference(agent_ids, [""]))
    report.reasons = {
        agent_id: rendered.reasons.get(agent_id, ["an obsolete file was removed"])
        for agent_id in report.built
    }
    return report
