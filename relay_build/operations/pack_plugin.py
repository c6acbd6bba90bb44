"""Writes a team as a Claude Code plugin, to a directory or a zip archive."""

import json
import os
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress

from relay_build.clients.claude.plugin import PLUGIN_MANIFEST_FILE, PROJECT_PLUGIN_NAME
from relay_build.clients.claude.team_plugin import render_team_plugin
from relay_build.clients.context import ClientContext
from relay_build.core import relay
from relay_build.core.diagnostics import DiagnosticCollector, create_build_error
from relay_build.core.model import FileContents
from relay_build.core.serialization import serialize_json
from relay_build.operations.pack import write_archive
from relay_build.pipeline.loader import LoadedProject
from relay_build.pipeline.renderer import create_template_renderer
from relay_build.render.prompt import create_team, render_system_prompt
from relay_build.system import writes
from relay_build.system.files import DirectoryReader, compute_digest

CHECKSUM_FILE = "checksums.json"  # identifies the files that a later pack may replace
_OPTIONAL_PATH = re.compile(r"agents/[\w-]+\.md|\.mcp\.json")


def pack_plugin(
    loaded: LoadedProject, output_path: str, name: str | None, diagnostics: DiagnosticCollector
) -> FileContents:
    """`name` defaults to the file name of `output_path`. Returns the plugin's files."""
    files = _render_files(loaded, _get_plugin_name(output_path, name), diagnostics)
    diagnostics.raise_errors()
    files[CHECKSUM_FILE] = serialize_json({path: compute_digest(files[path]) for path in files})
    if output_path.lower().endswith(".zip"):
        write_archive(output_path, files, _is_unmodified_archive)
    else:
        _write_directory(os.path.realpath(output_path), files)
    return files


def _get_plugin_name(output_path: str, name: str | None) -> str:
    if name is None:
        stem = os.path.basename(os.path.abspath(output_path)).lower().removesuffix(".zip")
        name = "-".join(re.findall("[a-z0-9]+", stem)) or "team"
    if not re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", name) or name in (
        relay.NAME,
        PROJECT_PLUGIN_NAME,
    ):
        hint = "pass --name: lowercase letters, digits and hyphens, and not relay or relay-build"
        raise create_build_error(f"'{name}' cannot be the name of the plugin", hint)
    return name


def _render_files(
    loaded: LoadedProject, name: str, diagnostics: DiagnosticCollector
) -> FileContents:
    agents, servers = loaded.team.agents.values(), loaded.settings.servers
    templates = create_template_renderer(loaded.project, diagnostics)
    team = create_team(agents) if loaded.session else ()
    contexts = [
        ClientContext("claude", agent, render_system_prompt(agent, templates, team), servers)
        for agent in agents
    ]
    return render_team_plugin(name, contexts, servers, diagnostics)


def _read_checksums(read_file: Callable[[str], bytes | None]) -> dict[str, str]:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return dict(json.loads(read_file(CHECKSUM_FILE) or b""))
    return {}


def _is_unmodified_archive(path: str) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if checksums := _read_checksums(archive.read):
            names = set(archive.namelist()) - {CHECKSUM_FILE}
            return checksums == {name: compute_digest(archive.read(name)) for name in names}
    return False


def _write_directory(directory: str, files: FileContents) -> None:
    """Replaces and removes only unmodified files of an earlier pack, and keeps all others."""
    reader = DirectoryReader(directory)
    checksums = _read_checksums(reader.read_file)
    if PLUGIN_MANIFEST_FILE in checksums:
        checksums[CHECKSUM_FILE] = reader.get_digest(CHECKSUM_FILE) or ""
    obsolete_paths = list(filter(_OPTIONAL_PATH.fullmatch, checksums.keys() - files.keys()))
    for path in [*files, *obsolete_paths]:
        expected_digests = (None, checksums.get(path), compute_digest(files.get(path, b"")))
        if reader.get_digest(path) not in expected_digests:
            message = "relay-build did not write this file, or it was edited since"
            hint = "move it, or choose another `--output`"
            raise create_build_error(message, hint, os.path.join(directory, path))
    for path in obsolete_paths:
        writes.remove_file(os.path.join(directory, path))
    for path, data in files.items():  # the checksums are last, so a repeated pack can resume
        writes.create_directories(os.path.dirname(full_path := os.path.join(directory, path)))
        writes.replace_file(full_path, data, flush=False)
