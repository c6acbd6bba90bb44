"""tools.json, from which every report of permissions is derived."""

import json
from collections.abc import Iterable

from relay_build.bundle_format.agents import (
    READ_ERRORS,
    FileReader,
    create_agent,
    recover_client_settings,
)
from relay_build.bundle_format.documents import ClientPermissions, ToolsDocument
from relay_build.clients.permissions import BUILTIN_PREFIX, get_effective_permissions
from relay_build.core import relay
from relay_build.core.model import Agent
from relay_build.core.servers import ProjectSettings
from relay_build.core.targets import CLIENT_NAMES


def create_tools_document(agent: Agent, settings: ProjectSettings) -> ToolsDocument:
    permissions = get_effective_permissions(agent, None)
    servers = {name: list(tools) for name, tools in permissions.mcp_tools.items()}
    allowed_tools = servers.pop(relay.NAME, [])
    denied_tools = set(settings.servers[relay.NAME].tools or ()).difference(allowed_tools)
    document: ToolsDocument = {"allow": allowed_tools, "deny": sorted(denied_tools)}
    if servers:
        document["servers"] = servers
    if agent.builtin_tools is not None:
        document["builtin"] = list(agent.builtin_tools)
    if overrides := describe_overrides(agent):
        document["clients"] = overrides
    return document


def describe_client(agent: Agent, client: str) -> ClientPermissions:
    permissions = get_effective_permissions(agent, client)
    return {"builtin": list(permissions.capabilities), "tools": permissions.list_builtin_names()}


def describe_overrides(agent: Agent) -> dict[str, ClientPermissions]:
    """The permissions on each client whose settings change what `builtin_tools` would give."""
    overrides = {}
    for client in agent.clients:
        actual = describe_client(agent, client)
        default = describe_client(agent._replace(clients={}), client)
        if set(actual["tools"]) != set(default["tools"]):
            overrides[client] = actual
    return overrides


def list_permission_names(agent: Agent, client: str | None = None) -> list[str]:
    """The display name of each MCP tool and built-in capability."""
    permissions = get_effective_permissions(agent, client)
    return permissions.list_mcp_names() + [BUILTIN_PREFIX + n for n in permissions.capabilities]


def map_permissions_to_clients(agent: Agent) -> dict[str, tuple[str, ...]]:
    """Each of `list_permission_names` that `agent` has on any client, with those clients."""
    default_names = list_permission_names(agent)
    if not agent.clients:
        return dict.fromkeys(default_names, CLIENT_NAMES)
    clients: dict[str, tuple[str, ...]] = {}
    for client in CLIENT_NAMES:
        names = list_permission_names(agent, client) if client in agent.clients else default_names
        for name in names:
            clients[name] = (*clients.get(name, ()), client)
    return clients


def compare_tools_documents(
    old: ToolsDocument | None, new: ToolsDocument | None
) -> tuple[list[str], list[str]]:
    """(gains, losses). None stands for an agent that does not exist."""
    overridden = {client for side in (old, new) if side for client in side.get("clients", ())}
    clients = overridden.intersection(CLIENT_NAMES)
    old_names, new_names = _collect_names(old, clients), _collect_names(new, clients)
    return sorted(new_names - old_names), sorted(old_names - new_names)


def compare_tools_files(
    old_data: bytes | None, new_data: bytes | None, read_old_file: FileReader | None = None
) -> tuple[list[str], list[str]]:
    """(gains, losses). If `old_data` is unreadable, every permission counts as a gain."""
    new = json.loads(new_data) if new_data else None
    try:
        old = json.loads(old_data or b"")
        if read_old_file and "clients" not in old:
            metadata = {"clients": recover_client_settings(read_old_file)}
            old["clients"] = describe_overrides(create_agent(old, metadata))
        return compare_tools_documents(old, new)
    except READ_ERRORS:
        return compare_tools_documents(None, new)


def _collect_names(document: ToolsDocument | None, clients: Iterable[str]) -> set[str]:
    if document is None:
        return set()
    agent = create_agent(document)
    names = set(list_permission_names(agent))
    if not get_effective_permissions(agent, None).is_restricted:
        names.add(f"{BUILTIN_PREFIX}*")
    for client in clients:
        entry = document.get("clients", {}).get(client) or describe_client(agent, client)
        names.update(f"{client}:{tool}" for tool in entry["tools"])
    return names
