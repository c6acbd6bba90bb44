"""Converts an agent's files to the command that starts its client."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from relay_build.bundle_format import paths
from relay_build.bundle_format.documents import EscapeMode, LaunchDocument, ServerEntry
from relay_build.bundle_format.proxy_arguments import (
    GATEWAY_SECRET_VARIABLE,
    PROJECT_ROOT_VARIABLE,
    format_endpoint,
)
from relay_build.bundle_format.servers import is_proxy_entry, read_server_entry
from relay_build.clients import get_adapter, get_launcher
from relay_build.clients.checks import check_arguments, check_version
from relay_build.clients.protocol import LaunchSetup
from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, Diagnostic, create_build_error
from relay_build.core.model import FileContents
from relay_build.core.references import expand_references, list_required_variables
from relay_build.core.servers import McpServerConfig
from relay_build.runtime.gateway.address import (
    get_compiled_gateway_url,
    get_proxy_bypass_variables,
)
from relay_build.runtime.gateway.connection import GatewayConnection
from relay_build.runtime.launch_directory import (
    LaunchDirectory,
    directory_lock,
    get_launch_directory,
)
from relay_build.runtime.memory import format_memory_section
from relay_build.runtime.proxy.entries import check_entry
from relay_build.runtime.relay_process import get_relay_directories
from relay_build.runtime.upstream import find_project_root
from relay_build.system import writes
from relay_build.system.executables import prepare_command
from relay_build.system.paths import convert_to_filesystem_string

ESCAPE_FUNCTIONS: dict[EscapeMode | None, Callable[[str], str]] = {
    None: str,
    EscapeMode.JSON: lambda text: json.dumps(text)[1:-1].replace("{", "\\u007b"),
    EscapeMode.DOLLAR: lambda text: text.replace("$", "\\$"),
}


class LaunchCommand(NamedTuple):
    """For `subprocess.run(argv, env=env)`. `env` is the complete environment."""

    argv: list[str]
    env: dict[str, str]

    def __repr__(self) -> str:  # the environment contains secrets
        return f"LaunchCommand(argv={self.argv!r}, env=...)"


@dataclass(frozen=True, repr=False)
class LaunchRequest:
    """`files` are the agent's four files and those of `client`, by their paths in a bundle."""

    files: FileContents
    agent_id: str
    client: str
    relay_server: McpServerConfig  # its `env` may move the memory directory
    arguments: Sequence[str] = ()
    include_memory: bool = True
    connection: GatewayConnection | None = None
    default_variables: Mapping[str, str] = field(default_factory=dict)
    bundle_path: str = ""

    @property
    def servers(self) -> dict[str, ServerEntry]:
        path = paths.get_agent_path(self.agent_id, paths.MCP_CONFIG_FILE)
        return dict(json.loads(self.files[path])["mcpServers"])


@dataclass(frozen=True, repr=False)
class PreparedLaunch:
    request: LaunchRequest
    directory: LaunchDirectory
    document: LaunchDocument
    variables: Mapping[str, str]

    @property
    def argv(self) -> list[str]:
        """Without the user's arguments."""
        arguments = map(convert_to_filesystem_string, self.document["argv"])
        root = self.directory.bundle_root
        return [argument.replace(paths.BUNDLE_PLACEHOLDER, root) for argument in arguments]

    def find_errors(self) -> list[Diagnostic]:
        """Most clients silently skip a server that they cannot start or reach."""
        request, errors = self.request, list[Diagnostic]()
        checks: list[Callable[[], None]] = [
            partial(check_entry, name, entry, self.variables)
            for name, entry in request.servers.items()
        ]
        checks.append(partial(_check_relay_entry, request))
        checks.append(partial(check_version, request.client, self.variables))
        if request.connection:
            checks.append(request.connection.check_access)
        for run_check in checks:
            try:
                run_check()
            except BuildError as error:
                errors += error.diagnostics
        return errors

    def create_command(self) -> LaunchCommand:
        """Call it only if `find_errors` finds none."""
        request, root = self.request, self.directory.bundle_root
        env, values = dict(self.variables), {**self.variables, paths.BUNDLE_VARIABLE: root}
        for name, value in self.document["env"].items():
            escape = ESCAPE_FUNCTIONS[self.document["escape"].get(name)]
            env[name] = expand_references(convert_to_filesystem_string(value), values, escape)
        env["PATH"] = os.pathsep.join([self.directory.bin_directory, env.get("PATH") or os.defpath])
        client_directory = Path(root, paths.get_agent_path(request.agent_id, request.client))
        with directory_lock:
            setup = get_launcher(request.client).plan_launch(client_directory, self.argv, env)
            _write_setup(setup)
        argv = [*(setup.argv or self.argv), *request.arguments]
        return LaunchCommand(*prepare_command(argv, {**env, **setup.env}))


