"""gateway.json: how `serve --bundle` starts relay, when the agents' entries have only its URL."""

from relay_build.bundle_format.paths import GATEWAY_FILE
from relay_build.bundle_format.servers import create_server_entry, wrap_shared_relay
from relay_build.core import relay
from relay_build.core.model import FileContents
from relay_build.core.serialization import serialize_json
from relay_build.core.servers import ProjectSettings


def render_gateway_files(settings: ProjectSettings, session_id: str | None) -> FileContents:
    if not settings.gateway_port:
        return {}
    server = wrap_shared_relay(settings.servers[relay.NAME], (), {}, session_id)
    document = {"port": settings.gateway_port, "relay": create_server_entry(server)}
    return {GATEWAY_FILE: serialize_json(document)}
