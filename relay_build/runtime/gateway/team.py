"""The agents that the gateway serves, reloaded when their bundle is rebuilt."""

import logging
import os
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from relay_build.bundle_format import paths
from relay_build.bundle_format.documents import AgentDocument
from relay_build.core.diagnostics import BundleError, create_bundle_error
from relay_build.runtime.bundle import Bundle, open_bundle
from relay_build.runtime.policy import BLOCKED_TOOL_NAME
from relay_build.system.lock import DirectoryLock

RETRY_INTERVAL_SECONDS = 1
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServedAgent:
    digests: tuple[str | None, ...]
    tools: frozenset[str]
    metadata: AgentDocument


@dataclass
class ServedTeam:
    """Keeps the grants in memory, so that deleting the bundle does not stop the team."""

    bundle_path: str
    lock_directory: str  # what a build of the bundle locks
    agents: Mapping[str, ServedAgent] = field(default_factory=dict)
    _signature: object = None
    _retry_time: float | None = None
    _problems: list[str] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def is_stale(self) -> bool:
        """Makes one system call, since every request calls it."""
        is_retry_due = self._retry_time is not None and time.monotonic() >= self._retry_time
        return is_retry_due or self._read_signature() != self._signature

    def reload_if_stale(self) -> None:
        """Waits for a running build. Logs each new problem once."""
        with self._lock, ExitStack() as stack:
            if not self.is_stale():
                return
            with suppress(OSError):  # the directory may have been deleted
                stack.enter_context(DirectoryLock(self.lock_directory, shared=True))
            signature = self._read_signature()
            try:
                with open_bundle(self.bundle_path) as bundle:
                    problems = self.load_agents(bundle)
            except BundleError as error:
                problems = [f"{error.diagnostics[0].message}; keeping the last loaded grants"]
            if problems != self._problems:
                for problem in problems:
                    logger.warning("warning: %s: %s", self.bundle_path, problem)
            # A build that restores a file does not rewrite the manifest.
            self._retry_time = time.monotonic() + RETRY_INTERVAL_SECONDS if problems else None
            self._problems, self._signature = problems, signature

    def load_agents(self, bundle: Bundle) -> list[str]:
        """Returns a message for each unreadable agent. Such an agent may call nothing."""
        agents, problems = {}, []
        for agent_id, agent in bundle.items():
            digests = tuple(
                bundle.files.get(paths.get_agent_path(agent_id, name))
                for name in (paths.TOOLS_FILE, paths.METADATA_FILE)
            )
            if (previous := self.agents.get(agent_id)) and previous.digests == digests:
                agents[agent_id] = previous
                continue
            try:
                tools = frozenset(agent.tools["allow"]) - {BLOCKED_TOOL_NAME}
                agents[agent_id] = ServedAgent(digests, tools, agent.facts)
            except BundleError as error:
                problems.append(f"cannot serve '{agent_id}': {error.diagnostics[0].message}")
        if self.agents and agents != self.agents:
            logger.info("reloaded %s: %d agents", bundle.path, len(agents))
        self.agents = agents
        return problems

    def describe_agents(self, *, include_prompts: bool) -> list[dict[str, Any]]:
        """The team in the format of relay's list_agents and list_pool_agents."""
        prompts = {}
        if include_prompts:
            with suppress(BundleError), open_bundle(self.bundle_path) as bundle:
                prompts = {agent_id: agent.system_prompt for agent_id, agent in bundle.items()}
        descriptions = []
        for agent_id, agent in self.agents.items():
            description = {k: v for k, v in agent.metadata.items() if k not in ("hooks", "clients")}
            description |= {"tools": sorted(agent.tools), "systemPrompt": prompts.get(agent_id)}
            descriptions.append({k: v for k, v in description.items() if v is not None})
        return descriptions

    def _read_signature(self) -> object:
        for path in (f"{self.bundle_path}/{paths.MANIFEST_FILE}", self.bundle_path):
            with suppress(OSError):
                status = os.stat(path)
                return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return "missing"


def load_team(bundle: Bundle, lock_directory: str) -> ServedTeam:
    team = ServedTeam(bundle.path, lock_directory)
    if problems := team.load_agents(bundle):
        raise create_bundle_error(bundle.path, problems[0], "`relay-build verify` checks each file")
    return team
