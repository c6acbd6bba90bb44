"""Runs Jinja. Text from a pool is passed as data, never as template source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jinja2

from relay_build.core.diagnostics import BuildError, DiagnosticCollector
from relay_build.core.source import SourceFile, SourceLocation


@dataclass(frozen=True)
class TemplateEngine:
    sources: Mapping[str, SourceFile]
    diagnostics: DiagnosticCollector
    is_sandboxed: bool  # a user's templates may come from a cloned repository
    _compiled: dict[str, jinja2.Template] = field(default_factory=dict)

    def render_template(self, name: str, values: dict[str, Any]) -> str:
        try:
            if name not in self._compiled:
                self._compiled[name] = self._environment.get_template(name)
                # Jinja copies the globals for each render, which is slow for its ChainMap.
                self._compiled[name].globals = self._environment.globals
            text = self._compiled[name].render(values)
            text.encode()
        except BuildError as error:
            self.diagnostics.add(*error.diagnostics)
        except Exception as error:  # a template's expressions can raise any exception
            message = f"cannot render this template: {error}"
            self.diagnostics.add_error(self._locate_error(name, error), message)
        else:
            return text.rstrip("\n")
        raise BuildError(*self.diagnostics.get_sorted())

    @cached_property
    def _environment(self) -> jinja2.Environment:
        environment_type: type[jinja2.Environment] = jinja2.Environment
        if self.is_sandboxed:
            from jinja2.sandbox import ImmutableSandboxedEnvironment

            environment_type = ImmutableSandboxedEnvironment
        environment = environment_type(
            loader=jinja2.FunctionLoader(self._load_source),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        del environment.filters["random"], environment.globals["lipsum"]
        return environment

    def _load_source(self, name: str) -> tuple[str, str, None] | None:
        source = self.sources.get(name)
        return (source.decode_text(), source.path, None) if source else None

    def _locate_error(self, name: str, error: Exception) -> SourceLocation:
        from traceback import walk_tb

        sources_by_path = {source.path: source for source in self.sources.values()}
        location = SourceLocation(self.sources[name], 1, 1)
        for frame, line in walk_tb(error.__traceback__):
            if frame.f_code.co_filename in sources_by_path:
                location = SourceLocation(sources_by_path[frame.f_code.co_filename], line, 1)
        return location
