"""OpenAI Responses, as Codex speaks it.

A tool in a namespace is named `NAMESPACE.TOOL` here. A call whose arguments are a string goes
to a free-form tool, such as `apply_patch`.
"""

import json
from uuid import uuid4

from tests.clients.mock_model import Request
from tests.clients.wire import encode_event_stream


def extract_text(content):
    if isinstance(content, str):
        return content
    # A message to a subagent counts as encrypted, so Codex passes it on as the model wrote it.
    return "\n".join(part.get("text") or part.get("encrypted_content", "") for part in content)


def iter_tool_names(tools, prefix=""):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from iter_tool_names(tool["tools"], f"{tool['name']}.")
        else:
            yield prefix + tool.get("name", tool["type"])


def parse_request(path, body):
    if not path.endswith("/responses"):
        return None
    instructions = [body.get("instructions", "")]
    tools = list(iter_tool_names(body.get("tools", [])))
    turns = []
    for item in body["input"]:
        tools += iter_tool_names(item.get("tools", []))
        if item.get("role") in ("system", "developer"):
            instructions.append(extract_text(item.get("content", "")))
        elif item.get("role") == "user" or "recipient" in item:
            turns.append(("user", extract_text(item["content"])))
        elif "output" in item:
            turns.append(("result", extract_text(item["output"])))
    return Request("\n".join(instructions), tools, turns)


def make_output_item(call):
    if call is None:
        content = [{"type": "output_text", "text": "done"}]
        return {"type": "message", "id": uuid4().hex, "role": "assistant", "content": content}
    tool, arguments = call
    namespace, _, name = tool.rpartition(".")
    item = {"call_id": uuid4().hex, "name": name, "namespace": namespace or None}
    if isinstance(arguments, str):
        return {**item, "type": "custom_tool_call", "input": arguments}
    return {**item, "type": "function_call", "arguments": json.dumps(arguments)}


def make_reply(path, body, call):
    response = {"id": uuid4().hex}
    if not body.get("stream"):
        return "application/json", json.dumps(response | {"output": [make_output_item(call)]})
    return encode_event_stream(
        [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": make_output_item(call)},
            {"type": "response.completed", "response": response},
        ]
    )
