"""Compile a relay agent pool into a bundle, and load bundles."""

from relay_build.core.version import VERSION

TYPE_CHECKING = False  # importing `typing` would slow an unchanged build
if TYPE_CHECKING:
    from relay_build.core.diagnostics import BuildError, BundleError, Diagnostic
    from relay_build.pipeline.build import build
    from relay_build.pipeline.report import Report
    from relay_build.runtime.bundle import Bundle, BundledAgent, open_bundle
else:  # hidden from type checkers, so that they reject a misspelt name
    _MODULES = {
        "BuildError": "core.diagnostics",
        "BundleError": "core.diagnostics",
        "Diagnostic": "core.diagnostics",
        "build": "pipeline.build",
        "Report": "pipeline.report",
        "Bundle": "runtime.bundle",
        "BundledAgent": "runtime.bundle",
        "open_bundle": "runtime.bundle",
    }

    def __getattr__(name: str) -> object:
        """Imports on first use, so that loading a bundle does not import the builder."""
        if name not in _MODULES:
            raise AttributeError(f"module 'relay_build' has no attribute {name!r}")
        return getattr(__import__(f"relay_build.{_MODULES[name]}", fromlist=[name]), name)


__version__ = VERSION
__all__ = [
    "BuildError",
    "Bundle",
    "BundleError",
    "BundledAgent",
    "Diagnostic",
    "Report",
    "build",
    "open_bundle",
]
