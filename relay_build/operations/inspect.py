"""Selects and describes agents, for `list` and `show`."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict
from unicodedata import normalize

from relay_build.bundle_format import paths
from relay_build.bundle_format.agents import READ_ERRORS, read_agent
from relay_build.bundle_format.documents import ClientPermissions
from relay_build.core.diagnostics import create_bundle_error
from relay_build.core.model import Agent
from relay_build.core.targets import CLIENT_NAMES
from relay_build.render.permissions import describe_client, describe_overrides
from relay_build.runtime.bundle import Bundle

FieldOrigin = TypedDict("FieldOrigin", {"value": Any, "from": str})
_BUNDLE_FILES = {
    **dict.fromkeys(("tools", "mcp_tools", "builtin_tools", "permissions"), paths.TOOLS_FILE),
    "systemPrompt": paths.PROMPT_FILE,
}


def select_tagged_agents(agents: Mapping[str, Agent], tags: Sequence[str]) -> list[Agent]:
    """The agents that have any of `tags`."""

    def normalize_tags(names: Sequence[str]) -> set[str]:
        return {normalize("NFKC", name).casefold() for name in names}

    selected_tags = normalize_tags(tags)
    return [agent for agent in agents.values() if selected_tags & normalize_tags(agent.tags)]


def describe_agent(agent: Agent) -> dict[str, Any]:
    """Every value but the prompt, and the built-in tools that result on each client."""
    permissions: dict[str, ClientPermissions] = {
        client: describe_client(agent, client) for client in CLIENT_NAMES
    }
    return agent.to_document() | {"permissions": permissions}


def describe_fields(agent: Agent) -> dict[str, FieldOrigin]:
    """Each field that is set, with its location in the pool or, for a bundled agent, its file."""
    values = describe_agent(agent) | {"systemPrompt": agent.prompt}
    if agent.origins:
        origins = {key: str(location) for key, location in agent.origins.items()}
        origins["permissions"] = origins["id"]
    else:
        origins = {
            key: paths.get_agent_path(agent.id, _BUNDLE_FILES.get(key, paths.METADATA_FILE))
            for key, value in values.items()
            if value not in (None, {})
        }
    return {key: {"value": values[key], "from": origins[key]} for key in values if key in origins}


def read_bundled_agent(bundle: Bundle, agent_id: str) -> Agent:
    def read_file(name: str) -> bytes | None:
        """None only for a client's file that was not built."""
        path = paths.get_agent_path(agent_id, name)
        return bundle.read_file(path) if name in paths.AGENT_FILES or path in bundle.files else None

    bundle.get_agent(agent_id)
    try:
        agent = read_agent(agent_id, read_file)
        overrides = describe_overrides(agent)
    except READ_ERRORS:
        message = f"the files of agent '{agent_id}' are malformed"
        raise create_bundle_error(bundle.path, message) from None
    return _drop_redundant_allowlists(agent, overrides)


def _drop_redundant_allowlists(agent: Agent, overrides: Mapping[str, object]) -> Agent:
    """An allowlist that was recovered from a launch file may only restate `builtin_tools`."""
    clients = {
        client: {k: v for k, v in settings.items() if k != "builtin_tools" or client in overrides}
        for client, settings in agent.clients.items()
    }
    return agent._replace(clients={name: values for name, values in clients.items() if values})
