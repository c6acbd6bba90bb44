"""The manifest: the files of a bundle or an install, with their digests."""

import json
import re
from collections.abc import Mapping
from typing import NotRequired, TypedDict, cast

from relay_build.core.diagnostics import create_bundle_error
from relay_build.core.serialization import serialize_json
from relay_build.system.files import compute_digest

FORMAT_VERSION = 1
_FILE_ENTRY = re.compile(rb'"([ !#-~]{1,250})": *"([0-9a-f]{64})"')


class AgentEntry(TypedDict):
    digest: str


class InstallSource(TypedDict):
    """Paths from the project root. None means the default pool, and no session."""

    pool: str | None
    session: str | None


class ManifestDocument(TypedDict):
    """manifest.json, and an install record"""

    format: int
    source: NotRequired[InstallSource]  # in an install record
    agents: dict[str, AgentEntry]
    files: dict[str, str]


def serialize_manifest(
    agent_digests: Mapping[str, Mapping[str, str]],
    file_digests: Mapping[str, str],
    source: InstallSource | None = None,
) -> bytes:
    """`agent_digests` has each agent's files. Each entry is one line, so git can merge it."""
    document: ManifestDocument = {
        "format": FORMAT_VERSION,
        "agents": {
            agent_id: {"digest": compute_digest(" ".join(digests.values()).encode())}
            for agent_id, digests in agent_digests.items()
        },
        "files": dict(sorted(file_digests.items())),
    }
    if source:
        document["source"] = source
    return serialize_json(document)


def parse_manifest(data: bytes, path: str) -> ManifestDocument | None:
    """Returns None if `data` is not a manifest."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return None
    if not isinstance(document, dict) or type(version := document.get("format")) is not int:
        return None
    if version > FORMAT_VERSION:
        message = f"bundle format {version} is newer than the supported format {FORMAT_VERSION}"
        raise create_bundle_error(path, message, "upgrade relay-build")
    is_complete = all(isinstance(document.get(key), dict) for key in ("agents", "files"))
    return cast(ManifestDocument, document) if is_complete and version == FORMAT_VERSION else None


def is_manifest(data: bytes, path: str) -> bool:
    """Also true for a manifest with merge conflict markers."""
    if b"\n<<<<<<< " not in data:
        return parse_manifest(data, path) is not None
    # Neither side of the conflict has to be valid JSON, so only the keys are checked.
    return all(b'"%s":' % key in data for key in (b"format", b"agents", b"files"))


def extract_install_source(data: bytes) -> InstallSource | None:
    """In a record with a merge conflict, the first side applies."""
    values = {}
    for key in ("pool", "session"):
        if not (match := re.search(rb'"%s": (null|"(?:[^"\\\n]|\\.)*")' % key.encode(), data)):
            return None
        try:
            values[key] = json.loads(match[1])
        except ValueError:
            return None
    return {"pool": values["pool"], "session": values["session"]}


def extract_recorded_digests(data: bytes) -> set[tuple[str, str]]:
    """Every (path, digest). Also parses both sides of a conflict, and a truncated journal."""
    return {(path.decode(), digest.decode()) for path, digest in _FILE_ENTRY.findall(data)}
