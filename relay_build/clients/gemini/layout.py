"""The names that Gemini's launch files and its launch share."""

from collections.abc import Iterable

EXTENSION_NAME = "relay-build"
EXTENSION_DIRECTORY = f"home/.gemini/extensions/{EXTENSION_NAME}"
MANIFEST_FILE = "gemini-extension.json"
POLICY_FILE = "policy.toml"
SERVER_NAMES_OPTION = "--allowed-mcp-server-names"


def format_server_names_option(names: Iterable[str]) -> str:
    return f"{SERVER_NAMES_OPTION}={','.join(names) or 'relay-build-none'}"  # "" would mean all
