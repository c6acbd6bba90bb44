"""Resolves a server's settings to a process or an endpoint, and checks that it can start."""

from __future__ import annotations

import os
import re

from relay_build.bundle_format.proxy_arguments import (
    GATEWAY_SECRET_VARIABLE,
    GATEWAY_URL_VARIABLE,
    PROJECT_ROOT_VARIABLE,
    RELAY_HOME_VARIABLE,
    TOKEN_VARIABLE,
    ProxyConfig,
    format_endpoint,
)
from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, Diagnostic, create_build_error
from relay_build.core.project_paths import POOL_FILES, SETTINGS_FILE
from relay_build.core.references import expand_references, list_required_variables
from relay_build.runtime.gateway.address import parse_gateway_url
from relay_build.runtime.relay_process import configure_relay, find_relay_home
from relay_build.system.child_process import ProcessSpec
from relay_build.system.executables import find_executable
from relay_build.system.paths import iter_ancestor_directories

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from relay_build.core.servers import McpServerConfig

# Neither an upstream server nor a hook may act as an agent on the gateway.
WITHHELD_VARIABLES = (GATEWAY_SECRET_VARIABLE, TOKEN_VARIABLE)
VARIABLE_HINTS = {
    RELAY_HOME_VARIABLE: "install relay's Claude Code plugin, "
    "or set it to a checkout of github.com/custardcream98/relay",
    TOKEN_VARIABLE: "`relay-build token ID`, where the gateway runs, prints it",
}


class Endpoint:
    """A remote server. `url` and `headers` may contain secrets."""

    is_gateway = False

    def __init__(self, url: str, headers: Mapping[str, str], is_sse: bool) -> None:
        self.url = url
        self.headers = headers
        self.is_sse = is_sse


def resolve_upstream(config: ProxyConfig, variables: Mapping[str, str]) -> ProcessSpec | Endpoint:
    if config.agent_id and variables.get(GATEWAY_URL_VARIABLE):
        return _resolve_gateway(config.agent_id, variables)
    if config.command:
        return resolve_process(config.server, config, variables)
    return _resolve_endpoint(config, variables)


def resolve_process(
    name: str, server: McpServerConfig | ProxyConfig, variables: Mapping[str, str]
) -> ProcessSpec:
    """Raises BuildError for a missing variable, directory, command or script."""
    values = dict(variables)
    root = find_project_root(values)
    if values.pop(PROJECT_ROOT_VARIABLE, ""):
        values[PROJECT_ROOT_VARIABLE] = root
    if name == relay.NAME:
        values.pop(RELAY_HOME_VARIABLE, None)
        if home := find_relay_home(variables, root):
            values[RELAY_HOME_VARIABLE] = home
    check_variables(name, server.list_strings(), values)
    command, *arguments = (expand_references(s, values) for s in (server.command, *server.args))
    cwd = os.path.abspath(os.path.join(root, expand_references(server.cwd, values)))
    env = values | {key: expand_references(value, values) for key, value in server.env.items()}
    env = {key: value for key, value in env.items() if key not in WITHHELD_VARIABLES}

    executable = find_executable(command, env.get("PATH"), cwd)
    script = arguments[0] if arguments and _is_script_argument(command, arguments[0]) else ""
    missing_path = ""  # as the settings spell it: an expanded value may be a secret
    if not os.path.isdir(cwd):
        missing_path = f"the directory {server.cwd or root}"
    elif not executable:
        missing_path = server.command
    elif script and not os.path.isfile(os.path.join(cwd, script)):
        missing_path = server.args[0]
    if missing_path or not executable:
        hint = f"check [servers.{name}] in {SETTINGS_FILE}, and the variables that it uses"
        raise create_build_error(f"the server '{name}' needs {missing_path}, not found", hint)
    spec = ProcessSpec([executable, *arguments], env, cwd)
    return configure_relay(spec, root) if name == relay.NAME else spec


def find_project_root(variables: Mapping[str, str]) -> str:
    """RELAY_PROJECT_ROOT, else the project around the working directory, else that directory."""
    if root := variables.get(PROJECT_ROOT_VARIABLE):
        return os.path.abspath(root)
    for directory in iter_ancestor_directories(os.getcwd()):
        paths = (os.path.join(directory, path) for path in (*POOL_FILES, SETTINGS_FILE))
        if os.path.basename(directory) != ".relay" and any(map(os.path.isfile, paths)):
            return directory
    return os.getcwd()


def check_variables(server_name: str, strings: Iterable[str], variables: Mapping[str, str]) -> None:
    if names := [name for name in list_required_variables(strings) if name not in variables]:
        raise BuildError(
            *(
                Diagnostic(
                    f"{name} is not set, and the server '{server_name}' needs it",
                    VARIABLE_HINTS.get(name, f"export {name} first"),
                )
                for name in names
            )
        )


def create_missing_extra_error(feature: str, extra: str) -> BuildError:
    hint = f'in a clone of relay-build, run: pip install ".[{extra}]"'
    return create_build_error(f"{feature} needs the extra `{extra}`", hint)


def _resolve_gateway(agent_id: str, variables: Mapping[str, str]) -> Endpoint:
    config = ProxyConfig(
        server=relay.NAME,
        url=format_endpoint(parse_gateway_url(variables[GATEWAY_URL_VARIABLE]), agent_id),
        headers={"Authorization": f"Bearer ${{{TOKEN_VARIABLE}}}"},
    )
    endpoint = _resolve_endpoint(config, {k: value for k, value in variables.items() if value})
    endpoint.is_gateway = True
    return endpoint


def _resolve_endpoint(config: ProxyConfig, variables: Mapping[str, str]) -> Endpoint:
    from importlib.util import find_spec

    if config.needs_oauth and "authorization" not in map(str.lower, config.headers):
        message = f"the server '{config.server}' needs an OAuth login, which the proxy cannot do"
        hint = "set `headers.Authorization`, or start the agent with `relay-build run`"
        raise create_build_error(message, hint)
    check_variables(config.server, config.list_strings(), variables)
    url = expand_references(config.url, variables)
    if not url.startswith(("http://", "https://")):
        message = f"the URL {config.url} of the server '{config.server}' is not http:// or https://"
        raise create_build_error(message)
    if not find_spec("mcp"):
        raise create_missing_extra_error(f"the remote server '{config.server}'", "http")
    # A variable that was read from a file may end in a line break, which no header may contain.
    headers = {k: expand_references(text, variables).strip() for k, text in config.headers.items()}
    return Endpoint(url, headers, config.is_sse)


def _is_script_argument(command: str, argument: str) -> bool:
    """For a command such as npx, `name.js` is a package rather than a path."""
    is_interpreter = os.path.basename(command).startswith(("node", "python"))
    is_path = is_interpreter or argument.startswith(".") or os.path.isabs(argument)
    return is_path and bool(re.fullmatch(r"[^-].*\.([cm]?js|py)", argument))
