"""Google's `generateContent` API, as Gemini CLI speaks it."""

import json

from tests.clients.mock_model import Request
from tests.clients.wire import encode_event_stream


def parse_request(path, body):
    if ":streamGenerateContent" not in path:
        return None
    instructions = [part["text"] for part in body.get("systemInstruction", {}).get("parts", [])]
    turns = []
    for content in body["contents"]:
        for part in content["parts"]:
            if "functionResponse" in part:
                turns.append(("result", json.dumps(part["functionResponse"]["response"])))
            elif content["role"] == "user" and "text" in part:
                # Extension and project context is sent as the user, not as system text.
                if "<session_context>" in part["text"] or "<loaded_context>" in part["text"]:
                    instructions.append(part["text"])
                else:
                    turns.append(("user", part["text"]))
    return Request("\n".join(instructions), list(get_offered_tools(body)), turns)


def get_offered_tools(body):
    groups = body.get("tools", [])
    return {tool["name"]: tool for each in groups for tool in each.get("functionDeclarations", [])}


def make_minimal_instance(schema):
    """Return the smallest instance of `schema`; each subagent has its own result schema."""
    if schema["type"].lower() == "object":
        return {
            name: make_minimal_instance(schema["properties"][name])
            for name in schema.get("required", [])
        }
    return [] if schema["type"].lower() == "array" else "done"


def make_reply(path, body, call):
    if ":countTokens" in path:
        return "application/json", json.dumps({"totalTokens": 1})
    if call is None and (finish := get_offered_tools(body).get("complete_task")):
        # A subagent that ends with plain text counts as failed, and is asked again.
        schema = finish.get("parametersJsonSchema") or finish["parameters"]
        call = ("complete_task", make_minimal_instance(schema))
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
    response = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }
    if ":streamGenerateContent" in path:
        return encode_event_stream([response])
    return "application/json", json.dumps(response)
