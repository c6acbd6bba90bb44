"""Runs the client tests inside a new network namespace, whose loopback starts out down."""

import fcntl
import socket
import struct
import sys
from pathlib import Path

import pytest

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

if __name__ == "__main__":
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    sys.exit(pytest.main([str(Path(__file__).parent), *sys.argv[1:]]))
