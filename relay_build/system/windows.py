"""The Win32 calls that the standard library does not wrap."""

from __future__ import annotations

import _winapi
import ctypes
import sys
import time
from ctypes import wintypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
    from collections.abc import Sequence
    from typing import Any

assert sys.platform == "win32"

_ERROR_ACCESS_DENIED = 5
_WAIT_TIMEOUT = 0x102
_WAIT_FAILED = -1
_CREATE_SUSPENDED = 4
_SYNCHRONIZE = 0x100000
_EXTENDED_LIMIT_INFORMATION = 9
_LIMIT_KILL_ON_JOB_CLOSE = 0x2000

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set_sizes", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("scheduling_classes", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_sizes", ctypes.c_size_t * 4),
    )


def acquire_mutex(name: str) -> int:
    """Returns the handle. The mutex is released if its owner exits."""
    # Access is denied for as long as another user has the mutex open.
    while not (handle := _kernel32.CreateMutexW(None, False, f"Global\\{name}")):
        _check_result(ctypes.get_last_error() == _ERROR_ACCESS_DENIED)
        time.sleep(0.05)
    # Ctrl-C does not interrupt a wait, hence the timeout.
    while (result := _kernel32.WaitForSingleObject(handle, 100)) == _WAIT_TIMEOUT:
        pass
    _check_result(result != _WAIT_FAILED)
    return int(handle)


def release_mutex(handle: int) -> None:
    _kernel32.ReleaseMutex(handle)
    _kernel32.CloseHandle(handle)


def is_process_running(process_id: int) -> bool:
    if not (handle := _kernel32.OpenProcess(_SYNCHRONIZE, False, process_id)):
        return ctypes.get_last_error() == _ERROR_ACCESS_DENIED
    try:
        return bool(_kernel32.WaitForSingleObject(handle, 0) == _WAIT_TIMEOUT)
    finally:
        _kernel32.CloseHandle(handle)


class JobObject:
    """A process and its descendants, which Windows ends when this process closes the handle."""

    def start_process(self, argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        import subprocess  # an unchanged build imports this module for its lock

        # Suspended, so that it starts no child before it is in the job.
        flags = options.pop("creationflags", subprocess.CREATE_NEW_PROCESS_GROUP)
        process = subprocess.Popen(argv, creationflags=flags | _CREATE_SUSPENDED, **options)
        process_handle = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, process.pid)
        try:
            self._handle = _check_result(_kernel32.CreateJobObjectW(None, None))
            self._set_limits(_LIMIT_KILL_ON_JOB_CLOSE)
            _check_result(_kernel32.AssignProcessToJobObject(self._handle, process_handle))
            ctypes.windll.ntdll.NtResumeProcess(process_handle)
        except BaseException:
            process.kill()
            raise
        finally:
            _kernel32.CloseHandle(process_handle)
        return process

    def terminate(self) -> None:
        _kernel32.TerminateJobObject(self._handle, 1)

    def kill(self) -> None:
        _kernel32.CloseHandle(self._handle)

    def release(self) -> None:
        self._set_limits(0)
        _kernel32.CloseHandle(self._handle)

    def _set_limits(self, flags: int) -> None:
        limits = _JobLimits(flags=flags)
        arguments = (_EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits))
        _check_result(_kernel32.SetInformationJobObject(self._handle, *arguments))


def _check_result(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
