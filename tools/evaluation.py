"""Lays an evaluation's scores out as tables, plots and pictures."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from notesort.core import Geometry
from notesort.models.drawing import squared
from notesort.models.evaluation import Trial
from notesort.models.evaluation.scores import failures
from notesort.models.training.wear import FEATURES
from notesort.tools.documents import Picture, Table

FAILURES_SHOWN = 48
_OUTCOMES = ("right", "wrong", "rejected")


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.3f}%"


def _rate(rate: Mapping[str, Any]) -> str:
    return f"{rate['count']} of {rate['of']} ({_percent(rate['rate'])})" if rate["of"] else ""


def _in_full(name: str, rate: Mapping[str, Any]) -> list[object]:
    return [
        name,
        rate["count"],
        rate["of"],
        _percent(rate["rate"]),
        " to ".join(map(_percent, rate["interval"])),
    ]


def headline_tables(scores: Mapping[str, Any]) -> list[Table]:
    fitness, paper = scores["fitness"], scores.get("paper", {})
    rates = {name.capitalize(): scores[name] for name in _OUTCOMES} | {
        "Non-notes accepted": scores["non_notes"]["accepted"]
    }
    errors = {
        "Type 1: fit, graded unfit": fitness["type_1"],
        "Type 2: unfit, graded fit": fitness["type_2"],
    }
    header = ("", "Count", "Of", "Rate", "95% interval")
    fitness_title = "Fitness" + (
        f": equal error rate {_percent(fitness['eer'])}" if fitness["eer"] is not None else ""
    )
    fitness_title += (
        f"; soil within {fitness['soil_error_95']:.4f} for 95%"
        if fitness["soil_error_95"] is not None
        else ""
    )
    directions = sorted(
        {way for by_way in paper.get("direction_errors", {}).values() for way in by_way}
    )
    return [
        Table(
            "Recognition",
            header,
            [_in_full(name, rate) for name, rate in rates.items() if rate["of"]],
        ),
        Table(
            "By direction",
            ("Direction", *map(str.capitalize, _OUTCOMES)),
            [
                [way, *(_rate(own[name]) for name in _OUTCOMES)]
                for way, own in scores["by_direction"].items()
            ],
        ),
        Table(
            "Why notes were rejected", ("Reason", "Count"), list(scores["reject_reasons"].items())
        ),
        Table(
            fitness_title,
            header,
            [_in_full(name, rate) for name, rate in errors.items() if rate["of"]],
        ),
        Table(
            "Errors of side and direction, by method",
            ("Method", *directions),
            [
                [method, *map(_rate, by_way.values())]
                for method, by_way in paper.get("direction_errors", {}).items()
            ],
        ),
        Table(
            "Mean equal error rate of fitness, by method",
            ("Method", "EER"),
            [[method, _percent(rate)] for method, rate in paper.get("fitness_eer", {}).items()],
        ),
    ]


def paper_tables(scores: Mapping[str, Any]) -> list[Table]:
    """Those with a row for each design and direction."""
    choices = scores.get("paper", {}).get("fitness_features", [])
    return [
        Table(
            "Fitness by design and direction",
            ("Design", "Direction", "Type 1", "Type 2", "EER"),
            [
                [
                    row["design"],
                    row["direction"],
                    _rate(row["type_1"]),
                    _rate(row["type_2"]),
                    _percent(row["eer"]),
                ]
                for row in scores["fitness"]["by_class"]
            ],
        ),
        Table(
            "Features and kernels chosen",
            ("Fold", "Design", "Direction", "Features (R2)", "Kernel"),
            [
                [
                    c["fold"],
                    c["design"],
                    c["direction"],
                    ", ".join(f"{name} ({r2:.3f})" for name, r2 in c["r_squared"].items()),
                    c["kernel"],
                ]
                for c in choices
            ],
        ),
    ]


def confusion_table(scores: Mapping[str, Any]) -> Table:
    confusion = scores["confusion"]
    columns = dict.fromkeys(
        [
            *(label for label in confusion if label != "not a note"),
            *(found for row in confusion.values() for found in row),
        ]
    )
    rows = [[label, *(row[found] or "" for found in columns)] for label, row in confusion.items()]
    return Table("Confusion matrix: labels down, verdicts across", ("", *columns), rows)


def _plot(
    caption: str, axes_names: tuple[str, str], curves: Mapping[str, Sequence[tuple[float, float]]]
) -> Iterator[Picture]:
    from matplotlib.figure import Figure  # Only the HTML report pays for this import.

    if not any(curves.values()):
        return
    figure, png = Figure((5.5, 3.8), layout="constrained"), io.BytesIO()
    axes = figure.subplots()
    for name, points in curves.items():
        axes.plot([x for x, _ in points], [100 * y for _, y in points], label=name, clip_on=False)
    axes.set(xlabel=axes_names[0], ylabel=axes_names[1], xlim=(0, None), ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)
    figure.savefig(png, format="png", dpi=110)
    yield Picture(caption, png.getvalue())


def plots(scores: Mapping[str, Any]) -> list[Picture]:
    paper = scores.get("paper", {})
    rocs = [
        (
            "ROC of verification",
            ("Non-notes accepted, %", "Notes rejected, %"),
            {"likeness": scores["roc"]},
        ),
        (
            "ROC of fitness",
            ("Type 1 error, %", "Type 2 error, %"),
            {"worst measurement": scores["fitness"]["roc"]},
        ),
        (
            "ROC of the side, by method",
            ("Fronts taken for backs, %", "Backs taken for fronts, %"),
            paper.get("side_roc", {}),
        ),
    ]
    found = [
        picture
        for caption, names, curves in rocs
        for picture in _plot(
            caption,
            names,
            {name: [(100 * x, y) for x, y in points] for name, points in curves.items()},
        )
    ]
    for fold, stages in enumerate(paper.get("error_by_dimension", []), 1):
        found += _plot(
            f"Training error by PCA dimensions, fold {fold}",
            ("Dimensions", "Error, %"),
            {name: list(errors.items()) for name, errors in stages.items()},
        )
    return found


def failure_pictures(trials: Sequence[Trial], geometry: Geometry) -> list[Picture]:
    pictures = []
    for kind, trial in failures(trials)[:FAILURES_SHOWN]:
        example, verdict, jpeg = trial.example, trial.verdict, io.BytesIO()
        squared(example.frame(geometry, trial.seed), geometry.pixel_mm, geometry.row_mm, 3).save(
            jpeg, "JPEG"
        )
        label = " ".join(
            str(part)
            for part in (example.design or "not a note", example.direction, example.fitness)
            if part
        )
        found = " ".join(
            str(part)
            for part in (verdict.design, verdict.direction, verdict.grade, *verdict.reasons)
            if part
        )
        pictures.append(
            Picture(
                f"{kind.capitalize()}: {example.name}. Labelled {label}; found {found}.",
                jpeg.getvalue(),
                "jpeg",
            )
        )
    return pictures


def export_rows(trials: Sequence[Trial]) -> tuple[list[str], Iterator[list[object]]]:
    header = [
        "file",
        "note",
        "label",
        "label_direction",
        "label_fitness",
        "label_density",
        "outcome",
        "design",
        "direction",
        "grade",
        "reasons",
        "likeness",
        "lead",
        "soil",
        "wear",
        *FEATURES,
    ]
    rows = (
        [
            e.name,
            e.note,
            str(e.design or ""),
            e.direction,
            e.fitness,
            e.density,
            t.outcome,
            str(v.design or ""),
            v.direction,
            v.grade,
            " ".join(v.reasons),
            t.likeness,
            t.lead,
            v.soil,
            v.wear,
            *(t.features if t.unfitness is not None else [None] * len(FEATURES)),
            *(t.thumb if v.design else ()),
        ]
        for t in trials
        for e, v in [(t.example, t.verdict)]
    )
    return [*header, *(f"thumb {cell}" for cell in range(len(trials[0].thumb)))], rows
