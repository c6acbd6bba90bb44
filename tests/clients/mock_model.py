"""A model on loopback that records what it is sent and makes the tool calls it is told to.

The user's message carries the script (see `encode_script`), so the server needs no state, and a
call that delegates can hand a script of its own to the subagent.
"""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    """One request, whatever its wire format."""

    instructions: str  # system and developer text, and context the client sends as the user
    tools: list[str]  # the names offered, as a script would call them
    turns: list[tuple[str, str]]  # ("user", text) and ("result", text), in order


def encode_script(*calls):
    """A message that makes the model issue these (tool, arguments) calls, one a turn."""
    return f"SCRIPT{json.dumps(calls).encode().hex()}END"


def get_next_call(request):
    pending = []
    for kind, text in request.turns:
        if kind == "result":
            pending = pending[1:]
        elif matches := re.findall("SCRIPT([0-9a-f]+)END", text):
            pending = json.loads(bytes.fromhex(matches[-1]))
    return pending[0] if pending else None


class MockModel(ThreadingHTTPServer):
    """Serves one module of `wire`: `parse_request(path, body)` and `make_reply`.

    `parse_request` returns None for a request that is not a model turn. `make_reply` returns a
    content type and a body, and ends the conversation when `call` is None.
    """

    def __init__(self, wire):
        super().__init__(("127.0.0.1", 0), Handler)
        self.wire = wire
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.bodies = []
        self.models = []  # named in the body or, for Gemini, in the path

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(raw.decode())
        body = json.loads(raw)
        self.server.models.append(body.get("model") or self.path)
        request = self.server.wire.parse_request(self.path, body)
        if request:
            self.server.requests.append(request)
        content_type, text = self.server.wire.make_reply(
            self.path, body, request and get_next_call(request)
        )
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
