"""Single notes from a journal, for an operator to look at."""

import io
import sqlite3
from typing import Any

import msgspec
import numpy as np
from PIL import Image

from notesort.controller.report import clock_text, measured
from notesort.controller.totals import Selection
from notesort.core import REASONS, Design, Measurements, Verdict, money
from notesort.models.drawing import Overlay

SEARCHED_ITEMS = 20_000
SOIL_EDGES = np.linspace(0, 0.2, 41)
_COLUMNS = (
    "grade, reasons, currency, value, series, direction, length_mm, width_mm, skew_deg, faces"
)


def _verdict(
    grade: Any, reasons: str, currency: str, value: str, series: str, direction: Any, *rest: Any
) -> Verdict:
    length_mm, width_mm, skew_deg, faces = rest
    design = Design(currency, money(value), series) if value else None
    measurements = msgspec.msgpack.decode(faces, type=tuple[Measurements, ...])
    return Verdict(
        grade,
        tuple(reasons.split()),
        design,
        direction or None,
        length_mm,
        width_mm,
        skew_deg,
        measurements,
    )


def latest(database: sqlite3.Connection, count: int) -> list[dict[str, Any]]:
    """The newest rejected items and the newest unfit notes, up to `count` of each."""
    found = []
    for kind, condition in (
        ("rejected", "pocket = 'reject' OR grade = 'reject'"),
        ("unfit", "pocket != 'reject' AND grade = 'unfit'"),
    ):
        rows = database.execute(
            f"SELECT id, items.item, time, pocket, bytes IS NOT NULL, {_COLUMNS} FROM items LEFT "
            "JOIN pictures ON pictures.item = id "
            f"WHERE id > (SELECT max(id) FROM items) - {SEARCHED_ITEMS} AND ({condition}) ORDER "
            f"BY id DESC LIMIT {count:d}"
        )
        for number, item, time, pocket, has_picture, *columns in rows:
            verdict = _verdict(*columns)
            words = [REASONS.get(reason, reason) for reason in verdict.reasons]
            own = {
                "id": number,
                "kind": kind,
                "item": item,
                "time": clock_text(time),
                "pocket": pocket or None,
            }
            found.append(own | verdict.as_dict() | {"words": words, "picture": bool(has_picture)})
    return found


def picture(database: sqlite3.Connection, item_id: int) -> Image.Image | None:
    """With its defects outlined."""
    row = database.execute(
        f"SELECT jpeg, pixel_mm, centre_x_mm, centre_y_mm, {_COLUMNS} FROM pictures JOIN items ON "
        "id = pictures.item WHERE id = ?",
        (item_id,),
    ).fetchone()
    if row is None:
        return None
    jpeg, pixel_mm, x_mm, y_mm, *columns = row
    verdict = _verdict(*columns)
    overlay = Overlay(Image.open(io.BytesIO(jpeg)), 1 / pixel_mm, (x_mm or 0, y_mm or 0), verdict)
    overlay.defects(verdict.faces[0].defects if verdict.faces else ())
    return overlay.picture


def soil_histogram(database: sqlite3.Connection, newest: int) -> dict[str, list[float]]:
    soils = [
        max(face.soil or 0 for face in faces)
        for _, _, faces in measured(database, Selection(), newest)
    ]
    counts, edges = np.histogram(np.clip(soils, SOIL_EDGES[0], SOIL_EDGES[-1]), SOIL_EDGES)
    return {"edges": edges.round(3).tolist(), "counts": counts.tolist()}
