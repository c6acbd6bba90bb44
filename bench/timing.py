"""Measures whole commands, and prints Markdown tables."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TOOLS_DIRECTORY = Path(__file__).parents[1] / ".cache/bench"
# A child's `ru_maxrss` starts at its parent's, so a small intermediate process starts the command.
MEASUREMENT_SCRIPT = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Measurement:
    milliseconds: float
    peak_mib: float


def measure_command(argv, directory, expected_status=0, stdin=b"", environment=None):
    result = subprocess.run(
        [sys.executable, "-S", "-c", MEASUREMENT_SCRIPT, *argv],
        cwd=directory,
        env=environment,
        input=stdin,
        capture_output=True,
    )
    assert result.returncode == expected_status, (argv, result.stdout[-500:], result.stderr[-500:])
    seconds, peak_kib = map(float, result.stdout.split()[-2:])
    return Measurement(seconds * 1000, peak_kib / 1024)


def discard_paths(directory, *names):
    """Move each of `names` out of `directory`. Deleting it would slow the next run on ext4."""
    for path in (directory / name for name in names):
        if path.exists():
            path.rename(Path(tempfile.mkdtemp(dir=directory.parent), "discarded"))


def print_table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(map(str, header))} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:,.0f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
