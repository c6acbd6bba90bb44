"""The proxy's process: starts the upstream, and ends both when either connection ends."""

from __future__ import annotations

import os
import sys
import threading
import time
from queue import Empty, SimpleQueue

from relay_build.bundle_format.proxy_arguments import FORWARDING_PREFIX, parse_proxy_arguments
from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, convert_os_error, create_build_error
from relay_build.core.references import list_required_variables, list_variables
from relay_build.runtime.gateway.address import get_proxy_bypass_variables
from relay_build.runtime.messages import MAX_MESSAGE_BYTES
from relay_build.runtime.proxy.session import ProxySession, start_thread
from relay_build.runtime.relay_process import start_relay
from relay_build.runtime.upstream import Endpoint, create_missing_extra_error, resolve_upstream
from relay_build.system.child_process import get_parent_id, start_child_process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import IO

    from relay_build.bundle_format.proxy_arguments import ProxyConfig
    from relay_build.runtime.proxy.remote import RemoteUpstream
    from relay_build.system.child_process import ChildProcess

DRAIN_TIMEOUT_SECONDS = 3
EXIT_TIMEOUT_SECONDS = 1
POLL_INTERVAL_SECONDS = 0.5


class LineWriter:
    """Writes whole lines from any thread. The reader of the other pipe reports a closed peer."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._lock = threading.Lock()

    def write_line(self, line: bytes) -> None:
        with self._lock:
            try:
                self._stream.write(line)
                self._stream.flush()
            except (OSError, ValueError):
                pass


class ProcessUpstream:
    def __init__(self, child: ChildProcess) -> None:
        self._child = child
        self.send_line = LineWriter(child.stdin).write_line
        self.stop = child.stop

    def receive_lines(self, handle_line: Callable[[bytes], None]) -> str:
        """Returns why the connection ended."""
        for line in self._child.stdout:
            handle_line(line)
        status = self._child.wait(EXIT_TIMEOUT_SECONDS)
        return "closed its stdout" if status is None else f"exited with status {status}"

    def close_input(self) -> None:
        try:  # noqa: SIM105 (contextlib would slow the start)
            self._child.stdin.close()
        except OSError:
            pass


def run_proxy(arguments: Sequence[str]) -> int:
    """Returns the exit status. Threads may still block on stdin, so exit with `os._exit`."""
    try:
        _serve_client(parse_proxy_arguments(arguments))
        return 0
    except BuildError as error:
        print(error, file=sys.stderr, flush=True)
    except OSError as error:
        print(convert_os_error(error), file=sys.stderr, flush=True)
    except KeyboardInterrupt:
        return 130
    return 1


def read_variables(config: ProxyConfig, environment: Mapping[str, str]) -> dict[str, str]:
    """The inherited variables, overridden by those that the client expanded in the entry."""
    variables = {k: v for k, v in environment.items() if not k.startswith(FORWARDING_PREFIX)}
    names = {key.removeprefix(FORWARDING_PREFIX) for key in environment.keys() - variables.keys()}
    required_names = set(list_required_variables(config.list_strings()))
    # On Windows, os.environ lists names in upper case, but looks them up in any case.
    for name in names.union(list_variables(config.list_strings())):
        value = environment.get(FORWARDING_PREFIX + name)
        if not value or value.upper() in (f"${{{name.upper()}}}", f"${{{name.upper()}:-}}"):
            value = environment.get(name, "" if value == "" and name in required_names else None)
        if value is not None:
            variables[name] = value
    return variables


def _serve_client(config: ProxyConfig) -> None:
    target = resolve_upstream(config, read_variables(config, os.environ))
    upstream: ProcessUpstream | RemoteUpstream
    relay_spec, is_gateway = None, False
    if isinstance(target, Endpoint):
        upstream, is_gateway = _create_remote_upstream(config.server, target), target.is_gateway
    elif config.server == relay.NAME:
        agent_ids = config.hooks_by_agent if config.is_shared else None
        upstream, relay_spec = ProcessUpstream(start_relay(target, agent_ids)), target
    else:
        upstream = ProcessUpstream(start_child_process(target))
    client_writer = LineWriter(sys.stdout.buffer)
    session = ProxySession(
        config, client_writer.write_line, upstream.send_line, relay_spec, is_gateway=is_gateway
    )
    try:
        if failure := _forward_messages(session, upstream):
            message = f"the server '{config.server}' {failure}"
            session.fail_pending_requests(message)
            raise create_build_error(message)
    finally:
        upstream.stop()


def _create_remote_upstream(server_name: str, endpoint: Endpoint) -> RemoteUpstream:
    try:
        from relay_build.runtime.proxy import remote
    except ImportError:  # the installed SDK is older than the extra requires
        raise create_missing_extra_error(f"the remote server '{server_name}'", "http") from None
    os.environ.update(get_proxy_bypass_variables(endpoint.url, os.environ))
    return remote.RemoteUpstream(endpoint)


def _forward_messages(session: ProxySession, upstream: ProcessUpstream | RemoteUpstream) -> str:
    """Returns how the upstream failed, or "" if the client ended the connection."""
    outcomes: SimpleQueue[str] = SimpleQueue()
    is_input_closed = threading.Event()

    def read_client() -> None:
        try:
            for line in _read_lines(sys.stdin.buffer):
                session.handle_client_line(line)
            deadline = time.monotonic() + DRAIN_TIMEOUT_SECONDS
            while session.pending_requests and time.monotonic() < deadline:
                time.sleep(0.01)
            is_input_closed.set()
            upstream.close_input()
            time.sleep(EXIT_TIMEOUT_SECONDS)
        finally:
            outcomes.put("")

    def read_upstream() -> None:
        failure = "sent a message that the proxy could not handle"
        try:
            failure = upstream.receive_lines(session.handle_upstream_line)
        finally:
            outcomes.put("" if is_input_closed.is_set() else failure)

    parent_id, start_time = get_parent_id(), time.monotonic()
    startup_timeout = session.config.startup_timeout or float("inf")
    start_thread(read_client)
    start_thread(read_upstream)
    # A killed client's stdin stays open if one of its other children has inherited the pipe.
    while get_parent_id() == parent_id:
        try:
            return outcomes.get(timeout=POLL_INTERVAL_SECONDS)
        except Empty:
            if session.has_upstream_responded or not session.pending_requests:
                start_time = time.monotonic()
            elif time.monotonic() - start_time > startup_timeout:
                return f"did not answer within its startup_timeout of {startup_timeout} s"
    return ""


def _read_lines(stream: IO[bytes]) -> Iterator[bytes]:
    """A line over the size limit is cut to one byte more than the limit."""
    while line := stream.readline(MAX_MESSAGE_BYTES + 1):
        yield line
        while line and not line.endswith(b"\n"):
            line = stream.readline(MAX_MESSAGE_BYTES)
