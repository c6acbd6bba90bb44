"""Renders the built-in templates when a wheel is built, so that a cold build skips jinja2."""

import json
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def render_packaged_texts():
    """Memo key -> text. A key includes the digest of the templates, so no entry can be stale."""
    from relay_build.core.diagnostics import DiagnosticCollector
    from relay_build.core.memo import Memo
    from relay_build.render.locales import BUILTIN_LOCALES, DEFAULT_LOCALE
    from relay_build.render.prompt import render_generic_prompt
    from relay_build.render.templates import MEMO_STAGE, TemplateRenderer
    from relay_build.system.files import read_source
    from relay_build.system.paths import get_resource_path, list_files_recursively

    paths = list_files_recursively(get_resource_path("templates"))
    sources = {name: read_source(path) for name, path in paths.items()}
    templates = TemplateRenderer(sources, {}, DiagnosticCollector(), Memo())
    booleans = (False, True)
    for arguments in product((None, DEFAULT_LOCALE, *BUILTIN_LOCALES), booleans, booleans):
        render_generic_prompt(templates, *arguments)
    return dict(templates.memo.modified_tables[MEMO_STAGE].values())


class TemplateHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.directory_context = TemporaryDirectory()
        if version != "editable":
            sys.path.insert(0, self.root)
            from relay_build.render.templates import PACKAGED_TEXTS_FILE

            path = Path(self.directory_context.name, PACKAGED_TEXTS_FILE)
            path.write_bytes(json.dumps(render_packaged_texts()).encode())
            build_data["force_include"][str(path)] = f"relay_build/{path.name}"

    def finalize(self, version, build_data, artifact_path):
        self.directory_context.cleanup()
