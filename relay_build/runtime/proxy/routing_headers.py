"""The HTTP headers that mirror a message's protocol version, method, name and arguments.

A stdio client sends none. Version 1 of the SDK adds the only one that its protocols need. Version 2
leaves them to its client session, which the proxy does not use.
"""

from importlib.util import find_spec
from typing import Any

from mcp.shared.message import ClientMessageMetadata

from relay_build.runtime.messages import get_listed_tools

IS_SDK_VERSION_2 = find_spec("mcp.shared.inbound") is not None
if IS_SDK_VERSION_2:
    from mcp.shared import inbound

VERSION_METADATA_KEY = "io.modelcontextprotocol/protocolVersion"


class RoutingHeaders:
    def __init__(self) -> None:
        self._negotiated_version = ""
        self._input_schemas: dict[str, object] = {}

    def observe_response(self, message: dict[str, Any]) -> None:
        result = message.get("result") or {}
        if "capabilities" in result and isinstance(result.get("protocolVersion"), str):
            self._negotiated_version = result["protocolVersion"]
        for tool in get_listed_tools(message) or ():
            self._input_schemas[tool["name"]] = tool.get("inputSchema")

    def create_metadata(self, message: dict[str, Any]) -> ClientMessageMetadata | None:
        if not IS_SDK_VERSION_2 or message.get("method") == "initialize":
            return None
        params = message.get("params") or {}
        metadata = params.get("_meta")
        headers = {}
        if isinstance(metadata, dict) and isinstance(metadata.get(VERSION_METADATA_KEY), str):
            headers = self._create_request_headers(message.get("method", ""), params)
            headers[inbound.MCP_PROTOCOL_VERSION_HEADER] = metadata[VERSION_METADATA_KEY]
        elif self._negotiated_version:
            headers[inbound.MCP_PROTOCOL_VERSION_HEADER] = self._negotiated_version
        return ClientMessageMetadata(headers=headers)

    def _create_request_headers(self, method: str, params: dict[str, Any]) -> dict[str, str]:
        """Since protocol 2026-07-28, where each request names its version."""
        headers = {inbound.MCP_METHOD_HEADER: inbound.encode_header_value(method)}
        name = params.get(inbound.NAME_BEARING_METHODS.get(method, ""))
        if isinstance(name, str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
        if method == "tools/call":
            header_names = inbound.x_mcp_header_map(self._input_schemas.get(params["name"]))
            headers |= inbound.mcp_param_headers(header_names, params.get("arguments") or {})
        return headers
