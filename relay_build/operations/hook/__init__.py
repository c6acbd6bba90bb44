"""`relay-build hook`: handles the events of a Claude Code plugin.

It runs on each relay call of a subagent, so these modules import no more than an unchanged build.
"""

from __future__ import annotations

import json
import os
import sys

from relay_build.bundle_format.plugin import PLUGIN_CONFIG_FILE
from relay_build.core.diagnostics import BuildError
from relay_build.core.identifiers import is_valid_session_id
from relay_build.operations.hook.conversation import Conversation
from relay_build.operations.hook.enforcement import check_tool_call
from relay_build.operations.hook.roster import SESSION_KEY, load_roster
from relay_build.system.files import read_file
from relay_build.system.paths import iter_ancestor_directories

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relay_build.bundle_format.plugin import PluginConfig

    HookEvent = dict[str, Any]


def run_hook(plugin_directory: str) -> int:
    """Handles the event on stdin. For a status other than 0, the plugin blocks the call."""
    event = json.loads(sys.stdin.buffer.read())
    is_tool_call = event["hook_event_name"] == "PreToolUse"
    handle_event = _decide_tool_call if is_tool_call else _create_context
    try:
        if not _enter_project_root(plugin_directory):
            return 0  # an agent file that was copied out of its project
        config = json.loads(read_file(os.path.join(plugin_directory, PLUGIN_CONFIG_FILE)))
        output = handle_event(event, config, Conversation(event["session_id"]))
    except (BuildError, OSError) as error:
        text = (
            "relay-build cannot load the team, so subagents' calls to relay are denied until this "
            f"is fixed:\n{error.get_first_error() if isinstance(error, BuildError) else error}"
        )
        output = _create_denial(text) if is_tool_call else {"additionalContext": text}
    if output:
        output["hookEventName"] = event["hook_event_name"]
        print(json.dumps({"hookSpecificOutput": output}), flush=True)
    return 0


def _enter_project_root(plugin_directory: str) -> bool:
    """A relative `plugin_directory` is searched for from Claude Code's start directory upwards."""
    for directory in iter_ancestor_directories(os.environ.get("CLAUDE_PROJECT_DIR", ".")):
        if os.path.isabs(plugin_directory) or os.path.isdir(f"{directory}/{plugin_directory}"):
            os.chdir(directory)
            return True
    return False


def _decide_tool_call(
    event: HookEvent, config: PluginConfig, conversation: Conversation
) -> dict[str, str]:
    if "agent_id" not in event and event.get("agent_type") not in config["agent_types"]:
        return {}  # the main conversation
    if denial_reason := check_tool_call(event, config, conversation):
        return _create_denial(denial_reason)
    # An agent file in a packed plugin cannot have the hook that pre-approves its tools.
    return {} if config["members"] is None else {"permissionDecision": "allow"}


def _create_context(
    event: HookEvent, config: PluginConfig, conversation: Conversation
) -> dict[str, str]:
    """Also records the session that the main conversation starts or lists."""
    from relay_build.operations.hook import model_context

    text = ""
    if event["hook_event_name"] == "SubagentStart":
        if agent_id := config["agent_types"].get(event["agent_type"]):
            text = model_context.format_subagent_context(
                load_roster(config, conversation), agent_id
            )
    elif "agent_id" not in event:
        if is_valid_session_id(session_id := str(event["tool_input"].get("session_id") or "")):
            conversation.set_value(SESSION_KEY, session_id)
        if not event["tool_name"].endswith("__start_session"):  # its file is not written yet
            text = model_context.format_orchestrator_context(load_roster(config, conversation))
    return {"additionalContext": text} if text else {}


def _create_denial(reason: str) -> dict[str, str]:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}
