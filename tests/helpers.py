"""Shared test helpers: fixture files, the command line, child processes and directory snapshots."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import tomli_w
import yaml

REPOSITORY_ROOT = Path(__file__).parents[1]
STUB_SERVER_PATH = str(REPOSITORY_ROOT / "tests/stub_server.py")
IS_WINDOWS = sys.platform == "win32"
CLI_EXECUTABLE = os.environ.get("RELAY_BUILD") or os.path.join(
    sysconfig.get_path("scripts"), "relay-build.exe" if IS_WINDOWS else "relay-build"
)
POOL_PATH = ".relay/agents.pool.yml"

posix_only = pytest.mark.skipif(IS_WINDOWS, reason="tests POSIX behaviour")
windows_only = pytest.mark.skipif(not IS_WINDOWS, reason="tests Windows behaviour")
requires_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


class FixtureDumper(yaml.SafeDumper):
    """Writes multi-line strings as literal scalars, as users do."""

    def represent_string(self, value):
        style = "|" if "\n" in value else None
        if any(character in value for character in "\x85\u2028\u2029"):
            style = '"'  # line breaks in PyYAML's YAML 1.1, but not in YAML 1.2
        return self.represent_scalar("tag:yaml.org,2002:str", value, style)

    def ignore_aliases(self, data):
        return True


FixtureDumper.add_representer(str, FixtureDumper.represent_string)


def dump_yaml(value):
    return yaml.dump(
        value, Dumper=FixtureDumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )


def write_file(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_executable(path, python_source):
    """Create a program at `path`, plus `.exe` on Windows, and return its path."""
    if not IS_WINDOWS:
        path = write_file(path, f"#!{sys.executable}\n{python_source}")
        path.chmod(0o755)
        return path
    # A script that pip installs is a launcher, followed by a zip archive with __main__.py.
    with zipfile.ZipFile(CLI_EXECUTABLE) as archive:
        launcher_size = archive.infolist()[0].header_offset
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        archive.writestr("__main__.py", python_source)
    launcher = Path(CLI_EXECUTABLE).read_bytes()[:launcher_size]
    return write_file(f"{path}.exe", launcher + script.getvalue())


def make_agent(**fields):
    return {"name": "A", "emoji": "x", "tools": [], "systemPrompt": "Work."} | fields


def write_pool(agents, path=POOL_PATH, **top_level_fields):
    return write_file(path, dump_yaml({**top_level_fields, "agents": agents}))


def write_settings(**settings):
    return write_file(".relay/build.toml", tomli_w.dumps(settings))


def make_stub_server_config(log_path, *arguments):
    """Return the `[servers.NAME]` table that starts stub_server.py."""
    return {"command": sys.executable, "args": [STUB_SERVER_PATH, str(log_path), *arguments]}


def read_logged_calls(log_path):
    lines = log_path.read_text(encoding="utf-8").splitlines() if log_path.exists() else []
    return [json.loads(line) for line in lines]


def run_cli(*arguments, status=0, **options):
    """Run relay-build, and assert its exit `status` and the absence of a traceback."""
    result = subprocess.run(
        [CLI_EXECUTABLE, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        timeout=60,
        **options,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stdout + result.stderr
    return result


def read_json(path):
    return json.loads(Path(path).read_bytes())


def snapshot_directory(directory="dist"):
    """Map each file to its bytes and each empty directory to None, except in `.relay-build/`."""
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() if path.is_file() else None
        for path in Path(directory).rglob("*")
        if ".relay-build" not in path.parts and (path.is_file() or not any(path.iterdir()))
    }


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.02)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def start_process(argv, **options):
    with subprocess.Popen(argv, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def start_gateway(log_path, *arguments):
    """Yield the `relay-build serve` process once it is ready. Its output goes to `log_path`."""
    argv = [CLI_EXECUTABLE, "serve", *arguments]
    with open(log_path, "w") as log, start_process(argv, stdout=log, stderr=log) as process:
        wait_until(lambda: "serving" in Path(log_path).read_text() or process.poll() is not None)
        assert process.poll() is None, Path(log_path).read_text()
        yield process
