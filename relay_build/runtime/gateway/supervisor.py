"""Starts relay and the HTTP server in background threads, and stops them together."""

import logging
import os
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import IO

from relay_build.bundle_format.proxy_arguments import PROJECT_ROOT_VARIABLE
from relay_build.core import relay
from relay_build.core.diagnostics import create_build_error
from relay_build.core.servers import McpServerConfig
from relay_build.runtime.bundle import Bundle
from relay_build.runtime.gateway import tokens
from relay_build.runtime.gateway.calls import CallDispatcher
from relay_build.runtime.gateway.listener import Listener, create_listener
from relay_build.runtime.gateway.relay_client import RelayClient
from relay_build.runtime.gateway.settings import read_gateway_settings
from relay_build.runtime.gateway.team import ServedTeam, load_team
from relay_build.runtime.relay_process import start_relay
from relay_build.runtime.upstream import (
    create_missing_extra_error,
    find_project_root,
    resolve_process,
)
from relay_build.system.child_process import ChildProcess, ProcessSpec

MAX_BLOCKING_CALLS = 256  # each running hook, and each queued memory write, occupies a thread
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gateway:
    """A running gateway."""

    url: str
    instance_id: str = field(repr=False)
    secret: bytes = field(repr=False)
    stopped: threading.Event = field(repr=False)  # set when relay exits

    def get_token(self, agent_id: str) -> str:
        return tokens.derive_token(self.secret, agent_id)


def resolve_relay_process(server: McpServerConfig, root: str) -> ProcessSpec:
    """Raises BuildError if the gateway or its relay could not start."""
    if not all(map(find_spec, ("starlette", "uvicorn"))):
        raise create_missing_extra_error("the gateway", "serve")
    if not server.command:
        hint = "set `command` in [servers.relay], not `url`"
        raise create_build_error("the gateway starts relay itself", hint)
    session_id = f"{time.strftime('%Y-%m-%d-%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"
    variables = {"RELAY_SESSION_ID": session_id, **os.environ, PROJECT_ROOT_VARIABLE: root}
    return resolve_process(relay.NAME, server, variables)


@contextmanager
def run_bundle_gateway(
    bundle: Bundle, host: str, port: int, allowed_hosts: Sequence[str]
) -> Iterator[Gateway]:
    """Writes no file: unless the environment has a secret, the tokens end with the gateway."""
    server = read_gateway_settings(bundle).relay_server
    relay_process = resolve_relay_process(server, find_project_root(os.environ))
    secret = tokens.read_environment_secret() or tokens.generate_secret()
    team, listener = load_team(bundle, bundle.path), create_listener(host, port, allowed_hosts)
    with listener.socket, run_gateway(team, relay_process, listener, secret) as gateway:
        yield gateway


@contextmanager
def run_gateway(
    team: ServedTeam, relay_process: ProcessSpec, listener: Listener, secret: bytes
) -> Iterator[Gateway]:
    import uvicorn

    from relay_build.runtime.gateway.endpoints import GatewayApplication
    from relay_build.runtime.gateway.protocol import McpHandler

    with ExitStack() as stack:
        child = stack.enter_context(_run_relay(relay_process))
        client = RelayClient(child.stdin, child.stdout, relay_process.env[PROJECT_ROOT_VARIABLE])
        executor = ThreadPoolExecutor(MAX_BLOCKING_CALLS, "gateway call")
        stack.callback(executor.shutdown, wait=False, cancel_futures=True)
        tools = client.initialize_session()
        dispatcher = CallDispatcher(team, client, relay_process, tools, executor)
        handler = McpHandler(dispatcher, instance_id=secrets.token_hex(16))
        config = uvicorn.Config(
            GatewayApplication(handler, secret, listener.allowed_hosts),
            lifespan="off",
            ws="none",
            log_config=None,  # the process may be a user's program, with its own logging
            proxy_headers=False,
            timeout_keep_alive=300,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener.socket],), daemon=True)
        thread.start()
        try:
            yield Gateway(listener.url, handler.instance_id, secret, client.stopped)
        finally:
            child.stop()  # first, so that pending calls and event streams end with a reply
            server.should_exit = True
            thread.join()


@contextmanager
def _run_relay(spec: ProcessSpec) -> Iterator[ChildProcess]:
    child = start_relay(spec, capture_stderr=True)
    log_thread = threading.Thread(target=_log_lines, args=(child.stderr,), daemon=True)
    log_thread.start()
    try:
        yield child
    finally:
        child.stop()
        log_thread.join(1)


def _log_lines(stream: IO[bytes]) -> None:
    with stream:
        for line in stream:
            # relay looks for hooks on each task call. The gateway runs them, and needs no file.
            if not line.startswith(b"[relay] session file not found"):
                logger.info("%s", line.decode(errors="replace").rstrip())
