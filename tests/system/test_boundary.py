"""Only system/ writes files or makes calls that depend on the operating system."""

import ast
import re

import pytest

from tests.helpers import REPOSITORY_ROOT

PACKAGE_DIRECTORY = REPOSITORY_ROOT / "relay_build"
RESTRICTED_NAME = re.compile(
    r"""(ctypes|fcntl|msvcrt|platform|pty|pwd|resource|tempfile|termios|uvloop|winreg)(\..*)?
    |os\.(chmod|chown|exec.*|fork|fsync|get(e?[gu]|pp)id|kill.*|link|makedirs|mkdir|name|open|O_.*
        |pread|remove.*|rename.*|replace|rmdir|set[ps].*id|symlink|system|truncate|unlink|utime)
    |shutil\.(?!get_terminal_size).*|pathlib\.Path\.home|signal\.SIG(?!INT|TERM|_).*|sys\.platform""",
    re.VERBOSE,
)
WRITE_METHODS = {
    *("chmod", "extractall", "hardlink_to", "mkdir", "rename", "rmdir", "symlink_to", "touch"),
    *("unlink", "write_bytes", "write_text"),
}


def find_restricted_uses(source):
    nodes = list(ast.walk(ast.parse(source)))
    imports = {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imports |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute):
            first, dot, rest = ast.unparse(node).partition(".")
            is_restricted = first in imports and RESTRICTED_NAME.fullmatch(
                imports[first] + dot + rest
            )
            if is_restricted or getattr(node, "attr", "") in WRITE_METHODS:
                yield node.lineno, ast.unparse(node)
        elif isinstance(node, ast.Call) and re.fullmatch(r"(.*\.)?open", ast.unparse(node.func)):
            values = [*node.args, *(keyword.value for keyword in node.keywords)]
            if any(re.fullmatch(r"'(r.?\+|[wax]).?.?'", ast.unparse(value)) for value in values):
                yield node.lineno, ast.unparse(node)


@pytest.mark.parametrize(
    "source",
    [
        "import os; os.replace(a, b)",
        "from os import unlink as delete; delete(a)",
        "import shutil; shutil.which(a)",
        "import signal; signal.SIGHUP",
        "from pathlib import Path; Path.home()",
        "path.write_text(text)",
        "open(path, mode='wb')",
    ],
)
def test_scan_finds_restricted_use(source):
    assert list(find_restricted_uses(source))


def test_no_module_outside_system_has_restricted_use():
    uses = [
        f"{path.relative_to(REPOSITORY_ROOT)}:{line_number}: {text}"
        for path in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
        if path.parent != PACKAGE_DIRECTORY / "system"
        for line_number, text in find_restricted_uses(path.read_bytes())
    ]
    assert not uses, "\n".join(uses)
