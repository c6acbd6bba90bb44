"""Print the pool's JSON Schema, for editors."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.printing import print_json
from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.servers import ProjectSettings
from relay_build.parse.pool_fields import create_pool_schema
from relay_build.pipeline.loader import parse_project_settings
from relay_build.pipeline.project import find_pool, load_project

OPTIONS = [options.POOL]


def handle_command(arguments: Namespace) -> None:
    settings, diagnostics = ProjectSettings(), DiagnosticCollector()
    if arguments.pool or find_pool():
        settings = parse_project_settings(load_project(arguments.pool), diagnostics)
    diagnostics.raise_errors()
    print_json(create_pool_schema(settings))
