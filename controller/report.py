"""What a journal says about a period or a batch, and what other limits would have made of it."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeAlias, get_args

import msgspec

from notesort.controller.journal import read_run
from notesort.controller.totals import (
    Amounts,
    Selection,
    Tally,
    amounts,
    entries,
    summary,
    tallies,
    to_recount,
    value_of,
)
from notesort.core import Design, InputError, Limits, Measurements, grade, money

Key: TypeAlias = Literal["batch", "period", "pocket", "currency", "value", "grade", "reason"]
KEYS: tuple[Key, ...] = get_args(Key)
Period: TypeAlias = Literal["hour", "day", "month"]
PERIOD_FORMATS = {"hour": "%Y-%m-%d %H:00", "day": "%Y-%m-%d", "month": "%Y-%m"}
UNACCOUNTED_LISTED = 1000


def clock_text(time: float | None) -> str | None:
    return (
        None
        if time is None
        else datetime.fromtimestamp(time).astimezone().isoformat(" ", "seconds")
    )


def batch_named(database: sqlite3.Connection, reference: str) -> int:
    if row := database.execute(
        "SELECT max(id) FROM batches WHERE reference = ?", (reference,)
    ).fetchone()[0]:
        return int(row)
    raise InputError(f"The journal has no deposit {reference!r}.")


def grouped(rows: Sequence[Tally], keys: Sequence[Key]) -> list[dict[str, Any]]:
    """A value is always of a currency, so grouping by one groups by both."""
    fields = dict.fromkeys(
        field
        for key in keys
        for field in {"value": ("currency", "value"), "reason": ("reasons",)}.get(key, (key,))
    )
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(getattr(row, field) for field in fields)].append(row)
    return [
        {name: cell or None for name, cell in zip(fields, key, strict=True)}
        | {"notes": sum(row.notes for row in own), "amount": value_of(own)}
        for key, own in sorted(groups.items())
    ]


def _amounts(texts: Mapping[str, Any], sign: int = 1) -> list[tuple[str, Any]]:
    return [(currency, sign * money(amount)) for currency, amount in texts.items()]


def deposits(
    database: sqlite3.Connection, selection: Selection, newest: int = -1
) -> list[dict[str, Any]]:
    """Each batch that was open in the period, with its whole balance."""
    found = []
    rows = database.execute(
        "SELECT id, reference, operator, declared, opened, closed FROM batches WHERE "
        f"{selection.of_batch('id')} "
        "AND coalesce(closed, 1e12) >= ? AND opened < ? ORDER BY id DESC LIMIT ?",
        (selection.since or 0, selection.until or 1e12, newest),
    )
    for batch, reference, operator, declared_json, opened, closed in reversed(rows.fetchall()):
        own, whole = tallies(database, Selection(batch)), Selection(batch)
        by_hand = entries(database, whole, "key-in", "recount")
        keyed = amounts(
            (entry["currency"], money(entry["value"]) * entry["count"])
            for entry in by_hand
            if entry["kind"] == "key-in"
        )
        # A recount covers all that its pocket has had, so it replaces any earlier one.
        recounts = {
            entry["pocket"]: entry
            for entry in by_hand
            if entry["kind"] == "recount" and entry["pocket"] != "reject"
        }
        corrections = amounts(
            part
            for entry in recounts.values()
            for part in _amounts(entry["value"]) + _amounts(entry["counted"]["value"], -1)
        )
        total = amounts([*value_of(own).items(), *keyed.items(), *corrections.items()])
        declared: Amounts = amounts(_amounts(msgspec.json.decode(declared_json)))
        found.append(
            {
                "batch": batch,
                "reference": reference,
                "operator": operator,
                "opened": clock_text(opened),
                "closed": clock_text(closed),
                "items": sum(row.notes for row in own),
                "counted": value_of(own),
                "keyed_in": keyed,
                "recount_correction": corrections,
                "total": total,
                "declared": declared,
                "difference": amounts([*total.items(), *_amounts(declared, -1)])
                if declared
                else {},
                "suspect": sum(row.notes for row in own if "suspect" in row.reasons.split()),
                "unaccounted": sum(row.notes for row in own if not row.pocket),
                "recount": to_recount(database, whole),
            }
        )
    return found


def machines(database: sqlite3.Connection, selection: Selection) -> list[dict[str, Any]]:
    """What each module could and couldn't see."""
    setups = database.execute(
        f"SELECT setup FROM runs WHERE {selection.of_batch('batch')} GROUP BY "
        + ", ".join(
            f"json_extract(setup, '$.greeting.{name}')"
            for name in ("module", "sensors", "detectors", "features")
        )
    )
    greetings = [read_run(setup).greeting for (setup,) in setups]
    return [
        {
            "module": g.module,
            "simulated": g.simulated,
            "faces": g.sensors,
            "detectors": g.detector_names,
        }
        for g in greetings
    ]


