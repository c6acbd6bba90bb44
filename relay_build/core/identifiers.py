"""Rules for the ids that become directory names."""

from relay_build.core import relay

MAX_SESSION_ID_LENGTH = 128
RESERVED_NAME_RULE = "Windows reserves con, prn, aux, nul, com0 to com9 and lpt0 to lpt9"
SESSION_ID_RULE = f"a session id is 1 to 128 letters, digits, '_' or '-'; {RESERVED_NAME_RULE}"

_RESERVED_NAMES = {"con", "prn", "aux", "nul"}.union(
    f"{device}{digit}" for device in ("com", "lpt") for digit in range(10)
)


def is_reserved_name(text: str) -> bool:
    """Whether Windows reads `text` as the name of a device."""
    return text.lower() in _RESERVED_NAMES


def is_valid_session_id(text: str) -> bool:
    return relay.is_valid_id(text, MAX_SESSION_ID_LENGTH) and not is_reserved_name(text)
