"""Reads from git the versions of generated files that earlier builds wrote."""

import os
import subprocess
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from relay_build.bundle_format.manifest import extract_recorded_digests
from relay_build.output.layout import OutputLayout
from relay_build.system.executables import find_executable, prepare_command
from relay_build.system.files import compute_digest
from relay_build.system.paths import get_relative_path

# The other side of an operation in progress, of a merge commit, and of a conflict in the index.
INCOMING_REVISIONS = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "HEAD^2", ":3")
RECENT_COMMIT_COUNT = 20  # no revision names the other side of a squash merge
_LOG_ARGUMENTS = (
    "log", "--all", "--ignore-missing", "MERGE_HEAD", "--full-history", "-m", "--patch", "--text",
    "--unified=0", "--format=", "--no-color", "--no-ext-diff", "--no-textconv",
    "--no-show-signature",
)  # fmt: skip


class BuildHistory(NamedTuple):
    versions: dict[str, set[bytes]]  # by path; empty for an unknown path
    renamed_paths: set[str]  # of added or removed agents, which git may pair with each other
    has_merge: bool


def remove_agent_id(layout: OutputLayout, path: str) -> str:
    """Equal for the corresponding files of different agents."""
    agent_id = layout.get_agent_id(path)
    return path.replace(f"agents/{agent_id}", "agents/", 1)


def read_historical_digests(layout: OutputLayout) -> set[tuple[str, str]]:
    """Every (path, digest) that the manifest has in any commit."""
    path = _resolve_directories(layout, layout.manifest_path)
    return extract_recorded_digests(_run_git(layout.root, [*_LOG_ARGUMENTS, "--", path]))


def read_build_history(layout: OutputLayout, paths: Collection[str]) -> BuildHistory:
    """The versions of `paths` and of the files that git may have renamed to them.

    A build wrote a file of a revision if that revision's manifest has its digest.
    """
    arguments = ["rev-list", "--all", "--full-history", f"--max-count={RECENT_COMMIT_COUNT}", "--"]
    commits = _run_git(
        layout.root, [*arguments, _resolve_directories(layout, layout.manifest_path)]
    )
    revisions = ["HEAD", *INCOMING_REVISIONS, "HEAD^1", *commits.decode().split()]
    blobs = read_blobs(layout, [(revision, layout.manifest_path) for revision in revisions])
    manifests = {r: extract_recorded_digests(b) for r, b in zip(revisions, blobs, strict=True) if b}
    manifest_counts = Counter(path for entries in manifests.values() for path in dict(entries))
    patterns = {remove_agent_id(layout, path) for path in paths}
    renamed_paths = {
        path
        for path, count in manifest_counts.items()
        if count < len(manifests)
        and layout.is_allowed_path(path)
        and remove_agent_id(layout, path) in patterns
    }
    selected_paths = renamed_paths.union(paths)
    versions: dict[str, set[bytes]] = defaultdict(set)
    found: set[tuple[str, str]] = set()
    for revision, entries in manifests.items():
        missing = [entry for entry in entries - found if entry[0] in selected_paths]
        blobs = read_blobs(layout, [(revision, path) for path, _ in missing])
        for (path, digest), blob in zip(missing, blobs, strict=True):
            if compute_digest(blob) == digest:
                found.add((path, digest))
                versions[path].add(blob)
    return BuildHistory(versions, renamed_paths, any(map(manifests.get, INCOMING_REVISIONS)))


def read_blobs(layout: OutputLayout, files: list[tuple[str, str]]) -> list[bytes]:
    """The contents of each (revision, path), which are empty if it does not exist."""
    names = [f"{revision}:./{_resolve_directories(layout, path)}\n" for revision, path in files]
    request = os.fsencode("".join(names))
    output = request and _run_git(layout.root, ["cat-file", "--batch=%(objectsize)"], request)
    blobs, offset = [], 0
    while (end := output.find(b"\n", offset)) >= 0:
        size = int(output[offset:end]) if output[offset:end].isdigit() else -1
        blobs.append(output[end + 1 : end + 1 + size])
        offset = end + size + 2
    return blobs + [b""] * (len(files) - len(blobs))


def _resolve_directories(layout: OutputLayout, path: str) -> str:
    """git stores a file below a symlinked directory under its real path."""
    real_path = os.path.realpath(f"{layout.root}/{path}")
    return get_relative_path(real_path, os.path.realpath(layout.root))


def _run_git(directory: str, arguments: list[str], request: bytes = b"") -> bytes:
    """The output, which is empty without git or outside a repository."""
    if not find_executable("git"):
        return b""
    variables = os.environ | {"GIT_NO_LAZY_FETCH": "1"}  # a build uses no network
    argv, env = prepare_command(["git", "--literal-pathspecs", *arguments], variables)
    return subprocess.run(argv, input=request, cwd=directory, env=env, capture_output=True).stdout
