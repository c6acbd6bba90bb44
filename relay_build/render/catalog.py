"""catalog.md: an overview of the team, for review in a pull request."""

from collections.abc import Mapping
from typing import Any

from relay_build.core.markdown import escape_markdown
from relay_build.core.model import Agent
from relay_build.core.targets import CLIENT_NAMES
from relay_build.render.permissions import describe_overrides, map_permissions_to_clients
from relay_build.render.templates import TemplateRenderer


def render_catalog(agents: Mapping[str, Agent], templates: TemplateRenderer) -> str:
    rows = [_create_row(agent) for agent in agents.values()]
    tools = sorted({tool for row in rows for tool in row["tools"]})
    edges = [(a.extends, a.id) for a in agents.values() if a.extends and a.extends != a.id]
    # Mermaid reserves words such as `end`, so an id is used only as a label.
    node_ids = sorted({agent_id for edge in edges for agent_id in edge})
    nodes = {agent_id: f"n{index}" for index, agent_id in enumerate(node_ids)}
    columns = {tool: escape_markdown(tool) for tool in tools}
    text = templates.render_template(
        "catalog.md.j2", agents=rows, tools=columns, nodes=nodes, edges=edges
    )
    return text + "\n"


def _create_row(agent: Agent) -> dict[str, Any]:
    return {
        "id": escape_markdown(agent.id),
        "name": escape_markdown(f"{agent.emoji} {agent.name}"),
        "description": escape_markdown(agent.description or ""),
        "tags": escape_markdown(", ".join(agent.tags)),
        "language": escape_markdown(agent.language or ""),
        "tools": {
            tool: "✓" if clients == CLIENT_NAMES else ", ".join(clients)
            for tool, clients in map_permissions_to_clients(agent).items()
        },
        "overrides": {
            client: escape_markdown(", ".join(permissions["tools"]) or "none")
            for client, permissions in describe_overrides(agent).items()
        },
    }
