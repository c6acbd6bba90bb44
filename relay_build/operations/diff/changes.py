"""Compares two snapshots. A change that several agents share is listed once."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from relay_build.core.model import HOOK_NAMES, Agent
from relay_build.core.servers import ProjectSettings
from relay_build.operations.diff.prompts import Context, group_prompt_hunks
from relay_build.operations.diff.servers import ServerSnapshot
from relay_build.operations.diff.snapshots import AgentSnapshot, Snapshot
from relay_build.render.permissions import compare_tools_documents, create_tools_document

# `language` and `validate_prompt` are missing because they appear in the prompt.
METADATA_KEYS = ("name", "emoji", "description", "tags", "extends", "review_checklist")


class ChangeKind(StrEnum):
    """In the order of a report."""

    GAINED_TOOLS = "gained_tools"
    HOOKS = "hooks"
    SERVERS = "servers"
    LOST_TOOLS = "lost_tools"
    ADDED_AGENTS = "added_agents"
    REMOVED_AGENTS = "removed_agents"
    MODELS = "models"
    SETTINGS = "settings"
    PROMPTS = "prompts"


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    subject: str = ""  # the hook, the server, the setting or the prompt's line
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    is_gain: bool = False
    agents: tuple[str, ...] = ()
    context: Context = ((), ())


def compare_snapshots(base: Snapshot, head: Snapshot) -> list[Change]:
    known_servers = {item for agent in base.agents.values() for item in agent.servers.items()}
    changes_by_agent: dict[str, list[Change]] = {}
    agents_by_change: dict[Change, list[str]] = defaultdict(list)
    prompts = {}
    for name, old, new, origin_id in _pair_agents(base, head):
        old_agent, new_agent = old.agent if old else None, new.agent if new else None
        # Equal mappings can differ in order, and OpenCode applies the last matching rule.
        is_equal = repr(old_agent) == repr(new_agent)
        changes_by_agent[name] = [
            *(() if is_equal else _compare_agents(old_agent, new_agent)),
            *_compare_servers(
                old.servers if old else {}, new.servers if new else {}, known_servers
            ),
        ]
        inherited_changes = set(changes_by_agent.get(origin_id, ()))
        for change in changes_by_agent[name]:
            if change not in inherited_changes:
                agents_by_change[change].append(name)
        if new and new.agent.prompt != (old_prompt := old.agent.prompt if old else ""):
            prompts[name] = (old_prompt, new.agent.prompt)
    changes = _merge_tool_changes(agents_by_change)
    changes += [
        Change(ChangeKind.PROMPTS, subject, *hunk, agents=agent_ids, context=context)
        for subject, hunk, context, agent_ids in group_prompt_hunks(prompts)
    ]
    order = list(ChangeKind)
    return sorted(changes, key=lambda c: (order.index(c.kind), -len(c.agents), c.agents))


def _pair_agents(
    base: Snapshot, head: Snapshot
) -> Iterator[tuple[str, AgentSnapshot | None, AgentSnapshot | None, str]]:
    """(name, old, new, the id of the pool agent whose changes it inherits), pool agents first."""
    for agent_id in sorted({*base.agents, *head.agents}):
        yield agent_id, base.agents.get(agent_id), head.agents.get(agent_id), ""
    if base.session_agents is None or head.session_agents is None:
        return
    for name, new in head.session_agents.items():
        if old := base.session_agents.get(name):
            yield name, old, new, new.origin_id
        elif origin := head.agents.get(new.origin_id):  # selecting an agent grants nothing
            agent = origin.agent._replace(extends=new.agent.extends, prompt="")
            yield name, replace(origin, agent=agent), new, ""
        else:
            yield name, None, new, ""


def _compare_agents(old: Agent | None, new: Agent | None) -> Iterator[Change]:
    settings = ProjectSettings()
    documents = [create_tools_document(agent, settings) if agent else None for agent in (old, new)]
    gains, losses = compare_tools_documents(*documents)
    yield from (Change(ChangeKind.GAINED_TOOLS, added=(tool,), is_gain=True) for tool in gains)
    yield from (Change(ChangeKind.LOST_TOOLS, removed=(tool,)) for tool in losses)
    if not new:
        yield Change(ChangeKind.REMOVED_AGENTS)
        return
    if not old:
        yield Change(ChangeKind.ADDED_AGENTS)
    for name in HOOK_NAMES:
        before, after = old.hooks.get(name, ()) if old else (), new.hooks.get(name, ())
        if before != after:
            yield Change(ChangeKind.HOOKS, name, before, after, not set(after) <= set(before))
    old_values = _flatten_settings(old, METADATA_KEYS) if old else {}
    new_values = _flatten_settings(new, METADATA_KEYS if old else ())
    for key in sorted({*old_values, *new_values}):
        if (before := old_values.get(key, ())) != (after := new_values.get(key, ())):
            kind = ChangeKind.MODELS if key.endswith(".model") else ChangeKind.SETTINGS
            yield Change(kind, key, before, after)


def _compare_servers(
    old_servers: Mapping[str, ServerSnapshot],
    new_servers: Mapping[str, ServerSnapshot],
    known_servers: Collection[tuple[str, ServerSnapshot]],
) -> Iterator[Change]:
    """A first tool on one of `known_servers` starts nothing new, and is only a gained tool."""
    for name, new in new_servers.items():
        if name not in old_servers and (name, new) in known_servers:
            continue
        old = old_servers.get(name, ServerSnapshot())
        removed, added = old.list_missing_lines(new), new.list_missing_lines(old)
        if removed or added:
            is_gain = not {*removed, *added} <= {*old.timeouts, *new.timeouts}
            yield Change(ChangeKind.SERVERS, name, removed, added, is_gain)


def _flatten_settings(agent: Agent, keys: Sequence[str]) -> dict[str, tuple[str, ...]]:
    values = {key: value for key, value in agent.to_document().items() if value and key in keys}
    for client, settings in agent.clients.items():
        values |= {f"clients.{client}.{k}": v for k, v in settings.items() if k != "builtin_tools"}
    return {
        key: (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),)
        for key, value in values.items()
    }


def _merge_tool_changes(agents_by_change: Mapping[Change, list[str]]) -> list[Change]:
    """Tools that the same agents gain, or lose, become one change."""
    changes = []
    tools: dict[Change, list[str]] = defaultdict(list)
    for change, agent_ids in agents_by_change.items():
        grouped = replace(change, agents=tuple(agent_ids))
        if change.kind in (ChangeKind.GAINED_TOOLS, ChangeKind.LOST_TOOLS):
            tools[replace(grouped, removed=(), added=())] += change.added + change.removed
        else:
            changes.append(grouped)
    return changes + [
        replace(change, added=tuple(names))
        if change.is_gain
        else replace(change, removed=tuple(names))
        for change, names in tools.items()
    ]
