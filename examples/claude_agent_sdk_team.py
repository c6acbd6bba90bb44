"""Runs one agent of a bundle on the Claude Agent SDK.

    python claude_agent_sdk_team.py team.zip reviewer "Review the last commit."

The bundle needs `--target claude`.
"""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

import relay_build


async def run_agent(bundle_path: str, agent_id: str, task: str) -> None:
    argv, env = relay_build.open_bundle(bundle_path)[agent_id].launch("claude")
    # The SDK runs the same executable, so the options in argv set the prompt and the allowlist.
    # The SDK's `allowed_tools` only pre-approves tools; it does not restrict them.
    extra_args = {}
    for argument in argv[1:]:
        name, has_value, value = argument.removeprefix("--").partition("=")
        extra_args[name] = value if has_value else None
    tools = extra_args.pop("tools", None)
    options = ClaudeAgentOptions(
        system_prompt={"type": "preset", "preset": "claude_code"},
        tools=None if tools is None else [name for name in tools.split(",") if name],
        extra_args=extra_args,
        env=env | {"RELAY_GATEWAY_SECRET": ""},  # the SDK adds `env` to this process's variables
    )
    async for message in query(prompt=task, options=options):
        if isinstance(message, ResultMessage):
            print(message.result)


if __name__ == "__main__":
    asyncio.run(run_agent(*sys.argv[1:]))
