"""Totals, which come only from the journal."""

import math
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from notesort.controller.rules import REJECT
from notesort.core import Money, money

Amounts = dict[str, Money]
_END_OF_TIME = 1e12
_APART = "batch", "grade", "reasons"


@dataclass(frozen=True)
class Selection:
    """A part of the journal. Periods are Unix times, widened to whole minutes."""

    batch: int | None = None
    since: float | None = None
    until: float | None = None
    last_batch: int | None = None
    """With this, all from `batch` up to it."""

    @property
    def values(self) -> dict[str, Any]:
        """For a query that uses the conditions below."""
        return {
            "batch": self.batch,
            "last_batch": self.last_batch or self.batch,
            "since": 60 * math.floor((self.since or 0) / 60),
            "until": 60 * math.ceil((self.until or _END_OF_TIME) / 60),
        }

    def of_batch(self, column: str = "batch") -> str:
        return "true" if self.batch is None else f"{column} BETWEEN :batch AND :last_batch"

    @property
    def where(self) -> str:
        """An SQL condition on the columns `batch` and `time`."""
        period = "time >= :since AND time < :until" if self.since or self.until else "true"
        return f"{period} AND {self.of_batch()}"


class Tally(Struct, frozen=True, gc=False):
    pocket: str
    """Empty for items that are unaccounted for."""
    currency: str
    value: Money
    batch: int
    period: str
    grade: str
    reasons: str
    notes: int
    late: int
    suspect: int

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
    on_belt: int
    """Those of `unaccounted` that were last seen on their way to a pocket."""


@cache
def _value(text: str) -> Money:
    return money(text or 0)


def tallies(
    database: sqlite3.Connection,
    selection: Selection,
    apart: Collection[str] = (),
    period_format: str = "",
) -> list[Tally]:
    """By pocket and value, and by those of batch, period, grade and reasons that are `apart`.

    Several may have the same key, so they are for adding up."""
    batch, grade, reasons = (name if name in apart else "''" for name in _APART)
    # The query follows an index, so that it sorts only a minute's or a batch's tallies at a time.
    # CROSS JOIN fixes which table leads.
    if selection.since or selection.until or "period" in apart:
        part, source = "minute", "tallies CROSS JOIN runs"
        minutes = "minute >= max(1, :since / 60) AND minute < :until / 60"
    else:
        part, source, minutes = "batch", "runs CROSS JOIN tallies", "minute = 0"
    period = "strftime(:format, minute * 60, 'unixepoch', 'localtime')"
    kept = [part, "value", *(name for name in _APART if name in apart and name != part)]
    query = f"""
        SELECT pocket, currency, value, {batch}, {period if "period" in apart else "''"},
            {grade}, {reasons}, sum(notes),
            sum(notes * (reasons = 'late')), sum(notes * (instr(reasons, 'suspect') > 0))
        FROM {source} ON runs.id = run WHERE {minutes} AND {selection.of_batch()}
        GROUP BY {", ".join(kept)}, pocket, currency"""
    rows = database.execute(query, selection.values | {"format": period_format})
    return [Tally(row[0], row[1], _value(row[2]), *row[3:]) for row in rows]


def amounts(parts: Iterable[tuple[str, Money]]) -> Amounts:
    sums: Amounts = {}
    for currency, amount in parts:
        sums[currency] = sums.get(currency, 0) + amount
    return {currency: money(total) for currency, total in sorted(sums.items())}


def value_of(rows: Iterable[Tally]) -> Amounts:
    return amounts((row.currency, row.value * row.notes) for row in rows if row.counts)


def entries(
    database: sqlite3.Connection, selection: Selection, *kinds: str
) -> list[dict[str, Any]]:
    names = "time", "batch", "kind", "who", "why"
    query = f"""
        SELECT {", ".join(names)}, details FROM entries
        WHERE {selection.where} AND kind IN ({", ".join(map(repr, kinds))}) ORDER BY id"""
    return [
        dict(zip(names, fields, strict=True)) | msgspec.json.decode(details)
        for *fields, details in database.execute(query, selection.values)
    ]


def to_recount(database: sqlite3.Connection, selection: Selection) -> list[str]:
    query = f"""
        SELECT DISTINCT pocket.value
        FROM entries AS doubt, json_each(details, '$.pockets') AS pocket
        WHERE kind = 'doubt' AND {selection.where} AND NOT EXISTS (
            SELECT 1 FROM entries WHERE batch = doubt.batch AND kind = 'recount' AND id > doubt.id
            AND json_extract(details, '$.pocket') = pocket.value)
        ORDER BY 1"""
    return [pocket for (pocket,) in database.execute(query, selection.values)]


def _pocket_names(database: sqlite3.Connection, selection: Selection) -> list[str]:
    query = f"""
        SELECT json_extract(pocket.value, '$.name')
        FROM runs, json_each(setup, '$.mode.pockets') AS pocket
        WHERE {selection.of_batch()} ORDER BY number, pocket.key"""
    return [name for (name,) in database.execute(query, selection.values)]


def _travelling(database: sqlite3.Connection, selection: Selection) -> int:
    """Items still on the belt, or on it when a host died, are in no pocket that is known."""
    query = f"""
        SELECT count(*) FROM travelling JOIN runs ON runs.id = run WHERE {selection.of_batch()}"""
    return 0 if selection.until else int(database.execute(query, selection.values).fetchone()[0])


def summary(
    database: sqlite3.Connection, selection: Selection, rows: list[Tally] | None = None
) -> Summary:
    """`rows` are the selection's tallies, if the caller has them already."""
    rows = tallies(database, selection) if rows is None else rows
    notes: Counter[str] = Counter()
    for row in rows:
        notes[row.pocket] += row.notes
    names = [name for name in [*_pocket_names(database, selection), *notes] if name != REJECT]
    travelling = _travelling(database, selection)
    return Summary(
        fed=notes.total() + travelling,
        unaccounted=notes[""] + travelling,
        late=sum(row.late for row in rows),
        pockets={
            name: PocketTotal(notes[name], value_of(row for row in rows if row.pocket == name))
            for name in dict.fromkeys([*filter(None, names), REJECT])
        },
        recount=to_recount(database, selection),
        suspect=sum(row.suspect for row in rows),
        on_belt=travelling,
    )
