"""The checks that precede every launch, on any client."""

import os
import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from relay_build.clients import get_launcher
from relay_build.core.diagnostics import create_build_error
from relay_build.system import writes
from relay_build.system.executables import find_executable, prepare_command
from relay_build.system.files import compute_digest
from relay_build.system.paths import get_cache_directory

VERSION_TIMEOUT_SECONDS = 60
# A version manager's shim can select another version without changing itself.
VERSION_CACHE_SECONDS = 24 * 3600
_VERSION_PATTERN = r"\d+\.\d+\.\d+"


def check_arguments(client: str, arguments: Sequence[str], launch_argv: Sequence[str]) -> None:
    """Raises BuildError if one of the user's `arguments` would defeat `launch_argv`."""
    if argument := get_launcher(client).find_rejected_argument(arguments, launch_argv):
        message = f"{client}'s {argument} would override the agent's prompt, allowlist or sandbox"
        raise create_build_error(message, "remove it; docs/clients.md lists the rejected arguments")


def check_version(client: str, env: Mapping[str, str]) -> None:
    """Raises BuildError unless the client on the PATH of `env`, if any, is recent enough."""
    if not (executable := find_executable(client, env.get("PATH"))):
        return
    minimum_version = get_launcher(client).MINIMUM_VERSION
    cache_name = compute_digest(os.fsencode(executable))
    cache_path = Path(get_cache_directory(), "relay-build", "client-versions", cache_name)
    status = os.stat(executable)
    period = time.time() // VERSION_CACHE_SECONDS
    identity = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    record = repr((*identity, period, minimum_version)).encode()
    with suppress(OSError):
        if cache_path.read_bytes() == record:
            return
    version = _read_version(executable, env)
    if _parse_version(version) < _parse_version(minimum_version):
        message = f"{client} {version} is not proven to enforce the agent's prompt and allowlist"
        raise create_build_error(message, f"upgrade to {minimum_version} or later", executable)
    with suppress(OSError):
        writes.create_directories(str(cache_path.parent))
        writes.replace_file(str(cache_path), record, flush=False)


def _read_version(executable: str, env: Mapping[str, str]) -> str:
    argv, process_env = prepare_command([executable, "--version"], env)
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output(
            argv,
            env=process_env,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=VERSION_TIMEOUT_SECONDS,
        )
        if match := re.search(_VERSION_PATTERN, output.decode(errors="replace")):
            return match[0]
    message = "the client's version is unknown: `--version` failed, or printed no version number"
    raise create_build_error(message, "run it with --version to see the cause", executable)


def _parse_version(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
