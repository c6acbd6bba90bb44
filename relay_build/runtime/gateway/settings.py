"""What a bundle says about its gateway: relay's command, and the port."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from relay_build.bundle_format.paths import GATEWAY_FILE
from relay_build.bundle_format.servers import read_server_entry
from relay_build.core import relay
from relay_build.core.servers import DEFAULT_RELAY_SERVER, McpServerConfig
from relay_build.runtime.gateway.address import get_compiled_gateway_url

if TYPE_CHECKING:
    from relay_build.runtime.bundle import Bundle


@dataclass(frozen=True)
class GatewaySettings:
    relay_server: McpServerConfig
    port: int | None = None


def read_gateway_settings(bundle: Bundle, agent_id: str = "") -> GatewaySettings:
    """Every agent that has relay has the same server. `agent_id`'s entry is read first."""
    if GATEWAY_FILE in bundle.files:
        document = json.loads(bundle.read_file(GATEWAY_FILE))
        return GatewaySettings(read_server_entry(document["relay"]), document["port"])
    for name in sorted(bundle, key=lambda name: name != agent_id):
        if entry := bundle[name].mcp_config["mcpServers"].get(relay.NAME):
            if url := get_compiled_gateway_url(entry):  # without gateway.json, no command is stored
                return GatewaySettings(DEFAULT_RELAY_SERVER, urlsplit(url).port)
            return GatewaySettings(read_server_entry(entry))
    return GatewaySettings(DEFAULT_RELAY_SERVER)
