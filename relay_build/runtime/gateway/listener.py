"""The address on which the gateway listens, and the host names that it answers to."""

import ipaddress
import os
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from relay_build.core.diagnostics import create_build_error
from relay_build.runtime.gateway.address import LOOPBACK_HOSTS

DEFAULT_PORT = 8737
_LOOPBACK_BY_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_AUTHORITY = re.compile(r"([\w.-]+|\[[\da-f:.]+\])(:\d+)?", re.ASCII)


@dataclass(frozen=True)
class Listener:
    socket: socket.socket
    url: str  # for clients on this machine
    allowed_hosts: frozenset[str]


def create_listener(host: str, port: int, allowed_hosts: Sequence[str]) -> Listener:
    """Port 0 selects a free port."""
    host = host.strip("[]")
    if not allowed_hosts and not _is_loopback(host):
        message = f"--host {host} is not a loopback address, so it requires --allowed-host"
        raise create_build_error(message, "give the host name that clients use in their URL")
    for name in allowed_hosts:
        if not _AUTHORITY.fullmatch(name.lower()):
            raise create_build_error(f"--allowed-host expects HOST or HOST:PORT, found {name!r}")
    if not 0 <= port <= 65535:
        raise create_build_error(f"the port must be between 0 and 65535, found {port}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        server_socket = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        hint = "stop the process that uses it, or choose another --host or --port"
        raise create_build_error(f"cannot listen on {host} port {port}: {reason}", hint) from None
    server_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    address, port = server_socket.getsockname()[:2]
    local_host = _format_host(_LOOPBACK_BY_WILDCARD.get(address, address))
    names = {local_host, *map(_format_host, LOOPBACK_HOSTS), *map(str.lower, allowed_hosts)}
    return Listener(server_socket, f"http://{local_host}:{port}", frozenset(names))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _format_host(host: str) -> str:
    return f"[{host}]" if ":" in host else host
