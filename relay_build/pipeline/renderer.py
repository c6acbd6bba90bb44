"""Creates the renderers for a project."""

from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.pipeline.loader import LoadedProject
from relay_build.pipeline.project import Project
from relay_build.render.bundle import AgentRenderer
from relay_build.render.templates import TemplateRenderer


def create_template_renderer(
    project: Project, diagnostics: DiagnosticCollector
) -> TemplateRenderer:
    built_in, custom = project.read_built_in_templates(), project.read_custom_templates()
    templates = TemplateRenderer(built_in, custom, diagnostics, project.memo)
    templates.report_unused_templates()
    return templates


def create_agent_renderer(loaded: LoadedProject, diagnostics: DiagnosticCollector) -> AgentRenderer:
    """For rendering in memory, outside a build. The caller raises the errors in `diagnostics`."""
    templates = create_template_renderer(loaded.project, diagnostics)
    session_id = loaded.session.id if loaded.session else None
    return AgentRenderer(loaded.settings, templates, diagnostics, loaded.team.agents, session_id)
