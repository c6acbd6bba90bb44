"""Measures what the proxy adds to one stdio server, beside FastMCP's proxy. Needs Linux's /proc.

The client writes raw JSON-RPC and the server uses no SDK, so neither hides a proxy's own cost.
"""

import json
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from statistics import median

from bench.timing import TOOLS_DIRECTORY, print_table

CALL_COUNT = 300
SERVER_SCRIPT = """
import json, sys
tools = [{"name": f"t{index}", "inputSchema": {"type": "object"}} for index in range(25)]
results = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "bench", "version": "0"},
    },
    "tools/list": {"tools": tools},
    "tools/call": {"content": [{"type": "text", "text": "result"}]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = results.get(request["method"])
        body = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
"""
FASTMCP_SCRIPT = """
import sys
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
proxy = create_proxy(StdioTransport(sys.argv[1], sys.argv[2:]))
proxy.enable(names={"t0", "t1", "t2"}, only=True)
proxy.run(show_banner=False, log_level="ERROR")
"""
SERVER_ARGV = [sys.executable, "-S", "server.py"]
PROXY_ARGV = {
    "relay-build": ["relay-build", "proxy", "--server=bench", "--allow=t0,t1,t2", "--"],
    "FastMCP": [str(TOOLS_DIRECTORY / "fastmcp/bin/python"), "-c", FASTMCP_SCRIPT],
}


def exchange_request(process, request_id, method, params):
    request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    process.stdin.write(json.dumps(request).encode() + b"\n")
    while (response := json.loads(process.stdout.readline())).get("id") != request_id:
        pass
    return response["result"]


def measure_tree_memory(process_id):
    """The resident MiB of a process and its descendants."""
    directory = Path(f"/proc/{process_id}")
    kib = int((directory / "status").read_text().partition("VmRSS:")[2].split()[0])
    children = [
        pid for path in directory.glob("task/*/children") for pid in path.read_text().split()
    ]
    return kib / 1024 + sum(map(measure_tree_memory, children))


def measure_connection(argv, expected_tool_count):
    """Milliseconds to the tool list, milliseconds per call, and MiB."""
    start = time.perf_counter()
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin = process.stdin.detach()  # unbuffered
        client = {"name": "bench", "version": "0"}
        params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        exchange_request(process, "initialize", "initialize", params)
        process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        tools = exchange_request(process, "list", "tools/list", {})["tools"]
        start_milliseconds = (time.perf_counter() - start) * 1000
        assert len(tools) == expected_tool_count
        samples = []
        for index in range(CALL_COUNT):
            start = time.perf_counter()
            result = exchange_request(process, index, "tools/call", {"name": "t0", "arguments": {}})
            samples.append((time.perf_counter() - start) * 1000)
            assert result["content"][0]["text"] == "result"
        return start_milliseconds, median(samples), measure_tree_memory(process.pid)


def measure_proxy(scratch_directory, options):
    scratch_directory.mkdir()
    (scratch_directory / "server.py").write_text(SERVER_SCRIPT)
    samples = {name: [] for name in ("direct", *PROXY_ARGV)}
    with chdir(scratch_directory):
        for _ in range(options.rounds or 7):
            samples["direct"].append(measure_connection(SERVER_ARGV, 25))
            for name, argv in PROXY_ARGV.items():
                samples[name].append(measure_connection([*argv, *SERVER_ARGV], 3))
    medians = [map(median, zip(*rounds, strict=True)) for rounds in samples.values()]
    rows = []
    labels = ("start, ms", "call, ms", "memory, MiB")
    for label, direct, ours, theirs in zip(labels, *medians, strict=True):
        figures = (f"{value:,.2f}" for value in (direct, ours - direct, theirs - direct))
        rows.append((label, *figures, f"{(theirs - direct) / (ours - direct):.1f}x"))
    header = ["", "no proxy", "relay-build adds", "FastMCP adds", "ratio"]
    print_table("The proxy", header, rows)
