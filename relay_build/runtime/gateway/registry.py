"""The gateways that are running for a project, so that `run` and `token` can find them."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from relay_build.core.diagnostics import BuildError
from relay_build.runtime.gateway.connection import request_json
from relay_build.runtime.gateway.tokens import GATEWAY_DIRECTORY, create_gateway_directory
from relay_build.system import writes
from relay_build.system.files import compute_digest
from relay_build.system.paths import get_cache_directory


@dataclass(frozen=True)
class GatewayRecord:
    url: str
    instance_id: str  # as /healthz reports it: a killed gateway leaves its record behind
    team: str  # the session id, the path given to --bundle, or "" for the pool
    has_environment_secret: bool = False
    secret: str = field(default="", repr=False)  # hexadecimal; only in the user's copy

    def serialize_json(self) -> bytes:
        document = {
            "url": self.url,
            "instance_id": self.instance_id,
            "team": self.team,
            "has_environment_secret": self.has_environment_secret,
            "secret": self.secret,
        }
        return json.dumps(document).encode()


@contextmanager
def register_gateway(root: str, record: GatewayRecord) -> Iterator[bool]:
    """Yields whether a record could be written.

    The project's copy is visible from any home directory. The user's copy survives `git clean`,
    and does not need a writable checkout.
    """
    file_name, written_paths = f"{compute_digest(record.url.encode())[:16]}.json", []

    def write_record(directory: str, content: GatewayRecord) -> None:
        writes.create_directories(directory)
        path = os.path.join(directory, file_name)
        writes.replace_file(path, content.serialize_json(), 0o600)
        written_paths.append(path)

    with suppress(OSError, BuildError):
        write_record(create_gateway_directory(root), replace(record, secret=""))
    with suppress(OSError, BuildError):
        write_record(_get_user_directory(root), record)
    try:
        yield bool(written_paths)
    finally:
        for path in written_paths:
            with suppress(OSError):
                writes.remove_file(path)


def list_running_gateways(root: str, url: str | None = None) -> list[GatewayRecord]:
    """Every gateway of the project, or only the one at `url`."""
    records, directories = {}, [os.path.join(root, GATEWAY_DIRECTORY)]
    with suppress(BuildError):  # the user may have no home directory
        directories.append(_get_user_directory(root))
    for directory in directories:
        for path in sorted(Path(directory).glob("*.json")):
            with suppress(OSError, ValueError, TypeError):
                record = GatewayRecord(**json.loads(path.read_bytes()))
                records[record.instance_id] = record
    return [r for r in records.values() if url in (None, r.url) and _is_running(r)]


def _is_running(record: GatewayRecord) -> bool:
    with suppress(OSError, ValueError):
        _, health = request_json(f"{record.url}/healthz")
        return isinstance(health, dict) and health.get("instance") == record.instance_id
    return False


def _get_user_directory(root: str) -> str:
    project_key = compute_digest(os.fsencode(os.path.realpath(root)))[:16]
    return os.path.join(get_cache_directory(), "relay-build", "gateways", project_key)
