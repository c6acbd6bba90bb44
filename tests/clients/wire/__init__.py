"""The model APIs that the clients speak, one a module."""

import json


def encode_event_stream(events):
    """A reply of server-sent events, each named by its `type` if it has one."""
    frames = (
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )
    return "text/event-stream", "".join(frames)
