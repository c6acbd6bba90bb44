"""Parses TOML with a nesting limit and positioned errors."""

import re
import tomllib
from typing import Any

from relay_build.core import limits
from relay_build.core.diagnostics import BuildError
from relay_build.core.paste_artifacts import get_paste_artifact_hint
from relay_build.core.source import SourceFile, SourceLocation


def parse_toml(source: SourceFile) -> dict[str, Any]:
    """An error has no excerpt, since any line may contain a secret."""
    text = source.decode_text()
    # tomllib takes quadratic time and memory in the number of dots in a key.
    deep_key = re.search(rf"(?m)^[ \t\[]*(?:[\w\"' \t-]+\.){{{limits.MAX_NESTING_DEPTH}}}", text)
    location, hint = SourceLocation(source, 1, 1), ""
    message = f"nesting exceeds the limit of {limits.MAX_NESTING_DEPTH} levels"
    try:
        if not deep_key:
            return tomllib.loads(text)
    except RecursionError:
        pass
    except ValueError as error:
        message = f"invalid TOML: {str(error).partition(' (at ')[0]}"
        position = re.search(r"line (\d+), column (\d+)", str(error))
        line, column = map(int, position.groups()) if position else (text.count("\n") + 1, 1)
        location = SourceLocation(source, line, column)
        hint = get_paste_artifact_hint(location)
        hint = hint or "put a string in straight quotes, and a path with backslashes in single ones"
    raise BuildError(location.create_diagnostic(message, hint).replace_fields(excerpt=""))
