"""The stub server with the tools that relay's skill also calls: `relay_stand_in.py LOG`."""

import runpy
import sys
from pathlib import Path

import anyio

if __name__ == "__main__":
    stub = runpy.run_path(str(Path(__file__).parents[1] / "stub_server.py"))
    stub["TOOLS"].extend(["list_agents", "list_pool_agents", "submit_review"])
    anyio.run(stub["serve_stdio"], stub["make_server"](sys.argv[1], "plugin"))
