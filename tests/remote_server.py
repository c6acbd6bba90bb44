"""An MCP server on the official SDK, over HTTP (/mcp, /agents/fe/mcp) and SSE (/sse).

remote_server.py PORT     every request needs `Authorization: Bearer valid`

A request with a body over MAX_BODY_BYTES gets HTTP 413.
"""

import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field
from starlette.responses import Response

MAX_BODY_BYTES = 10_000
server = MCPServer("remote", log_level="CRITICAL")


@server.tool(structured_output=False)
async def search(
    context: Context,
    size: int = 1,
    region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})] = "",
) -> str:
    await context.report_progress(1)
    return f'"{"x" * size}"'


@server.tool(structured_output=False)
def update_task() -> str:
    return '{"success": true}'


@server.tool()
def drop_table() -> str:
    return "dropped"


http_application, sse_application = server.streamable_http_app(), server.sse_app()


async def handle_request(scope, receive, send):
    application = http_application
    if scope["type"] == "http":
        scope["path"] = scope["path"].removeprefix("/agents/fe")
        if dict(scope["headers"]).get(b"authorization") != b"Bearer valid":
            application = Response(status_code=401)
        elif int(dict(scope["headers"]).get(b"content-length", 0)) > MAX_BODY_BYTES:
            application = Response(status_code=413)
        elif scope["path"] != "/mcp":
            application = sse_application
    await application(scope, receive, send)


if __name__ == "__main__":
    port = int(sys.argv[1])
    uvicorn.run(handle_request, port=port, log_level="critical", timeout_graceful_shutdown=0)
