"""Child processes that end, with their descendants, when this process does, even by SIGKILL."""

from __future__ import annotations

import os
import signal
import subprocess
import sys

from relay_build.system.executables import prepare_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import IO, Any

STOP_TIMEOUT_SECONDS = 2


if sys.platform == "win32":
    from relay_build.system.windows import JobObject as ProcessGroup
else:

    class ProcessGroup:
        """Led by a watchdog, which reads a pipe that only this process writes.

        At end of file the watchdog ends the group. A line releases the group instead.
        """

        def start_process(self, argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
            script = (
                "trap '' TERM; read -r line || "
                f"{{ kill -s TERM 0; command -p sleep {STOP_TIMEOUT_SECONDS}; kill -s KILL 0; }}"
            )
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", script],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
                process_group=0,
            )
            try:
                return subprocess.Popen(argv, process_group=self._watchdog.pid, **options)
            except BaseException:
                self.release()
                raise

        def terminate(self) -> None:
            assert self._watchdog.stdin
            self._watchdog.stdin.close()

        def kill(self) -> None:
            try:  # noqa: SIM105 (the proxy does not import contextlib)
                os.killpg(self._watchdog.pid, signal.SIGKILL)
            except (ProcessLookupError, PermissionError):  # macOS, for a group of zombies
                pass
            self._watchdog.wait()

        def release(self) -> None:
            self._watchdog.communicate(b"\n")


class ProcessSpec:
    """`env` is the complete environment."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], cwd: str) -> None:
        self.argv = argv
        self.env = env
        self.cwd = cwd


class ChildProcess:
    """Call `stop` or `release` when it is no longer needed."""

    def __init__(self, process: subprocess.Popen[bytes], group: ProcessGroup) -> None:
        self.process = process
        self._group: ProcessGroup | None = group

    @property
    def stdin(self) -> IO[bytes]:
        assert self.process.stdin
        return self.process.stdin

    @property
    def stdout(self) -> IO[bytes]:
        assert self.process.stdout
        return self.process.stdout

    @property
    def stderr(self) -> IO[bytes]:
        assert self.process.stderr
        return self.process.stderr

    def wait(self, timeout: float | None = None) -> int | None:
        """The exit status, or None if the child still runs after `timeout` seconds."""
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None

    def stop(self) -> None:
        """Ends the child and its descendants: by SIGTERM and, if they ignore it, SIGKILL."""
        group, self._group = self._group, None
        if group:
            group.terminate()
            self.wait(STOP_TIMEOUT_SECONDS)
            self.process.kill()  # it may have left the group
            group.kill()
            self.wait()

    def release(self) -> None:
        """Lets the descendants of a child that has exited outlive this process."""
        group, self._group = self._group, None
        if group:
            group.release()


def start_child_process(spec: ProcessSpec, *, capture_stderr: bool = False) -> ChildProcess:
    """Its stdin and stdout are pipes. By default it shares this process's stderr."""
    argv, env = prepare_command(spec.argv, spec.env, spec.cwd)
    stderr = subprocess.PIPE if capture_stderr else None
    return _start_in_group(argv, stdin=subprocess.PIPE, stderr=stderr, env=env, cwd=spec.cwd)


def start_shell_command(command: str, env: Mapping[str, str], cwd: str) -> ChildProcess:
    """Uses the shell that Node's `exec` uses. Its stdout and stderr are pipes."""
    return _start_in_group(
        command, shell=True, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, env=env, cwd=cwd
    )


def get_parent_id() -> int:
    """Changes when the parent exits. Always 0 on Windows, which does not reparent a process."""
    return 0 if sys.platform == "win32" else os.getppid()


def _start_in_group(argv: Sequence[str], **options: Any) -> ChildProcess:
    group = ProcessGroup()
    return ChildProcess(group.start_process(argv, stdout=subprocess.PIPE, **options), group)
