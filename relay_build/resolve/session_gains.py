"""Warns about a session entry that grants more than its agent in the pool."""

from collections.abc import Mapping

from relay_build.clients.permissions import BUILTIN_PREFIX, get_effective_permissions
from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.model import Agent

PERMISSION_FIELDS = ("tools", "mcp_tools", "builtin_tools", "clients")


def report_session_gains(
    agents: Mapping[str, Agent], pool_agents: Mapping[str, Agent], diagnostics: DiagnosticCollector
) -> None:
    for agent_id, pool_agent in map_pool_origins(agents, pool_agents).items():
        agent = agents[agent_id]
        if pool_agent and (gains := _list_gains(pool_agent, agent)):
            message = f"'{agent.id}' gains {', '.join(gains)} over the pool's '{pool_agent.id}'"
            hint = "remove the grant from this session, or add it to the pool"
            diagnostics.add_warning(agent.origins["id"], message, hint)


def map_pool_origins(
    agents: Mapping[str, Agent], pool_agents: Mapping[str, Agent]
) -> dict[str, Agent | None]:
    """For each of a session's `agents`, the pool agent with its id, or its nearest ancestor."""
    origins: dict[str, Agent | None] = {}
    for agent_id in agents:
        chain, current = [], agent_id
        while current not in origins:
            chain.append(current)
            origins[current] = pool_agents.get(current)
            if current not in pool_agents and current in agents:
                current = agents[current].extends or current
        origins.update(dict.fromkeys(chain, origins[current]))
    return {agent_id: origins[agent_id] for agent_id in agents}


def _list_gains(old: Agent, new: Agent) -> list[str]:
    # Equal mappings can differ in order, and OpenCode applies the last matching rule.
    if all(repr(getattr(old, name)) == repr(getattr(new, name)) for name in PERMISSION_FIELDS):
        return []
    old_names = set(get_effective_permissions(old, None).list_mcp_names())
    gains = [n for n in get_effective_permissions(new, None).list_mcp_names() if n not in old_names]
    for client in (None, *sorted({*old.clients, *new.clients})):
        old_permissions = get_effective_permissions(old, client)
        old_names = set(old_permissions.list_builtin_names())
        new_names = get_effective_permissions(new, client).list_builtin_names()
        prefix = f"{client}:" if client else BUILTIN_PREFIX
        gains += [prefix + name for name in new_names if name not in old_names]
    return gains
