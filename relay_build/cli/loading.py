"""Loads the project that a command's arguments select."""

from argparse import Namespace

from relay_build.cli.printing import print_warnings
from relay_build.pipeline.loader import LoadedProject, load_validated_project
from relay_build.pipeline.project import load_project


def load_selected_project(arguments: Namespace) -> LoadedProject:
    """Uses `pool` and, if the command has it, `session`. Prints the warnings."""
    project = load_project(arguments.pool)
    session = project.read_session(getattr(arguments, "session", None))
    loaded = load_validated_project(project, session)
    print_warnings(loaded.warnings)
    return loaded
