"""The callback through which a stage reports its progress."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Protocol, TypeVar

    Item = TypeVar("Item")

    class ProgressCallback(Protocol):
        """Yields `items` unchanged, and may display how many have been consumed."""

        def __call__(self, items: Collection[Item], stage: str, /) -> Iterable[Item]: ...


def ignore_progress(items: Collection[Item], stage: str) -> Iterable[Item]:
    return items
