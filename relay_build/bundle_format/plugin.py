"""The configuration that a Claude Code plugin passes to `relay-build hook`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from relay_build.core.model import Agent
    from relay_build.core.pool import ResolvedPool

    class MemberDocument(TypedDict):
        """What the hook needs of one agent."""

        name: str
        description: str
        tools: list[str]  # on relay
        mcp_tools: dict[str, list[str]]
        base_id: str  # in a session, the end of its `extends` chain or the first pool agent in it
        has_own_prompt: bool  # True if a session file replaces the pool agent's prompt

    Members = dict[str, MemberDocument]  # by agent id

    class PluginConfig(TypedDict):
        servers: dict[str, str]  # tool name prefix -> server, for the servers to enforce
        agent_types: dict[str, str]  # subagent_type -> agent id, for the installed agents
        pool: str | None  # relative to the project root; None selects the default pool
        session: str | None  # the file of an installed session
        members: Members | None  # set in a packed plugin, which reads no pool


PLUGIN_CONFIG_FILE = "plugin-config.json"


def create_member(agent: Agent) -> MemberDocument:
    return {
        "name": agent.name,
        "description": agent.description or "",
        "tools": list(agent.tools),
        "mcp_tools": {server: list(tools) for server, tools in agent.mcp_tools.items()},
        "base_id": agent.id,
        "has_own_prompt": False,
    }


def create_session_members(session: ResolvedPool) -> Members:
    members, session_sources = {}, set(session.parsed.sources)
    for agent_id, base_id in _find_base_ids(session).items():
        agent = session.agents[agent_id]
        member = members[agent_id] = create_member(agent)
        member["base_id"] = base_id
        member["has_own_prompt"] = agent.origins["systemPrompt"].source in session_sources
    return dict(sorted(members.items()))


def _find_base_ids(session: ResolvedPool) -> dict[str, str]:
    """For each agent, the id at which its `extends` chain ends or leaves the session file."""
    base_ids: dict[str, str] = {}
    for agent_id in session.agents:
        chain = [agent_id]
        while chain[-1] in session.agents and chain[-1] not in base_ids:
            parent_id = session.agents[chain[-1]].extends
            if parent_id in (None, chain[-1]):
                break
            chain.append(parent_id)
        base_id = base_ids.get(chain[-1], chain[-1])
        base_ids.update((name, base_id) for name in chain if name in session.agents)
    return base_ids
