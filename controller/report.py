"""What a journal says about a period or a batch."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal, TypeAlias, get_args

import msgspec
from msgspec.structs import asdict

from notesort.controller.balance import adjustments, balance
from notesort.controller.journal import read_run
from notesort.controller.totals import (
    Selection,
    Tally,
    entries,
    summary,
    tallies,
    to_recount,
    value_of,
)
from notesort.core import InputError

GroupKey: TypeAlias = Literal["batch", "period", "pocket", "currency", "value", "grade", "reason"]
GROUP_KEYS: tuple[GroupKey, ...] = get_args(GroupKey)
Period: TypeAlias = Literal["hour", "day", "month"]
_PERIOD_FORMATS = {"hour": "%Y-%m-%d %H:00", "day": "%Y-%m-%d", "month": "%Y-%m"}
_FIELDS = {"value": ("currency", "value"), "reason": ("reasons",)}
"""A value is always of a currency, so grouping by one groups by both."""


def report(
    database: sqlite3.Connection,
    selection: Selection,
    groupings: Sequence[Sequence[GroupKey]],
    period: Period = "day",
    newest: int = -1,
) -> dict[str, Any]:
    """`newest` limits the lists of deposits and unaccounted items, and never a total."""
    apart = {field for keys in groupings for field in _fields(keys)}
    rows = tallies(database, selection, apart, _PERIOD_FORMATS[period])
    by_hand = entries(database, selection, "change", "key-in", "recount", "forgotten")
    return {
        "summary": summary(database, selection, rows),
        "machines": _machines(database, selection),
        "deposits": deposits(database, selection, newest),
        "by": {",".join(keys): _grouped(rows, _fields(keys)) for keys in groupings},
        "adjustments": list(adjustments(database, selection)),
        "unaccounted": _unaccounted(database, selection, newest),
        "entries": [entry | {"time": clock_text(entry["time"])} for entry in by_hand],
    }


def clock_text(time: float | None) -> str | None:
    if time is None:
        return None
    return datetime.fromtimestamp(time).astimezone().isoformat(" ", "seconds")


def batch_named(database: sqlite3.Connection, reference: str) -> int:
    query = "SELECT max(id) FROM batches WHERE reference = ?"
    if batch := database.execute(query, (reference,)).fetchone()[0]:
        return int(batch)
    raise InputError(f"The journal has no deposit {reference!r}.")


def references(database: sqlite3.Connection) -> dict[int, str]:
    return dict(database.execute("SELECT id, reference FROM batches"))


def _fields(keys: Sequence[GroupKey]) -> list[str]:
    return list(dict.fromkeys(field for key in keys for field in _FIELDS.get(key, (key,))))


def _grouped(rows: Sequence[Tally], fields: Sequence[str]) -> list[dict[str, Any]]:
    key_of = attrgetter(*fields)
    found = []
    for _, group in groupby(sorted(rows, key=key_of), key_of):
        own = list(group)
        cells = {name: getattr(own[0], name) or None for name in fields}
        cells["notes"], cells["amount"] = sum(row.notes for row in own), value_of(own)
        found.append(cells)
    return found


def deposits(
    database: sqlite3.Connection, selection: Selection, newest: int = -1
) -> list[dict[str, Any]]:
    """Each batch that was open in the period, with its whole balance."""
    query = f"""
        SELECT id, reference, operator, declared, opened, closed FROM batches
        WHERE {selection.of_batch("id")} AND coalesce(closed, :since) >= :since AND opened < :until
        ORDER BY id DESC LIMIT {newest:d}"""
    rows, by_batch = database.execute(query, selection.values).fetchall(), defaultdict(list)
    if rows:
        for tally in tallies(database, Selection(rows[-1][0], last_batch=rows[0][0]), ["batch"]):
            by_batch[tally.batch].append(tally)
    return [
        {
            "batch": batch,
            "reference": reference,
            "operator": operator,
            "opened": clock_text(opened),
            "closed": clock_text(closed),
            **_standing(database, batch, by_batch[batch], declared),
        }
        for batch, reference, operator, declared, opened, closed in reversed(rows)
    ]


def _standing(
    database: sqlite3.Connection, batch: int, rows: list[Tally], declared: str
) -> dict[str, Any]:
    return {
        "items": sum(row.notes for row in rows),
        **asdict(balance(database, batch, rows, msgspec.json.decode(declared))),
        "suspect": sum(row.suspect for row in rows),
        "unaccounted": sum(row.notes for row in rows if not row.pocket),
        "recount": to_recount(database, Selection(batch)),
    }


def _machines(database: sqlite3.Connection, selection: Selection) -> list[dict[str, Any]]:
    """What each module could and couldn't see."""
    query = f"""
        SELECT setup FROM runs WHERE {selection.of_batch()}
        GROUP BY json_extract(setup, '$.greeting.module', '$.greeting.sensors',
            '$.greeting.detectors', '$.greeting.features')"""
    setups = database.execute(query, selection.values)
    return [read_run(setup).greeting.description for (setup,) in setups]


def _unaccounted(
    database: sqlite3.Connection, selection: Selection, newest: int
) -> list[dict[str, Any]]:
    lost = f"""
        SELECT batch, item, time, reasons FROM items JOIN runs ON runs.id = run
        WHERE pocket = '' AND {selection.where} ORDER BY +items.id DESC LIMIT {newest:d}"""
    travelling = f"""
        SELECT batch, item, NULL, 'on the belt' FROM travelling JOIN runs ON runs.id = run
        WHERE {selection.of_batch()}"""
    rows = database.execute(lost, selection.values).fetchall()[::-1]
    rows += [] if selection.until else database.execute(travelling, selection.values)
    return [
        {"batch": batch, "item": item, "time": clock_text(time), "cause": cause}
        for batch, item, time, cause in rows
    ]
