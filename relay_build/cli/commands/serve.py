"""Serve one relay to the whole team, enforcing each agent's allowlist."""

import gc
from argparse import Namespace

from relay_build.cli import options

OPTIONS = [
    options.POOL,
    options.SESSION,
    options.OUT,
    options.BUNDLE,
    options.create_option(
        "--port", "0 selects a free one (default: [gateway] port, else 8737)", "PORT", type=int
    ),
    options.create_option(
        "--host", "the address to listen on (default: 127.0.0.1)", "ADDRESS", default="127.0.0.1"
    ),
    options.create_option(
        "--allowed-host",
        "a host name that clients use in their URL; may be repeated",
        "HOST",
        action="append",
        default=[],
    ),
]


def handle_command(arguments: Namespace) -> None:
    from relay_build.operations.serve import ListenOptions, serve_bundle, serve_project

    gc.enable()
    listen_options = ListenOptions(arguments.host, arguments.port, arguments.allowed_host)
    if bundle_path := options.get_bundle_path(arguments):
        serve_bundle(bundle_path, listen_options)
    else:
        serve_project(arguments.pool, arguments.session, arguments.out, listen_options)
