"""Results of the stages from earlier builds, reused while their inputs are equal."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Value = TypeVar("Value")
    MemoTable = dict[object, tuple[object, Any]]  # name -> its key and its value


class Memo:
    """One table for each stage, loaded on first use. marshal must support every key and value."""

    def __init__(self, load_table: Callable[[str], MemoTable] = lambda stage: {}) -> None:
        self._load_table = load_table
        self._tables: dict[str, MemoTable] = {}
        self.modified_tables: dict[str, MemoTable] = {}

    def find_value(self, stage: str, name: object, key: object) -> Any:
        """The value stored under `name`, if it was stored with an equal `key`; else None."""
        if stage not in self._tables:
            self._tables[stage] = self._load_table(stage)
        entry = self._tables[stage].get(name)
        return entry[1] if entry and entry[0] == key else None

    def store_value(self, stage: str, name: object, key: object, value: object) -> None:
        """Call after `find_value`. A name has one entry, so edits do not grow the table."""
        self._tables[stage][name] = key, value
        self.modified_tables[stage] = self._tables[stage]

    def get_value(
        self, stage: str, name: object, key: object, compute: Callable[[], Value]
    ) -> Value:
        value: Value = self.find_value(stage, name, key)
        if value is None:
            self.store_value(stage, name, key, value := compute())
        return value
