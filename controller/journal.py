"""Commits the sorter's records, and tells a restarted sorter where it left off."""

import io
import sqlite3
import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from PIL import Image

from notesort.controller.records import (
    BatchClosed,
    BatchOpened,
    Deposit,
    Entered,
    Entry,
    Key,
    Record,
    Restarted,
    Result,
    Run,
    Snapshot,
)
from notesort.core import Design, Verdict, money
from notesort.driver.messages import Greeting


class Journal:
    def __init__(
        self,
        connection: sqlite3.Connection,
        pictures_mb: float = 0,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.connection, self._clock = connection, clock
        self._picture_quota = pictures_mb * 1e6
        self._picture_bytes: int = self._one("SELECT total(bytes) FROM pictures")

    def _one(self, query: str, *values: object) -> Any:
        row = self.connection.execute(query, values).fetchone()
        return row and row[0]

    def commit(self, records: Sequence[Record]) -> None:
        """All or none. An event that the journal already has is passed over."""
        database, now, picture_bytes = self.connection, self._clock(), self._picture_bytes
        boots: dict[tuple[str, int], tuple[int, int]] = {}
        newest: dict[int, int] = {}
        try:
            database.execute("BEGIN IMMEDIATE")
            for record in records:
                boot = 0
                if isinstance(key := getattr(record, "key", None), Key):
                    if (key.module, key.boot) not in boots:
                        boots[key.module, key.boot] = self._boot(key.module, key.boot)
                    boot, last_event = boots[key.module, key.boot]
                    if key.event <= last_event:
                        continue
                    newest[boot] = key.event
                self._apply(record, boot, now)
            database.executemany(
                "UPDATE boots SET last_event = ? WHERE id = ?",
                [pair[::-1] for pair in newest.items()],
            )
            database.execute("COMMIT")
        except BaseException:
            database.rollback()
            self._picture_bytes = picture_bytes
            raise

    def _boot(self, module: str, boot: int) -> tuple[int, int]:
        values = module, f"{boot:016x}"
        self.connection.execute("INSERT OR IGNORE INTO boots (module, boot) VALUES (?, ?)", values)
        row: tuple[int, int] = self.connection.execute(
            "SELECT id, last_event FROM boots WHERE module = ? AND boot = ?", values
        ).fetchone()
        return row

    def _apply(self, record: Record, boot: int, now: float) -> None:
        execute = self.connection.execute
        match record:
            case Entered():
                execute(
                    "INSERT OR REPLACE INTO travelling VALUES (?, ?, ?)",
                    (boot, record.item, record.run),
                )
            case Result():
                execute("DELETE FROM travelling WHERE boot = ? AND item = ?", (boot, record.item))
                item = self._add_item(record.run, record.item, record.pocket, record.verdict, now)
                if record.snapshot and self._picture_quota:
                    self._add_picture(item, record.snapshot)
            case Entry():
                self._add_entry(record, now)
            case Run():
                boot = self._boot(record.greeting.module, record.greeting.boot)[0]
                execute("UPDATE runs SET ended = ? WHERE ended IS NULL AND boot = ?", (now, boot))
                execute(
                    "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, NULL, ?)",
                    (record.id, record.batch, boot, now, _json(record)),
                )
            case BatchOpened(batch, deposit):
                execute(
                    "INSERT INTO batches VALUES (?, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE "
                    "SET operator = excluded.operator, declared = excluded.declared, closed = NULL",
                    (batch, deposit.reference, deposit.operator, _json(deposit.declared), now),
                )
            case BatchClosed(batch):
                execute("UPDATE runs SET ended = ? WHERE ended IS NULL AND batch = ?", (now, batch))
                execute("UPDATE batches SET closed = ? WHERE id = ?", (now, batch))
            case Restarted():
                boot = self._boot(record.module, record.boot)[0]
                for run, item in execute(
                    "SELECT run, item FROM travelling WHERE boot = ?", (boot,)
                ).fetchall():
                    self._add_item(run, item, None, Verdict("reject", ("restart",)), now)
                execute("DELETE FROM travelling WHERE boot = ?", (boot,))
                execute("UPDATE runs SET ended = ? WHERE ended IS NULL AND boot = ?", (now, boot))
                self._add_entry(
                    Entry("doubt", record.batch, {"pockets": record.pockets, "cause": "restart"}),
                    now,
                )

    def _add_item(
        self, run: int, item: int, pocket: str | None, verdict: Verdict, now: float
    ) -> int:
        design = (
            verdict.currency or "",
            str(verdict.value or ""),
            verdict.series or "",
            verdict.direction or "",
        )
        size = verdict.length_mm, verdict.width_mm, verdict.skew_deg
        values = (
            run,
            item,
            now,
            pocket or "",
            *design,
            verdict.grade,
            " ".join(verdict.reasons),
            *size,
            msgspec.msgpack.encode(verdict.faces),
        )
        return (
            self.connection.execute(
                f"INSERT INTO items VALUES (NULL{', ?' * len(values)})", values
            ).lastrowid
            or 0
        )

    def _add_entry(self, entry: Entry, now: float) -> None:
        self.connection.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, (SELECT coalesce(max(id), 0) FROM items), "
            "?, ?, ?, ?)",
            (now, entry.batch or None, entry.kind, entry.who, entry.why, _json(entry.details)),
        )

    def _add_picture(self, item: int, snapshot: Snapshot) -> None:
        across, down = snapshot.pixel_mm
        picture, jpeg = Image.fromarray(snapshot.frame), io.BytesIO()
        picture.reduce((max(1, round(down / across)), 1)).save(jpeg, "JPEG", quality=70)
        row = item, jpeg.tell(), down, *(snapshot.centre_mm or (None, None)), jpeg.getvalue()
        self.connection.execute("INSERT INTO pictures VALUES (?, ?, ?, ?, ?, ?)", row)
        self._picture_bytes += jpeg.tell()
        while self._picture_bytes > self._picture_quota:
            oldest, size = self.connection.execute(
                "SELECT item, bytes FROM pictures ORDER BY item LIMIT 1"
            ).fetchone()
            self.connection.execute("DELETE FROM pictures WHERE item = ?", (oldest,))
            self._picture_bytes -= size

    def last_event(self, greeting: Greeting) -> int:
        return (
            self._one(
                "SELECT last_event FROM boots WHERE module = ? AND boot = ?",
                greeting.module,
                f"{greeting.boot:016x}",
            )
            or 0
        )

    def runs_of(self, greeting: Greeting) -> tuple[list[Run], list[Run]]:
        """The module's runs that never ended, and this boot's last few, whose events it may
        hold."""
        query = (
            "SELECT setup FROM runs JOIN boots ON boots.id = runs.boot WHERE module = ? AND {} "
            "ORDER BY number DESC LIMIT 8"
        )
        unended = self.connection.execute(
            query.format("ended IS NULL"), (greeting.module,)
        ).fetchall()
        recent = self.connection.execute(
            query.format("boots.boot = ?"), (greeting.module, f"{greeting.boot:016x}")
        ).fetchall()
        return [read_run(setup) for (setup,) in unended], [read_run(setup) for (setup,) in recent]

    def has_run(self, run: int) -> bool:
        return bool(self._one("SELECT 1 FROM runs WHERE id = ?", run))

    def unclosed_batch(self) -> tuple[int, Deposit] | None:
        return self._batch("closed IS NULL")

    def batch_for(self, deposit: Deposit) -> tuple[int, Deposit]:
        """The batch that has this reference, with whatever the deposit doesn't say anew, or a new
        one."""
        if deposit.reference and (found := self._batch("reference = ?", deposit.reference)):
            return found[0], Deposit(
                deposit.reference,
                deposit.operator or found[1].operator,
                deposit.declared or found[1].declared,
            )
        return (self._one("SELECT max(id) FROM batches") or 0) + 1, deposit

    def _batch(self, condition: str, *values: str) -> tuple[int, Deposit] | None:
        query = (
            f"SELECT id, reference, operator, declared FROM batches WHERE {condition} ORDER BY id "
            "DESC"
        )
        if row := self.connection.execute(query, values).fetchone():
            fields = {
                "reference": row[1],
                "operator": row[2],
                "declared": msgspec.json.decode(row[3]),
            }
            return row[0], msgspec.convert(fields, Deposit)
        return None

    def contents(
        self, batch: int, pocket: str, since_emptied: bool = True
    ) -> list[tuple[Verdict, int]]:
        """What the batch has put in a pocket, oldest kind first, with how many of each."""
        emptied = (
            "SELECT max(after_item) FROM entries WHERE batch = ? AND kind = 'emptied' AND "
            "json_extract(details, '$.pocket') = ?"
        )
        opened = "SELECT min(after_item) FROM entries WHERE batch = ?"
        after = (
            (since_emptied and self._one(emptied, batch, pocket)) or self._one(opened, batch) or 0
        )
        rows = self.connection.execute(
            "SELECT grade, currency, value, series, direction, count(*) FROM items "
            "WHERE id > ? AND pocket = ? AND value != '' AND run IN (SELECT id FROM runs WHERE "
            "batch = ?) "
            "GROUP BY 1, 2, 3, 4, 5 ORDER BY min(id)",
            (after, pocket, batch),
        )
        return [
            (Verdict(grade, (), Design(currency, money(value), series), way), count)
            for grade, currency, value, series, way, count in rows
        ]


def _json(value: object) -> str:
    """Amounts become text, which no reader takes for a float."""
    return msgspec.json.encode(value).decode()


def read_run(setup: str) -> Run:
    run = msgspec.json.decode(setup, type=Run)
    return msgspec.structs.replace(
        run, designs=tuple(Design(d.currency, money(d.value), d.series) for d in run.designs)
    )
