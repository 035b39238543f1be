"""Single notes from a journal, for an operator to look at."""

import io
import sqlite3
from collections.abc import Sequence
from typing import Any

import msgspec
from PIL import Image, ImageOps

from notesort.controller.report import clock_text
from notesort.core import REASONS, Design, Measurements, Verdict, money
from notesort.models.drawing import Overlay

SEARCHED_ITEMS = 20_000
PER_MM = 4
_VERDICT = """
    grade, reasons, currency, value, series, direction, length_mm, width_mm, skew_deg, faces"""
_KINDS = {
    "rejected": "pocket = 'reject' OR grade = 'reject'",
    "unfit": "pocket != 'reject' AND grade = 'unfit'",
}


def _verdict(columns: Sequence[Any]) -> Verdict:
    grade, reasons, currency, value, series, way, length_mm, width_mm, skew_deg, packed = columns
    design = Design(currency, money(value), series) if value else None
    faces = msgspec.msgpack.decode(packed, type=tuple[Measurements, ...])
    size = length_mm, width_mm, skew_deg
    return Verdict(grade, tuple(reasons.split()), design, way or None, *size, faces)


def latest(database: sqlite3.Connection, count: int) -> list[dict[str, Any]]:
    """The newest rejected items and the newest unfit notes, up to `count` of each."""
    found = []
    for kind, condition in _KINDS.items():
        query = f"""
            SELECT id, items.item, time, pocket, bytes IS NOT NULL, {_VERDICT}
            FROM items LEFT JOIN pictures ON pictures.item = id
            WHERE id > (SELECT max(id) FROM items) - {SEARCHED_ITEMS} AND ({condition})
            ORDER BY id DESC LIMIT {count:d}"""
        for number, item, time, pocket, has_picture, *columns in database.execute(query):
            verdict = _verdict(columns)
            found.append(
                {
                    "id": number,
                    "kind": kind,
                    "item": item,
                    "time": clock_text(time),
                    "pocket": pocket or None,
                    **verdict.as_dict(),
                    "words": [REASONS.get(reason, reason) for reason in verdict.reasons],
                    "picture": bool(has_picture),
                }
            )
    return found


def picture(database: sqlite3.Connection, item_id: int) -> Image.Image | None:
    """With its defects outlined."""
    query = f"""
        SELECT jpeg, pixel_mm, centre_x_mm, centre_y_mm, {_VERDICT}
        FROM pictures JOIN items ON id = pictures.item WHERE id = ?"""
    if not (row := database.execute(query, (item_id,)).fetchone()):
        return None
    jpeg, pixel_mm, x_mm, y_mm, *columns = row
    verdict = _verdict(columns)
    enlarged = ImageOps.scale(Image.open(io.BytesIO(jpeg)), PER_MM * pixel_mm)
    overlay = Overlay(enlarged, PER_MM, (x_mm or 0, y_mm or 0), verdict)
    overlay.defects(verdict.faces[0].defects if verdict.faces else ())
    return overlay.picture
