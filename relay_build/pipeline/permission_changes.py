"""The permissions that a write plan would grant and revoke, for `--check`."""

import re
from contextlib import suppress

from relay_build.bundle_format.agents import READ_ERRORS, create_agent
from relay_build.bundle_format.paths import TOOLS_FILE, get_agent_path
from relay_build.clients.permissions import format_mcp_tool, get_effective_permissions
from relay_build.core.diagnostics import BuildError
from relay_build.core.model import Agent
from relay_build.core.servers import ProjectSettings
from relay_build.core.source import SourceFile
from relay_build.core.targets import CLIENT_NAMES
from relay_build.output.plan import WritePlan
from relay_build.pipeline.install_layout import InstallLayout
from relay_build.pipeline.report import Report
from relay_build.render.permissions import compare_tools_files

Differences = tuple[list[str], list[str]]  # (gains, losses)


def add_permission_changes(report: Report, plan: WritePlan, settings: ProjectSettings) -> None:
    for agent_id in report.built + report.removed:
        if isinstance(plan.layout, InstallLayout):
            gains, losses = _compare_installed_files(plan, plan.layout, agent_id, settings)
        else:
            gains, losses = _compare_bundled_files(plan, agent_id, agent_id in report.reasons)
        if gains:
            report.gained[agent_id] = gains
        if losses:
            report.lost[agent_id] = losses


def _compare_bundled_files(plan: WritePlan, agent_id: str, is_kept: bool) -> Differences:
    def read_old_file(path: str) -> bytes | None:
        return plan.layout.reader.read_file(get_agent_path(agent_id, path))

    old_data = read_old_file(TOOLS_FILE)
    new_data = plan.writes.get(get_agent_path(agent_id, TOOLS_FILE), old_data)
    return compare_tools_files(old_data, new_data if is_kept else None, read_old_file)


def _compare_installed_files(
    plan: WritePlan, layout: InstallLayout, agent_id: str, settings: ProjectSettings
) -> Differences:
    if layout.target not in CLIENT_NAMES:
        return [], []
    path = layout.path_prefix + agent_id + layout.path_suffix
    old_names, new_names = (
        read_installed_permissions(layout.target, agent_id, data, settings)
        for data in (layout.reader.read_file(path), plan.writes.get(path))
    )
    return sorted(new_names - old_names), sorted(old_names - new_names)


def list_installed_permissions(agent: Agent, client: str) -> set[str]:
    permissions = get_effective_permissions(agent, client, is_installed=True)
    return {
        *permissions.list_mcp_names(),
        *(f"{client}:{n}" for n in permissions.list_builtin_names()),
    }


def read_installed_permissions(
    client: str, agent_id: str, data: bytes | None, settings: ProjectSettings
) -> set[str]:
    """The display names of what an agent file allows; none if it is missing or unreadable."""
    from relay_build.clients.agent_reading import get_agent_format
    from relay_build.parse.frontmatter import parse_frontmatter

    inline_suffix = re.compile(rf"--({agent_id}|[0-9a-f]{{8}})$")  # of a server in the file itself
    with suppress(BuildError, *READ_ERRORS):
        if data:
            frontmatter = parse_frontmatter(SourceFile("", data))[0]
            parsed = get_agent_format(client).read_agent(frontmatter, settings)
            clients = {client: {**parsed.settings, "builtin_tools": parsed.builtin_tools}}
            agent = create_agent({"allow": [], "deny": []}, {"clients": clients})
            entries = [e for e in parsed.mcp_entries if not parsed.is_mcp_tool_denied(*e)]
            return {
                *(format_mcp_tool(inline_suffix.sub("", server), tool) for server, tool in entries),
                *(f"{client}:{name}" for name in parsed.implied_tools),
                *list_installed_permissions(agent, client),
            }
    return set()
