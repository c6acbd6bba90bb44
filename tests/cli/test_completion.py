import subprocess
import sys

import pytest

from relay_build.cli.commands.completion import SHELLS
from relay_build.cli.dispatch import list_commands
from tests.helpers import run_cli, write_file

COMPLETE_IN_BASH = """
source completion.bash
COMP_WORDS=(relay-build "$@"); COMP_CWORD=$#
function=$(complete -p relay-build); function=${function##*-F }
${function%% *}
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize("shell", SHELLS)
def test_script_has_every_command(shell):
    script = run_cli("completion", shell).stdout
    assert [name for name in list_commands() if name not in script] == []
    assert "dry-run" in script


@pytest.mark.skipif(sys.platform != "linux", reason="needs bash 4 or newer")
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["ins"], "install"),
        (["--che"], "--check"),
        (["run", "--dr"], "--dry-run"),
        (["run", "fe", "--with", "co"], "codex copilot"),
        (["install", "--target", "cl"], "claude"),
        (["verify", "te"], "team.zip"),
    ],
)
def test_bash_completes_word(words, expected):
    write_file("completion.bash", run_cli("completion", "bash").stdout)
    write_file("team.zip", "")
    output = subprocess.check_output(["bash", "-c", COMPLETE_IN_BASH, "bash", *words], text=True)
    assert output.strip() == expected
