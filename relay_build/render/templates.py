"""Renders templates through the memo, so that most builds do not import jinja2."""

from __future__ import annotations

import json
import marshal
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from relay_build.core.diagnostics import Diagnostic, DiagnosticCollector, format_spelling_hint
from relay_build.core.memo import Memo
from relay_build.core.source import SourceFile
from relay_build.render.locales import get_overridden_name
from relay_build.system.files import compute_digest, read_file
from relay_build.system.paths import get_resource_path

if TYPE_CHECKING:
    from relay_build.render.template_engine import TemplateEngine

MEMO_STAGE = "templates"
PACKAGED_TEXTS_FILE = "rendered_templates.json"


class TemplateRenderer:
    def __init__(
        self,
        built_in: Mapping[str, SourceFile],
        custom: Mapping[str, SourceFile],
        diagnostics: DiagnosticCollector,
        memo: Memo,
    ) -> None:
        self.built_in = built_in
        self.custom = custom
        self.diagnostics = diagnostics
        self.memo = memo

    def render_template(self, name: str, **values: Any) -> str:
        """Without trailing newlines."""
        return self._engine.render_template(name, values)

    def render_memoized(self, name: object, inputs: Any, render: Callable[[], str]) -> str:
        """The result of `render`, which may depend only on the templates and on `inputs`."""
        # Version 2 has no object references, so equal values have equal bytes.
        key = compute_digest(marshal.dumps((self._digest, inputs), 2))
        return self.memo.get_value(
            MEMO_STAGE, name, key, lambda: self._packaged_texts.get(key) or render()
        )

    def report_unused_templates(self) -> None:
        known_names = [name for name in self.built_in if "/" not in name]
        for name, source in self.custom.items():
            is_included = any(os.fsencode(name) in other.data for other in self.custom.values())
            if get_overridden_name(name) not in known_names and not is_included:
                hint = format_spelling_hint(get_overridden_name(name), known_names)
                hint = hint or f"the built-in templates are {', '.join(known_names)}"
                # No excerpt: the directory may contain files that are not templates.
                message, path = "this file replaces no template", source.display_path
                self.diagnostics.add(Diagnostic(message, hint, path, 1, 1, severity="warning"))

    @cached_property
    def _digest(self) -> str:
        # Not merged: a copy of a built-in template still overrides its translations.
        sources = [*self.built_in.items(), *self.custom.items()]
        return compute_digest(ascii([(name, source.data) for name, source in sources]).encode())

    @cached_property
    def _packaged_texts(self) -> dict[str, str]:
        """Memo entries that hatch_build.py adds to a wheel, so that a first build has some."""
        path = get_resource_path(PACKAGED_TEXTS_FILE)
        return json.loads(read_file(path)) if os.path.isfile(path) else {}

    @cached_property
    def _engine(self) -> TemplateEngine:
        from relay_build.render.template_engine import TemplateEngine

        sources = {**self.built_in, **self.custom}
        return TemplateEngine(sources, self.diagnostics, is_sandboxed=bool(self.custom))
