"""Writes the journal on its own thread, so that the sorting loop never waits for a disk."""

import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from notesort.controller.journal import Journal
from notesort.controller.records import Record

GATHER_S = 0.1
"""Records wait this long for company, as each commit costs a flush to disk."""
HASTY_RECORDS = 64
RETRY_S = 0.5


class Writer:
    def __init__(self, journal: Journal, after_commit: Callable[[], None]) -> None:
        self._journal, self._after_commit = journal, after_commit
        self._waiting: deque[list[Record]] = deque()
        self._committed: deque[Record] = deque()
        self._wake, self._done = threading.Event(), threading.Event()
        self._closing = False
        self.backlog = 0
        """Records submitted and not yet taken back."""
        self.error: Exception | None = None
        """Why commits fail. They are tried again until one succeeds."""
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()

    def submit(self, records: list[Record]) -> None:
        self._waiting.append(records)
        self.backlog += len(records)
        if self.backlog >= HASTY_RECORDS:
            self._wake.set()

    def committed(self) -> Iterator[Record]:
        while self._committed:
            self.backlog -= 1
            yield self._committed.popleft()

    def hurry(self, timeout_s: float) -> None:
        """Waits for a commit. Only for when the belt is clear."""
        self._done.clear()
        self._wake.set()
        if not self._committed:
            self._done.wait(timeout_s)

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()

    def _work(self) -> None:
        records: list[Record] = []
        while True:
            self._wake.wait(RETRY_S if self.error else GATHER_S)
            self._wake.clear()
            closing = self._closing
            while self._waiting:
                records += self._waiting.popleft()
            if records:
                try:
                    self._journal.commit(records)
                except Exception as error:  # Whatever it is, the loop must stop the feeder.
                    self.error = error
                else:
                    with suppress(sqlite3.Error):
                        self._after_commit()
                    self._committed.extend(records)
                    self.error, records = None, []
                    self._done.set()
            if closing:
                return
