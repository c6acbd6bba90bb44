"""Determines which agent a subagent acts as, and applies that agent's allowlist."""

from __future__ import annotations

import json
import os

from relay_build.core import relay
from relay_build.operations.hook.roster import load_roster
from relay_build.runtime.policy import get_allowlist_denial_reason, get_denial_reason
from relay_build.system.files import read_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from relay_build.bundle_format.plugin import Members, PluginConfig
    from relay_build.operations.hook import HookEvent
    from relay_build.operations.hook.conversation import Conversation
    from relay_build.operations.hook.roster import Roster

MAX_LISTED_IDS = 30


def check_tool_call(event: HookEvent, config: PluginConfig, conversation: Conversation) -> str:
    """Returns the reason to deny the call, or "". Records the first agent_id of a subagent."""
    prefix = max((p for p in config["servers"] if event["tool_name"].startswith(p)), key=len)
    server, tool = config["servers"][prefix], event["tool_name"].removeprefix(prefix)
    arguments = event["tool_input"]
    subagent_id, agent_type = _find_top_level_subagent(event)
    installed_id = config["agent_types"].get(agent_type)
    roster = load_roster(config, conversation)
    candidates = roster.get_candidates(installed_id)
    if not subagent_id and "start_session" in roster.get_tools(installed_id):
        return ""  # `claude --agent` with an orchestrator

    binding_key = f"subagent:{subagent_id}"
    agent_id = conversation.get_values().get(binding_key)
    if agent_id is None:
        claimed_id = arguments.get("agent_id") if server == relay.NAME else None
        if not isinstance(claimed_id, str) or claimed_id not in candidates:
            return _check_unidentified_call(candidates, server, tool, arguments)
        if tool == "read_memory":  # its agent_id selects a memory, and identifies no caller
            agent_id = claimed_id
        else:  # also if this call is denied, so that a retry cannot use another id
            agent_id = conversation.set_value(binding_key, claimed_id, overwrite=False)

    denial_reason = _get_member_denial_reason(candidates, agent_id, server, tool, arguments)
    if not denial_reason and server == relay.NAME:
        _record_reviewer(roster, conversation, agent_id, tool, arguments)
    return denial_reason


def _find_top_level_subagent(event: HookEvent) -> tuple[str, str]:
    """The id and type of the subagent, or of its ancestor, that the main conversation spawned."""
    subagent_id, agent_type = event.get("agent_id", ""), event["agent_type"]
    # No event names a subagent's parent, but Claude Code records it beside the transcript.
    directory = os.path.join(event.get("transcript_path", "").removesuffix(".jsonl"), "subagents")
    current_id = subagent_id
    while current_id and os.path.exists(path := f"{directory}/agent-{current_id}.meta.json"):
        metadata = json.loads(read_file(path))
        if current_id != subagent_id:
            subagent_id, agent_type = current_id, metadata["agentType"]
        current_id = metadata.get("parentAgentId")
    return subagent_id, agent_type


def _check_unidentified_call(
    candidates: Members, server: str, tool: str, arguments: Mapping[str, Any]
) -> str:
    """Allows a call only if every agent that the caller may be is allowed to make it."""
    reasons = {
        _get_member_denial_reason(candidates, agent_id, server, tool, arguments)
        for agent_id in candidates
    }
    if len(reasons) == 1:
        return reasons.pop()
    if not candidates:
        return "Your agent is no longer in the pool. Stop, and say so."
    names = ", ".join(list(candidates)[:MAX_LISTED_IDS])
    return (
        "This call does not identify you as a member of the team. First call a relay tool, such "
        f"as get_messages, with the agent_id that you were given. The valid ids are: {names}."
    )


def _get_member_denial_reason(
    members: Members, agent_id: str, server: str, tool: str, arguments: Mapping[str, Any]
) -> str:
    member = members.get(agent_id)
    if member is None:
        return f'"{agent_id}" is no longer in the team. Stop, and say so.'
    if server == relay.NAME:
        return get_denial_reason(agent_id, member["tools"], tool, arguments)
    # Claude Code replaces dots in a tool's name.
    allowed_tools = [name.replace(".", "_") for name in member["mcp_tools"].get(server, ())]
    return get_allowlist_denial_reason(allowed_tools, tool)


def _record_reviewer(
    roster: Roster,
    conversation: Conversation,
    requester_id: str,
    tool: str,
    arguments: Mapping[str, Any],
) -> None:
    """relay's skill spawns a requested reviewer even if no file declares it."""
    reviewer_id = ""
    if tool == "request_review":
        reviewer_id = str(arguments.get("reviewer", ""))
    elif tool == "send_message" and relay.REVIEW_REQUEST in str(arguments.get("content")):
        import re

        match = re.search(rf"{relay.REVIEW_REQUEST}\s*([\w-]+)", arguments["content"], re.ASCII)
        reviewer_id = match[1] if match else ""
    if relay.is_valid_id(reviewer_id) and reviewer_id not in (requester_id, relay.ORCHESTRATOR_ID):
        roster.add_reviewer(conversation, reviewer_id, requester_id)
