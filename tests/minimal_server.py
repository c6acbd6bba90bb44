"""A stdio MCP server that checks nothing, starts quickly, and appends each raw line to a log.

    minimal_server.py LOG [--ignore-signals]

A request's `params.emit` lists lines to write before the response, and `params.is_ignored`
suppresses the response. For relay's behaviour, use stub_relay.py.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time

TOOL_PAGES = {None: ["search", "drop_table"], "1": ["start_session"], "2": ["fetch", "delete"]}
OUTPUT_LOCK = threading.Lock()


def write_line(text):
    with OUTPUT_LOCK:
        sys.stdout.buffer.write(text.encode() + b"\n")
        sys.stdout.buffer.flush()


def call_tool(name):
    if name == "exit":
        os._exit(3)
    if name == "start_child":
        code = "import socket, time; s = socket.create_server(('127.0.0.1', 0)); "
        code += "print(s.getsockname()[1], flush=True); time.sleep(120)"
        child = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE)
        return {"port": int(child.stdout.readline())}
    return {"argv": sys.argv[2:], "cwd": os.getcwd(), "env": dict(os.environ)}


def answer_request(message):
    params, result = message.get("params") or {}, {}
    for line in params.get("emit", ()):
        write_line(line)
    if message["method"] == "initialize":
        result = {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "minimal", "version": "0"},
        }
    elif message["method"] == "tools/list":
        names = TOOL_PAGES[cursor := params.get("cursor")]
        result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
        result |= {} if cursor == "2" else {"nextCursor": str(int(cursor or 0) + 1)}
    elif message["method"] == "tools/call":
        payload = call_tool(params["name"])
        result = {"content": [{"type": "text", "text": json.dumps(payload)}]}
    if not params.get("is_ignored"):
        write_line(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}))


if __name__ == "__main__":
    if "--ignore-signals" in sys.argv:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with open(sys.argv[1], "ab", buffering=0) as log:
        for line in sys.stdin.buffer:
            log.write(line)
            message = json.loads(line)
            if "id" in message and "method" in message:
                threading.Thread(target=answer_request, args=[message]).start()
    if "--ignore-signals" in sys.argv:
        time.sleep(120)
