"""Puts committed results back in item order, as a note for a far pocket lands after later ones."""

from collections.abc import Iterator

from notesort.controller.records import LOST_IN_RESTART, Entered, Key, Record, Restarted, Result


class Lineup:
    def __init__(self) -> None:
        self._results: dict[tuple[int, int], Result | None] = {}
        """By boot and item. None is an item that is still on the belt."""

    def add(self, record: Record) -> None:
        if isinstance(record, Entered):
            self._results[record.key.boot, record.item] = None
        elif isinstance(record, Result):
            self._results[record.key.boot, record.item] = record
        elif isinstance(record, Restarted):
            for (boot, item), result in self._results.items():
                key = Key(record.module, boot, 0)
                self._results[boot, item] = result or Result(key, 0, item, None, LOST_IN_RESTART)

    def sort_recovered(self) -> None:
        """Items that entered under an earlier host were added only as they landed."""
        self._results = dict(sorted(self._results.items()))

    def ready(self) -> Iterator[Result]:
        while self._results and (result := self._results[first := next(iter(self._results))]):
            del self._results[first]
            yield result
