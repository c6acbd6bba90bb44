"""Decides which files to write and remove, and finds those that relay-build must not modify."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from relay_build.bundle_format.manifest import extract_recorded_digests, is_manifest
from relay_build.core.model import FileContents
from relay_build.output.cache import BuildCache, FileDigests
from relay_build.output.layout import OutputLayout
from relay_build.system.files import NOT_A_FILE, compute_digest

RecordedDigests = set[tuple[str, str]]  # (path, digest)


class ExpectedOutputs(NamedTuple):
    """Includes the manifest. Empty `digests` means that every managed file is removed."""

    digests: dict[str, str]
    contents: FileContents  # at least every file whose digest on disk differs
    agent_ids: list[str]


class WritePlan(NamedTuple):
    """Edited, superseded and unmanaged paths are disjoint subsets of the writes and removals."""

    layout: OutputLayout
    writes: FileContents
    removals: list[str]
    obsolete_paths: list[str]  # no longer outputs, even if they are missing
    edited_paths: list[str]  # managed, with an unrecorded digest
    superseded_paths: list[str]  # edited, but the pool now has the edit
    unmanaged_paths: list[str]  # not written by relay-build
    foreign_digests: FileDigests  # the user's own agent files, which stay


def plan_writes(
    layout: OutputLayout,
    outputs: ExpectedOutputs,
    cache: BuildCache,
    *,
    is_thorough: bool,
) -> WritePlan:
    get_digest, manifest_path = layout.reader.get_digest, layout.manifest_path
    cached_digests = cache.file_digests
    recorded_digests = _collect_recorded_digests(layout, cached_digests)
    managed_paths = {path for path, _ in recorded_digests}.union(cached_digests)
    foreign_digests = layout.hash_foreign_files(managed_paths.union(outputs.digests))
    for path, digest in _find_orphans(
        layout, foreign_digests.keys() - cache.foreign_digests.keys()
    ):
        recorded_digests.add((path, digest))
        managed_paths.add(path)
        del foreign_digests[path]
    unexpected_paths = managed_paths - outputs.digests.keys() - {manifest_path}
    obsolete_paths = sorted(filter(layout.is_allowed_path, unexpected_paths))
    if not outputs.digests:
        obsolete_paths.append(manifest_path)
    # A manifest that differs from the cache came from git, which may have left other files too.
    is_thorough = is_thorough or get_digest(manifest_path) != cached_digests.get(manifest_path)
    listed_paths = managed_paths.union(outputs.digests)
    obsolete_paths += layout.find_unlisted_files(
        outputs.agent_ids, listed_paths, is_thorough=is_thorough
    )
    for path in layout.find_name_conflicts(foreign_digests, outputs.agent_ids):
        obsolete_paths.append(path)
        del foreign_digests[path]
    removals = [path for path in obsolete_paths if get_digest(path)]

    # On a case-insensitive file system, renaming qa to QA finds qa's files under QA's paths.
    removed_digests = {path.lower(): get_digest(path) for path in removals}
    writes, replaced_paths = {}, []
    for path, expected in outputs.digests.items():
        actual = get_digest(path)
        is_case_rename = actual and removed_digests and removed_digests.get(path.lower()) == actual
        if actual != expected or is_case_rename:
            writes[path] = outputs.contents[path]
            replaced_paths += [path] if actual and not is_case_rename else []

    affected_paths = replaced_paths + removals
    for digests in (cached_digests, outputs.digests):
        recorded_digests.update((p, digests[p]) for p in affected_paths if p in digests)
    edited, superseded, unmanaged = [], [], []
    for path in _find_modified_files(layout, affected_paths, recorded_digests):
        if (path not in managed_paths and path != manifest_path) or layout.is_handwritten_file(
            path
        ):
            unmanaged.append(path)
        elif layout.is_superseded_edit(path, recorded_digests, outputs.agent_ids):
            superseded.append(path)
        else:
            edited.append(path)
    return WritePlan(
        layout, writes, removals, obsolete_paths, edited, superseded, unmanaged, foreign_digests
    )


def _collect_recorded_digests(
    layout: OutputLayout, cached_digests: Mapping[str, str]
) -> RecordedDigests:
    """What a build other than the cached one wrote, or was about to write when interrupted."""
    reader, manifest_path = layout.reader, layout.manifest_path
    journal = reader.read_file(layout.journal_path)
    recorded = extract_recorded_digests(journal) if journal else set()
    manifest_digest = reader.get_digest(manifest_path)
    if manifest_digest and manifest_digest != cached_digests.get(manifest_path):
        data = reader.read_file(manifest_path) or b""
        if is_manifest(data, f"{layout.root}/{manifest_path}"):
            recorded |= extract_recorded_digests(data) | {(manifest_path, manifest_digest)}
    return recorded


def _find_orphans(layout: OutputLayout, paths: Collection[str]) -> RecordedDigests:
    """Those of `paths` that a build wrote, but that a merge dropped from the manifest."""
    if not paths or not layout.reader.get_digest(layout.manifest_path):
        return set()
    from relay_build.output.history import read_historical_digests

    actual_digests = {(path, _hash_normalized_file(layout, path)) for path in paths}
    return actual_digests & read_historical_digests(layout)


def _hash_normalized_file(layout: OutputLayout, path: str) -> str:
    """A conversion by git's autocrlf is not an edit."""
    data = layout.reader.read_file(path)
    return NOT_A_FILE if data is None else compute_digest(data.replace(b"\r\n", b"\n"))


def _find_modified_files(
    layout: OutputLayout, paths: list[str], recorded_digests: RecordedDigests
) -> list[str]:
    """Those of `paths` that have bytes which no build wrote."""
    modified_paths = {
        path
        for path in paths
        if (path, layout.reader.get_digest(path)) not in recorded_digests
        and (path, _hash_normalized_file(layout, path)) not in recorded_digests
    }
    if not modified_paths:
        return []
    from relay_build.output.merges import find_merge_results

    return sorted(modified_paths - find_merge_results(layout, [*modified_paths], recorded_digests))
