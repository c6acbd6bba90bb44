"""JSON-RPC messages: a parser that rejects ambiguous input, and response builders."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Any, NoReturn

    RequestId = str | int | float

JsonObject = dict[str, "Any"]

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
CALL_METHOD = "tools/call"
MAX_MESSAGE_BYTES = 64 * 1024 * 1024

_MESSAGE_KEYS = frozenset(["jsonrpc", "id", "method", "params", "result", "error"])
_CALL_KEYS = frozenset(["name", "arguments"])


class InvalidMessageError(Exception):
    """`response` is the JSON-RPC error for the sender."""

    def __init__(self, code: int, text: str, request_id: RequestId | None = None) -> None:
        super().__init__(text)
        self.response = create_error_response(request_id, code, text)


def parse_message(data: bytes) -> JsonObject:
    """Parses a client's message. Raises InvalidMessageError unless it can be checked.

    In the result, `params` is an object if present, and a `tools/call` has an id, a string
    `name`, and `arguments` that is an object, null or absent.
    """
    if len(data) > MAX_MESSAGE_BYTES:
        raise InvalidMessageError(INVALID_REQUEST, f"a message exceeds {MAX_MESSAGE_BYTES} bytes")
    try:
        message = _STRICT_DECODER.decode(data.decode())
    except (ValueError, RecursionError) as error:
        text = f"invalid JSON: {error}"
        raise InvalidMessageError(PARSE_ERROR, text, _recover_request_id(data)) from None
    if not isinstance(message, dict):
        text = "a message must be one JSON object; batches are not supported"
        raise InvalidMessageError(INVALID_REQUEST, text)
    if problem := _find_envelope_problem(message):
        raise InvalidMessageError(INVALID_REQUEST, problem, _get_request_id(message))
    if message.get("method") == CALL_METHOD and (problem := _find_call_problem(message)):
        raise InvalidMessageError(INVALID_PARAMS, problem, message["id"])
    return message


def is_valid_id(value: object) -> bool:
    return type(value) in (str, int) or (isinstance(value, float) and abs(value) < float("inf"))


def get_listed_tools(message: JsonObject) -> list[JsonObject] | None:
    """The tools that have a name, or None if `message` is not a tool list.

    The result's shape identifies the list: a request id could be reused or respelt.
    """
    match message.get("result"):
        case {"tools": list(tools)}:
            return [t for t in tools if isinstance(t, dict) and isinstance(t.get("name"), str)]
    return None


def read_tool_payload(result: JsonObject) -> JsonObject:
    """relay answers with one JSON object as text, except for an invalid call."""
    try:
        return dict(json.loads(result["content"][0]["text"]))
    except (ValueError, LookupError, TypeError):
        return {}


def encode_message(message: JsonObject) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def create_response(request_id: RequestId, result: JsonObject) -> JsonObject:
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def create_error_response(request_id: RequestId | None, code: int, text: str) -> JsonObject:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}}


def create_notification(method: str, **params: object) -> JsonObject:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def create_tool_result(text: str, *, is_error: bool = False) -> JsonObject:
    """A model sees the text of a result, but often not that of a protocol error."""
    # Protocol 2026-07-28 requires resultType, and earlier versions allow extra keys.
    content = [{"type": "text", "text": text}]
    return {"content": content, "isError": is_error, "resultType": "complete"}


def _find_envelope_problem(message: JsonObject) -> str:
    if problem := _find_misspelt_name(message, _MESSAGE_KEYS):
        return problem
    if "method" not in message:
        is_response = "id" in message and ("result" in message) != ("error" in message)
        return "" if is_response else "a message must be a request, a notification or a response"
    if not isinstance(message["method"], str) or "result" in message or "error" in message:
        return "a request must have a string `method`, and no `result` or `error`"
    if ("id" in message or message["method"] == CALL_METHOD) and not is_valid_id(message.get("id")):
        return "a request must have a string or a number as its `id`"
    if not isinstance(message.get("params"), dict | None):
        return "`params` must be an object"
    return _find_misspelt_name([message["method"]], [CALL_METHOD])


def _find_call_problem(message: JsonObject) -> str:
    params = message.get("params") or {}
    if not isinstance(params.get("name"), str):
        return "`params.name` must be a string"
    if not isinstance(params.get("arguments"), dict | None):
        return "`params.arguments` must be an object"
    return _find_misspelt_name(params, _CALL_KEYS)


def _find_misspelt_name(names: Iterable[str], checked_names: Collection[str]) -> str:
    """Go's JSON decoder ignores the case of a key, and C strings end at a NUL."""
    for name in names:
        if name not in checked_names:
            normalized_name = name.partition("\0")[0].strip().upper().casefold()
            if normalized_name in checked_names:
                return f"{name!r} must be spelt {normalized_name!r}"
    return ""


def _get_request_id(message: object) -> RequestId | None:
    is_request = isinstance(message, dict) and "method" in message
    request_id = message.get("id") if isinstance(message, dict) and is_request else None
    return request_id if is_valid_id(request_id) else None


def _recover_request_id(data: bytes) -> RequestId | None:
    """Lets a client that sent a duplicate key or NaN receive the error rather than time out."""
    try:
        return _get_request_id(json.loads(data.decode(errors="replace")))
    except (ValueError, RecursionError):
        return None


def _create_object(pairs: list[tuple[str, object]]) -> JsonObject:
    if len(json_object := dict(pairs)) < len(pairs):
        raise ValueError("an object has a duplicate key")
    return json_object


def _reject_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


_STRICT_DECODER = json.JSONDecoder(
    object_pairs_hook=_create_object, parse_constant=_reject_constant
)
