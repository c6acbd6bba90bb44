"""The context that the hook adds for the orchestrator and for installed agents."""

from relay_build.operations.hook.roster import Roster

GENERAL_PURPOSE_TYPE = "general-purpose"


def format_orchestrator_context(roster: Roster) -> str:
    """Says which subagent_type to spawn for each member of the team."""
    lines = [
        "relay-build has installed this pool's agents as subagent types, each with its system "
        "prompt, model and tools. Each time that you spawn or re-spawn an agent, pass its "
        'subagent_type, and start the prompt with "Your agent_id is <id>." Leave out its '
        "systemPrompt and validate_prompt, but add the memory, protocol and task as usual. "
        "A pool agent's subagent_type is its id."
    ]
    for agent_id, member in roster.team.items():
        agent_type = _find_agent_type(roster, agent_id)
        is_installed = roster.config["session"] and agent_type == agent_id
        if agent_type is None or (member["has_own_prompt"] and not is_installed):
            agent_type = agent_type or GENERAL_PURPOSE_TYPE
            lines.append(f'- {agent_id}: subagent_type "{agent_type}"; include its systemPrompt')
        elif roster.session is not None or agent_type != agent_id:
            lines.append(f'- {agent_id}: subagent_type "{agent_type}"')
    lines.append(
        "For a requested reviewer outside the team, pass the subagent_type of the pool agent with "
        "that id, or else the requester's."
    )
    return "\n".join(lines)


def format_subagent_context(roster: Roster, installed_id: str) -> str:
    """Adds what a prompt that was compiled from the pool cannot contain."""
    paragraphs = []
    agent_ids = list(roster.get_candidates(installed_id))
    if agent_ids and agent_ids != [installed_id]:
        paragraphs.append(
            f"Your system prompt is shared by these agents: {', '.join(agent_ids)}. Your agent_id "
            "is the one that your first message assigns, even if the system prompt names another."
        )
    if roster.session:
        lines = [
            " ".join(f"- {agent_id} ({member['name']}) {member['description']}".split())
            for agent_id, member in roster.session.items()
        ]
        paragraphs.append("\n".join(["The team of this session:", *lines]))
    return "\n\n".join(paragraphs)


def _find_agent_type(roster: Roster, agent_id: str) -> str | None:
    base_id = roster.team[agent_id]["base_id"]
    # Unless a session is installed, a type with a session agent's id is another agent.
    candidates = (agent_id, base_id) if roster.config["session"] else (base_id,)
    return next((name for name in candidates if name in roster.config["agent_types"]), None)
