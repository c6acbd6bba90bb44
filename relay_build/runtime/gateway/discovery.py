"""Chooses the gateway and the token for an agent. Only `issue_token` writes a file."""

import os

from relay_build.bundle_format.documents import ServerEntry
from relay_build.bundle_format.proxy_arguments import (
    GATEWAY_SECRET_VARIABLE,
    GATEWAY_URL_VARIABLE,
    TOKEN_VARIABLE,
)
from relay_build.core.diagnostics import create_build_error
from relay_build.runtime.gateway import tokens
from relay_build.runtime.gateway.address import get_compiled_gateway_url, parse_gateway_url
from relay_build.runtime.gateway.connection import GatewayConnection
from relay_build.runtime.gateway.registry import GatewayRecord, list_running_gateways
from relay_build.system.paths import iter_ancestor_directories


def find_project_connection(
    agent_id: str, relay_entry: ServerEntry, root: str, team: str
) -> GatewayConnection | None:
    """For `run`: the gateway in the environment, else the project's, else the compiled one."""
    running = list_running_gateways(root, url := _read_environment_url())
    url = url or _select_gateway_url(running, team) or get_compiled_gateway_url(relay_entry)
    if not url:
        return None
    token = _read_environment_token()
    if not token and (secret := _find_secret(root, [r for r in running if r.url == url])):
        token = tokens.derive_token(secret, agent_id)
    return _create_connection(url, agent_id, token)


def find_bundle_connection(
    agent_id: str, relay_entry: ServerEntry, bundle_path: str
) -> GatewayConnection | None:
    """For `open_bundle`: the gateway in the environment, else the compiled one."""
    if not (url := _read_environment_url() or get_compiled_gateway_url(relay_entry)):
        return None
    token = _read_environment_token()
    if not token and (secret := _find_bundle_secret(url, bundle_path)):
        token = tokens.derive_token(secret, agent_id)
    return _create_connection(url, agent_id, token)


def find_bundle_root(bundle_path: str) -> str:
    """For `--bundle`: the nearest directory that is serving it, else the working directory."""
    team = os.path.realpath(bundle_path)
    for directory in iter_ancestor_directories(os.getcwd()):
        if any(record.team == team for record in list_running_gateways(directory)):
            return directory
    return os.getcwd()


def issue_token(root: str, agent_id: str) -> str:
    """For `token`. Creates the project's secret if there is none."""
    secret = _find_secret(root, list_running_gateways(root))
    return tokens.derive_token(secret or tokens.load_or_create_secret_file(root), agent_id)


def _find_secret(root: str, running: list[GatewayRecord]) -> bytes | None:
    """A running gateway's secret precedes the file, which may have been deleted or recreated."""
    if secret := tokens.read_environment_secret():
        return secret
    if running and all(record.has_environment_secret for record in running):
        message = f"the gateway at {running[0].url} was started with {GATEWAY_SECRET_VARIABLE}"
        raise create_build_error(message, f"export the same {GATEWAY_SECRET_VARIABLE} here")
    recorded = next((bytes.fromhex(record.secret) for record in running if record.secret), None)
    return recorded or tokens.read_secret_file(root)


def _find_bundle_secret(url: str, bundle_path: str) -> bytes | None:
    """The working directory's project counts only if it is the one that serves `url`."""
    bundle_ancestors = list(iter_ancestor_directories(bundle_path))
    for root in dict.fromkeys([*bundle_ancestors, *iter_ancestor_directories(".")]):
        if running := list_running_gateways(root, url):
            return _find_secret(root, running)
    return next(filter(None, (_find_secret(root, []) for root in bundle_ancestors)), None)


def _select_gateway_url(running: list[GatewayRecord], team: str) -> str | None:
    """An agent of one session or bundle never joins the gateway of another."""
    exact_urls = [record.url for record in running if record.team == team]
    urls = exact_urls or [record.url for record in running if not (record.team and team)]
    if len(urls) > 1:
        message = f"several gateways are running for this project: {', '.join(sorted(urls))}"
        raise create_build_error(message, f"set {GATEWAY_URL_VARIABLE} to one of them")
    return urls[0] if urls else None


def _read_environment_url() -> str | None:
    text = os.environ.get(GATEWAY_URL_VARIABLE)
    return parse_gateway_url(text) if text else None


def _read_environment_token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()


def _create_connection(url: str, agent_id: str, token: str) -> GatewayConnection:
    if not token:
        message = f"{TOKEN_VARIABLE} is not set, and '{agent_id}' needs it for the gateway at {url}"
        hint = (
            f"start `relay-build serve` here, set {GATEWAY_SECRET_VARIABLE}, "
            f"or export what `relay-build token {agent_id}` prints beside the gateway"
        )
        raise create_build_error(message, hint)
    return GatewayConnection(url, agent_id, token)
