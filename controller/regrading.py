"""What other limits would have made of the notes in a journal."""

import sqlite3
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import msgspec
import numpy as np

from notesort.controller.journal import read_run
from notesort.controller.totals import Selection
from notesort.core import Design, Limits, Measurements, grade, money

SOIL_EDGES = np.linspace(0, 0.2, 41)


def _measured(
    database: sqlite3.Connection, selection: Selection, newest: int
) -> Iterator[tuple[int, str, str, tuple[Measurements, ...]]]:
    """Each graded note's run, currency, value and measurements, newest first."""
    decode = msgspec.msgpack.Decoder(tuple[Measurements, ...]).decode
    query = f"""
        SELECT run, currency, value, faces FROM items CROSS JOIN runs ON runs.id = run
        WHERE grade IN ('atm', 'fit', 'unfit') AND length(faces) > 1 AND {selection.where}
        ORDER BY items.id DESC LIMIT {newest:d}"""
    for run, currency, value, faces in database.execute(query, selection.values):
        yield run, currency, value, decode(faces)


def what_if(
    database: sqlite3.Connection,
    selection: Selection,
    change: Callable[[Limits], Limits],
    newest: int = -1,
) -> dict[str, int]:
    """How many past notes were unfit, and how many would be had their limits been changed so."""

    @lru_cache(maxsize=1)  # The notes come run by run.
    def limits_in(run: int) -> Callable[[str, str], tuple[Limits, Limits]]:
        (setup,) = database.execute("SELECT setup FROM runs WHERE id = ?", (run,)).fetchone()
        then = read_run(setup).limits
        other = change(then)

        @cache
        def of(currency: str, value: str) -> tuple[Limits, Limits]:
            design = Design(currency, money(value))
            return then.of(design), other.of(design)

        return of

    notes = before = after = 0
    for run, currency, value, faces in _measured(database, selection, newest):
        old, new = limits_in(run)(currency, value)
        notes += 1
        before += grade(faces, old)[0] == "unfit"
        after += grade(faces, new)[0] == "unfit"
    return {"notes": notes, "unfit": before, "would_be_unfit": after}


def soil_histogram(database: sqlite3.Connection, newest: int) -> dict[str, list[float]]:
    notes = _measured(database, Selection(), newest)
    soils = [max(face.soil or 0 for face in faces) for *_, faces in notes]
    counts, edges = np.histogram(np.clip(soils, SOIL_EDGES[0], SOIL_EDGES[-1]), SOIL_EDGES)
    return {"edges": edges.round(3).tolist(), "counts": counts.tolist()}
