"""Runs the benchmark, and prints its results as Markdown tables."""

import argparse
import os
import tempfile
from pathlib import Path

from bench import commands, gateway, peers, proxy
from bench.timing import TOOLS_DIRECTORY

PARTS = {
    "peers": peers.compare_with_peers,
    "commands": commands.measure_commands,
    "shapes": commands.measure_pool_shapes,
    "proxy": proxy.measure_proxy,
    "gateway": gateway.measure_gateway,
}
EXECUTABLE_DIRECTORIES = ("relay-build/bin", "node_modules/.bin", "apm-cli/bin")


def parse_arguments():
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument(
        "--sizes",
        type=lambda text: [int(size) for size in text.split(",")],
        default=[12, 1000, 10_000],
        help="agent counts, separated by commas",
    )
    parser.add_argument(
        "--tools",
        type=lambda text: text.split(","),
        default=list(peers.TOOLS),
        help=f"the tools that `peers` runs, separated by commas: {', '.join(peers.TOOLS)}",
    )
    parser.add_argument("--rounds", type=int, help="default: depends on the size and the tool")
    parser.add_argument("--only", default="", help="run the `commands` whose label has this text")
    options = parser.parse_args()
    if unknown := sorted({*options.parts} - {*PARTS} | {*options.tools} - {*peers.TOOLS}):
        parser.error(f"unknown part or tool: {', '.join(unknown)}")
    return options


def main():
    options = parse_arguments()
    directories = [str(TOOLS_DIRECTORY / name) for name in EXECUTABLE_DIRECTORIES]
    os.environ["PATH"] = os.pathsep.join([*directories, os.environ["PATH"]])
    # Nothing is deleted until the end: ext4 is slow to create files just after a large deletion.
    with tempfile.TemporaryDirectory() as scratch_directory:
        os.environ["HOME"] = scratch_directory
        for name in [name for name in os.environ if name.startswith("XDG_")]:
            del os.environ[name]
        for part in options.parts:
            PARTS[part](Path(scratch_directory, part), options)


main()
