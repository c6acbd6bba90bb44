"""Recognizes generated files that a git merge left behind, or left with conflict markers."""

import operator
import re
from collections import Counter, defaultdict
from functools import reduce

from relay_build.output.history import read_blobs, read_build_history, remove_agent_id
from relay_build.output.layout import OutputLayout
from relay_build.system.files import compute_digest

_CONFLICT = re.compile(
    rb"(?ms)^<{7} [^\n]*\n(.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\n(.*?)^>{7} [^\n]*\n?"
)
_MARKER_LINE = re.compile(rb"[<|>]{7,} .*|={7,}")  # longer after a rename


def find_merge_results(
    layout: OutputLayout, paths: list[str], known_digests: set[tuple[str, str]]
) -> set[str]:
    """Those of `paths` whose every line comes from a version that a build wrote."""
    merged_paths, undecided = set(), {}
    for path in paths:
        if (data := layout.reader.read_file(path)) is not None:
            data = data.replace(b"\r\n", b"\n")
            if all((path, compute_digest(side)) in known_digests for side in _split_sides(data)):
                merged_paths.add(path)
            else:
                undecided[path] = data
    if not undecided:
        return merged_paths

    versions, renamed_paths, has_merge = read_build_history(layout, undecided)
    # git pairs the files of a removed agent with those of an added one, and merges them.
    renamed_lines: dict[str, set[bytes]] = defaultdict(set)
    for path in renamed_paths:
        renamed_lines[remove_agent_id(layout, path)].update(*map(bytes.splitlines, versions[path]))
    staged_blobs = read_blobs(layout, [(":0", path) for path in undecided])
    for (path, data), staged_blob in zip(undecided.items(), staged_blobs, strict=True):
        lines = {line for side in _split_sides(data) for line in side.splitlines()}
        new_lines = lines.difference(*map(bytes.splitlines, versions[path]))
        new_lines -= renamed_lines[remove_agent_id(layout, path)]
        # git stages what it merged without a conflict, and an editor does not.
        is_merged = b"<<<<<<< " in data or (
            data == staged_blob and (has_merge or not _is_deletion(data, versions[path]))
        )
        if data in versions[path] or (is_merged and all(map(_MARKER_LINE.fullmatch, new_lines))):
            merged_paths.add(path)
    return merged_paths


def _split_sides(data: bytes) -> set[bytes]:
    # The search is quadratic in a file that has opening markers but no closing one.
    has_markers = data.count(b"<<<<<<< ") == data.count(b"\n>>>>>>> ") > 0
    return {_CONFLICT.sub(group, data) for group in (rb"\1", rb"\2")} if has_markers else {data}


def _is_deletion(data: bytes, versions: set[bytes]) -> bool:
    """Whether `data` is one version without a line that all have, which a merge would keep."""
    counts, *version_counts = (Counter(text.splitlines()) for text in (data, *versions))
    is_subset = any(counts <= other for other in version_counts)
    return not versions or (is_subset and not reduce(operator.and_, version_counts) <= counts)
