"""Path traversal, the package's resources and user directories."""

from __future__ import annotations

import os
import sys

from relay_build.core.diagnostics import create_build_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    StrPath = str | os.PathLike[str]

PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def get_resource_path(name: str) -> str:
    """A top-level file or directory of the repository, which a wheel has inside the package."""
    packaged_path = os.path.join(PACKAGE_DIRECTORY, name)
    if os.path.exists(packaged_path):
        return packaged_path
    return os.path.join(os.path.dirname(PACKAGE_DIRECTORY), name)


def get_home_directory() -> str:
    directory = os.path.expanduser("~")
    if not os.path.isabs(directory):
        variable = "USERPROFILE" if sys.platform == "win32" else "HOME"
        raise create_build_error("the user has no home directory", f"set {variable}")
    return directory


def get_cache_directory() -> str:
    if sys.platform == "win32":
        return _get_user_directory("LOCALAPPDATA", "AppData/Local")
    return _get_user_directory("XDG_CACHE_HOME", ".cache")


def get_config_directory() -> str:
    """The XDG directory, which OpenCode uses on Windows too."""
    return _get_user_directory("XDG_CONFIG_HOME", ".config")


def _get_user_directory(variable: str, default_below_home: str) -> str:
    directory = os.environ.get(variable, "")
    if os.path.isabs(directory):
        return directory
    return os.path.normpath(os.path.join(get_home_directory(), default_below_home))


def convert_to_posix_path(path: str) -> str:
    """`path` with `/` as its separator, which every system accepts."""
    return path.replace(os.sep, "/")


def get_relative_path(path: str, start: str) -> str:
    """`path` from `start`, with `/` separators. It stays absolute on another Windows drive."""
    try:
        return convert_to_posix_path(os.path.relpath(path, start))
    except ValueError:
        return convert_to_posix_path(os.path.abspath(path))


def convert_to_filesystem_string(text: str) -> str:
    """Returns a string that `os.fsencode` converts to the UTF-8 bytes of `text`."""
    return os.fsdecode(text.encode())


def convert_to_text(path: str) -> str:
    """The inverse of `convert_to_filesystem_string`. Bytes that are not UTF-8 are replaced."""
    return os.fsencode(path).decode(errors="replace")


def iter_ancestor_directories(start_path: str) -> Iterator[str]:
    """`start_path` as an absolute path, then each of its parents."""
    directory = os.path.abspath(start_path)
    yield directory
    while directory != (directory := os.path.dirname(directory)):
        yield directory


def list_files_recursively(directory: str) -> dict[str, str]:
    """Relative path -> full path, sorted, without hidden files, editor backups or bytecode."""
    paths = {}
    for parent, subdirectories, names in os.walk(directory):
        subdirectories[:] = [n for n in subdirectories if not n.startswith((".", "__pycache__"))]
        for name in names:
            if not is_hidden_name(name):
                path = os.path.join(parent, name)
                paths[convert_to_posix_path(path[len(directory) :]).lstrip("/")] = path
    return dict(sorted(paths.items()))


def is_hidden_name(name: str) -> bool:
    """Whether `name` is a hidden file or an editor's backup, which is never an input."""
    return name.startswith((".", "#")) or name.endswith("~")


def is_inside_directory(path: str, directory: str) -> bool:
    """Compares two normalized absolute paths, without reading the file system."""
    return os.path.normcase(os.path.join(path, "")).startswith(
        os.path.normcase(os.path.join(directory, ""))
    )


def is_confined_path(real_path: str, boundary: str) -> bool:
    """Whether it is below `boundary`, and in no .git directory."""
    names = real_path[len(boundary) :].lower().split(os.sep)
    return is_inside_directory(real_path, boundary) and ".git" not in names
