"""Sums trials up as error rates."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from notesort.core import DIRECTIONS, Design
from notesort.models.evaluation.trials import OUTCOMES, Trial
from notesort.models.rates import Rate, equal_error_rate, roc_points


def _outcomes(trials: Sequence[Trial]) -> dict[str, Any]:
    counts = Counter(trial.outcome for trial in trials)
    return {outcome: Rate(counts[outcome], len(trials)).as_dict() for outcome in OUTCOMES}


def _fitness(trials: Sequence[Trial]) -> dict[str, Any]:
    """Type 1 is a fit note graded unfit, and type 2 the reverse."""
    unfit = np.array([trial.example.fitness == "unfit" for trial in trials], bool)
    condemned = np.array([trial.verdict.grade == "unfit" for trial in trials], bool)
    scores = np.array([trial.unfitness for trial in trials])
    return {
        "type_1": Rate(int((condemned & ~unfit).sum()), int((~unfit).sum())).as_dict(),
        "type_2": Rate(int((~condemned & unfit).sum()), int(unfit.sum())).as_dict(),
        "eer": equal_error_rate(scores, unfit) if 0 < unfit.sum() < len(unfit) else None,
    }


def _worth(design: Design | None, otherwise: str) -> str:
    return f"{design.currency} {design.value}" if design else otherwise


def _confusion(trials: Sequence[Trial]) -> dict[str, Counter[str]]:
    confusion = defaultdict[str, Counter[str]](Counter)
    for trial in sorted(trials, key=lambda trial: trial.example.design or Design("~", 0)):
        label = _worth(trial.example.design, "not a note")
        confusion[label][_worth(trial.verdict.design, "rejected")] += 1
    return confusion


def _fitness_in_full(notes: Sequence[Trial]) -> dict[str, Any]:
    graded = [trial for trial in notes if trial.example.fitness and trial.unfitness is not None]
    unfit = np.array([trial.example.fitness == "unfit" for trial in graded], bool)
    by_class = defaultdict(list)
    for trial in graded:
        by_class[trial.example.design, trial.example.direction or ""].append(trial)
    soils = [(trial.verdict.soil, trial.example.density) for trial in notes]
    errors = [abs(soil - true) for soil, true in soils if soil is not None and true is not None]
    return _fitness(graded) | {
        "roc": roc_points(np.array([trial.unfitness for trial in graded]), unfit),
        "soil_error_95": float(np.quantile(errors, 0.95)) if errors else None,
        "by_class": [
            {"design": str(design), "direction": way} | _fitness(own)
            for (design, way), own in sorted(by_class.items())
        ],
    }


def score(trials: Sequence[Trial]) -> dict[str, Any]:
    notes = [trial for trial in trials if trial.example.design]
    others = [trial for trial in trials if not trial.example.design]
    rejected = [trial for trial in notes if trial.outcome == "rejected"]
    by_direction = {way: [t for t in notes if t.example.direction == way] for way in DIRECTIONS}
    # Each note's likeness to its own design, against that of whatever shouldn't have been accepted.
    judged = [t for t in trials if t.likeness and (t.outcome != "rejected" or not t.example.design)]
    is_right = np.array([trial.outcome == "right" for trial in judged], bool)
    return {
        "notes": len(notes),
        **_outcomes(notes),
        "non_notes": {"accepted": _outcomes(others)["wrong"]},
        "reject_reasons": Counter(reason for trial in rejected for reason in trial.verdict.reasons),
        "by_direction": {way: _outcomes(own) for way, own in by_direction.items() if own},
        "confusion": _confusion(trials),
        "roc": roc_points(np.array([trial.likeness for trial in judged]), is_right),
        "fitness": _fitness_in_full(notes),
    }


def failures(trials: Sequence[Trial]) -> list[tuple[str, Trial]]:
    """What went wrong with which, worst first."""
    found: dict[str, list[Trial]] = {"wrong": [], "rejected": [], "misgraded": []}
    for trial in trials:
        fitness, graded = trial.example.fitness, trial.unfitness is not None
        if trial.outcome == "wrong" or (trial.outcome == "rejected" and trial.example.design):
            found[trial.outcome].append(trial)
        elif fitness and graded and (fitness == "unfit") != (trial.verdict.grade == "unfit"):
            found["misgraded"].append(trial)
    return [(kind, trial) for kind, own in found.items() for trial in own]
