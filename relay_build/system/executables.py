"""Finds executables, and builds commands that pass their arguments as text on every system."""

import os
import re
import sys
from collections.abc import Mapping, Sequence

from relay_build.core.diagnostics import create_build_error
from relay_build.system.paths import PACKAGE_DIRECTORY

_WINDOWS_SUFFIXES = (".exe", ".com", ".cmd", ".bat")
_MAX_COMMAND_LINE_LENGTH = 32_766
_MAX_BATCH_COMMAND_LINE_LENGTH = 8_000  # cmd.exe allows 8,191, with the batch file's own text
_COMMAND_LINE_VARIABLE = "RELAY_BUILD_COMMAND_LINE"
# The last line of the file that npm generates for a package's Node script or native executable.
_NPM_SHIM_PATTERN = (
    r'(?ms)(?:SET "_prog=node".*"%_prog%" (?P<options>[-\w=. ]*)|^)'
    r'"%dp0%\\(?P<target>[^"\n]+)" +%\*\s*\Z'
)


def get_self_command() -> list[str]:
    """The argv prefix that starts this installation of relay-build, whatever PATH is."""
    return [sys.executable, "-P", os.path.join(PACKAGE_DIRECTORY, "__main__.py")]


def find_executable(name: str, search_path: str | None = None, cwd: str = "") -> str | None:
    """The absolute path of `name`: in `search_path` or PATH or, if it has a directory, from `cwd`.

    Unlike shutil.which on Windows, this does not search the working directory, whose files may be
    untrusted, and does not return the extensionless shell script that npm puts beside `npx.cmd`.
    """
    search_path = os.environ.get("PATH", os.defpath) if search_path is None else search_path
    directories = [""] if os.path.dirname(name) else filter(None, search_path.split(os.pathsep))
    needs_suffix = sys.platform == "win32" and not name.lower().endswith(_WINDOWS_SUFFIXES)
    for directory in directories:
        for suffix in _WINDOWS_SUFFIXES if needs_suffix else ("",):
            path = os.path.join(cwd, directory.strip('"'), name + suffix)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return os.path.abspath(path)
    return None


def prepare_command(
    argv: Sequence[str], env: Mapping[str, str], cwd: str = ""
) -> tuple[list[str], dict[str, str]]:
    """The argv and environment to give to `subprocess`, so that the program receives `argv`.

    They are unchanged except on Windows, where BuildError is raised if that is impossible.
    """
    if sys.platform != "win32":
        return list(argv), dict(env)
    else:
        from subprocess import list2cmdline

        env = {name.upper(): value for name, value in env.items()}
        program, *arguments = _resolve_program(argv[0], env.get("PATH"), cwd) + list(argv[1:])
        if not program.lower().endswith((".cmd", ".bat")):
            _validate_length(argv[0], list2cmdline([program, *arguments]), _MAX_COMMAND_LINE_LENGTH)
            return [program, *arguments], env
        line = " ".join(_quote_batch_argument(program, text) for text in [program, *arguments])
        _validate_length(argv[0], line, _MAX_BATCH_COMMAND_LINE_LENGTH)
        # Passed in a variable, because `subprocess` would quote the line by other rules.
        shell = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
        shell_argv = [shell, "/d", "/v:off", "/c", f"%{_COMMAND_LINE_VARIABLE}%"]
        return shell_argv, env | {_COMMAND_LINE_VARIABLE: line}


def _resolve_program(name: str, search_path: str | None, cwd: str) -> list[str]:
    """Replaces one of npm's batch files by what it starts, which avoids the limits of cmd.exe."""
    if not (path := find_executable(name, search_path, cwd)):
        raise create_build_error(f"{name} is not on PATH", "install it first")
    if not path.lower().endswith(".cmd"):
        return [path]
    directory, file_name = os.path.split(path)
    with open(path, encoding="utf-8", errors="replace") as file:
        match = re.search(_NPM_SHIM_PATTERN, file.read())
    if match and match["options"] is None:
        return _resolve_program(os.path.join(directory, match["target"]), search_path, cwd)
    # Node's installer has its own npm.cmd and npx.cmd.
    target = match["target"] if match else f"node_modules/npm/bin/{file_name[:-4]}-cli.js"
    script = os.path.normpath(os.path.join(directory, target))
    node = find_executable("node.exe", directory) or find_executable("node.exe", search_path)
    if node and os.path.isfile(script):
        return [node, *(match["options"].split() if match else []), script]
    return [path]


def _quote_batch_argument(program: str, text: str) -> str:
    # A batch file can expand its arguments a second time, so no escape of `%` is reliable.
    if match := re.search("[%\r\n]", text):
        message = f"an argument contains {match[0]!r}, which cmd.exe cannot pass to {program}"
        raise create_build_error(message, "start the program that this batch file starts")
    # `""` is a literal quote to the program, and keeps cmd.exe inside the quoted string.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""')
    return f'"{escaped}"'


def _validate_length(name: str, command_line: str, limit: int) -> None:
    length = len(command_line.encode("utf-16-le", "surrogatepass")) // 2
    if length > limit:
        message = f"the command line for {name} has {length:,} characters; Windows allows {limit:,}"
        raise create_build_error(message, "shorten the arguments, or the prompt that they contain")
