"""Reads a bundle from a directory or an archive, checking each file against the manifest."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

from relay_build.bundle_format import paths
from relay_build.bundle_format.manifest import ManifestDocument, parse_manifest
from relay_build.core import relay
from relay_build.core.diagnostics import (
    BuildError,
    BundleError,
    create_bundle_error,
    format_spelling_hint,
)
from relay_build.system.files import DirectoryReader, compute_digest
from relay_build.system.paths import get_relative_path

if TYPE_CHECKING:
    from relay_build.bundle_format.documents import AgentDocument, McpConfigDocument, ToolsDocument
    from relay_build.runtime.gateway.connection import GatewayConnection
    from relay_build.runtime.gateway.supervisor import Gateway
    from relay_build.runtime.launch import LaunchCommand
    from relay_build.runtime.storage import ZipStorage
    from relay_build.system.paths import StrPath


class FileProblem(StrEnum):
    NOT_ALLOWED = "not a valid path in a bundle"
    UNLISTED = "not in the manifest"
    MISSING = "missing"
    CHANGED = "changed"
    UNREADABLE = "unreadable"


def open_bundle(path: StrPath) -> Bundle:
    """Opens a bundle directory or archive. Reads the manifest now, and other files on demand."""
    bundle_path = os.path.abspath(path)
    storage: DirectoryReader | ZipStorage
    if os.path.isdir(bundle_path):
        storage = DirectoryReader(bundle_path)
    else:
        from relay_build.runtime.storage import open_archive

        storage = open_archive(bundle_path)
    manifest_data = _read_unverified_file(storage, bundle_path, paths.MANIFEST_FILE) or b""
    if not (manifest := parse_manifest(manifest_data, bundle_path)):
        message = f"not a bundle: {paths.MANIFEST_FILE} is missing or invalid"
        hint = "run `relay-build`; it also repairs a manifest after a merge"
        raise create_bundle_error(bundle_path, message, hint)
    return Bundle(bundle_path, storage, manifest, manifest_data)


class Bundle(Mapping[str, "BundledAgent"]):
    """Agents by id, as the manifest listed them when the bundle was opened."""

    def __init__(
        self,
        path: str,
        storage: DirectoryReader | ZipStorage,
        manifest: ManifestDocument,
        manifest_data: bytes,
    ) -> None:
        self.path = path
        self.manifest_data = manifest_data
        self.files = manifest["files"]
        self.gateway: Gateway | None = None  # inside start_gateway()
        self._agents = manifest["agents"]
        self._storage = storage

    def __getitem__(self, agent_id: str) -> BundledAgent:
        if agent_id not in self._agents:
            raise KeyError(agent_id)
        return BundledAgent(self, agent_id)

    def __iter__(self) -> Iterator[str]:
        return iter(self._agents)

    def __len__(self) -> int:
        return len(self._agents)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        if not isinstance(self._storage, DirectoryReader):
            self._storage.close()

    def get_agent(self, agent_id: str) -> BundledAgent:
        """Unlike indexing, raises BundleError with a suggestion."""
        if agent_id not in self._agents:
            hint = format_spelling_hint(agent_id, self) or "`relay-build list --bundle` shows them"
            raise create_bundle_error(self.path, f"the bundle has no agent '{agent_id}'", hint)
        return self[agent_id]

    @contextmanager
    def start_gateway(
        self, *, host: str = "127.0.0.1", port: int = 0, allowed_hosts: Sequence[str] = ()
    ) -> Iterator[Gateway]:
        """Runs one relay, which `mcp_servers()` and `launch()` of this bundle's agents join."""
        from relay_build.runtime.gateway.supervisor import run_bundle_gateway

        previous_gateway = self.gateway
        with run_bundle_gateway(self, host, port, allowed_hosts) as self.gateway:
            try:
                yield self.gateway
            finally:
                self.gateway = previous_gateway

    def read_file(self, path: str) -> bytes:
        """Raises BundleError unless the file matches the manifest."""
        data, problem = self._check_file(path)
        if problem:
            hint = "if the bundle was rebuilt since it was opened, open it again"
            raise create_bundle_error(self.path, f"{path} is {problem}", hint)
        return data

    def verify(self) -> dict[str, FileProblem]:
        """The problem of every file that does not match the manifest, by path."""
        expected = [paths.get_agent_path(name, file) for name in self for file in paths.AGENT_FILES]
        if isinstance(self._storage, DirectoryReader):  # it may also hold the user's own files
            for directory, _, names in os.walk(os.path.join(self.path, paths.AGENTS_DIRECTORY)):
                prefix = get_relative_path(directory, self.path)
                expected += filter(paths.is_generated_agent_path, (f"{prefix}/{n}" for n in names))
        else:
            expected += self._storage.archive.namelist()
        problems = {}
        for path in sorted({*self.files, *expected} - {paths.MANIFEST_FILE}):
            try:
                problems[path] = None if path.endswith("/") else self._check_file(path)[1]
            except BundleError:
                problems[path] = FileProblem.UNREADABLE
        return {path: problem for path, problem in problems.items() if problem}

    def _check_file(self, path: str) -> tuple[bytes, FileProblem | None]:
        if not paths.is_allowed_path(path):
            return b"", FileProblem.NOT_ALLOWED
        if path not in self.files:
            return b"", FileProblem.UNLISTED
        if (data := _read_unverified_file(self._storage, self.path, path)) is None:
            return b"", FileProblem.MISSING
        return data, None if compute_digest(data) == self.files[path] else FileProblem.CHANGED


