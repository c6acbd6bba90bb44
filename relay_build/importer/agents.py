"""The `import` command: selects what to add, and writes it once the result is verified."""

import os
from collections.abc import Mapping, Sequence
from typing import TypedDict

from relay_build.core import relay
from relay_build.core.diagnostics import BuildError, create_build_error, format_display_path
from relay_build.core.project_paths import SETTINGS_FILE
from relay_build.core.source import SourceFile
from relay_build.importer import servers
from relay_build.importer.discovery import iter_input_files
from relay_build.importer.pool_changes import plan_pool_changes
from relay_build.importer.selection import AgentSelector, ImportLog
from relay_build.parse.settings_file import SettingsFile
from relay_build.parse.toml_parser import parse_toml
from relay_build.pipeline.loader import load_validated_project
from relay_build.pipeline.project import Project, find_pool, load_project
from relay_build.system import writes
from relay_build.system.files import read_file, read_source
from relay_build.system.lock import DirectoryLock

EMPTY_POOL = b"agents: {}\n"


class ImportResult(TypedDict):
    """The output of `import --json`."""

    pool: str
    added: dict[str, str]  # agent id -> source file
    servers: dict[str, str]  # server name -> source file
    skipped: dict[str, str]  # file, or `file#name` for one of its entries -> reason
    notes: dict[str, list[str]]  # the same -> what was renamed or omitted


def import_agents(
    paths: Sequence[str], pool: str | None = None, client: str | None = None
) -> ImportResult:
    """`client` is the format of the Markdown files; by default it is detected for each."""
    input_paths = list(dict.fromkeys(iter_input_files(paths)))
    server_paths = [path for path in input_paths if path.lower().endswith(".json")]
    agent_paths = [path for path in input_paths if not path.lower().endswith(".json")]
    project = load_project(pool if pool or find_pool() else relay.POOL_FILES[0])
    log = ImportLog()
    with DirectoryLock(project.root):
        pool_exists = os.path.exists(project.pool_path)
        source = project.read_pool() if pool_exists else SourceFile(project.pool_path, EMPTY_POOL)
        old_files = {source.path: source.data} if pool_exists else {}
        if project.settings_file:
            old_files[project.settings_file.source.path] = project.settings_file.source.data
        new_files = _add_servers(project, server_paths, log)
        if agent_paths or not server_paths:
            selector = AgentSelector(load_validated_project(project, pool_source=source), log)
            selector.select_agents(agent_paths, client)
            new_files |= plan_pool_changes(selector.loaded, selector.candidates, pool_exists, log)
        _write_files(old_files, new_files)
    return {
        "pool": source.display_path,
        "added": log.added,
        "servers": log.servers,
        "skipped": log.skipped,
        "notes": log.notes,
    }


def _add_servers(project: Project, paths: Sequence[str], log: ImportLog) -> dict[str, bytes]:
    """Returns the new settings file, if any, and makes it the settings of `project`."""
    settings_path = os.path.normpath(os.path.join(project.root, SETTINGS_FILE))
    source = (
        project.settings_file.source if project.settings_file else SourceFile(settings_path, b"")
    )
    declared_names = set(servers.get_server_tables(parse_toml(source)))
    tables = {}
    for path in paths:
        for name, entry in servers.read_server_entries(read_source(path)).items():
            label, server_name = f"{format_display_path(path)}#{name}", servers.convert_name(name)
            try:
                if server_name in declared_names:
                    raise create_build_error(f"the settings already declare '{server_name}'")
                tables[server_name], notes = servers.convert_server(server_name, entry)
            except BuildError as error:
                log.skipped[label] = error.get_first_error().message
                continue
            declared_names.add(server_name)
            log.servers[server_name] = format_display_path(path)
            log.add_notes(label, [f"renamed to '{server_name}'"] * (server_name != name) + notes)
    if not tables:
        return {}
    source = servers.append_servers(source, tables)
    project.settings_file = SettingsFile(source, parse_toml(source))
    return {source.path: source.data}


def _write_files(old_files: Mapping[str, bytes], new_files: Mapping[str, bytes]) -> None:
    """Writes every file or, after an error, none. A path not in `old_files` must not exist."""
    for path in new_files.keys() & old_files.keys():
        if read_file(path) != old_files[path]:
            raise create_build_error("this file changed during the import", "import again", path)
    written_paths = []
    try:
        for path, data in new_files.items():
            if path in old_files:
                writes.replace_file(os.path.realpath(path), data)
            else:
                writes.create_file(path, data)
            written_paths.append(path)
    except OSError:
        for path in written_paths:
            if path in old_files:
                writes.replace_file(os.path.realpath(path), old_files[path])
            else:
                writes.remove_file(path)
        raise
