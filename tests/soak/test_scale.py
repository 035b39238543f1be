"""The recognition paper's scale, simulated: 61,240 specimen notes in 64 classes, two-fold."""

import resource

import pytest

from notesort.models.evaluation import cross_validate, score
from notesort.models.specimen.notes import specimens
from notesort.models.training import Options


@pytest.mark.parametrize("method", ["default", "paper"])
def test_two_fold(method):
    trials = cross_validate(list(specimens(61_240, 7)), Options(method))
    scores = score(trials)
    clear = [trial for trial in trials if abs(trial.example.density - 0.06) >= 0.015]
    print(
        f"\n{method}:",
        {name: scores[name]["count"] for name in ("right", "wrong", "rejected")},
        dict(scores["reject_reasons"]),
    )
    print(
        "fitness, 0.015 or more from the soil limit:",
        {
            name: rate
            for name, rate in score(clear)["fitness"].items()
            if name in ("type_1", "type_2", "eer")
        },
    )
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")
    assert method == "paper" or (
        scores["wrong"]["count"] == 0 and scores["rejected"]["rate"] <= 0.0005
    )
