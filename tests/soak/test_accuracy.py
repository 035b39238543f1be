"""Prints the figures for real pictures in docs/accuracy.md."""

import time

import numpy as np
import pytest

from notesort.models.evaluation import score, try_model
from notesort.models.specimen.wear import handled, lit
from support import notesort, real_notes
from support.accuracy import (
    REASONS,
    SPOILERS,
    damaged_dollars,
    dollars,
    feed,
    left_out,
    model_of,
    outcomes,
    pictures,
    unseen,
)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_recognition(method):
    model = model_of("all", method)
    rows = {"as they are": outcomes(model, unseen(), feeds=4)}
    rows |= {name: outcomes(model, unseen(), spoil, feeds=2) for name, spoil in SPOILERS.items()}
    rows["foreign"] = outcomes(model, pictures("foreign/labels.csv"), feeds=2)
    rows["left out"] = left_out(method, feeds=2)
    rows["five a face"] = outcomes(model_of("five", method), unseen(), feeds=2)
    print("", *(f"{method}, {name}: {dict(counts)}" for name, counts in rows.items()), sep="\n")
    assert method == "paper" or not any(
        counts["wrong"] for name, counts in rows.items() if name != "left out"
    )


def test_fitness(tmp_path):
    for method in ("default", "paper"):
        fitness = score(
            try_model(model_of("dollars", method), pictures("dollars/test.csv"), feeds=4)
        )["fitness"]
        print(f"\n{method}:", {name: fitness[name] for name in ("type_1", "type_2", "eer")})
    clean = dollars("test", "fit")
    darkened = [
        verdict.grade == "fit"
        for _, verdict in feed(
            model_of("dollars"), clean, lambda sheet, _: lit(sheet, 10**-0.04), 4
        )
    ]
    errors = [
        abs(verdict.soil - d)
        for d in np.linspace(0, 0.2, 9)
        for _, verdict in feed(
            model_of("clean"), clean, lambda sheet, rng, d=d: handled(sheet, rng, d)
        )
    ]
    print(
        f"darkened, still fit: {np.mean(darkened):.1%}; soil within 0.01: "
        f"{np.mean(np.less(errors, 0.01)):.1%}, 95% within {np.quantile(errors, 0.95):.4f}"
    )
    for kind, reason in REASONS.items():
        over = np.mean([reason in verdict.reasons for verdict in damaged_dollars(kind, 1.25, 6)])
        under = np.mean([verdict.grade == "unfit" for verdict in damaged_dollars(kind, 0.75, 6)])
        print(f"{kind}: {over:.1%} found over the limit, {under:.1%} unfit under it")
    started = time.perf_counter()
    tables = (real_notes() / name for name in ("rials/train.csv", "dollars/train.csv"))
    notesort("train -o", tmp_path / "model.npz", *tables)
    print(f"training: {time.perf_counter() - started:.1f} s")
    assert np.quantile(errors, 0.95) <= 0.01
