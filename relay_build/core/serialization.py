"""The JSON layout of every generated file."""

import json


def serialize_json(value: object) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n"