def prepare_launch(request: LaunchRequest) -> PreparedLaunch:
    """Writes the private copy of the agent's files. Raises BuildError for a rejected argument."""
    files, agent_id = request.files, request.agent_id
    variables = {**request.default_variables, **build_agent_environment(request.connection)}
    compiled_url = get_compiled_gateway_url(request.servers.get(relay.NAME, {}))
    if request.connection and compiled_url:
        old_endpoint = format_endpoint(compiled_url, agent_id).encode()
        new_endpoint = request.connection.endpoint.encode()
        files = {path: data.replace(old_endpoint, new_endpoint) for path, data in files.items()}
    static_files, directories = files, None
    if request.include_memory:
        directories = _find_memory_directories(request.relay_server, variables)
    if directories and (memory := format_memory_section(*directories, agent_id)):
        files = {**files, **get_adapter(request.client).append_prompt(files, agent_id, memory)}
    document = json.loads(files[paths.get_agent_path(agent_id, request.client, paths.LAUNCH_FILE)])
    check_arguments(request.client, request.arguments, document["argv"])
    key = (request.bundle_path, agent_id, request.client, directories)
    directory = get_launch_directory(key, static_files, files)
    return PreparedLaunch(request, directory, document, variables)


def build_agent_environment(connection: GatewayConnection | None) -> dict[str, str]:
    """With the gateway's secret, an agent could derive every other agent's token."""
    variables = dict(os.environ)
    if connection:
        variables |= connection.variables | get_proxy_bypass_variables(connection.url, variables)
    variables.pop(GATEWAY_SECRET_VARIABLE, None)
    return variables


def _write_setup(setup: LaunchSetup) -> None:
    for path in setup.directories:
        writes.create_directories(str(path))
    for path, data in sorted(setup.files.items(), reverse=True):  # Gemini's N.md imports N+1.md
        writes.create_directories(str(path.parent))
        writes.replace_file(str(path), data, flush=False)
    for link, target in setup.symlinks.items():
        with suppress(FileExistsError):  # from an earlier launch of the same agent
            writes.create_symlink(str(link), str(target))


def _find_memory_directories(
    relay_server: McpServerConfig, variables: Mapping[str, str]
) -> tuple[str, str]:
    """The project root and RELAY_DIR, as relay would receive them."""
    root = find_project_root(variables)
    env = {**variables, PROJECT_ROOT_VARIABLE: root}
    env |= {
        name: expand_references(value, env)
        for name, value in relay_server.env.items()
        if env.keys() >= set(list_required_variables([value]))  # a gateway's host may set others
    }
    return get_relay_directories(env, root)


def _check_relay_entry(request: LaunchRequest) -> None:
    """Without the proxy or the gateway, a client would not join the team or run the hooks."""
    entry = request.servers.get(relay.NAME)
    if not entry or get_compiled_gateway_url(entry):
        return
    if read_server_entry(entry).url:
        if request.connection:
            message = f"{request.client} would connect to the url in [servers.relay], not a gateway"
            raise create_build_error(message, "remove that url, or do not use a gateway")
    elif not is_proxy_entry(entry):
        facts = request.files[paths.get_agent_path(request.agent_id, paths.METADATA_FILE)]
        if request.connection or any(json.loads(facts)["hooks"].values()):
            action = "join a gateway" if request.connection else "run the agent's hooks"
            message = (
                f"version 0.1 built this bundle, and its {request.client} files cannot {action}"
            )
            raise create_build_error(message, "build it again", request.bundle_path)
