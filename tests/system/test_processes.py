import os
import subprocess
import sys

from relay_build.system.processes import is_process_running
from tests.helpers import CLI_EXECUTABLE, make_agent, posix_only, start_process, write_pool

REPLACE_PROCESS = """
import os, sys
from relay_build.system.processes import replace_process
replace_process([sys.executable, "-c", sys.argv[1]], os.environ)
"""


def test_replace_process_exits_with_status_of_program():
    argv = [sys.executable, "-c", REPLACE_PROCESS, "print(input()); raise SystemExit(7)"]
    result = subprocess.run(argv, input=b"text\n", capture_output=True)
    assert (result.returncode, result.stdout.strip()) == (7, b"text")


def test_program_ends_when_replaced_process_is_killed():
    argv = [sys.executable, "-c", REPLACE_PROCESS, "import time; print(flush=True); time.sleep(90)"]
    with start_process(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.kill()
        process.communicate(timeout=30)  # returns once no process has the pipe open


def test_is_process_running_distinguishes_exited_process():
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        process.wait()
    assert is_process_running(os.getpid())
    assert not is_process_running(process.pid)


def test_output_is_utf8_with_line_feeds():
    write_pool({"a": make_agent(name="한국어")})
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output([CLI_EXECUTABLE, "list", "--json"], env=env)
    assert "한국어".encode() in output
    assert b"\r" not in output


@posix_only
def test_build_succeeds_with_closed_streams():
    write_pool({"a": make_agent()})
    subprocess.run(["sh", "-c", '"$0" <&- >&- 2>&-', CLI_EXECUTABLE], check=True)
    assert os.path.exists("dist/manifest.json")
