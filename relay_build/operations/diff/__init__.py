"""What changes for the agents between two versions of a pool or a bundle."""

from relay_build.operations.diff.changes import Change, compare_snapshots
from relay_build.operations.diff.formats import create_document, format_markdown, format_text
from relay_build.operations.diff.sides import load_snapshots
from relay_build.operations.diff.snapshots import EMPTY_SNAPSHOT, Snapshot, snapshot_project

__all__ = [
    "EMPTY_SNAPSHOT",
    "Change",
    "Snapshot",
    "compare_snapshots",
    "create_document",
    "format_markdown",
    "format_text",
    "load_snapshots",
    "snapshot_project",
]
