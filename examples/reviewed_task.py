"""Runs a whole team from an archive, on the OpenAI Agents SDK, until its tasks are done.

    python reviewed_task.py team.zip "Add a greeting to the home page."

It needs the `serve` extra and relay, but no project. The agents take turns, and their prompts
say who plans, who implements and who reviews. One of them must have `get_all_tasks`.
"""

import asyncio
import json
import sys
from contextlib import AsyncExitStack

from agents import Agent, Runner
from agents.mcp import MCPServerStdio, MCPServerStreamableHttp

import relay_build

MAX_ROUND_COUNT = 10
CALL_TIMEOUT_SECONDS = 300  # a call waits for the agent's hooks


async def connect_servers(stack: AsyncExitStack, bundled_agent) -> dict:
    servers = {}
    for name, entry in bundled_agent.mcp_servers().items():
        server_class = MCPServerStreamableHttp if "url" in entry else MCPServerStdio
        server = server_class(entry, name=name, client_session_timeout_seconds=CALL_TIMEOUT_SECONDS)
        servers[name] = await stack.enter_async_context(server)
    return servers


async def run_team(bundle: relay_build.Bundle, goal: str) -> list[dict]:
    async with AsyncExitStack() as stack:
        servers = {name: await connect_servers(stack, agent) for name, agent in bundle.items()}
        observer_id = next(
            name for name in bundle if "get_all_tasks" in bundle[name].tools["allow"]
        )
        histories = {name: [] for name in bundle}
        for round_number in range(1, MAX_ROUND_COUNT + 1):
            request = (
                f"Round {round_number}. Check the team's tasks and messages, and do your part."
            )
            for name, bundled_agent in bundle.items():
                agent = Agent(
                    name=name,
                    instructions=bundled_agent.system_prompt,
                    mcp_servers=list(servers[name].values()),
                )
                message = {"role": "user", "content": f"The team's goal: {goal}\n{request}"}
                result = await Runner.run(agent, [*histories[name], message], max_turns=50)
                histories[name] = result.to_input_list()
            relay = servers[observer_id]["relay"]
            board = await relay.call_tool("get_all_tasks", {"agent_id": observer_id})
            tasks = json.loads(board.content[0].text)["tasks"]
            if tasks and all(task["status"] == "done" for task in tasks):
                return tasks
    raise SystemExit(f"the tasks were not done after {MAX_ROUND_COUNT} rounds")


if __name__ == "__main__":
    with relay_build.open_bundle(sys.argv[1]) as bundle, bundle.start_gateway():
        for task in asyncio.run(run_team(bundle, sys.argv[2])):
            print(f"{task['status']}: {task['title']}")
