"""Totals, which come only from the journal."""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from notesort.controller.rules import REJECT
from notesort.core import Money, money

Amounts = dict[str, Money]


@dataclass(frozen=True)
class Selection:
    """A part of the journal. Periods are Unix times, to the minute."""

    batch: int | None = None
    since: float | None = None
    until: float | None = None

    @property
    def minutes(self) -> tuple[int, int]:
        return max(1, math.floor((self.since or 0) / 60)), math.ceil((self.until or 1e12) / 60) - 1

    def of_batch(self, column: str) -> str:
        return "true" if self.batch is None else f"{column} = {self.batch:d}"

    def where(self, batch: str, time: str) -> str:
        """An SQL condition on these columns. It holds only numbers."""
        first, last = self.minutes
        period = (
            f"{time} >= {first * 60} AND {time} < {last * 60 + 60}"
            if self.since or self.until
            else "true"
        )
        return f"{period} AND {self.of_batch(batch)}"


class Tally(NamedTuple):
    batch: int
    period: str
    pocket: str
    """Empty for items that are unaccounted for."""
    currency: str
    value: Money
    grade: str
    reasons: str
    notes: int

    @property
    def counts(self) -> bool:
        """What lies in the reject pocket is never money."""
        return bool(self.currency) and self.pocket not in ("", REJECT)


class PocketTotal(Struct):
    notes: int = 0
    value: Amounts = {}


class Summary(Struct):
    fed: int
    unaccounted: int
    late: int
    pockets: dict[str, PocketTotal]
    recount: list[str]
    """Pockets whose totals may be wrong until an operator recounts them."""
    suspect: int


def tallies(
    database: sqlite3.Connection, selection: Selection, period_format: str = ""
) -> list[Tally]:
    by_minute = selection.since or selection.until or period_format
    # CROSS JOIN fixes which table leads, so that neither form reads more tallies than it returns.
    source = "tallies CROSS JOIN runs" if by_minute else "runs CROSS JOIN tallies"
    minutes = "minute BETWEEN {} AND {}".format(*selection.minutes) if by_minute else "minute = 0"
    period = "strftime(:format, minute * 60, 'unixepoch', 'localtime')" if period_format else "''"
    rows = database.execute(
        f"SELECT batch, {period}, pocket, currency, value, grade, reasons, sum(notes) FROM "
        f"{source} "
        f"ON runs.id = run WHERE {minutes} AND {selection.of_batch('batch')} GROUP BY 1, 2, 3, 4, "
        "5, 6, 7",
        {"format": period_format},
    )
    return [Tally(row[0], row[1], row[2], row[3], money(row[4] or 0), *row[5:]) for row in rows]


def amounts(parts: Iterable[tuple[str, Money]]) -> Amounts:
    sums: Amounts = defaultdict(int)
    for currency, amount in parts:
        sums[currency] += amount
    return {currency: money(total) for currency, total in sorted(sums.items())}


def value_of(rows: Iterable[Tally]) -> Amounts:
    return amounts((row.currency, row.value * row.notes) for row in rows if row.counts)


def entries(
    database: sqlite3.Connection, selection: Selection, *kinds: str
) -> list[dict[str, Any]]:
    rows = database.execute(
        "SELECT time, batch, kind, who, why, details FROM entries WHERE "
        f"{selection.where('batch', 'time')} "
        f"AND kind IN ({', '.join('?' * len(kinds))}) ORDER BY id",
        kinds,
    )
    names = "time", "batch", "kind", "who", "why"
    return [dict(zip(names, row, strict=False)) | msgspec.json.decode(row[-1]) for row in rows]


def to_recount(database: sqlite3.Connection, selection: Selection) -> list[str]:
    rows = database.execute(
        "SELECT DISTINCT pocket.value FROM entries AS doubt, json_each(doubt.details, "
        "'$.pockets') AS pocket "
        f"WHERE doubt.kind = 'doubt' AND {selection.where('doubt.batch', 'doubt.time')} AND NOT "
        "EXISTS ("
        "SELECT 1 FROM entries WHERE batch = doubt.batch AND kind = 'recount' AND id > doubt.id "
        "AND json_extract(details, '$.pocket') = pocket.value) ORDER BY 1"
    )
    return [pocket for (pocket,) in rows]


def summary(database: sqlite3.Connection, selection: Selection) -> Summary:
    rows = tallies(database, selection)
    runs = f"SELECT id FROM runs WHERE {selection.of_batch('batch')}"
    pockets = database.execute(
        "SELECT json_extract(pocket.value, '$.name') FROM runs, json_each(setup, "
        "'$.mode.pockets') AS pocket "
        f"WHERE runs.id IN ({runs}) ORDER BY number, pocket.key"
    )
    names = dict.fromkeys(
        [
            *(name for (name,) in pockets),
            *(row.pocket for row in rows if row.pocket not in ("", REJECT)),
            REJECT,
        ]
    )
    notes: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    for row in rows:
        notes[row.pocket] += row.notes
        reasons.update(dict.fromkeys(row.reasons.split(), row.notes))
    # Items still on the belt, or on it when a host died, are in no pocket that the journal knows
    # of.
    travelling = (
        0
        if selection.until
        else database.execute(f"SELECT count(*) FROM travelling WHERE run IN ({runs})").fetchone()[
            0
        ]
    )
    return Summary(
        fed=notes.total() + travelling,
        unaccounted=notes[""] + travelling,
        late=reasons["late"],
        pockets={
            name: PocketTotal(notes[name], value_of(row for row in rows if row.pocket == name))
            for name in names
        },
        recount=to_recount(database, selection),
        suspect=reasons["suspect"],
    )
