"""Writes the starter pool into a project that has none."""

import os
from codecs import BOM_UTF8

from relay_build.core import relay
from relay_build.core.diagnostics import create_build_error
from relay_build.core.project_paths import SETTINGS_FILE
from relay_build.parse.toml_parser import parse_toml
from relay_build.pipeline.project import find_pool
from relay_build.system import writes
from relay_build.system.files import read_file, read_source
from relay_build.system.paths import get_resource_path

WEB_PROJECT_OUTPUT_DIRECTORY = ".relay/dist"


def write_starter_files() -> list[str]:
    """Returns the paths of the files that it wrote."""
    if existing := find_pool():  # a new pool would replace or shadow it
        raise create_build_error("this project already has a pool", "edit that file", existing[1])
    settings = _render_web_project_settings() if os.path.exists("package.json") else None
    pool_path = os.path.abspath(relay.POOL_FILES[0])
    writes.create_file(pool_path, read_file(get_resource_path("agents.pool.example.yml")))
    if settings is None:
        return [pool_path]
    writes.replace_file(os.path.realpath(SETTINGS_FILE), settings)
    return [pool_path, os.path.abspath(SETTINGS_FILE)]


def _render_web_project_settings() -> bytes | None:
    """The settings file with `out` added, or None if it sets `out` already."""
    data = b""
    if os.path.exists(SETTINGS_FILE):
        source = read_source(SETTINGS_FILE)
        if "out" in parse_toml(source):
            return None
        data = source.data.removeprefix(BOM_UTF8)
    line = f'out = "{WEB_PROJECT_OUTPUT_DIRECTORY}"  # a web build empties and deploys dist/'
    line_ending = next((end for end in (b"\r\n", b"\n", b"\r") if end in data), b"\n")
    return line.encode() + line_ending + data
