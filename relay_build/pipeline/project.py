"""Finds a project, and reads its settings, templates and session files."""

from __future__ import annotations

import os

from relay_build.core import relay
from relay_build.core.diagnostics import DiagnosticCollector, create_build_error
from relay_build.core.identifiers import SESSION_ID_RULE, is_reserved_name, is_valid_session_id
from relay_build.core.memo import Memo
from relay_build.core.project_paths import (
    INSTALL_RECORD,
    POOL_FILES,
    SETTINGS_FILE,
    SOURCE_POOL_FILE,
)
from relay_build.core.source import SessionFile, SourceFile
from relay_build.core.targets import INSTALL_TARGETS
from relay_build.parse.confinement import (
    find_repository_root,
    validate_real_path,
)
from relay_build.parse.input_reader import InputReader
from relay_build.parse.settings_file import BuildOptions, SettingsFile, parse_build_options
from relay_build.pipeline.memo import open_memo
from relay_build.system.files import read_source
from relay_build.system.paths import (
    get_resource_path,
    is_confined_path,
    is_inside_directory,
    iter_ancestor_directories,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relay_build.parse.pool import GitSourceOpener
    from relay_build.system.paths import StrPath


class Project:
    """The locations of the inputs. `reader` reads and records them."""

    def __init__(
        self,
        root: str,
        pool_path: str,
        boundary: str,
        reader: InputReader,
        settings_file: SettingsFile | None,
        options: BuildOptions,
        memo: Memo,
    ) -> None:
        self.root = root
        self.pool_path = pool_path
        self.boundary = boundary  # the real path of the directory that confines the inputs
        self.reader = reader
        self.settings_file = settings_file
        self.options = options
        self.memo = memo
        self.open_git_source: GitSourceOpener | None = None  # None reads the vendored files

    @property
    def has_source_pool(self) -> bool:
        """Whether the pool is .relay/pool.yml, which relay reads only through a generated pool."""
        return self.pool_path == _join_path(self.root, SOURCE_POOL_FILE)

    def read_pool(self) -> SourceFile:
        return self.reader.read_source(self.pool_path)

    def read_session_source(self, path: str) -> SourceFile:
        return read_source(_reject_escaping_symlink(path, self.boundary))

    def read_built_in_templates(self) -> dict[str, SourceFile]:
        paths = self._list_paths(get_resource_path("templates"))
        return {name: self.reader.read_source(path) for name, path in paths.items()}

    def read_custom_templates(self) -> dict[str, SourceFile]:
        if not (directory := self.options.template_directory):
            return {}
        boundary = self.reader.get_boundary(self.root)
        _reject_escaping_symlink(directory, boundary)
        return {
            name: self.reader.read_source(_reject_escaping_symlink(path, boundary))
            for name, path in self._list_paths(directory).items()
        }

    def get_output_directory(self, requested_path: StrPath | None = None) -> str:
        if requested_path is not None:
            return os.path.abspath(requested_path)
        directory = self.options.output_directory
        # Without settings, the directory is dist/ in the project root or the working directory.
        start = self.root if self.settings_file else os.path.dirname(directory)
        if root := find_repository_root(start):
            hint = f"name the symlink's target with --out, or with `out` in {SETTINGS_FILE}"
            _reject_escaping_symlink(directory, os.path.realpath(root), hint)
        return directory

    def is_confined_path(self, path: str) -> bool:
        """Whether a file of the repository, such as an install record, may name `path`."""
        return is_confined_path(os.path.realpath(path), self.reader.get_boundary(self.root))

    def get_session_path(self, session_id: str) -> str:
        if not is_valid_session_id(session_id):
            raise create_build_error(f"'{session_id}' is not a session id", SESSION_ID_RULE)
        return os.path.join(self.root, relay.SESSION_FILE.format(session_id))

    def read_session(self, id_or_path: StrPath | None) -> SessionFile | None:
        if id_or_path is None:
            return None
        value = os.fspath(id_or_path)
        is_id = is_valid_session_id(value) or is_reserved_name(value)
        path = self.get_session_path(value) if is_id else os.path.abspath(value)
        if not os.path.exists(path):
            hint = "`relay-build team ID AGENT...` writes one"
            raise create_build_error("no such session file", hint, path)
        file_name = os.path.basename(path)
        session_id = os.path.splitext(file_name)[0].removeprefix("session-agents-")
        if not is_valid_session_id(session_id):
            message = f"cannot derive a session id from file name '{file_name}'"
            raise create_build_error(message, SESSION_ID_RULE, path)
        return SessionFile(session_id, self.read_session_source(path))

    def _list_paths(self, directory: str) -> dict[str, str]:
        names = self.reader.list_files(directory) or ()
        return {name: os.path.join(directory, name) for name in names}


def find_pool_in(directory: str) -> str | None:
    return next(filter(os.path.lexists, (_join_path(directory, n) for n in POOL_FILES)), None)


def find_pool(start_directory: str = ".") -> tuple[str, str] | None:
    """The project root and its pool: in `start_directory` or, in a git repository, above."""
    top_directory = find_repository_root(start_directory) or os.path.abspath(start_directory)
    for directory in iter_ancestor_directories(start_directory):
        if pool_path := find_pool_in(directory):
            return directory, pool_path
        if directory == top_directory:
            break
    return None


def locate_project(pool: StrPath | None) -> tuple[str, str]:
    """The project root and the pool's path. Reads no file."""
    if pool is not None:
        return _find_root_of_pool(os.path.abspath(pool)), os.path.abspath(pool)
    if location := find_pool():
        return location
    raise create_build_error(
        f"no pool found: searched for {', '.join(POOL_FILES)}",
        "`relay-build init` writes a starter pool, and `relay-build import PATH` creates one "
        "from agent files",
    )


def load_project(pool: StrPath | None = None) -> Project:
    """Raises BuildError for invalid TOML. The loader reports every other error in the settings."""
    project = load_project_at(*locate_project(pool))
    if pool is not None and not project.settings_file:
        project.options.output_directory = os.path.abspath("dist")
    return project


def load_project_at(root: str, pool_path: str) -> Project:
    """`load_project` for these absolute paths, whatever the working directory is."""
    # A pool that is named from outside its repository is confined to its own.
    start = root if is_inside_directory(pool_path, root) else _get_adjacent_directory(pool_path)
    reader, memo, settings_file = InputReader(), open_memo(root), None
    boundary = reader.get_boundary(start)
    _reject_escaping_symlink(pool_path, boundary)
    if os.path.lexists(settings_path := os.path.join(root, SETTINGS_FILE)):
        source = reader.read_source(_reject_escaping_symlink(settings_path, boundary))
        settings_file = SettingsFile(
            source,
            memo.get_value("settings", SETTINGS_FILE, source.data, lambda: _parse_toml(source)),
        )
    options = parse_build_options(settings_file, root, DiagnosticCollector())
    return Project(root, pool_path, boundary, reader, settings_file, options, memo)


def _parse_toml(source: SourceFile) -> dict[str, object]:
    from relay_build.parse.toml_parser import parse_toml  # imports tomllib, re and typing

    return parse_toml(source)


def _find_root_of_pool(pool_path: str) -> str:
    """The project that `pool_path` belongs to, else the working directory."""
    root = _get_adjacent_directory(pool_path)
    is_discoverable = pool_path in [_join_path(root, name) for name in POOL_FILES]
    project_files = [SETTINGS_FILE, *map(INSTALL_RECORD.format, INSTALL_TARGETS)]
    if (
        any(os.path.lexists(_join_path(root, name)) for name in project_files)
        or pool_path == _join_path(root, SOURCE_POOL_FILE)
        or (is_discoverable and is_inside_directory(os.getcwd(), root))
    ):
        return root
    return os.getcwd()


def _get_adjacent_directory(pool_path: str) -> str:
    """The directory that contains the pool, or its .relay directory."""
    directory = os.path.dirname(pool_path)
    return os.path.dirname(directory) if os.path.basename(directory) == ".relay" else directory


def _join_path(root: str, posix_path: str) -> str:
    return os.path.join(root, *posix_path.split("/"))


def _reject_escaping_symlink(path: str, boundary: str, hint: str = "") -> str:
    """The user may name a file anywhere, but a symlink in the repository must stay in it."""
    if path != (real_path := os.path.realpath(path)) and any(
        os.path.realpath(ancestor) == boundary for ancestor in iter_ancestor_directories(path)
    ):
        validate_real_path(real_path, boundary, path, hint)
    return path
