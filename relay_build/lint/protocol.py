"""Rules about whether a team can follow the protocol of relay's skill."""

from pathlib import Path

from relay_build.core import relay
from relay_build.lint.prompts import RuleResults
from relay_build.pipeline.loader import LoadedProject

# tool -> a tool that it requires, and the step of the protocol that needs the latter
_PREREQUISITES = (
    ("submit_review", "request_review", "obtain a review_id, which only the requester receives"),
    ("submit_review", "get_artifact", "read the artifact to review"),
    ("claim_task", "update_task", "mark its task done"),
)


def find_missing_protocol_tools(loaded: LoadedProject) -> RuleResults:
    agents = [agent for agent in loaded.team.agents.values() if agent.tools]
    has_reviewer = any("submit_review" in agent.tools for agent in agents)
    for agent in agents:
        location = agent.origins["tools"]
        for tool, required_tool, step in _PREREQUISITES:
            if tool in agent.tools and required_tool not in agent.tools:
                yield location, agent.id, f"has {tool}, but no {required_tool} to {step}"
        if "send_message" not in agent.tools:
            yield location, agent.id, "has no send_message to declare `end:` to the orchestrator"
        if "request_review" in agent.tools and not has_reviewer:
            yield location, agent.id, "has request_review, but no agent has submit_review"


def find_unwritable_memory(loaded: LoadedProject) -> RuleResults:
    """The skill tells an agent to call write_memory while it has no memory to read."""
    root = Path(loaded.project.root)
    if _has_content(root / relay.PROJECT_MEMORY_FILE):
        return
    for agent in loaded.team.agents.values():
        if (
            agent.tools
            and "write_memory" not in agent.tools
            and not _has_content(root / relay.AGENT_MEMORY_FILE.format(agent.id))
        ):
            message = "has no write_memory, which relay's skill tells it to call in a first session"
            yield agent.origins["tools"], agent.id, message


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
