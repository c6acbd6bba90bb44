"""Finds and starts relay, for the proxy and for the gateway."""

from __future__ import annotations

import json
import os
from pathlib import Path

from relay_build.bundle_format.proxy_arguments import PROJECT_ROOT_VARIABLE, RELAY_HOME_VARIABLE
from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, create_build_error
from relay_build.system.child_process import ChildProcess, ProcessSpec, start_child_process
from relay_build.system.paths import PACKAGE_DIRECTORY, get_home_directory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

PRELOAD_PATH = os.path.join(PACKAGE_DIRECTORY, "runtime", "preload.mjs")
RUNTIMES_WITHOUT_PRELOAD = ("bun", "bunx", "deno")
CONTAINER_PROGRAMS = ("docker", "docker-compose", "nerdctl", "podman")
CONTAINER_SUBCOMMANDS = ("run", "exec")  # both take --env
HOOK_AGENTS_VARIABLE = "RELAY_BUILD_HOOK_AGENTS"


def find_relay_home(variables: Mapping[str, str], project_root: str = "") -> str | None:
    """RELAY_HOME, or else where Claude Code installed relay's plugin, whose path has a version."""
    if home := variables.get(RELAY_HOME_VARIABLE):
        return os.path.abspath(home)
    try:
        directory = variables.get("CLAUDE_CONFIG_DIR") or f"{get_home_directory()}/.claude"
        with open(os.path.join(directory, "plugins", "installed_plugins.json"), "rb") as file:
            plugins = json.load(file)["plugins"]
        # A plugin's key is NAME@MARKETPLACE, and it has one record for each scope.
        records = [r for key in plugins if key.split("@")[0] == relay.NAME for r in plugins[key]]
        records.sort(key=lambda r: (r.get("projectPath") != project_root, "projectPath" in r))
        homes: list[str] = [record["installPath"] for record in records]
        return next((home for home in homes if os.path.isfile(_get_script_path(home))), None)
    except (BuildError, OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def get_relay_directories(env: Mapping[str, str], project_root: str) -> tuple[str, str]:
    """The absolute values of RELAY_PROJECT_ROOT and RELAY_DIR, for a relay with `env`."""
    root = os.path.abspath(os.path.join(project_root, env.get(PROJECT_ROOT_VARIABLE, "")))
    return root, os.path.abspath(os.path.join(root, env.get("RELAY_DIR") or ".relay"))


def configure_relay(spec: ProcessSpec, project_root: str) -> ProcessSpec:
    """Sets relay's directories, which otherwise depend on the roots that a client reports."""
    if (runtime := _get_program_name(spec)) in RUNTIMES_WITHOUT_PRELOAD:
        message = f"under {runtime}, relay's dashboard would be open to other machines"
        raise create_build_error(message, "start relay with node")
    env = dict(spec.env)
    env[PROJECT_ROOT_VARIABLE], env["RELAY_DIR"] = get_relay_directories(env, project_root)
    return ProcessSpec(spec.argv, env, spec.cwd)


def start_relay(
    spec: ProcessSpec, agent_ids: Iterable[str] | None = None, *, capture_stderr: bool = False
) -> ChildProcess:
    """Starts relay with its dashboard on loopback.

    The caller must run the hooks of `agent_ids`, by default of every agent: relay will not.
    """
    argv, env = list(spec.argv), dict(spec.env)
    env[HOOK_AGENTS_VARIABLE] = "*" if agent_ids is None else ",".join(agent_ids)
    index = next((i for i, word in enumerate(argv) if word in CONTAINER_SUBCOMMANDS), 0)
    if index and _get_program_name(spec) in CONTAINER_PROGRAMS:
        argv.insert(index + 1, f"--env={HOOK_AGENTS_VARIABLE}={env[HOOK_AGENTS_VARIABLE]}")
        argv.insert(index + 1, f"--env=NODE_OPTIONS=--import={_create_preload_data_url()}")
    else:
        options = f"--import={Path(PRELOAD_PATH).as_uri()} {env.get('NODE_OPTIONS', '')}"
        env["NODE_OPTIONS"] = options.strip()
    return start_child_process(ProcessSpec(argv, env, spec.cwd), capture_stderr=capture_stderr)


def _create_preload_data_url() -> str:
    """A container inherits no variable, and cannot read PRELOAD_PATH."""
    from base64 import b64encode

    return f"data:text/javascript;base64,{b64encode(Path(PRELOAD_PATH).read_bytes()).decode()}"


def _get_program_name(spec: ProcessSpec) -> str:
    return os.path.splitext(os.path.basename(spec.argv[0]))[0].lower()


def _get_script_path(home: str) -> str:
    return relay.ARGS[0].replace(f"${{{RELAY_HOME_VARIABLE}}}", home)
