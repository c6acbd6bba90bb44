"""Anthropic Messages, which Claude Code speaks."""

import json
from uuid import uuid4

from tests.clients.mock_model import Request
from tests.clients.wire import encode_event_stream


def get_content_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def extract_text(content):
    return "\n".join(
        block["text"] for block in get_content_blocks(content) if block["type"] == "text"
    )


def parse_request(path, body):
    if "count_tokens" in path or "messages" not in body:
        return None
    instructions = [extract_text(body.get("system", ""))]
    turns = []
    for message in body["messages"]:
        if message["role"] == "assistant":
            continue
        for block in get_content_blocks(message["content"]):
            text = extract_text([block])
            if block["type"] == "tool_result":
                turns.append(("result", extract_text(block.get("content", ""))))
            elif message["role"] == "system" or text.startswith("<system-reminder>"):
                instructions.append(text)
            else:
                turns.append(("user", text))
    tools = [tool["name"] for tool in body.get("tools", [])]
    return Request("\n".join(instructions), tools, turns)


def make_reply(path, body, call):
    if "count_tokens" in path:
        return "application/json", json.dumps({"input_tokens": 1})
    if call:
        # The client merges messages, and drops calls, that share an id.
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": "done"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": [],
        "usage": usage,
    }
    if not body.get("stream"):
        complete = block | ({"input": call[1]} if call else {"text": delta["text"]})
        return "application/json", json.dumps(message | stop | {"content": [complete]})
    return encode_event_stream(
        [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]
    )
