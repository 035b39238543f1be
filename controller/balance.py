"""A deposit's money: what was counted, what people added or corrected, and what was declared."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from notesort.controller.rules import REJECT
from notesort.controller.totals import Amounts, Selection, Tally, amounts, entries, value_of
from notesort.core import Money, money


class Adjustment(Struct, frozen=True):
    """What an entry by hand adds to its deposit's total."""

    batch: int
    kind: Literal["key-in", "recount"]
    pocket: str | None
    value: Money | None
    notes: int
    amount: Amounts


class Balance(Struct, frozen=True):
    counted: Amounts
    keyed_in: Amounts
    recount_correction: Amounts
    total: Amounts
    declared: Amounts
    difference: Amounts


def _less(first: Mapping[str, Any], second: Mapping[str, Any]) -> Amounts:
    added = [(currency, money(amount)) for currency, amount in first.items()]
    return amounts([*added, *((currency, -money(amount)) for currency, amount in second.items())])


def adjustments(database: sqlite3.Connection, selection: Selection) -> Iterator[Adjustment]:
    """Those made in the period, so that the adjustments of all periods add up."""
    bounds, corrected = selection.values, dict[tuple[int, str], tuple[int, Amounts]]()
    for entry in entries(database, Selection(selection.batch), "key-in", "recount"):
        batch, pocket = entry["batch"], entry.get("pocket")
        if pocket == REJECT:
            continue
        if pocket:
            # A recount covers all that its pocket has had, so it replaces any earlier one.
            old_notes, old_amount = corrected.get((batch, pocket), (0, {}))
            notes = entry["notes"] - entry["counted"]["notes"]
            amount = _less(entry["value"], entry["counted"]["value"])
            corrected[batch, pocket] = notes, amount
            made = Adjustment(
                batch, "recount", pocket, None, notes - old_notes, _less(amount, old_amount)
            )
        else:
            value, notes = money(entry["value"]), entry["count"]
            made = Adjustment(
                batch, "key-in", None, value, notes, amounts([(entry["currency"], value * notes)])
            )
        if bounds["since"] <= entry["time"] < bounds["until"]:
            yield made


def balance(
    database: sqlite3.Connection, batch: int, rows: Sequence[Tally], declared: Mapping[str, Any]
) -> Balance:
    """`rows` are the batch's tallies."""
    by_hand: dict[str, list[tuple[str, Money]]] = {"key-in": [], "recount": []}
    for adjustment in adjustments(database, Selection(batch)):
        by_hand[adjustment.kind] += adjustment.amount.items()
    parts = value_of(rows), amounts(by_hand["key-in"]), amounts(by_hand["recount"])
    total = amounts(amount for part in parts for amount in part.items())
    return Balance(*parts, total, _less(declared, {}), _less(total, declared) if declared else {})
