"""Builds again whenever an input changes."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import watchfiles

from relay_build.bundle_format.paths import SESSIONS_DIRECTORY
from relay_build.core.diagnostics import BuildError
from relay_build.core.project_paths import INSTALL_RECORD, POOL_FILES, SETTINGS_FILE
from relay_build.core.targets import INSTALL_TARGETS
from relay_build.pipeline.project import locate_project
from relay_build.pipeline.report import Report
from relay_build.system.paths import is_hidden_name


@dataclass(frozen=True)
class WatchedPaths:
    inputs: frozenset[str]  # files, and directories in which every entry is an input
    directories: frozenset[str]  # watched instead of files: many editors save by renaming

    def is_input(self, change: object, path: str) -> bool:
        parent, name = os.path.split(path)
        is_session_file = os.path.basename(parent) == ".relay" and name.endswith(".yml")
        is_entry = parent in self.inputs and not is_hidden_name(name)
        return path in self.inputs or is_session_file or is_entry


def watch_builds(
    run_build: Callable[[set[str]], Report], pool: str | None, session: str | None
) -> Iterator[Report | BuildError]:
    """Yields each build's result. `run_build` adds the paths that it reads to its argument."""
    read_paths: set[str] = set()
    previous_error, sessions_directory = None, ""
    is_silent = False  # the build only covers a restart of the watch, or an added output
    while True:
        root = _find_root(pool)
        watched = _select_watched_paths(read_paths, root, pool, session)
        events = watchfiles.watch(
            *watched.directories,
            watch_filter=watched.is_input,
            recursive=False,
            step=20,
            rust_timeout=100,
            yield_on_timeout=True,
        )
        next(events)  # starts the watch, so that no change after this point is missed
        while True:
            try:
                result: Report | BuildError = run_build(read_paths)
            except BuildError as build_error:
                result = build_error
            error = None if isinstance(result, Report) else str(result)
            if isinstance(result, Report) and not session:
                sessions_directory = os.path.join(result.out, SESSIONS_DIRECTORY)
            known_outputs = _list_added_outputs(root, sessions_directory)
            is_stale = isinstance(result, Report) and result.stale
            if not is_silent or is_stale or error != previous_error:
                yield result
            previous_error = error
            if (
                is_silent := _select_watched_paths(read_paths, _find_root(pool), pool, session)
                != watched
            ):
                break
            changes = next(
                changes
                for changes in events
                if changes or _list_added_outputs(root, sessions_directory) - known_outputs
            )
            is_silent = not changes
            if any(path in watched.directories for _, path in changes):  # it may have been replaced
                break


def _find_root(pool: str | None) -> str:
    with suppress(BuildError):  # the build reports it
        return locate_project(pool)[0]
    return os.getcwd()


def _list_added_outputs(root: str, sessions_directory: str) -> set[object]:
    """Sessions and installs, which may name a new input. Polled: a build also writes them."""
    outputs: set[object] = set()
    with suppress(OSError):
        outputs.update(os.listdir(sessions_directory))
    for target in INSTALL_TARGETS:
        with suppress(OSError):
            outputs.add((target, os.path.getmtime(f"{root}/{INSTALL_RECORD.format(target)}")))
    return outputs


def _select_watched_paths(
    read_paths: set[str], root: str, pool: str | None, session: str | None
) -> WatchedPaths:
    paths = {*read_paths, *(os.path.join(root, name) for name in (*POOL_FILES, SETTINGS_FILE))}
    paths = {os.path.abspath(path) for path in (*paths, pool, session) if path}
    paths |= {os.path.realpath(path) for path in paths}
    directories = {path for path in paths if os.path.isdir(path)}
    missing_directories = set()
    for parent in {os.path.dirname(path) for path in paths}:
        while not os.path.isdir(parent) and parent != os.path.dirname(parent):
            missing_directories.add(parent)
            parent = os.path.dirname(parent)
        directories.add(parent)
    return WatchedPaths(frozenset(paths | missing_directories), frozenset(directories))
