"""A stub of relay: an MCP server that logs each call as a line of JSON.

    stub_server.py LOG [--label TEXT] [--port N]     stdio, or HTTP on loopback with --port

Each line contains the label, tool, arguments and Authorization header, and the RELAY_* variables.
"""

import argparse
import json
import os

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

# `future_tool` represents a tool added by a newer relay, which no denylist can contain.
TOOLS = [
    "send_message", "get_messages", "create_task", "update_task", "start_session",
    "read_memory", "write_memory", "append_memory", "future_tool",
]  # fmt: skip
SCHEMA = {
    "type": "object",
    "properties": {"agent_id": {"type": "string"}, "content": {"type": "string"}},
}


def make_server(log, label):
    messages = []

    async def list_tools(context, params):
        tools = [types.Tool(name=name, description=name, input_schema=SCHEMA) for name in TOOLS]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context, params):
        arguments = params.arguments or {}
        record = {
            "label": label,
            "tool": params.name,
            "arguments": arguments,
            "authorization": context.request and context.request.headers.get("authorization"),
            "env": {name: value for name, value in os.environ.items() if "RELAY_" in name},
            "node_options": os.environ.get("NODE_OPTIONS"),
            "pid": os.getpid(),
        }
        with open(log, "a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)
        await anyio.sleep(arguments.get("delay", 0))
        if params.name == "send_message":
            messages.append(arguments)
        reply = {"messages": messages} if params.name == "get_messages" else arguments
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(reply))])

    return Server("relay", version="0", on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio(server):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("log")
    parser.add_argument("--label", default="relay")
    parser.add_argument("--port", type=int)
    options = parser.parse_args()
    server = make_server(options.log, options.label)
    if options.port:
        app = server.streamable_http_app(json_response=True, stateless_http=True)
        uvicorn.run(app, host="127.0.0.1", port=options.port, log_level="warning")
    else:
        anyio.run(serve_stdio, server)
