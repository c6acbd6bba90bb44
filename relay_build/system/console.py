"""The standard streams of the command."""

import errno
import os
import sys


def configure_streams() -> None:
    """Makes the output the same bytes in every locale and on every system."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        # A closed stream is None, and the next file to be opened would get its descriptor.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)
        getattr(sys, name).reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")


def is_broken_pipe(error: OSError) -> bool:
    """Windows reports a write to a closed pipe as EINVAL."""
    is_invalid_write = (
        sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    )
    return isinstance(error, BrokenPipeError) or is_invalid_write


def discard_stdout() -> None:
    """After a broken pipe, lets the remaining buffer be flushed without another error."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
