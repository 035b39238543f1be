"""Finds each face's look-alikes, and the tiles that tell them apart."""

from collections.abc import Sequence

import numpy as np

from notesort.core.native import Records, lib, view
from notesort.core.stages import Stages
from notesort.models.training.likeness import Portrait, alone, watch_print
from notesort.models.training.planes import correlation, set_patterns, tiled

SHORTLIST = 16
RESAMPLING_GAP = 0.06
"""Registering a pattern blurs it, so that it differs by this much even from itself."""
PAPER_SHARE = 0.06
"""Below this share of a bold tile's variance on both faces, a tile differs only by chance."""
BLANK_SHARE = 0.15
"""A tile with less than this share of the boldest key tile's variance is nearly blank."""
ALIKE = 0.45
"""The mean tile correlation from which another class counts as a look-alike."""


def find_rivals(
    stages: Stages, faces: Records, portraits: Sequence[Portrait], index: int
) -> list[tuple[int, float]]:
    """Fills in the rivals of one face. Returns those of another value or direction, each with
    how much their key tiles differ, from 0 to about 1."""
    face, own = faces[index], tiled(portraits[index].ink)
    reliability = np.maximum(face["norms"]["poor"] - 0.2, 0)
    model, found = alone(faces[index : index + 1]), []
    for other in _shortlist(faces, index):
        portrait, way = portraits[other // 2], -1 if other % 2 else 1
        stages.load(portrait.grey[::way, ::way], portrait.ink[::way, ::way])
        stages.verify(model, 0)
        alike = np.average(view(stages.match.correlation), weights=reliability + 1e-6)
        if alike >= ALIKE:
            found.append((alike, other, tiled(stages.aligned_ink), view(stages.match.hidden) != 0))
    found.sort(key=lambda rival: -rival[0])

    own_power = own.var(1)
    rivals, telling, contested = face["rivals"].copy(), set(), []
    for rival, (_, other, tiles, hidden) in zip(rivals, found, strict=False):
        gaps = np.maximum(1 - correlation(tiles, own) - RESAMPLING_GAP, 0) * ~hidden
        power = np.maximum(own_power, tiles.var(1))
        gaps[power < PAPER_SHARE * np.quantile(power, 0.9)] = 0
        # A tile is telling if its difference stands out from how notes of one design vary.
        keys = np.argsort(-gaps * reliability**2 * np.sqrt(power))[: lib.NS_KEY_TILES]
        # Where only the rival has print, this face's own notes correlate by chance. Such a tile
        # keeps a small say, which is enough to expose the rival.
        gaps *= np.clip(own_power / (BLANK_SHARE * own_power[keys].max() + 1e-6), 0.2, 1)
        rival["class_index"], rival["tiles"], rival["gaps"] = other, keys, gaps[keys]
        set_patterns(rival["patterns"], tiles[keys])
        if other % 2 or any(faces[other // 2][name] != face[name] for name in ("worth", "back")):
            telling.update(keys[gaps[keys] > 0.02].tolist())
            contested.append((other, float(np.linalg.norm(gaps[keys]))))
    face["rivals"] = rivals
    watch_print(face, portraits[index], sorted(telling))
    return contested


def _shortlist(faces: Records, index: int) -> list[int]:
    glances = faces["glance"] * faces["glance_scale"][:, None]
    scores = np.column_stack([glances @ glances[index], glances @ glances[index, ::-1]]).ravel()
    return [int(other) for other in np.argsort(-scores)[: SHORTLIST + 1] if other != 2 * index]
