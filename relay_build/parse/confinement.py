"""Keeps a build's reads inside the repository, since it may run on anyone's pull request."""

import os

from relay_build.core.diagnostics import create_build_error, format_display_path
from relay_build.system.paths import (
    is_confined_path,
    is_inside_directory,
    iter_ancestor_directories,
)


def find_repository_root(start_path: str) -> str | None:
    directories = iter_ancestor_directories(start_path)
    return next((path for path in directories if os.path.exists(os.path.join(path, ".git"))), None)


def validate_real_path(
    real_path: str, boundary: str, written_path: str = "", hint: str = ""
) -> str:
    """Raises BuildError, about `written_path` if given, unless a build may use `real_path`."""
    if is_confined_path(real_path, boundary):
        return real_path
    if is_inside_directory(real_path, boundary):
        message = "the path leads into a .git directory, which may contain credentials"
    else:
        is_repository = os.path.exists(os.path.join(boundary, ".git"))
        message = f"the path leads outside the {'repository' if is_repository else 'project'}"
        display_path = format_display_path(boundary)
        hint = hint or f"move the file below '{display_path}', or include a git source"
    raise create_build_error(message, hint, written_path)
