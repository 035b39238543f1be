"""Sums trials up as error rates."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from notesort.core import DIRECTIONS, Design
from notesort.models.evaluation.trials import Trial
from notesort.models.rates import Rate, equal_error_rate, roc_points


def _outcomes(trials: Sequence[Trial]) -> dict[str, Any]:
    counts = Counter(trial.outcome for trial in trials)
    return {
        outcome: Rate(counts[outcome], len(trials)).as_dict()
        for outcome in ("right", "wrong", "rejected")
    }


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


def score(trials: Sequence[Trial]) -> dict[str, Any]:
    notes = [trial for trial in trials if trial.example.design]
    others = [trial for trial in trials if not trial.example.design]
    graded = [trial for trial in notes if trial.example.fitness and trial.unfitness is not None]
    by_class, confusion = defaultdict(list), defaultdict[str, Counter[str]](Counter)
    for trial in graded:
        by_class[trial.example.design, trial.example.direction or ""].append(trial)
    for trial in sorted(trials, key=lambda trial: trial.example.design or Design("~", 0)):
        confusion[_worth(trial.example.design, "not a note")][
            _worth(trial.verdict.design, "rejected")
        ] += 1
    soil_errors = [
        abs(t.verdict.soil - t.example.density)
        for t in notes
        if t.verdict.soil is not None and t.example.density is not None
    ]
    unfit = np.array([trial.example.fitness == "unfit" for trial in graded], bool)
    # Each note's likeness to its own design, against that of whatever shouldn't have been accepted.
    judged = [
        trial
        for trial in trials
        if trial.likeness and (trial.outcome != "rejected" or not trial.example.design)
    ]
    return {
        "notes": len(notes),
        **_outcomes(notes),
        "non_notes": {
            "accepted": Rate(
                sum(trial.outcome == "wrong" for trial in others), len(others)
            ).as_dict()
        },
        "reject_reasons": Counter(
            reason
            for trial in notes
            if trial.outcome == "rejected"
            for reason in trial.verdict.reasons
        ),
        "by_direction": {
            way: _outcomes(own)
            for way in DIRECTIONS
            if (own := [t for t in notes if t.example.direction == way])
        },
        "confusion": confusion,
        "roc": roc_points(
            np.array([t.likeness for t in judged]),
            np.array([t.outcome == "right" for t in judged], bool),
        ),
        "fitness": _fitness(graded)
        | {
            "roc": roc_points(np.array([trial.unfitness for trial in graded]), unfit),
            "soil_error_95": float(np.quantile(soil_errors, 0.95)) if soil_errors else None,
            "by_class": [
                {"design": str(design), "direction": way} | _fitness(own)
                for (design, way), own in sorted(by_class.items())
            ],
        },
    }


def failures(trials: Sequence[Trial]) -> list[tuple[str, Trial]]:
    """What went wrong with which, worst first."""
    found = [("wrong", trial) for trial in trials if trial.outcome == "wrong"]
    found += [
        ("rejected", trial)
        for trial in trials
        if trial.outcome == "rejected" and trial.example.design
    ]
    graded = (
        trial
        for trial in trials
        if trial.outcome == "right" and trial.example.fitness and trial.unfitness is not None
    )
    return found + [
        ("misgraded", t)
        for t in graded
        if (t.example.fitness == "unfit") != (t.verdict.grade == "unfit")
    ]
