"""Serves a project's team, or a bundle's, through the gateway."""

import errno
import logging
import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from relay_build.bundle_format.proxy_arguments import GATEWAY_SECRET_VARIABLE
from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, create_build_error
from relay_build.pipeline.build import build
from relay_build.pipeline.loader import LoadedProject, load_validated_project
from relay_build.pipeline.project import load_project
from relay_build.runtime.bundle import open_bundle
from relay_build.runtime.gateway import supervisor, tokens
from relay_build.runtime.gateway.listener import DEFAULT_PORT, Listener, create_listener
from relay_build.runtime.gateway.registry import GatewayRecord, register_gateway
from relay_build.runtime.gateway.settings import GatewaySettings, read_gateway_settings
from relay_build.runtime.gateway.team import ServedTeam, load_team
from relay_build.system import writes
from relay_build.system.child_process import ProcessSpec
from relay_build.system.processes import SHUTDOWN_SIGNALS

POLL_INTERVAL_SECONDS = 0.25
READ_ONLY_ERRORS = (errno.EROFS, errno.EACCES, errno.EPERM)
logger = logging.getLogger("relay_build.runtime.gateway")


@dataclass(frozen=True)
class ListenOptions:
    host: str
    port: int | None
    allowed_hosts: Sequence[str]


def serve_project(
    pool: str | None, session: str | None, out: str | None, options: ListenOptions
) -> None:
    """Returns after Ctrl-C or SIGTERM, and raises BuildError if relay exits first."""
    project = load_project(pool)
    loaded = load_validated_project(project, project.read_session(session))
    server, session_id = loaded.settings.servers[relay.NAME], ""
    if loaded.session:
        session_id = loaded.session.id
        server = server._replace(env={**server.env, "RELAY_SESSION_ID": session_id})
    settings = GatewaySettings(server, loaded.settings.gateway_port)
    with (
        _prepare_gateway(settings, project.root, options) as (relay_process, listener),
        _build_team(loaded, pool, session, out) as team,
    ):
        _serve_team(team, session_id, project.root, relay_process, listener)


def serve_bundle(bundle_path: str, options: ListenOptions) -> None:
    """The working directory is the project root."""
    with open_bundle(bundle_path) as bundle:
        settings, team = read_gateway_settings(bundle), load_team(bundle, bundle.path)
    with _prepare_gateway(settings, os.getcwd(), options) as (relay_process, listener):
        _serve_team(team, os.path.realpath(bundle.path), os.getcwd(), relay_process, listener)


@contextmanager
def _prepare_gateway(
    settings: GatewaySettings, root: str, options: ListenOptions
) -> Iterator[tuple[ProcessSpec, Listener]]:
    """Finds the errors that should stop `serve` before it writes anything."""
    port = (settings.port or DEFAULT_PORT) if options.port is None else options.port
    listener = create_listener(options.host, port, options.allowed_hosts)
    with listener.socket:
        relay_process = supervisor.resolve_relay_process(settings.relay_server, root)
        _configure_logging()
        yield relay_process, listener


@contextmanager
def _build_team(
    loaded: LoadedProject, pool: str | None, session: str | None, out: str | None
) -> Iterator[ServedTeam]:
    directory = loaded.project.get_output_directory(out)
    build_team = partial(build, pool, session=session, keep_targets=True, refresh_installs=False)
    with ExitStack() as stack:
        try:
            report = build_team(out=directory)
        except BuildError as error:
            if not _is_read_only_error(error.__cause__):
                raise
            if (report := build_team(out=directory, check=True)).stale:
                logger.warning("warning: cannot update %s; serving a temporary build", directory)
                directory = stack.enter_context(writes.create_temporary_directory())
                report = build_team(out=directory)
        for warning in report.warnings:
            logger.warning("%s", warning)
        yield load_team(open_bundle(report.out), directory)


def _serve_team(
    team: ServedTeam, team_name: str, root: str, relay_process: ProcessSpec, listener: Listener
) -> None:
    environment_secret = tokens.read_environment_secret()
    secret = environment_secret or _load_or_generate_secret(root)
    received_signals: list[int] = []
    with supervisor.run_gateway(team, relay_process, listener, secret) as gateway:
        # Never restored, so that a second Ctrl-C cannot interrupt the shutdown.
        for signal_number in SHUTDOWN_SIGNALS:
            signal.signal(signal_number, lambda number, _: received_signals.append(number))
        record = GatewayRecord(
            gateway.url,
            gateway.instance_id,
            team_name,
            has_environment_secret=bool(environment_secret),
            secret="" if environment_secret else secret.hex(),
        )
        with register_gateway(root, record) as is_registered:
            if not is_registered:
                logger.warning("warning: no writable directory, so `run` cannot find this gateway")
            print(f"serving the team at {gateway.url}/agents/ID/mcp", flush=True)
            logger.info("tools and hooks follow each rebuild; [servers.relay] needs a restart")
            while not received_signals:
                if gateway.stopped.wait(POLL_INTERVAL_SECONDS):
                    message = "relay has stopped, so the gateway stops too"
                    raise create_build_error(message, "relay's output, if any, is above")
                team.reload_if_stale()


def _load_or_generate_secret(root: str) -> bytes:
    try:
        return tokens.load_or_create_secret_file(root)
    except OSError as error:
        if not _is_read_only_error(error) or os.path.lexists(f"{root}/{tokens.SECRET_FILE}"):
            raise
    message = "warning: cannot create %s, so tokens last until this gateway stops; set %s"
    logger.warning(message, tokens.SECRET_FILE, GATEWAY_SECRET_VARIABLE)
    return tokens.generate_secret()


def _is_read_only_error(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in READ_ONLY_ERRORS


def _configure_logging() -> None:
    formatter = logging.Formatter("%(asctime)s.%(msecs)03dZ %(message)s", "%Y-%m-%dT%H:%M:%S")
    formatter.converter = time.gmtime
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(formatter)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    logging.getLogger("uvicorn.error").addHandler(handler)