class BundledAgent:
    """One agent. Each attribute reads its file on first access."""

    def __init__(self, bundle: Bundle, agent_id: str) -> None:
        self.bundle = bundle
        self.id = agent_id

    def __repr__(self) -> str:
        return f"<agent {self.id} of {self.bundle.path}>"

    @cached_property
    def system_prompt(self) -> str:
        return self._read_file(paths.PROMPT_FILE).decode()

    @cached_property
    def tools(self) -> ToolsDocument:
        """tools.json: `allow` and `deny` and, if the pool sets them, `servers` and `builtin`."""
        return cast("ToolsDocument", json.loads(self._read_file(paths.TOOLS_FILE)))

    @cached_property
    def mcp_config(self) -> McpConfigDocument:
        """mcp.json, with its ${VAR} references."""
        return cast("McpConfigDocument", json.loads(self._read_file(paths.MCP_CONFIG_FILE)))

    @cached_property
    def facts(self) -> AgentDocument:
        """agent.json: name, emoji, description, tags, hooks and other metadata."""
        return cast("AgentDocument", json.loads(self._read_file(paths.METADATA_FILE)))

    @property
    def grants(self) -> dict[str, list[str]]:
        """Server -> the tools that the agent may call on it."""
        grants = {relay.NAME: self.tools["allow"], **self.tools.get("servers", {})}
        return {server: tools for server, tools in grants.items() if tools}

    def mcp_servers(self) -> dict[str, dict[str, Any]]:
        """The servers of `mcp_config`, ready to start. Each exposes only the agent's tools."""
        from relay_build.runtime.gateway.address import get_compiled_gateway_url
        from relay_build.runtime.launch import build_agent_environment
        from relay_build.runtime.proxy.entries import create_gateway_entry, resolve_entry

        connection = self._find_connection()
        variables, servers = build_agent_environment(connection), {}
        for name, entry in self.mcp_config["mcpServers"].items():
            if connection and name == relay.NAME and get_compiled_gateway_url(entry):
                servers[name] = create_gateway_entry(connection)
            else:
                grants, hooks = self.grants[name], self.facts["hooks"]
                servers[name] = resolve_entry(name, entry, self.id, grants, hooks, variables)
        return servers

    def launch(
        self, client: str, arguments: Sequence[str] = (), *, memory: bool = True
    ) -> LaunchCommand:
        """The `argv` and complete `env` that start `client` as this agent, from a private copy.

        `arguments` are checked, and appended. `memory` appends relay's notes to the prompt.
        """
        from relay_build.runtime.gateway.settings import read_gateway_settings
        from relay_build.runtime.launch import LaunchRequest, prepare_launch

        if isinstance(arguments, str):
            raise TypeError("arguments must be a sequence of strings, not one string")
        request = LaunchRequest(
            self.read_launch_files(client),
            self.id,
            client,
            read_gateway_settings(self.bundle, self.id).relay_server,
            arguments,
            memory,
            self._find_connection(),
            bundle_path=self.bundle.path,
        )
        if errors := (launch := prepare_launch(request)).find_errors():
            raise BuildError(*errors)
        return launch.create_command()

    def read_launch_files(self, client: str) -> dict[str, bytes]:
        """The agent's own files and those for `client`, by path."""
        if paths.get_agent_path(self.id, client, paths.LAUNCH_FILE) not in self.bundle.files:
            message = f"agent '{self.id}' has no files for {client}"
            raise create_bundle_error(self.bundle.path, message, f"build it with --target {client}")
        client_prefix = paths.get_agent_path(self.id, client, "")
        selected_paths = [path for path in self.bundle.files if path.startswith(client_prefix)]
        selected_paths += [paths.get_agent_path(self.id, name) for name in paths.AGENT_FILES]
        return {path: self.bundle.read_file(path) for path in selected_paths}

    def _find_connection(self) -> GatewayConnection | None:
        from relay_build.runtime.gateway.connection import GatewayConnection
        from relay_build.runtime.gateway.discovery import find_bundle_connection

        if not (entry := self.mcp_config["mcpServers"].get(relay.NAME)):
            return None
        if gateway := self.bundle.gateway:
            return GatewayConnection(gateway.url, self.id, gateway.get_token(self.id))
        return find_bundle_connection(self.id, entry, self.bundle.path)

    def _read_file(self, name: str) -> bytes:
        return self.bundle.read_file(paths.get_agent_path(self.id, name))


def _read_unverified_file(
    storage: DirectoryReader | ZipStorage, bundle_path: str, path: str
) -> bytes | None:
    try:
        return storage.read_file(path)
    except BuildError as error:
        raise BundleError(*error.diagnostics) from None
    except OSError as error:
        raise create_bundle_error(bundle_path, f"cannot read {path}: {error.strerror}") from error
