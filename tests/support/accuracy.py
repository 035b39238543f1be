"""The accuracy trials on real pictures, for the tests and for the figures in the docs."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np

from notesort.core import Inspector
from notesort.models import read_labels
from notesort.models.examples import turned
from notesort.models.specimen import damage
from notesort.models.specimen.notes import UNFIT_SIZES
from notesort.models.specimen.sheet import Pose, photograph
from notesort.models.specimen.wear import handled
from notesort.models.training import Options, train
from notesort.models.workers import in_parallel
from support import GEOMETRY, real_notes

REASONS = {
    kind: "corner" if kind == "fold" else "short" if "short" in kind else kind.split("-")[-1]
    for kind in UNFIT_SIZES
}
SPOILERS = {
    "soiled to 0.2": lambda sheet, rng: handled(sheet, rng, 0.2),
    "scribbled on": lambda sheet, rng: damage.scribble(sheet, 45, rng).on(sheet),
    "corner gone": lambda sheet, rng: damage.corner(sheet, 250, rng).on(sheet),
}


@cache
def pictures(*tables):
    examples = [example for table in tables for example in read_labels(real_notes() / table)]
    sheets = in_parallel(tuple, lambda _, example: example.image(GEOMETRY), examples)
    return [
        replace(example, load=lambda _, sheet=sheet: sheet)
        for example, sheet in zip(examples, sheets, strict=True)
    ]


def taught():
    return pictures("rials/train.csv", "dollars/train.csv")


def unseen():
    return pictures("rials/test.csv", "dollars/test.csv")


def dollars(table, fitness):
    return [example for example in pictures(f"dollars/{table}.csv") if example.fitness == fitness]


@cache
def model_of(what="all", method="default"):
    """Trained on all, on "five" a face, on "dollars", on "clean" dollars, or without one rial
    value."""
    seen = Counter()

    def among_first_five(example):
        seen[example.design, example.direction] += 1
        return seen[example.design, example.direction] <= 5

    keep = {
        "all": lambda example: True,
        "five": among_first_five,
        "dollars": lambda example: example.design.currency == "USD",
        "clean": lambda example: example.fitness == "fit",
    }.get(what, lambda example: example.design.value != what)
    return train(list(filter(keep, taught())), Options(method)).model


def feed(model, examples, spoil=lambda sheet, rng: sheet, feeds=2):
    """Each example's outcome and verdict: both ways round, at skews up to 10 degrees."""

    def one(inspector, job):
        number, example = job
        rng, turn = np.random.default_rng(number), number % 2 == 1
        sheet = spoil(example.image(GEOMETRY), rng)
        pose = replace(Pose.at_random(rng, turn, sheet, GEOMETRY), skew_deg=rng.uniform(-10, 10))
        verdict = inspector.inspect(photograph(sheet, pose, GEOMETRY, rng))
        right = (
            example.design
            and verdict.design
            and verdict.design.worth == example.design.worth
            and verdict.direction == (turned(example.direction) if turn else example.direction)
        )
        return "rejected" if verdict.design is None else "right" if right else "wrong", verdict

    return list(
        in_parallel(
            lambda: Inspector(model),
            one,
            enumerate(example for example in examples for _ in range(feeds)),
        )
    )


def outcomes(*arguments, **options):
    return Counter(outcome for outcome, _ in feed(*arguments, **options))


def left_out(method="default", feeds=2):
    values = {example.design.value for example in unseen() if example.design.currency == "IRR"}
    return sum(
        (
            outcomes(
                model_of(value, method),
                [e for e in unseen() if e.design.value == value],
                feeds=feeds,
            )
            for value in values
        ),
        Counter(),
    )


def damaged_dollars(kind, share, feeds):
    """Verdicts on the clean test dollars with damage of this share of its limit."""
    size = share * (9 if kind == "stain" and share < 1 else UNFIT_SIZES[kind])
    width = {"width_mm": 4 * share} if "tear" in kind else {}

    def spoil(sheet, rng):
        return damage.KINDS[kind](sheet, size, rng, **width).on(sheet)

    return [
        verdict for _, verdict in feed(model_of("dollars"), dollars("test", "fit"), spoil, feeds)
    ]
