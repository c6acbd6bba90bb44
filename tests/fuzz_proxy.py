"""Coverage-guided fuzzing of the proxy's messages: `python -m tests.fuzz_proxy [SECONDS]`.

Each input goes in both directions. No reading of a forwarded line may be a denied call, and no
line to the client may list a denied tool.
"""

import json
import sys
import tempfile
from contextlib import redirect_stderr, suppress
from io import StringIO
from pathlib import Path

SEED_LINES = [
    b'{"id":1,"method":"tools/call","params":{"name":"send_message","arguments":{"agent_id":"fe"}}}',
    b'{"id":"a","method":"tools/call","params":{"name":"drop_table","arguments":{"agent_id":"pm"}}}',
    b'{"id":2,"method":"ping","params":{"method":"tools/call","params":{"name":"drop_table"}}}',
    b'{"method":"notifications/cancelled","params":{"requestId":1}}',
    b'{"id":1,"result":{"tools":[{"name":"send_message"},{"name":"drop_table"}],"nextCursor":"1"}}',
    b'[{"jsonrpc":"2.0","id":null,"error":{"code":-1.5e3,"message":"\\u0000"}}]',
]
ENVELOPE_KEYS = {"id", "method", "params", "name", "arguments"}


def list_readings(line):
    """The messages that servers with different line splitting and JSON parsers would see."""
    object_hooks = [
        dict,
        lambda pairs: dict(reversed(pairs)),
        lambda pairs: {k.lower() if k.lower() in ENVELOPE_KEYS else k: v for k, v in pairs},
    ]
    for part in {line, *line.splitlines()}:
        for hook in object_hooks:
            with suppress(ValueError, RecursionError):
                value = json.loads(part.decode(errors="replace"), object_pairs_hook=hook)
                yield from value if isinstance(value, list) else [value]


def check_line(data):
    from relay_build.bundle_format.proxy_arguments import ProxyConfig
    from relay_build.runtime.proxy.session import ProxySession

    to_client, to_upstream = [], []
    config = ProxyConfig(server="relay", agent_id="fe", allowed_tools=["send_message"])
    session = ProxySession(config, to_client.append, to_upstream.append)
    with redirect_stderr(StringIO()):
        for line in data.split(b"\n"):
            session.handle_client_line(line + b"\n")
            session.handle_upstream_line(line + b"\n")
    for message in (message for line in to_upstream for message in list_readings(line)):
        if message.get("method") == "tools/call":
            params = message["params"]
            assert message["id"] is not None
            assert params["name"] == "send_message"
            assert (params.get("arguments") or {}).get("agent_id", "fe") == "fe"
    for line in to_client:
        assert line.count(b"\n") == 1
        result = json.loads(line.decode("utf-8-sig", "replace")).get("result")
        if isinstance(result, dict) and isinstance(result.get("tools"), list):
            assert all(tool["name"] == "send_message" for tool in result["tools"])


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["relay_build"]):
        check_line(SEED_LINES[0])
    with tempfile.TemporaryDirectory() as corpus:
        for index, seed in enumerate(SEED_LINES):
            Path(corpus, str(index)).write_bytes(seed)
        seconds = sys.argv[1] if len(sys.argv) > 1 else 300
        atheris.Setup([sys.argv[0], corpus, f"-max_total_time={seconds}"], check_line)
        atheris.Fuzz()
