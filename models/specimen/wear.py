"""What handling does to a whole face: soil and creases."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from notesort.core.native import ffi, image_of, lib, pointer
from notesort.models.specimen.sheet import Sheet

Field = NDArray[np.int16]
_DEVIATION = 4096
_FIELD = (2048, 384)  # Each note takes its own part of one large field.
MOTTLE = 0.22
"""Soil's deviation from place to place, as a share of its density."""
CREASE_CONTRAST = 0.05
"""The deviation of the levels of a note with `creases` 1."""


def _standardised(picture: Image.Image) -> Field:
    field = np.asarray(picture, np.float32)
    return np.asarray(
        ((field - field.mean()) * (_DEVIATION / field.std())).clip(-32000, 32000), np.int16
    )


@cache
def _mottle() -> Field:
    """Broad patches, smudges and fine grain."""
    rng = np.random.default_rng(1)
    field = np.zeros(_FIELD[::-1], np.float32)
    for cells, strength in (((10, 13), 1.0), ((32, 44), 0.5), ((130, 170), 0.7)):
        coarse = Image.fromarray(rng.standard_normal(cells, np.float32))
        field += strength * np.asarray(coarse.resize(_FIELD, Image.Resampling.BICUBIC))
    return _standardised(Image.fromarray(field))


@cache
def _creases() -> Field:
    rng = np.random.default_rng(2)
    picture = Image.new("L", _FIELD, 128)
    draw = ImageDraw.Draw(picture)
    for _ in range(2500):
        start = rng.uniform(0, _FIELD)
        end = start + rng.normal(0, (70, 18))
        draw.line([*start, *end], int(rng.integers(40, 216)), 2)
    return _standardised(picture.filter(ImageFilter.BoxBlur((2, 0.3))))


def _part(field: Field, shape: tuple[int, ...], rng: np.random.Generator) -> Field:
    spare = field.shape[0] - shape[0], field.shape[1] - shape[1]
    if min(spare) < 0:
        field = np.pad(field, [(0, max(-n, 0)) for n in spare], "symmetric")
    top, left = (int(rng.random() * (max(n, 0) + 1)) for n in spare)
    return field[top : top + shape[0], left : left + shape[1]]


def handled(
    sheet: Sheet, rng: np.random.Generator, density: float = 0, creases: float = 0
) -> Sheet:
    """The sheet darkened by this mean optical density, and creased from 0 (crisp) to 1 (limp)."""
    levels, reflectance = np.ascontiguousarray(sheet.levels), 4080 * 10.0**-density
    shape = (len(levels) + 1) // 2, levels.shape[1]
    fields = _part(_mottle(), shape, rng), _part(_creases(), shape, rng)
    strengths = (
        np.array([np.log(10) * density * MOTTLE, CREASE_CONTRAST * creases])
        * reflectance
        / _DEVIATION
    )
    base = reflectance - strengths @ [field[::8, ::32].mean() for field in fields] + 1
    out = np.empty_like(levels)
    starts = (ffi.cast("int16_t *", field.ctypes.data) for field in fields)
    lib.ns_mock_handle(
        image_of(levels),
        *starts,
        fields[0].strides[0] // 2,
        round(base),
        *(min(round(65536 * s), 32767) for s in strengths.tolist()),
        pointer(out),
    )
    return sheet.showing(out)


def lit(sheet: Sheet, brightness: float) -> Sheet:
    """The sheet evenly darkened or brightened."""
    table = np.clip(np.rint(np.arange(256) * brightness), 0, 255).astype(np.uint8)
    return sheet.showing(table[sheet.levels])
