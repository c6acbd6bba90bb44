"""An agent's view of relay: its tool list, and its calls after the policy and the hooks."""

import asyncio
import json
import logging
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property

from relay_build.core import relay
from relay_build.runtime import hooks
from relay_build.runtime.gateway.relay_client import RelayClient, RelayStoppedError
from relay_build.runtime.gateway.team import ServedAgent, ServedTeam
from relay_build.runtime.messages import JsonObject, create_tool_result, read_tool_payload
from relay_build.runtime.policy import get_denial_reason
from relay_build.system.child_process import ProcessSpec

STOPPED_MESSAGE = "relay has stopped, and the team's messages and tasks are lost."
logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class CallDispatcher:
    team: ServedTeam
    relay_client: RelayClient
    relay_process: ProcessSpec
    tools: list[JsonObject]
    executor: Executor  # for calls that block on a hook or a lock

    @cached_property
    def _known_tool_names(self) -> set[str]:
        return {*relay.TOOLS, *(tool["name"] for tool in self.tools)}

    async def list_tools(self, agent_id: str) -> list[JsonObject]:
        agent = await self._get_agent(agent_id)
        return [tool for tool in self.tools if agent and tool["name"] in agent.tools]

    async def call_tool(self, agent_id: str, tool: str, arguments: JsonObject) -> JsonObject:
        agent = await self._get_agent(agent_id)
        reason = get_denial_reason(agent_id, agent.tools if agent else None, tool, arguments)
        # The caller controls the name, so only a known one is logged.
        logged_name = tool if tool in self._known_tool_names else "(unknown)"
        logger.info("%s %s %s", agent_id, logged_name, "refused" if reason else "allowed")
        if reason or not agent:
            return create_tool_result(reason, is_error=True)
        try:
            result = await self._forward_call(agent, tool, arguments)
        except RelayStoppedError:
            return create_tool_result(STOPPED_MESSAGE, is_error=True)
        if (
            self._is_team_listing(tool, arguments)
            and read_tool_payload(result).get("success") is False
        ):
            # relay found no pool or session file, which a bundle does not have.
            agents = self.team.describe_agents(include_prompts=tool == "list_agents")
            return create_tool_result(json.dumps({"success": True, "agents": agents}))
        return result

    async def _get_agent(self, agent_id: str) -> ServedAgent | None:
        if self.team.is_stale():
            await asyncio.to_thread(self.team.reload_if_stale)
        return self.team.agents.get(agent_id)

    async def _forward_call(
        self, agent: ServedAgent, tool: str, arguments: JsonObject
    ) -> JsonObject:
        agent_hooks = agent.metadata["hooks"]
        if not hooks.needs_supervision(tool, arguments, agent_hooks):
            return await asyncio.wrap_future(self.relay_client.send_call(tool, arguments))

        supervisor = hooks.CallSupervisor(
            self.relay_client.call_tool, agent_hooks, self.relay_process, self.relay_client.stopped
        )
        return await asyncio.wrap_future(
            self.executor.submit(supervisor.call_tool, tool, arguments)
        )

    def _is_team_listing(self, tool: str, arguments: JsonObject) -> bool:
        if tool == "list_agents":
            return arguments.get("session_id") == self.relay_process.env["RELAY_SESSION_ID"]
        return tool == "list_pool_agents"
