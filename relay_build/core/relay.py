"""Constants of relay 0.20.4."""

NAME = "relay"
PLUGIN_SERVER_NAME = "plugin_relay_relay"  # its name in Claude Code, if installed as a plugin
COMMAND = "node"
ARGS = ("${RELAY_HOME}/packages/server/dist/index.js",)
POOL_FILES = (".relay/agents.pool.yml", "agents.pool.yml")
SESSION_FILE = ".relay/session-agents-{}.yml"
VARIABLES = ("DASHBOARD_PORT", "RELAY_DIR", "RELAY_PROJECT_ROOT", "RELAY_SESSION_ID")
MANDATORY_BLOCKS = ("on_each_spawn", "declaring_end", "core_rules")
PROJECT_MEMORY_FILE = ".relay/memory/project.md"
AGENT_MEMORY_FILE = ".relay/memory/agents/{}.md"
ORCHESTRATOR_ID = "orchestrator"  # the agent_id of the conversation that runs relay's skill
REVIEW_REQUEST = "Review requested:"  # in a message, makes the skill spawn the id that follows

ORCHESTRATOR_TOOLS = (
    "get_orchestrator_state",
    "save_orchestrator_state",
    "save_session_summary",
    "start_session",
)
TOOLS = (
    *ORCHESTRATOR_TOOLS,
    "append_memory",
    "broadcast_thinking",
    "claim_task",
    "create_task",
    "get_all_tasks",
    "get_artifact",
    "get_messages",
    "get_server_info",
    "get_session_summary",
    "list_agents",
    "list_pool_agents",
    "list_sessions",
    "post_artifact",
    "read_memory",
    "request_review",
    "send_message",
    "submit_review",
    "update_task",
    "write_memory",
)
REMOVED_TOOL_REPLACEMENTS = {
    "get_my_tasks": "get_all_tasks",
    "get_ready_tasks": "get_all_tasks",
    "get_team_status": "get_all_tasks",
}

ID_RULE = "an id is 1 to 64 letters, digits, '_' or '-'"


def is_valid_id(text: str, max_length: int = 64) -> bool:
    alphanumeric = text.replace("_", "a").replace("-", "a")
    return len(text) <= max_length and alphanumeric.isascii() and alphanumeric.isalnum()
