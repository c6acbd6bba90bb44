"""Runs one agent of a bundle on the OpenAI Agents SDK.

python openai_agents_team.py team.zip reviewer "Review the last commit."
"""

import asyncio
import sys
from contextlib import AsyncExitStack

from agents import Agent, Runner
from agents.mcp import MCPServerStdio, MCPServerStreamableHttp

import relay_build


async def run_agent(bundle_path: str, agent_id: str, task: str) -> None:
    bundled_agent = relay_build.open_bundle(bundle_path)[agent_id]
    async with AsyncExitStack() as stack:
        servers = []
        for name, entry in bundled_agent.mcp_servers().items():
            server_class = MCPServerStreamableHttp if "url" in entry else MCPServerStdio
            server = server_class(entry, name=name, client_session_timeout_seconds=180)
            servers.append(await stack.enter_async_context(server))
        agent = Agent(
            name=bundled_agent.id, instructions=bundled_agent.system_prompt, mcp_servers=servers
        )
        print((await Runner.run(agent, task)).final_output)


if __name__ == "__main__":
    asyncio.run(run_agent(*sys.argv[1:]))
