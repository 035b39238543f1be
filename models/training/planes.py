"""Small operations on rectified images, and the core's tile patterns."""

import numpy as np
from numpy.typing import NDArray

from notesort.core.native import Floats, Records, lib

TILE: int = lib.NS_TILE


def tiled(planes: NDArray[np.generic]) -> NDArray[np.float32]:
    """(..., height, width) as (..., tile, pixel)."""
    *lead, height, width = planes.shape
    blocks = planes.reshape(*lead, height // TILE, TILE, width // TILE, TILE).swapaxes(-3, -2)
    return blocks.reshape(*lead, -1, TILE * TILE).astype(np.float32)


def shrunk(planes: NDArray[np.generic], factor: int) -> Floats:
    *lead, height, width = planes.shape
    blocks = planes.reshape(*lead, height // factor, factor, width // factor, factor)
    return np.asarray(blocks.astype(np.float32).mean((-3, -1)))


def correlation(notes: Floats, patterns: Floats) -> Floats:
    """Along the last axis, with the same floor under a note's variance as the core has."""
    notes = notes - notes.mean(-1, keepdims=True)
    patterns = patterns - patterns.mean(-1, keepdims=True)
    power = ((notes**2).mean(-1) + 1) * ((patterns**2).mean(-1) + 1e-6)
    return np.asarray((notes * patterns).mean(-1) / np.sqrt(power))


def weights_of(values: Floats) -> tuple[Floats, Floats]:
    """Small whole weights that sum to exactly zero, and one over their length."""
    centred = values - values.mean(-1, keepdims=True, dtype=np.float64)
    scaled = (
        centred * (lib.NS_WEIGHT_MAX - 1) / np.maximum(abs(centred).max(-1, keepdims=True), 1e-6)
    )
    weights = np.diff(np.rint(np.cumsum(scaled, -1)), prepend=0)
    return weights, 1 / np.maximum(np.linalg.norm(weights, axis=-1), 1)


def set_patterns(patterns: Records, tiles: Floats) -> None:
    patterns["weights"], patterns["scale"] = weights_of(tiles)
