"""The agents that subagents may act as, from the current pool and session files."""

from __future__ import annotations

import os

from relay_build.core import relay
from relay_build.core.diagnostics import BuildError
from relay_build.pipeline.memo import load_memoized
from relay_build.pipeline.project import load_project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relay_build.bundle_format.plugin import Members, PluginConfig
    from relay_build.operations.hook.conversation import Conversation
    from relay_build.pipeline.project import Project

SESSION_KEY = "session"


class Roster:
    def __init__(
        self,
        pool: Members,
        session: Members | None,
        config: PluginConfig,
        conversation_values: dict[str, str],
    ) -> None:
        self.pool = pool
        self.session = session
        self.team = pool if session is None else session
        self.config = config
        self.conversation_values = conversation_values

    def get_tools(self, agent_id: str | None) -> list[str]:
        member = self.team.get(agent_id or "") or self.pool.get(agent_id or "")
        return member["tools"] if member else []

    def get_candidates(self, installed_id: str | None) -> Members:
        """The agents that a subagent may act as, given the installed agent that it is, if any."""
        members = self._get_reviewers() | self.team
        if installed_id is None:
            candidates = members
        else:
            candidates = {k: m for k, m in members.items() if installed_id in (k, m["base_id"])}
            if installed_id in self.pool:
                candidates.setdefault(installed_id, self.pool[installed_id])
        if installed_id != relay.ORCHESTRATOR_ID:
            candidates.pop(relay.ORCHESTRATOR_ID, None)
        return candidates

    def add_reviewer(self, conversation: Conversation, reviewer_id: str, requester_id: str) -> None:
        if reviewer_id not in self.team:
            prefix = self._get_reviewer_prefix()
            persona_id = self.conversation_values.get(prefix + requester_id, requester_id)
            conversation.set_value(
                prefix + reviewer_id, reviewer_id if reviewer_id in self.pool else persona_id
            )

    def _get_reviewers(self) -> Members:
        """Each requested reviewer outside the team, as its pool agent or else as its requester."""
        prefix, personas = self._get_reviewer_prefix(), self.pool | self.team
        return {
            key.removeprefix(prefix): personas[persona_id]
            for key, persona_id in self.conversation_values.items()
            if key.startswith(prefix) and persona_id in personas
        }

    def _get_reviewer_prefix(self) -> str:
        return f"reviewer:{self.conversation_values.get(SESSION_KEY, '')}:"


def load_roster(config: PluginConfig, conversation: Conversation) -> Roster:
    values = conversation.get_values()
    if config["members"] is not None:
        return Roster(config["members"], None, config, values)
    project = load_project(config["pool"])
    session_id = values.get(SESSION_KEY) or os.environ.get("RELAY_SESSION_ID")
    session_path = relay.SESSION_FILE.format(session_id) if session_id else None
    for path in filter(None, (session_path, config["session"])):
        if os.path.exists(path := os.path.join(project.root, path)):
            return Roster(*_load_members(project, path), config, values)
    if not session_id and (newest_path := _find_newest_session_file(project)):
        try:
            pool, session = _load_members(project, newest_path)
        except BuildError:
            pass  # if the error is in the pool, the next load raises it
        else:
            return Roster(_merge_possibly_stale_session(pool, session or {}), None, config, values)
    return Roster(*_load_members(project, None), config, values)


def _find_newest_session_file(project: Project) -> str | None:
    prefix, suffix = os.path.join(project.root, relay.SESSION_FILE).rsplit("{}", 1)
    directory, prefix = os.path.split(prefix)
    names = os.listdir(directory) if os.path.isdir(directory) else ()
    paths = [f"{directory}/{n}" for n in names if n.startswith(prefix) and n.endswith(suffix)]
    return max(paths, key=os.path.getmtime, default=None)


def _merge_possibly_stale_session(pool: Members, session: Members) -> Members:
    """A session that the conversation did not start adds ids, but no tool to a pool agent."""
    for agent_id in session.keys() & pool.keys():
        pool_tools = pool[agent_id]["tools"]
        session[agent_id]["tools"] = [t for t in session[agent_id]["tools"] if t in pool_tools]
    return pool | session


def _load_members(project: Project, session_path: str | None) -> tuple[Members, Members | None]:
    def compute_members() -> tuple[Members, Members | None]:
        from relay_build.operations.hook.members import compile_members

        return compile_members(project, session_path)

    name = "hook-session" if session_path else "hook-pool"
    return load_memoized(project, name, compute_members, key=session_path)
