"""Variable references in a server's values: `${NAME}` and `${NAME:-default}`.

The proxy imports this module, so it imports nothing that `json` does not.
"""

import re
from collections.abc import Callable, Iterable, Mapping

# Group 1 is the name. Group 2 is the default, or None; it cannot contain a brace.
REFERENCE_PATTERN = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^{}]*))?\}")


def list_variables(strings: Iterable[str]) -> list[str]:
    """The sorted names of the variables that `strings` refer to."""
    return sorted({match[1] for match in _find_references(strings)})


def list_required_variables(strings: Iterable[str]) -> list[str]:
    """The sorted names of the variables that have a reference without a default."""
    return sorted({match[1] for match in _find_references(strings) if match[2] is None})


def expand_references(
    string: str, variables: Mapping[str, str], escape: Callable[[str], str] = str
) -> str:
    """As in a POSIX shell, a default replaces an unset or empty variable.

    A substituted value is not expanded again. Raises KeyError for a required variable that is
    not in `variables`.
    """

    def get_value(match: re.Match[str]) -> str:
        name, default = match.groups()
        return escape(variables[name] if default is None else variables.get(name) or default)

    return REFERENCE_PATTERN.sub(get_value, string)


def _find_references(strings: Iterable[str]) -> list[re.Match[str]]:
    return [match for string in strings for match in REFERENCE_PATTERN.finditer(string)]
