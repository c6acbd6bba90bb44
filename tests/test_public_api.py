"""The names that the package exports."""

import subprocess
import sys

import pytest

import relay_build
from tests.helpers import REPOSITORY_ROOT


def test_every_exported_name_is_importable():
    assert [
        getattr(relay_build, name).__name__ for name in relay_build.__all__
    ] == relay_build.__all__


@pytest.mark.skipif(sys.platform == "win32", reason="mypy is not installed for the Windows tests")
def test_mypy_rejects_misspelt_name():
    program = "import relay_build; relay_build.open_bundle('a'); relay_build.open_bundel('a')"
    argv = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file=",
        "--follow-imports=silent",
        "-c",
        program,
    ]
    output = subprocess.run(argv, cwd=REPOSITORY_ROOT, capture_output=True, text=True).stdout
    assert 'has no attribute "open_bundel"' in output
    assert "Found 1 error" in output
