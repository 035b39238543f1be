"""Draws what inspection saw: the outline, the regions, the damage and the scores."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from notesort.core import REASONS, Defect, Inspector, Verdict
from notesort.core.files import atomically
from notesort.core.native import Pixels, lib, view

PER_MM = 5
OUTLINE, REGION, DAMAGE = "#3ddc84", "#40a9ff", "#ff4d4f"


class Overlay:
    """Draws on a frame with square pixels, in millimetres on the note's upright face."""

    def __init__(
        self, picture: Image.Image, per_mm: float, centre_mm: tuple[float, float], verdict: Verdict
    ) -> None:
        self.picture, self._verdict = picture.convert("RGB"), verdict
        self._draw, self._per_mm, self._centre = ImageDraw.Draw(self.picture), per_mm, centre_mm
        angle = math.radians((verdict.skew_deg or 0) + 180 * (verdict.direction in ("B", "D")))
        self._turn = np.array(
            [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
        )
        self.size_mm = np.array([verdict.length_mm or 0, verdict.width_mm or 0])

    def box(self, edges_mm: Iterable[float], colour: str, width: int = 2) -> None:
        left, top, right, bottom = edges_mm
        corners = (
            np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
            - self.size_mm / 2
        )
        self._draw.polygon(
            ((corners @ self._turn + self._centre) * self._per_mm).ravel().tolist(),
            outline=colour,
            width=width,
        )

    def defects(self, defects: Sequence[Defect]) -> None:
        for defect in defects:
            reach = np.array([defect.length_mm, defect.width_mm]) / 2 + 1.5
            across, down = {"tear": reach[::-1], "diagonal-tear": [reach[0] * 0.8] * 2}.get(
                defect.kind, reach
            )
            self.box(
                (
                    defect.x_mm - across,
                    defect.y_mm - down,
                    defect.x_mm + across,
                    defect.y_mm + down,
                ),
                DAMAGE,
                3,
            )


def squared(frame: Pixels, pixel_mm: float, row_mm: float, per_mm: float) -> Image.Image:
    size = round(frame.shape[1] * pixel_mm * per_mm), max(1, round(len(frame) * row_mm * per_mm))
    return Image.fromarray(frame).resize(size, Image.Resampling.BILINEAR)


def explain(inspector: Inspector, frame: Pixels, verdict: Verdict, path: Path) -> None:
    """For the frame that the inspector last saw."""
    model, match = inspector.model, inspector.stages.match
    overlay = Overlay(
        squared(frame, model.geometry.pixel_mm, model.geometry.row_mm, PER_MM),
        PER_MM,
        inspector.centre_mm,
        verdict,
    )
    lines = [
        f"{verdict.grade}: {verdict.design}, direction {verdict.direction}"
        if verdict.design
        else verdict.grade
    ]
    lines += [f"{reason}: {REASONS[reason]}" for reason in verdict.reasons]
    if verdict.length_mm:
        overlay.box((0, 0, *overlay.size_mm), OUTLINE)
        lines.append(
            f"Outline (green): {verdict.length_mm:.1f} x {verdict.width_mm:.1f} mm, skewed "
            f"{verdict.skew_deg:.1f} degrees"
        )
    if verdict.design and model.arrays["faces"]["graded"][match.class_index // 2]:
        overlay.box(
            model.arrays["wear"]["region"][match.class_index] * np.tile(overlay.size_mm, 2), REGION
        )
        overlay.defects(verdict.faces[0].defects)
        limits = inspector.limits.of(verdict.design)
        measures = [
            ("Soil", verdict.soil, limits.soil),
            ("Wear (blue region)", verdict.wear, limits.wear),
        ]
        lines += [
            f"{name}: {measure:.3f}, limit {limit:g}"
            for name, measure, limit in measures
            if measure is not None
        ]
        lines += [
            f"{d.kind} (red): {d.length_mm:.1f} x {d.width_mm:.1f} mm, {d.area_mm2:.0f} mm2"
            for d in verdict.faces[0].defects
        ]
    tiles = None
    if match.class_index >= 0 and model.method != "paper":
        face, (design, direction) = (
            model.arrays["faces"][match.class_index // 2],
            model.classes[match.class_index],
        )
        lines += [
            f"Compared with {design}, direction {direction}. Below, red tiles match worse than "
            "usual.",
            f"Likeness: {match.likeness:.2f}, at least {face['least_likeness']:.2f}",
            f"Lead over look-alikes: {match.lead:.2f}, at least {face['least_lead']:.2f}",
            "Missing print: {:.0f} and {:.0f} pixels, at most {:.0f} and {:.0f}".format(
                *match.missing, *face["most_missing"]
            ),
        ]
        shortfall = (
            (face["norms"]["usual"] - view(match.correlation)) * (face["norms"]["poor"] > 0.2)
        ).clip(0, 0.7)
        inspector.stages.verify(model.native, match.class_index)
        grey = Image.fromarray(inspector.stages.aligned_grey).convert("RGB")
        heat = Image.fromarray(
            (255 * shortfall).astype(np.uint8).reshape(-1, lib.NS_WIDTH // lib.NS_TILE)
        )
        tiles = Image.composite(
            Image.new("RGB", grey.size, DAMAGE),
            grey,
            heat.resize(grey.size, Image.Resampling.NEAREST),
        )
        tiles = tiles.resize(
            (round(face["length_mm"] * PER_MM), round(face["width_mm"] * PER_MM)),
            Image.Resampling.BICUBIC,
        )
    top = overlay.picture.height + 24 * len(lines) + 20
    page = Image.new(
        "RGB", (overlay.picture.width, top + (tiles.height + 10 if tiles else 0)), "white"
    )
    page.paste(overlay.picture)
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text(
            (10, overlay.picture.height + 10 + 24 * number),
            line,
            "black",
            ImageFont.load_default(18),
        )
    if tiles:
        page.paste(tiles, (10, top))
    with atomically(path) as draft:
        page.save(draft, "PNG")
