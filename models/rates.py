"""Error rates and their uncertainty."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from notesort.core.native import Floats


class Rate(NamedTuple):
    hits: int
    total: int

    def as_dict(self) -> dict[str, object]:
        """With its exact 95% confidence interval."""
        interval = binomtest(self.hits, self.total).proportion_ci() if self.total else (0, 1)
        rate = self.hits / self.total if self.total else None
        return {
            "count": self.hits,
            "of": self.total,
            "rate": rate,
            "interval": [float(end) for end in interval],
        }


def roc(scores: Floats, positive: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Type 1 errors (negatives taken for positives) and type 2 errors, at each threshold."""
    false_alarms, hits, _ = roc_curve(positive, scores, drop_intermediate=False)
    return false_alarms, 1 - hits


def equal_error_rate(scores: Floats, positive: NDArray[np.bool_]) -> float:
    type_1, type_2 = roc(scores, positive)
    closest = abs(type_1 - type_2).argmin()
    return float(type_1[closest] + type_2[closest]) / 2


def roc_points(
    scores: Floats, positive: NDArray[np.bool_], most: int = 200
) -> list[tuple[float, float]]:
    """The corners of the curve, or none unless there are both kinds of sample."""
    if not 0 < positive.sum() < len(positive):
        return []
    false_alarms, hits, _ = roc_curve(positive, scores)
    kept = np.unique(np.linspace(0, len(hits) - 1, most).astype(int))
    return list(zip(false_alarms[kept].tolist(), (1 - hits[kept]).tolist(), strict=True))
