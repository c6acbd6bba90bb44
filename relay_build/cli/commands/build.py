"""Build the pool into a bundle, and refresh the installed clients."""

import gc
import sys
from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.printing import ProgressDisplay, print_json_errors, print_report
from relay_build.core.diagnostics import BuildError
from relay_build.pipeline.build import build
from relay_build.pipeline.report import Report

OPTIONS = [
    options.POOL_ARGUMENT,
    options.OUT,
    options.TARGET,
    options.SESSION,
    options.FORCE,
    options.CHECK,
    options.JSON,
    options.create_option("--explain", "print why each agent was rebuilt"),
    options.create_option("--watch", "rebuild whenever an input is saved"),
]


def handle_command(arguments: Namespace) -> int:
    def run_build(input_paths: set[str] | None = None) -> Report:
        with ProgressDisplay() as progress:
            return build(
                arguments.pool,
                out=arguments.out,
                targets=arguments.target,
                session=arguments.session,
                force=arguments.force,
                check=arguments.check,
                progress=progress,
                input_paths=input_paths,
            )

    def print_result(report: Report) -> int:
        check, explain = arguments.check, arguments.explain
        return print_report(report, check=check, explain=explain, as_json=arguments.json)

    if not arguments.watch:
        return print_result(run_build())
    if arguments.force:
        raise options.UsageError("--force with --watch would discard every later edit of an output")

    from relay_build.operations.watch import watch_builds

    gc.enable()
    for result in watch_builds(run_build, arguments.pool, arguments.session):
        if isinstance(result, BuildError):
            print(result, file=sys.stderr)
            if arguments.json:
                print_json_errors(result.diagnostics)
        else:
            print_result(result)
        sys.stdout.flush()
    return 0