def unaccounted(database: sqlite3.Connection, selection: Selection) -> list[dict[str, Any]]:
    rows = database.execute(
        "SELECT batch, item, time, reasons FROM items JOIN runs ON runs.id = run "
        f"WHERE pocket = '' AND {selection.where('batch', 'time')} ORDER BY items.id DESC LIMIT "
        f"{UNACCOUNTED_LISTED}"
    ).fetchall()[::-1]
    rows += database.execute(
        "SELECT batch, item, NULL, 'on the belt' FROM travelling JOIN runs ON runs.id = run "
        f"WHERE {selection.of_batch('batch')}"
    )
    return [
        {"batch": batch, "item": item, "time": clock_text(time), "cause": cause}
        for batch, item, time, cause in rows
    ]


def report(
    database: sqlite3.Connection,
    selection: Selection,
    groupings: Sequence[Sequence[Key]],
    period: Period = "day",
) -> dict[str, Any]:
    rows = tallies(
        database,
        selection,
        PERIOD_FORMATS[period] if any("period" in keys for keys in groupings) else "",
    )
    return {
        "summary": summary(database, selection),
        "machines": machines(database, selection),
        "deposits": deposits(database, selection),
        "by": {",".join(keys): grouped(rows, keys) for keys in groupings},
        "unaccounted": unaccounted(database, selection),
        "entries": [
            entry | {"time": clock_text(entry["time"])}
            for entry in entries(database, selection, "change", "key-in", "recount", "forgotten")
        ],
    }


def measured(
    database: sqlite3.Connection, selection: Selection, newest: int = -1
) -> Iterator[tuple[int, Design, tuple[Measurements, ...]]]:
    """Each graded note's run, design and measurements, newest first."""
    decode, designs = (
        msgspec.msgpack.Decoder(tuple[Measurements, ...]).decode,
        dict[tuple[str, str], Design](),
    )
    rows = database.execute(
        "SELECT run, currency, value, faces FROM items CROSS JOIN runs ON runs.id = run WHERE "
        "grade IN ('atm', 'fit', 'unfit') "
        f"AND length(faces) > 1 AND {selection.where('batch', 'time')} ORDER BY items.id DESC "
        f"LIMIT {newest:d}"
    )
    for run, currency, value, faces in rows:
        if (currency, value) not in designs:
            designs[currency, value] = Design(currency, money(value))
        yield run, designs[currency, value], decode(faces)


def what_if(
    database: sqlite3.Connection,
    selection: Selection,
    change: Callable[[Limits], Limits],
    newest: int = -1,
) -> dict[str, int]:
    """How many past notes were unfit, and how many would be had their limits been changed so."""
    notes = before = after = 0
    limits: dict[tuple[int, int], tuple[Limits, Limits]] = {}
    for run, design, faces in measured(database, selection, newest):
        if (run, id(design)) not in limits:
            then = read_run(
                database.execute("SELECT setup FROM runs WHERE id = ?", (run,)).fetchone()[0]
            ).limits
            limits[run, id(design)] = then.of(design), change(then).of(design)
        old, new = limits[run, id(design)]
        notes += 1
        before += grade(faces, old)[0] == "unfit"
        after += grade(faces, new)[0] == "unfit"
    return {"notes": notes, "unfit": before, "would_be_unfit": after}
