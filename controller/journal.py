"""Commits the sorter's records."""

import io
import sqlite3
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from PIL import Image

from notesort.controller import records
from notesort.controller.records import Entry, Key, Record, Run, Snapshot
from notesort.core import Design, Verdict, money


class Journal:
    def __init__(
        self, connection: sqlite3.Connection, path: Path | None, pictures_mb: float
    ) -> None:
        """With no path it is a scratch journal, which keeps no pictures."""
        self.connection, self.path, self._execute = connection, path, connection.execute
        self.clock: Callable[[], float] = time.time
        self.keeps_pictures = bool(path and pictures_mb)
        self._picture_quota = pictures_mb * 1e6
        (self._picture_bytes,) = self._execute("SELECT total(bytes) FROM pictures").fetchone()

    def commit(self, group: Sequence[Record]) -> None:
        """All or none. An event that the journal already has is passed over."""
        now, picture_bytes = self.clock(), self._picture_bytes
        boots: dict[tuple[str, int], tuple[int, int]] = {}
        newest: dict[int, int] = {}
        try:
            self._execute("BEGIN IMMEDIATE")
            for record in group:
                boot = 0
                if isinstance(key := getattr(record, "key", None), Key):
                    if (key.module, key.boot) not in boots:
                        boots[key.module, key.boot] = self._boot(key.module, key.boot)
                    boot, last_event = boots[key.module, key.boot]
                    if key.event <= last_event:
                        continue
                    newest[boot] = key.event
                self._apply(record, boot, now)
            for boot, event in newest.items():
                self._execute("UPDATE boots SET last_event = ? WHERE id = ?", (event, boot))
            self._execute("COMMIT")
        except BaseException:
            self.connection.rollback()
            self._picture_bytes = picture_bytes
            raise

    def _boot(self, module: str, boot: int) -> tuple[int, int]:
        """Its row, and the last of its events that the journal has."""
        names = module, f"{boot:016x}"
        self._execute("INSERT OR IGNORE INTO boots (module, boot) VALUES (?, ?)", names)
        query = "SELECT id, last_event FROM boots WHERE module = ? AND boot = ?"
        row, last_event = self._execute(query, names).fetchone()
        return row, last_event

    def _apply(self, record: Record, boot: int, now: float) -> None:
        execute = self._execute
        match record:
            case records.Entered(_, run, item):
                execute("INSERT OR REPLACE INTO travelling VALUES (?, ?, ?)", (boot, item, run))
            case records.Result(_, run, item, pocket, verdict, snapshot):
                execute("DELETE FROM travelling WHERE boot = ? AND item = ?", (boot, item))
                row = self._add_item(run, item, pocket, verdict, now)
                if snapshot:
                    self._add_picture(row, snapshot)
            case Entry():
                self._add_entry(record, now)
            case Run(run, batch, greeting):
                boot = self._boot(greeting.module, greeting.boot)[0]
                self._end_runs("boot", boot, now)
                values = run, batch, boot, now, _json(record)
                execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, NULL, ?)", values)
            case records.BatchOpened(batch, deposit):
                query = """
                    INSERT INTO batches VALUES (?, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE
                    SET operator = excluded.operator, declared = excluded.declared, closed = NULL"""
                declared = _json(deposit.declared)
                execute(query, (batch, deposit.reference, deposit.operator, declared, now))
            case records.BatchClosed(batch):
                self._end_runs("batch", batch, now)
                execute("UPDATE batches SET closed = ? WHERE id = ?", (now, batch))
            case records.Restarted():
                self._give_up_boot(record, now)

    def _end_runs(self, column: str, value: int, now: float) -> None:
        self._execute(
            f"UPDATE runs SET ended = ? WHERE ended IS NULL AND {column} = ?", (now, value)
        )

    def _give_up_boot(self, restart: records.Restarted, now: float) -> None:
        boot = self._boot(restart.module, restart.boot)[0]
        lost = self._execute("SELECT run, item FROM travelling WHERE boot = ?", (boot,)).fetchall()
        for run, item in lost:
            self._add_item(run, item, None, records.LOST_IN_RESTART, now)
        self._execute("DELETE FROM travelling WHERE boot = ?", (boot,))
        self._end_runs("boot", boot, now)
        details = {"pockets": restart.pockets, "cause": "restart"}
        self._add_entry(Entry("doubt", restart.batch, details), now)

    def _add_item(
        self, run: int, item: int, pocket: str | None, verdict: Verdict, now: float
    ) -> int:
        texts = pocket, verdict.currency, verdict.value, verdict.series, verdict.direction
        values = (
            *(run, item, now),
            *(str(text or "") for text in texts),
            *(verdict.grade, " ".join(verdict.reasons)),
            *(verdict.length_mm, verdict.width_mm, verdict.skew_deg),
            msgspec.msgpack.encode(verdict.faces),
        )
        query = f"INSERT INTO items VALUES (NULL{', ?' * len(values)})"
        return self._execute(query, values).lastrowid or 0

    def _add_entry(self, entry: Entry, now: float) -> None:
        query = """
            INSERT INTO entries
            VALUES (NULL, ?, ?, (SELECT coalesce(max(id), 0) FROM items), ?, ?, ?, ?)"""
        values = now, entry.batch or None, entry.kind, entry.who, entry.why, _json(entry.details)
        self._execute(query, values)

    def _add_picture(self, item: int, snapshot: Snapshot) -> None:
        (across, down), picture = snapshot.pixel_mm, Image.fromarray(snapshot.frame)
        jpeg, square = io.BytesIO(), (round(picture.width * across / down), picture.height)
        picture.resize(square).save(jpeg, "JPEG", quality=85)
        row = item, jpeg.tell(), down, *(snapshot.centre_mm or (None, None)), jpeg.getvalue()
        self._execute("INSERT INTO pictures VALUES (?, ?, ?, ?, ?, ?)", row)
        self._picture_bytes += jpeg.tell()
        while self._picture_bytes > self._picture_quota:
            query = "SELECT item, bytes FROM pictures ORDER BY item LIMIT 1"
            oldest, size = self._execute(query).fetchone()
            self._execute("DELETE FROM pictures WHERE item = ?", (oldest,))
            self._picture_bytes -= size


def _json(value: object) -> str:
    """Amounts become text, which no reader takes for a float."""
    return msgspec.json.encode(value).decode()


def read_run(setup: str) -> Run:
    run = msgspec.json.decode(setup, type=Run)
    designs = tuple(Design(d.currency, money(d.value), d.series) for d in run.designs)
    return msgspec.structs.replace(run, designs=designs)
