"""Feeds labelled examples to a model, and keeps what it made of each."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from notesort.core import Geometry, InputError, Inspector, Limits, Model, Verdict
from notesort.core.native import Floats, view
from notesort.models.examples import Example, turned
from notesort.models.specimen.sheet import Sheet
from notesort.models.training import Options, Trained, train
from notesort.models.workers import Progress, in_parallel, quietly, reported

Outcome: TypeAlias = Literal["right", "wrong", "rejected"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
SOIL_UNIT = 0.015
"""Puts soil on about the scale of an SVM's score."""
DAMAGE_SCORE = 100.0


@dataclass(frozen=True, slots=True)
class Trial:
    example: Example
    seed: int
    verdict: Verdict
    outcome: Outcome
    unfitness: float | None
    """How far the worst measurement is past its limit."""
    likeness: float
    lead: float
    features: Floats
    thumb: Floats


def _try(inspector: Inspector, job: tuple[Example, int]) -> Trial:
    example, seed = job
    verdict = inspector.inspect(example.frame(inspector.model.geometry, seed))
    outcome, stages = _outcome(example, verdict, inspector.model), inspector.stages
    unfitness = _unfitness(verdict, inspector.limits.of(verdict.design)) if verdict.design else None
    scores = stages.match.likeness, stages.match.lead
    arrays = view(stages.findings.features).copy(), view(stages.work.thumb).astype(np.float16)
    return Trial(example, seed, verdict, outcome, unfitness, *scores, *arrays)


def _outcome(example: Example, verdict: Verdict, model: Model) -> Outcome:
    found, label = verdict.design, example.design
    if not found:
        return "rejected"
    # Some series can't be told apart from one side, so only the paper's method is scored on them.
    same = label and (found == label if model.method == "paper" else found.worth == label.worth)
    return "right" if same and example.direction in (None, verdict.direction) else "wrong"


def _unfitness(verdict: Verdict, limits: Limits) -> float | None:
    margins = [DAMAGE_SCORE] if set(verdict.reasons) - {"soil", "wear"} else []
    margins += [] if verdict.soil is None else [(verdict.soil - limits.soil) / SOIL_UNIT]
    margins += [] if verdict.wear is None else [verdict.wear - limits.wear]
    return max(margins, default=None)


def _upside_down(example: Example, geometry: Geometry) -> Sheet | np.ndarray:
    image = example.load(geometry)
    if isinstance(image, Sheet):
        return image.showing(image.levels[::-1, ::-1])
    return np.roll(image[::-1, ::-1], -geometry.strip_pixels, axis=1)


def _turned_round(example: Example) -> Example:
    direction = example.direction and turned(example.direction)
    return replace(example, load=partial(_upside_down, example), direction=direction)


def try_model(
    model: Model,
    examples: Sequence[Example],
    limits: Limits | None = None,
    feeds: int = 1,
    seed: int = 0,
    progress: Progress = quietly,
) -> list[Trial]:
    """Feeds each example `feeds` times, differently laid, and every second time turned round."""
    jobs = [
        (_turned_round(example) if feed % 2 else example, seed + 1 + feed)
        for example in examples
        for feed in range(feeds)
    ]
    trials = in_parallel(partial(Inspector, model, limits), _try, jobs)
    return list(reported(trials, len(jobs), "Inspecting", progress))


def split(examples: Sequence[Example], folds: int, seed: int) -> list[int]:
    """Each example's fold. A physical note lies in one, and each kind of note in all."""
    kinds: dict[object, list[str]] = defaultdict(list)
    firsts = {example.physical_note: example for example in reversed(examples)}
    for note, example in sorted(firsts.items()):
        kind = str(example.design), example.direction in ("C", "D"), example.fitness == "unfit"
        kinds[kind].append(note)
    rng = random.Random(seed)
    dealt = [
        note
        for kind in sorted(kinds, key=str)
        for note in rng.sample(kinds[kind], len(kinds[kind]))
    ]
    if len(dealt) < folds:
        raise InputError(
            f"{folds} folds need at least {folds} different notes, but the labels have "
            f"{len(dealt)}."
        )
    fold_of = {note: index % folds for index, note in enumerate(dealt)}
    return [fold_of[example.physical_note] for example in examples]


def cross_validate(
    examples: Sequence[Example], options: Options, folds: int = 2, progress: Progress = quietly
) -> Iterator[tuple[Trained, list[Example]]]:
    """For each fold, a model trained on the others, and the fold."""
    places = split(examples, folds, options.seed)
    for fold in range(folds):
        taught = [example for example, place in zip(examples, places, strict=True) if place != fold]
        tested = [example for example, place in zip(examples, places, strict=True) if place == fold]
        yield train(taught, options, progress), tested
