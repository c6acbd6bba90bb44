import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from relay_build import BuildError, __version__
from relay_build.system.executables import find_executable, prepare_command
from relay_build.system.processes import create_self_shim
from tests.helpers import windows_only, write_executable, write_file

PRINT_ARGUMENTS = "import json, sys; print(json.dumps(sys.argv[1:]))"
METACHARACTER_ARGUMENTS = [
    *("", "two words", "a&echo injected", 'a"&echo injected&"b', "a|b>c<d", "^", "!PATH!", "(x)"),
    *("trailing\\", 'a\\"b', '{"key": "value"}', "a,b;c=d", "한국어 🙂"),
]
BATCH_INCOMPATIBLE_ARGUMENTS = ["%PATH%", "first\nsecond", "first\rsecond"]
NPM_SHIMS = {
    "script": '@ECHO off\r\nSET "_prog=node"\r\nendLocal & "%_prog%"  "%dp0%\\cli.js" %*\r\n',
    "native": '@ECHO off\r\nCALL :find_dp0\r\n"%dp0%\\native.exe"   %*\r\n',
}


def run_prepared(argv, directory="my tools"):
    env = {**os.environ, "PATH": os.path.abspath(directory)}
    argv, env = prepare_command(argv, env)
    return subprocess.run(argv, env=env, input=b"", capture_output=True, check=True).stdout


@pytest.fixture
def batch_file():
    write_file("print.py", PRINT_ARGUMENTS)
    write_file("my tools/tool.cmd", f'@"{sys.executable}" print.py %*\r\n')


def test_find_executable_ignores_working_directory():
    write_executable("tool", "")
    expected = write_executable("bin/tool", "").absolute()
    assert find_executable("tool", os.path.abspath("bin")) == str(expected)
    assert find_executable("tool", os.path.abspath("empty")) is None


def test_find_executable_resolves_relative_path_from_cwd():
    expected = write_executable("server/bin/tool", "").absolute()
    assert find_executable("bin/tool", "", cwd="server") == str(expected)


@windows_only
def test_find_executable_prefers_batch_file_to_shell_script():
    write_file("bin/npx", "#!/bin/sh\n")
    expected = write_file("bin/npx.cmd", "").absolute()
    assert find_executable("npx", "bin") == str(expected)


def test_prepare_command_passes_arguments_to_executable():
    write_executable("my tools/tool", PRINT_ARGUMENTS)
    arguments = METACHARACTER_ARGUMENTS + BATCH_INCOMPATIBLE_ARGUMENTS
    assert json.loads(run_prepared(["tool", *arguments])) == arguments


@windows_only
def test_prepare_command_passes_arguments_through_batch_file(batch_file):
    assert json.loads(run_prepared(["tool", *METACHARACTER_ARGUMENTS])) == METACHARACTER_ARGUMENTS


@windows_only
def test_prepare_command_is_idempotent(batch_file):
    command = prepare_command(["tool", "a&b"], {"PATH": "my tools"})
    assert prepare_command(*command) == command


@windows_only
@pytest.mark.parametrize("argument", BATCH_INCOMPATIBLE_ARGUMENTS)
def test_prepare_command_rejects_argument_that_batch_file_would_change(batch_file, argument):
    with pytest.raises(BuildError, match=r"which cmd\.exe cannot pass to .*tool\.cmd"):
        run_prepared(["tool", argument])


@windows_only
@pytest.mark.parametrize("name", [*NPM_SHIMS, "npx"])
def test_prepare_command_bypasses_npm_batch_file(name):
    write_executable("my tools/native", PRINT_ARGUMENTS)
    shutil.copy(
        write_executable("node", f"import sys; del sys.argv[1]\n{PRINT_ARGUMENTS}"), "my tools"
    )
    write_file("my tools/cli.js", "")
    write_file("my tools/node_modules/npm/bin/npx-cli.js", "")
    write_file(f"my tools/{name}.cmd", NPM_SHIMS.get(name, "@exit 1"))
    arguments = [*BATCH_INCOMPATIBLE_ARGUMENTS, "x" * 9000]
    assert json.loads(run_prepared([name, *arguments])) == arguments


@windows_only
@pytest.mark.parametrize(("name", "limit"), [("tool", 8_000), (sys.executable, 32_766)])
def test_prepare_command_rejects_long_command_line(batch_file, name, limit):
    with pytest.raises(BuildError, match=f"Windows allows {limit:,}"):
        run_prepared([name, "x" * limit])


def test_self_shim_starts_this_installation():
    create_self_shim(str(Path("my tools").absolute()))
    assert run_prepared(["relay-build", "--version"]).decode() == f"relay-build {__version__}\n"
