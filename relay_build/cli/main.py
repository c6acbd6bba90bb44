"""The entry point of the `relay-build` command."""

from __future__ import annotations

import gc
import os
import sys

from relay_build.core.diagnostics import BuildError, convert_os_error
from relay_build.system.console import configure_streams, discard_stdout, is_broken_pipe


def run_console() -> None:
    configure_streams()
    gc.disable()  # a long-running command enables it again
    exit_status = run_command(sys.argv[1:])
    try:
        sys.stdout.flush()
    finally:
        os._exit(exit_status)  # skips interpreter shutdown, about 5% of a small build


def run_command(argv: list[str]) -> int:
    try:
        exit_status = _route_command(argv)
        sys.stdout.flush()
        return exit_status
    except BuildError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        if is_broken_pipe(error):
            discard_stdout()
        else:
            print(convert_os_error(error), file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


def _route_command(argv: list[str]) -> int:
    """The proxy, the hook and a plain build skip argparse, whose import would double them."""
    has_operands = argv[1:2] not in ([], ["-h"], ["--help"])
    if argv[:1] == ["proxy"] and has_operands:
        from relay_build.runtime.proxy.main import run_proxy

        gc.enable()
        os._exit(run_proxy(argv[1:]))  # its threads may still block on stdin and stdout
    if argv[:1] == ["hook"] and has_operands and len(argv) == 2:
        from relay_build.operations.hook import run_hook

        return run_hook(argv[1])
    if argv:
        from relay_build.cli.dispatch import dispatch_command

        return dispatch_command(argv)
    from relay_build.cli.printing import ProgressDisplay, print_report
    from relay_build.pipeline.build import build

    with ProgressDisplay() as progress:
        report = build(progress=progress)
    return print_report(report)
