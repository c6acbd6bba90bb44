"""Decides whether an agent may make a call. The proxy, the gateway and the plugin all call it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import Any

BLOCKED_TOOL_NAME = "start_session"  # it would change the session of every other agent


def get_allowlist_denial_reason(allowed_tools: Collection[str], tool: str) -> str:
    """For any server: a message for the model if the call is denied, else ""."""
    if tool in allowed_tools:
        return ""
    return f"You may not call {tool}. Your tools are: {', '.join(sorted(allowed_tools)) or 'none'}."


def get_denial_reason(
    agent_id: str, allowed_tools: Collection[str] | None, tool: str, arguments: Mapping[str, Any]
) -> str:
    """For relay: a message for the model if the call is denied, else ""."""
    if allowed_tools is None:
        return f'"{agent_id}" is no longer in the team, or its bundle is corrupt. Stop, and say so.'
    if tool == BLOCKED_TOOL_NAME:
        return f"{tool} is not available: the team's session is already running. Continue in it."
    if reason := get_allowlist_denial_reason(allowed_tools, tool):
        return reason
    # For read_memory and write_memory, agent_id selects the memory; absent, the project's.
    if tool == "read_memory" or arguments.get("agent_id", agent_id) == agent_id:
        return ""
    if tool == "write_memory":
        return (
            f'You may write only your own memory, with agent_id "{agent_id}", '
            "or the project's, with no agent_id."
        )
    return (
        f'You are "{agent_id}" and cannot act as another agent. Retry with agent_id "{agent_id}".'
    )
