"""Moves a login that Gemini saved in the overlay to the user's home, as a SessionEnd hook.

Gemini saves a Google login with a rename, which replaces the overlay's link to the user's file.
"""

import os
import sys
from pathlib import Path

from relay_build.system import IS_WINDOWS, writes

LOGIN_FILES = (
    "google_accounts.json", "gemini-credentials.json", "oauth_creds.json",
    "mcp-oauth-tokens.json", "a2a-oauth-tokens.json",
)  # fmt: skip
PYTHON_VARIABLE = "RELAY_BUILD_PYTHON"
USER_HOME_VARIABLE = "RELAY_BUILD_GEMINI_HOME"


def create_hooks_document(home: Path) -> dict[str, object]:
    """The paths are in variables, so that no shell interprets them."""
    python = f"& $env:{PYTHON_VARIABLE}" if IS_WINDOWS else f'"${PYTHON_VARIABLE}"'
    hook = {
        "name": "relay-build-save-login",
        "type": "command",
        "command": f"{python} -P -m {__name__}",
        "env": {PYTHON_VARIABLE: sys.executable, USER_HOME_VARIABLE: str(home.absolute())},
    }
    return {"hooks": {"SessionEnd": [{"hooks": [hook]}]}}


def move_logins(overlay_home: Path, home: Path) -> None:
    for name in LOGIN_FILES:
        source, target = overlay_home / ".gemini" / name, home / ".gemini" / name
        if not source.exists() or (target.exists() and source.samefile(target)):
            continue
        if not target.exists() or target.stat().st_mtime_ns <= source.stat().st_mtime_ns:
            writes.replace_file(os.path.realpath(target), source.read_bytes(), 0o600)
        # A copy in the overlay would outlast a logout.
        writes.remove_file(str(source))
        writes.create_symlink(str(source), str(target))


if __name__ == "__main__":
    move_logins(Path(os.environ["GEMINI_CLI_HOME"]), Path(os.environ[USER_HOME_VARIABLE]))
