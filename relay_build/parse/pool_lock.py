"""The lock file, which records the commit and the vendored files of each git source."""

import json
import os
import re
from typing import NamedTuple

from relay_build.core.diagnostics import BuildError
from relay_build.core.identifiers import is_reserved_name
from relay_build.core.paste_artifacts import get_paste_artifact_hint
from relay_build.core.serialization import serialize_json
from relay_build.core.source import SourceFile, SourceLocation
from relay_build.system.files import compute_digest

LOCK_FORMAT = 1
COMMIT_HASH = r"[0-9a-f]{40}|[0-9a-f]{64}"
_PORTABLE_NAME = r'[^<>:"\\|?*\x00-\x1f\ud800-\udfff]*[^<>:"\\|?*\x00-\x20.\ud800-\udfff]'


class GitSource(NamedTuple):
    url: str  # a relative path starts at the project root
    ref: str

    @property
    def directory_name(self) -> str:
        """The name of its directory in .relay/vendor."""
        name = re.split(r"[/:\\]", self.url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        digest = compute_digest(f"{self.url}\n{self.ref}".encode())
        return f"{re.sub('[^A-Za-z0-9_-]', '', name)[:40] or 'source'}-{digest[:12]}"

    def __str__(self) -> str:
        return f"{self.url} ({self.ref})"


class LockedSource(NamedTuple):
    commit: str
    patterns: tuple[str, ...]  # the `path` of each include, since a wider glob needs more files
    file_digests: dict[str, str]  # by path in the source's repository


PoolLock = dict[GitSource, LockedSource]


def compute_vendored_digest(data: bytes) -> str:
    """The same for LF and CRLF, between which git converts when it checks files out."""
    return compute_digest(data.replace(b"\r\n", b"\n"))


def is_portable_path(path: str) -> bool:
    """Whether every system can create this relative path, and it stays below its directory."""
    return all(
        re.fullmatch(_PORTABLE_NAME, name)
        and not is_reserved_name(name.partition(".")[0])
        and name.lower() != ".git"
        for name in path.split("/")
    )


def is_local_url(url: str) -> bool:
    """As git decides: a path has no colon before its first slash."""
    return os.path.isabs(url) or url.startswith("file:") or ":" not in url.partition("/")[0]


def serialize_lock(lock: PoolLock) -> bytes:
    sources = [
        {
            "git": source.url,
            "ref": source.ref,
            "commit": lock[source].commit,
            "paths": sorted(lock[source].patterns),
            "files": dict(sorted(lock[source].file_digests.items())),
        }
        for source in sorted(lock)
    ]
    return serialize_json({"format": LOCK_FORMAT, "sources": sources})


def parse_lock(file: SourceFile) -> PoolLock:
    location = SourceLocation(file, 1, 1)
    try:
        document = json.loads(file.decode_text())
        lock = {
            GitSource(entry["git"], entry["ref"]): LockedSource(
                entry["commit"], tuple(entry["paths"]), entry["files"]
            )
            for entry in document["sources"]
        }
        if document["format"] == LOCK_FORMAT and all(map(_is_valid_entry, lock, lock.values())):
            return lock
    except json.JSONDecodeError as error:
        location = SourceLocation(file, error.lineno, error.colno)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        pass
    hint = get_paste_artifact_hint(location) or "restore it, or run `relay-build lock --force`"
    raise BuildError(location.create_diagnostic(f"not a lock file of format {LOCK_FORMAT}", hint))


def _is_valid_entry(source: GitSource, locked: LockedSource) -> bool:
    return (
        source.url.isprintable()
        and source.ref.isprintable()
        and all(pattern.isprintable() for pattern in locked.patterns)
        and bool(re.fullmatch(COMMIT_HASH, locked.commit))
        and all(map(is_portable_path, locked.file_digests.keys()))
    )
