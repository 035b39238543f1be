"""One simulated machine that outlives its hosts, all on virtual time."""

import sqlite3
from contextlib import ExitStack

from notesort.controller import database, open_sorter
from notesort.controller.totals import Selection, summary
from notesort.driver import device
from notesort.driver.mock.link import MockLink
from notesort.driver.mock.machine import Machine
from notesort.driver.mock.settings import query_options, settings_from
from support import json_lines


class Cable(MockLink):
    """A link that can be pulled out without a word, and whose machine stays on."""

    pulled = False

    def write(self, data):
        if not self.pulled:
            super().write(data)

    def close(self):
        pass


class Rig:
    def __init__(self, folder, query, patch):
        self.journal, self._truth = folder / "journal.db", folder / "truth.jsonl"
        self.machine = Machine(settings_from([*query_options(query), ("truth", str(self._truth))]))
        self.station, self._host = None, ExitStack()
        patch.setattr(device, "open_link", lambda url: Cable(self.machine))

    def start(self, **options):
        self.station = self._host.enter_context(
            open_sorter("mock:", **{"journal": self.journal} | options)
        )
        return self.station

    def run_for(self, seconds):
        until = self.machine.now_s + seconds
        while self.machine.now_s < until:
            self.station._step()

    def crash(self):
        """The host dies: nothing more reaches the module or the journal."""
        self.station.device.link.pulled = True
        self.station.journal.commit = failing_commit
        self.stop()

    def stop(self):
        self._host.close()
        self.station = None

    def idle(self, seconds):
        until = self.machine.now_s + seconds
        while self.machine.now_s < until:
            self.machine.step(until)
            self.machine.wire.discard()

    def finish(self, **options):
        """Sorts the rest, and returns the journal's totals."""
        for _ in (self.station or self.start(**options)).results():
            pass
        self.stop()
        with database.reading(self.journal) as books:
            return summary(books, Selection())

    @property
    def truth(self):
        return json_lines(self._truth.read_text())


def failing_commit(records):
    raise sqlite3.OperationalError("database or disk is full")
