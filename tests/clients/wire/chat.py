"""OpenAI Chat Completions, streamed or not."""

import json

from tests.clients.mock_model import Request
from tests.clients.wire import encode_event_stream

TURNS = {"user": "user", "tool": "result"}
USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


def extract_text(message):
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content)


def parse_request(path, body):
    if "messages" not in body:
        return None
    messages = body["messages"]
    return Request(
        instructions="\n".join(
            extract_text(m) for m in messages if m["role"] in ("system", "developer")
        ),
        tools=[tool[tool["type"]]["name"] for tool in body.get("tools") or []],
        turns=[(TURNS[m["role"]], extract_text(m)) for m in messages if m["role"] in TURNS],
    )


def make_reply(path, body, call):
    message = {"role": "assistant", "content": None if call else "done"}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        # A conversation only grows, so its length gives each call an id of its own.
        call_id = f"call_{len(body['messages'])}"
        message["tool_calls"] = [
            {"index": 0, "id": call_id, "type": "function", "function": function}
        ]
    end = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    head = {"id": "chatcmpl-mock", "created": 0, "model": body.get("model")}
    if not body.get("stream"):
        complete = {"object": "chat.completion", "choices": [end | {"message": message}]}
        return "application/json", json.dumps(head | complete | {"usage": USAGE})
    head["object"] = "chat.completion.chunk"
    content_type, frames = encode_event_stream(
        [
            head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            head | {"choices": [end | {"delta": {}}], "usage": USAGE},
        ]
    )
    return content_type, frames + "data: [DONE]\n\n"
