"""Fetch the pool's git sources, vendor the files that it uses, and record their commits."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.printing import print_json
from relay_build.core.diagnostics import replace_control_characters
from relay_build.pipeline.project import load_project

OPTIONS = [
    options.POOL,
    options.JSON,
    options.create_option("--update", "move each source to the current commit of its ref"),
    options.create_option("--force", "replace vendored files that were edited, or a damaged lock"),
]


def handle_command(arguments: Namespace) -> None:
    from relay_build.operations.diff import create_document, format_text
    from relay_build.operations.lock.update import lock_sources

    project = load_project(arguments.pool)
    result = lock_sources(project, update=arguments.update, force=arguments.force)
    if arguments.json:
        sources = [update.to_document() for update in result.updates]
        print_json({"sources": sources, **create_document(result.changes)})
        return
    for update in result.updates:
        print(replace_control_characters(str(update)))
    if not result.updates:
        print("the pool has no git sources")
    elif any(update.status == "locked" for update in result.updates):
        print(format_text(result.changes))
