"""The accuracy targets, on pictures of real notes."""

from collections import Counter

import numpy as np
import pytest

from notesort.controller import SortSettings
from notesort.core import Inspector
from notesort.models import read_labels
from notesort.models.evaluation import score, try_model
from notesort.models.specimen.wear import handled, lit
from support import GEOMETRY, real_notes, sort_mock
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

pytestmark = pytest.mark.xdist_group("real")


@pytest.mark.parametrize(
    ("model", "spoiler", "most_rejected"),
    [("all", None, 0.01), ("five", None, 0.1), *(("all", name, 0.03) for name in SPOILERS)],
)
def test_no_wrong_value_and_few_rejects(model, spoiler, most_rejected):
    counts = outcomes(model_of(model), unseen(), *([SPOILERS[spoiler]] if spoiler else []))
    assert counts["wrong"] == 0
    assert counts["rejected"] <= most_rejected * counts.total()


def test_a_foreign_currency_is_rejected():
    assert outcomes(model_of(), pictures("foreign/labels.csv")) == {"rejected": 2 * 324}


@pytest.mark.slow
def test_a_value_left_out_of_training_is_rejected():
    counts = left_out(feeds=1)
    assert counts["wrong"] <= 0.002 * counts.total() and counts.total() == 517


@pytest.mark.parametrize("deck", ["rials", "dollars"])
def test_counting_a_deck_through_the_mock(deck, tmp_path):
    results, _, truth = sort_mock(
        tmp_path,
        f"deck={real_notes() / deck / 'test.csv'}",
        model=model_of(),
        settings=SortSettings(mode="count"),
    )
    values = {line["item"]: line["value"] for line in truth}
    counted = [result for result in results if result.pocket == "counted"]
    assert len(counted) >= 0.99 * len(truth)
    assert all(result.verdict.value == values[result.item] for result in counted)


def test_sorting_dollars_by_fitness_through_the_mock(tmp_path):
    _, _, truth = sort_mock(tmp_path, f"deck={real_notes() / 'dollars/test.csv'}", model=model_of())
    landed = Counter((line["fitness"], line["pocket"]) for line in truth)
    assert landed["unfit", "unfit"] == 3 and landed["fit", "fit"] >= 0.98 * 56


def test_frames_made_without_the_mock():
    for example in read_labels(real_notes() / "frames"):
        verdict = Inspector(model_of("clean" if example.fitness else "all")).inspect(
            example.frame(GEOMETRY)
        )
        assert (verdict.design and verdict.design.worth, verdict.direction) == (
            example.design and example.design.worth,
            example.direction,
        ), example
        assert {"atm": "fit"}.get(verdict.grade, verdict.grade) == (
            example.fitness or ("ungraded" if example.design else "reject")
        ), example


def test_worn_dollars_are_told_from_clean_ones():
    fitness = score(try_model(model_of("dollars"), pictures("dollars/test.csv"), feeds=2))[
        "fitness"
    ]
    assert (fitness["eer"], fitness["type_2"]["count"], fitness["type_2"]["of"]) == (0, 0, 6)
    assert fitness["type_1"]["rate"] <= 0.02


def test_even_darkening_within_the_limit_stays_fit():
    verdicts = feed(
        model_of("dollars"), dollars("test", "fit"), lambda sheet, _: lit(sheet, 10**-0.04)
    )
    assert np.mean([verdict.grade == "fit" for _, verdict in verdicts]) >= 0.98


def test_soil_is_measured_from_clean_notes_alone():
    errors = [
        abs(verdict.soil - density)
        for density in np.linspace(0, 0.2, 5)
        for _, verdict in feed(
            model_of("clean"),
            dollars("test", "fit"),
            lambda sheet, rng, d=density: handled(sheet, rng, d),
            feeds=1,
        )
    ]
    assert np.quantile(errors, 0.95) <= 0.01


SCRIBBLE = pytest.param(
    "scribble",
    marks=pytest.mark.xfail(
        reason="Over a seal or a serial number, a scribble's length is uncertain."
    ),
)


@pytest.mark.parametrize("kind", [*(kind for kind in REASONS if kind != "scribble"), SCRIBBLE])
def test_damage_is_found_over_its_limit_and_not_under(kind):
    assert (
        np.mean([REASONS[kind] in verdict.reasons for verdict in damaged_dollars(kind, 1.25, 4)])
        >= 0.99
    )
    assert np.mean([verdict.grade == "unfit" for verdict in damaged_dollars(kind, 0.75, 4)]) <= 0.02


def test_scribbles_are_found_within_the_five_percent_that_central_banks_tolerate():
    assert (
        np.mean(["scribble" in verdict.reasons for verdict in damaged_dollars("scribble", 1.25, 4)])
        >= 0.95
    )
