"""What handling does to a whole face: soil and creases."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from notesort.core.native import Floats
from notesort.models.specimen.sheet import Sheet

_FIELD = (2048, 768)  # Each note takes its own part of one large field.
MOTTLE = 0.22
"""Soil's deviation from place to place, as a share of its density."""
CREASE_CONTRAST = 0.04
"""The deviation of the levels of a note with `creases` 1."""


def _standardised(picture: Image.Image) -> Floats:
    field = np.asarray(picture, np.float32)
    return (field - field.mean()) / field.std()


@cache
def _mottle() -> Floats:
    """Broad patches, smudges and fine grain."""
    rng = np.random.default_rng(1)
    field = np.zeros(_FIELD[::-1], np.float32)
    for cells, strength in (((10, 13), 1.0), ((32, 44), 0.5), ((130, 170), 0.7)):
        coarse = Image.fromarray(rng.standard_normal(cells, np.float32))
        field += strength * np.asarray(coarse.resize(_FIELD, Image.Resampling.BICUBIC))
    return _standardised(Image.fromarray(field))


@cache
def _creases() -> Floats:
    rng = np.random.default_rng(2)
    picture = Image.new("L", _FIELD, 128)
    draw = ImageDraw.Draw(picture)
    for _ in range(2500):
        start = rng.uniform(0, _FIELD)
        end = start + rng.normal(0, (70, 35))
        draw.line([*start, *end], int(rng.integers(40, 216)), 3)
    return _standardised(picture.filter(ImageFilter.BoxBlur((2, 1))))


def _part(field: Floats, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    spare = np.subtract(field.shape, shape)
    if spare.min() < 0:
        return np.pad(field, [(0, max(-n, 0)) for n in spare], "symmetric")[: shape[0], : shape[1]]
    top, left = rng.integers(spare + 1)
    return field[top : top + shape[0], left : left + shape[1]]


def handled(sheet: Sheet, rng: np.random.Generator, density: float = 0, creases: float = 0) -> Sheet:
    """The sheet darkened by this mean optical density, and creased from 0 (crisp) to 1 (limp)."""
    shape = sheet.levels.shape
    reflectance = 10.0**-density
    factor = _part(_mottle(), shape, rng) * np.float32(np.log(10) * density * MOTTLE * reflectance)
    factor += _part(_creases(), shape, rng) * np.float32(CREASE_CONTRAST * creases * reflectance)
    factor += np.float32(reflectance)
    factor *= sheet.levels
    factor += np.float32(0.5)
    return sheet.showing(np.clip(factor, 0, 255, out=factor).astype(np.uint8))


def lit(sheet: Sheet, brightness: float) -> Sheet:
    """The sheet evenly darkened or brightened."""
    table = np.clip(np.rint(np.arange(256) * brightness), 0, 255).astype(np.uint8)
    return sheet.showing(table[sheet.levels])
