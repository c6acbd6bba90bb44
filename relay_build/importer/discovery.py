"""Finds the agent files below the paths given to `import`."""

import os
from collections.abc import Iterator, Sequence

EXCLUDED_DIRECTORIES = (".git", ".relay", ".venv", "node_modules", "ISSUE_TEMPLATE")
AGENT_FILE_SUFFIXES = (".md", ".toml")


def iter_input_files(paths: Sequence[str]) -> Iterator[str]:
    """Absolute paths. Symlinks are followed but not resolved, since a path identifies a format."""
    visited_directories: set[str] = set()
    for path in map(os.path.abspath, paths):
        if not os.path.isdir(path):
            os.stat(path)
            yield path
        for parent, directories, names in os.walk(path, followlinks=True):
            if (real_path := os.path.realpath(parent)) in visited_directories:
                directories.clear()
                continue
            visited_directories.add(real_path)
            directories[:] = sorted(set(directories).difference(EXCLUDED_DIRECTORIES))
            for name in sorted(names):
                file_path = os.path.join(parent, name)
                if name.lower().endswith(AGENT_FILE_SUFFIXES) and os.path.isfile(file_path):
                    yield file_path
