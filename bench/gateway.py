"""The gateway's own time per call beside FastMCP's HTTP proxy, with the same stub relay.

The client is `http.client` on one connection, so that an SDK's cost is not in the figures.
"""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from bench.timing import TOOLS_DIRECTORY, print_table
from tests.gateway_fixture import GatewayFixture
from tests.helpers import find_free_port, is_listening, make_agent, start_process, wait_until

ROUND_COUNT, CALLS_PER_ROUND = 10, 100
AGENT_COUNT, CALLS_PER_AGENT = 50, 20
HANDSHAKE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "0"},
}
FASTMCP_PROGRAM = """
import sys
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
proxy = create_proxy(StdioTransport(sys.argv[2], sys.argv[3:], keep_alive=True))
proxy.run("http", port=int(sys.argv[1]), json_response=True, log_level="error", show_banner=False)
"""


def connect_stdio(process):
    def exchange_message(message):
        process.stdin.write(json.dumps(message).encode() + b"\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())

    return exchange_message


def connect_http(stack, port, path, credential):
    connection = stack.enter_context(closing(HTTPConnection("127.0.0.1", port)))
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    headers |= credential | {"MCP-Protocol-Version": HANDSHAKE["protocolVersion"]}

    def exchange_message(message):
        connection.request("POST", path, json.dumps(message).encode(), headers)
        response = connection.getresponse()
        if session_id := response.getheader("Mcp-Session-Id"):
            headers["Mcp-Session-Id"] = session_id
        return json.loads(response.read() or "null")

    exchange_message({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": HANDSHAKE})
    exchange_message({"jsonrpc": "2.0", "method": "notifications/initialized"})
    return exchange_message


def time_call(exchange_message, agent_id, number):
    arguments = {"agent_id": agent_id, "number": number}
    params = {"name": "read_memory", "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": number + 1, "method": "tools/call", "params": params}
    start = time.perf_counter()
    reply = exchange_message(message)
    milliseconds = (time.perf_counter() - start) * 1000
    assert json.loads(reply["result"]["content"][0]["text"])["arguments"] == arguments, reply
    return milliseconds


def read_cpu_milliseconds(process):
    """User and system time of all its threads, without its children."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def compare_servers(connections, processes):
    for exchange_message in connections.values():
        time_call(exchange_message, "a0", 0)
    cpu_before = {name: read_cpu_milliseconds(process) for name, process in processes.items()}
    samples = {name: [] for name in connections}
    for round_index in range(ROUND_COUNT):
        for name, exchange_message in connections.items():
            numbers = range(round_index * CALLS_PER_ROUND, (round_index + 1) * CALLS_PER_ROUND)
            samples[name] += [time_call(exchange_message, "a0", n + 1) for n in numbers]
    results = {
        name: (
            (read_cpu_milliseconds(process) - cpu_before[name]) / len(samples[name]),
            median(samples[name]) - median(samples["direct"]),
        )
        for name, process in processes.items()
    }
    for name, values in results.items():
        yield name, *(f"{value:.2f}" for value in values)
    pairs = zip(results["FastMCP"], results["relay-build"], strict=True)
    yield "ratio", *(f"{theirs / ours:.1f}x" for theirs, ours in pairs)


def measure_gateway(scratch_directory, options):
    scratch_directory.mkdir()
    agents = {f"a{index}": make_agent(tools=["read_memory"]) for index in range(AGENT_COUNT)}
    with chdir(scratch_directory), ExitStack() as stack:
        gateway = GatewayFixture(scratch_directory, agents, log_calls=False)
        stack.enter_context(gateway.serve())
        relay_argv = [gateway.relay_config["command"], *gateway.relay_config["args"]]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        direct = stack.enter_context(start_process(relay_argv, **pipes))
        port = find_free_port()
        argv = [TOOLS_DIRECTORY / "fastmcp/bin/python", "-c", FASTMCP_PROGRAM, str(port)]
        fastmcp = stack.enter_context(start_process([*argv, *relay_argv], **pipes))
        wait_until(lambda: is_listening(port), timeout=120)

        def connect_agent(agent_id):
            gateway_port, path = int(gateway.url.rpartition(":")[2]), f"/agents/{agent_id}/mcp"
            return connect_http(stack, gateway_port, path, gateway.get_headers(agent_id))

        connections = {
            "direct": connect_stdio(direct),
            "relay-build": connect_agent("a0"),
            "FastMCP": connect_http(stack, port, "/mcp", {}),
        }
        rows = compare_servers(connections, {"relay-build": gateway.process, "FastMCP": fastmcp})
        print_table("The gateway, ms per call", ["server", "own CPU time", "added latency"], rows)

        def send_calls(agent_id, exchange_message):
            return len([time_call(exchange_message, agent_id, n) for n in range(CALLS_PER_AGENT)])

        with ThreadPoolExecutor(AGENT_COUNT) as pool:
            reply_count = sum(pool.map(send_calls, agents, list(map(connect_agent, agents))))
        print(f"\n{AGENT_COUNT} agents at once: all {reply_count} calls received their own reply")
