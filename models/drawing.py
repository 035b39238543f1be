"""Draws a frame as a person would see the note, with its damage outlined."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageDraw

from notesort.core import Defect, Geometry, Verdict
from notesort.core.native import Pixels

DAMAGE = "#ff4d4f"


def squared(frame: Pixels, geometry: Geometry, per_mm: float) -> Image.Image:
    """The frame with square pixels."""
    width = round(frame.shape[1] * geometry.pixel_mm * per_mm)
    height = max(1, round(len(frame) * geometry.row_mm * per_mm))
    return Image.fromarray(frame).resize((width, height), Image.Resampling.BILINEAR)


class Overlay:
    """Draws on a frame with square pixels, in millimetres on the note's upright face."""

    def __init__(
        self, picture: Image.Image, per_mm: float, centre_mm: tuple[float, float], verdict: Verdict
    ) -> None:
        self.picture = picture.convert("RGB")
        self.size_mm = np.array([verdict.length_mm or 0, verdict.width_mm or 0])
        self._draw, self._per_mm, self._centre = ImageDraw.Draw(self.picture), per_mm, centre_mm
        angle = math.radians((verdict.skew_deg or 0) + 180 * (verdict.direction in ("B", "D")))
        cosine, sine = math.cos(angle), math.sin(angle)
        self._turn = np.array([[cosine, sine], [-sine, cosine]])

    def box(self, edges_mm: Iterable[float], colour: str, width: int = 2) -> None:
        left, top, right, bottom = edges_mm
        corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        placed = ((corners - self.size_mm / 2) @ self._turn + self._centre) * self._per_mm
        self._draw.polygon(placed.ravel().tolist(), outline=colour, width=width)

    def defects(self, defects: Sequence[Defect]) -> None:
        for defect in defects:
            middle = np.array([defect.x_mm, defect.y_mm])
            reach = np.array([defect.length_mm, defect.width_mm]) / 2 + 1.5
            # A tear's length runs inwards from its edge.
            reach = {"tear": reach[::-1], "diagonal-tear": 0.8 * reach[0]}.get(defect.kind, reach)
            self.box([*(middle - reach), *(middle + reach)], DAMAGE, 3)
