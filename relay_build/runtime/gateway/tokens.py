"""The gateway's secret, and the bearer token that it gives each agent."""

import hmac
import os
from contextlib import suppress

from relay_build.bundle_format.proxy_arguments import GATEWAY_SECRET_VARIABLE
from relay_build.core.diagnostics import create_build_error
from relay_build.core.project_paths import STATE_DIRECTORY
from relay_build.system import writes
from relay_build.system.files import read_file
from relay_build.system.lock import DirectoryLock

GATEWAY_DIRECTORY = f"{STATE_DIRECTORY}/gateway"
SECRET_FILE = f"{GATEWAY_DIRECTORY}/secret"
GENERATED_SECRET_BYTES = 32
MIN_SECRET_BYTES = 16  # any agent could brute-force a shorter one from its own token


def derive_token(secret: bytes, agent_id: str) -> str:
    return hmac.new(secret, agent_id.encode(), "sha256").hexdigest()


def generate_secret() -> bytes:
    return os.urandom(GENERATED_SECRET_BYTES)


def read_environment_secret() -> bytes | None:
    text = os.environ.get(GATEWAY_SECRET_VARIABLE)
    return _validate_secret(os.fsencode(text).strip(), GATEWAY_SECRET_VARIABLE) if text else None


def read_secret_file(root: str) -> bytes | None:
    """A generated secret is binary. Any other is text, and may end in a line break."""
    path = os.path.join(root, SECRET_FILE)
    if not os.path.lexists(path):
        return None
    data = read_file(path)
    return data if len(data) == GENERATED_SECRET_BYTES else _validate_secret(data.strip(), path)


def load_or_create_secret_file(root: str) -> bytes:
    """Never replaces an existing file. Deleting it revokes every token."""
    path = os.path.join(root, SECRET_FILE)
    if not os.path.lexists(path):
        with DirectoryLock(create_gateway_directory(root)):
            if not os.path.lexists(path):
                writes.replace_file(path, generate_secret(), 0o600)
    secret = read_secret_file(root)
    assert secret
    if not os.path.islink(path):
        with suppress(OSError):  # on a read-only file system
            writes.set_file_mode(path, 0o600)
    return secret


def create_gateway_directory(root: str) -> str:
    """Raises BuildError if a symlink leads outside `root`."""
    writes.create_gitignored_directory(root, GATEWAY_DIRECTORY)
    return os.path.join(root, GATEWAY_DIRECTORY)


def _validate_secret(secret: bytes, source: str) -> bytes:
    if len(secret) < MIN_SECRET_BYTES:
        message = f"{source} has {len(secret)} bytes, and a secret needs {MIN_SECRET_BYTES} or more"
        raise create_build_error(message, "use the output of `openssl rand -hex 32`, or remove it")
    return secret
