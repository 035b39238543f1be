"""Prints for `sort` from its own thread, so that a slow terminal or pipe never delays a note."""

import os
import sys
import threading
from collections import deque

from notesort.controller import Result, Station
from notesort.controller.status import faults
from notesort.core.files import to_json
from notesort.tools.terminal import amounts_text, plain

REFRESH_S = 0.1
BACKLOG_MAX = 5000
"""With this many lines unread, the feeder waits for the reader."""


class Narrator:
    def __init__(self, station: Station, as_json: bool) -> None:
        self._station, self._as_json, self._live = station, as_json, sys.stderr.isatty()
        self._results: deque[Result] = deque()
        self._messages: deque[str] = deque()
        self._faults: list[str] = []
        self._closing = threading.Event()
        self.error: OSError | None = None
        self._thread = threading.Thread(target=self._work, name="narrator", daemon=True)
        self._thread.start()

    def tell(self, result: Result) -> None:
        if self._as_json and not self.error:
            self._results.append(result)

    def tick(self) -> None:
        """From the sorting loop."""
        self._station.hold("output", len(self._results) > BACKLOG_MAX)
        texts = [fault.text for fault in faults(self._station)]
        if len(self._messages) < BACKLOG_MAX:
            self._messages.extend(text for text in texts if text not in self._faults)
        self._faults = texts

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _work(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(REFRESH_S)
            try:
                self._print(closing)
            except OSError as error:  # Nobody is reading any more, so end the batch in good order.
                self.error = error
                self._results.clear()
                self._station.stop()

    def _print(self, closing: bool) -> None:
        lines = [
            to_json(self._results[index].as_dict()) + "\n" for index in range(len(self._results))
        ]
        _write(sys.stdout.fileno(), "".join(lines))
        for _ in lines:
            self._results.popleft()
        text = "\r\x1b[K" * self._live + "".join(
            plain(self._messages.popleft()) + "\n" for _ in range(len(self._messages))
        )
        if self._live and not closing:
            station = self._station
            pockets = (
                f"{name} {total.notes} {amounts_text(total.value)}".strip()
                for name, total in station.summary.pockets.items()
            )
            line = " | ".join(
                [f"fed {station.summary.fed}", *pockets, f"{station.rate.read()}/min"]
            )
            text += plain(line)[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1]
        _write(sys.stderr.fileno(), text)


def _write(descriptor: int, text: str) -> None:
    data = text.encode()
    while data:
        data = data[os.write(descriptor, data) :]
