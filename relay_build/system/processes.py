"""Process replacement, liveness and signals."""

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from relay_build.core.diagnostics import create_build_error
from relay_build.system import writes
from relay_build.system.executables import get_self_command, prepare_command
from relay_build.system.files import read_file

if sys.platform == "win32":
    from importlib import metadata

    from relay_build.system import windows

    SHUTDOWN_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
else:
    import shlex

    SHUTDOWN_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def replace_process(argv: Sequence[str], env: Mapping[str, str]) -> NoReturn:
    """Windows has no exec: there this process waits, and exits with the program's status."""
    argv, env = prepare_command(argv, env)
    sys.stdout.flush()
    if sys.platform == "win32":
        for signal_number in (signal.SIGINT, signal.SIGBREAK):  # the program receives them too
            signal.signal(signal_number, lambda *_: None)
        job = windows.JobObject()
        status = job.start_process(argv, env=env, creationflags=0).wait()
        job.release()  # it may have started a browser for a login
        os._exit(status - (status >> 31 << 32))  # as a signed integer
    else:
        for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
            signal.signal(signal_number, signal.SIG_DFL)
        os.execvpe(argv[0], argv, env)


def is_process_running(process_id: int) -> bool:
    if sys.platform == "win32":
        return windows.is_process_running(process_id)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process_id, 0)
            return True
        return False


def create_self_shim(directory: str) -> None:
    """Creates an executable named relay-build in `directory`, which starts this installation."""
    path = os.path.join(directory, "relay-build")
    if sys.platform == "win32":
        # Clients start servers without a shell, which needs an .exe. pip's has an absolute path.
        for distribution in metadata.distributions(name="relay-build"):
            for file in distribution.files or ():
                if file.name == "relay-build.exe":
                    return writes.create_file(f"{path}.exe", read_file(str(file.locate())))
        raise create_build_error("relay-build.exe is not installed", "reinstall relay-build")
    else:
        script = f'#!/bin/sh\nexec {shlex.join(get_self_command())} "$@"\n'
        writes.create_file(path, os.fsencode(script), 0o700)
