"""Makes modifications of the file system fail, and checks that only `system/` makes them.

An audit hook sees every modification, whichever function makes it.
"""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import relay_build

PACKAGE_DIRECTORY = Path(relay_build.__file__).parent
ALLOCATING_EVENTS = {"open", "write", "os.mkdir", "os.rename", "os.symlink", "os.link"}
MODIFYING_EVENTS = {*ALLOCATING_EVENTS, "os.remove", "os.rmdir", "os.truncate", "os.chmod"}
_active_injectors = []


class Killed(BaseException):
    """Simulates the end of the process: no later modification succeeds."""


class FaultInjector:
    def __init__(self, first_failing_index, error):
        self.first_failing_index = first_failing_index
        self.error = error
        self.modification_count = 0
        self.calling_packages = set()

    @property
    def has_failed(self):
        return self.modification_count > self.first_failing_index

    def handle_event(self, event):
        frame = sys._getframe()
        while frame and not Path(frame.f_code.co_filename).is_relative_to(PACKAGE_DIRECTORY):
            if "importlib" in frame.f_code.co_filename:  # it writes bytecode
                return
            frame = frame.f_back
        if frame:
            self.calling_packages.add(Path(frame.f_code.co_filename).parent.name)
            self.modification_count += 1
            if self.has_failed and (self.error is Killed or event in ALLOCATING_EVENTS):
                raise self.error


def _handle_audit_event(event, arguments):
    if _active_injectors and event in MODIFYING_EVENTS:
        is_read = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
        if not is_read:
            _active_injectors[0].handle_event(event)


sys.addaudithook(_handle_audit_event)


@contextmanager
def inject_failure(first_failing_index, error):
    """Every modification from that index on raises `error`. A failing write is truncated."""
    injector, write_bytes = FaultInjector(first_failing_index, error), os.write

    def write_or_fail(descriptor, data):  # os.write raises no audit event
        if injector.modification_count == first_failing_index:
            write_bytes(descriptor, data[: len(data) // 2])
        injector.handle_event("write")
        return write_bytes(descriptor, data)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "write", write_or_fail)
        _active_injectors.append(injector)
        try:
            yield injector
        finally:
            _active_injectors.clear()
    assert injector.calling_packages == {"system"}
