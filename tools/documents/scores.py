"""Lays an evaluation's scores out as tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from notesort.models.evaluation import Trial
from notesort.models.evaluation.trials import OUTCOMES
from notesort.models.training.wear import FEATURES
from notesort.tools.documents import Table


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.3f}%"


def _rate(rate: Mapping[str, Any]) -> str:
    return f"{rate['count']} of {rate['of']} ({_percent(rate['rate'])})" if rate["of"] else ""


def _rates_table(title: str, rates: Mapping[str, Mapping[str, Any]]) -> Table:
    rows = [
        [name, r["count"], r["of"], _percent(r["rate"]), " to ".join(map(_percent, r["interval"]))]
        for name, r in rates.items()
        if r["of"]
    ]
    return Table(title, ("", "Count", "Of", "Rate", "95% interval"), rows)


def recognition_tables(scores: Mapping[str, Any]) -> Iterator[Table]:
    names = [outcome.capitalize() for outcome in OUTCOMES]
    rates = {name: scores[name.lower()] for name in names}
    yield _rates_table(
        "Recognition", rates | {"Accepted with no value labelled": scores["non_notes"]["accepted"]}
    )
    rows = [
        [way, *(_rate(own[outcome]) for outcome in OUTCOMES)]
        for way, own in scores["by_direction"].items()
    ]
    yield Table("By direction", ("Direction", *names), rows)
    yield Table("Why notes were rejected", ("Reason", "Count"), [*scores["reject_reasons"].items()])


def fitness_table(scores: Mapping[str, Any]) -> Table:
    fitness, title = scores["fitness"], "Fitness"
    if fitness["eer"] is not None:
        title += f": equal error rate {_percent(fitness['eer'])}"
    if fitness["soil_error_95"] is not None:
        title += f"; soil within {fitness['soil_error_95']:.4f} for 95%"
    errors = {
        "Type 1: fit, graded unfit": fitness["type_1"],
        "Type 2: unfit, graded fit": fitness["type_2"],
    }
    return _rates_table(title, errors)


def fitness_by_class_table(scores: Mapping[str, Any]) -> Table:
    rows = [
        [c["design"], c["direction"], _rate(c["type_1"]), _rate(c["type_2"]), _percent(c["eer"])]
        for c in scores["fitness"]["by_class"]
    ]
    header = "Design", "Direction", "Type 1", "Type 2", "EER"
    return Table("Fitness by design and direction", header, rows)


def paper_tables(paper: Mapping[str, Any]) -> Iterator[Table]:
    errors = paper["direction_errors"]
    directions = sorted({way for by_way in errors.values() for way in by_way})
    rows = [[method, *map(_rate, by_way.values())] for method, by_way in errors.items()]
    yield Table("Errors of side and direction, by method", ("Method", *directions), rows)
    rows = [[method, _percent(rate)] for method, rate in paper["fitness_eer"].items()]
    yield Table("Mean equal error rate of fitness, by method", ("Method", "EER"), rows)
    rows = []
    for choice in paper["fitness_features"]:
        features = ", ".join(f"{name} ({r2:.3f})" for name, r2 in choice["r_squared"].items())
        rows += [
            [choice["fold"], choice["design"], choice["direction"], features, choice["kernel"]]
        ]
    header = "Fold", "Design", "Direction", "Features (R2)", "Kernel"
    yield Table("Features and kernels chosen", header, rows)


def confusion_table(scores: Mapping[str, Any]) -> Table:
    confusion = scores["confusion"]
    labels = [label for label in confusion if label != "not a note"]
    columns = dict.fromkeys([*labels, *(found for row in confusion.values() for found in row)])
    rows = [[label, *(row[found] or "" for found in columns)] for label, row in confusion.items()]
    return Table("Confusion matrix: labels down, verdicts across", ("", *columns), rows)


def export_rows(trials: Sequence[Trial]) -> tuple[list[str], Iterator[list[object]]]:
    """A header, and each note's features and scores."""
    return list(_exported(trials[0])), (list(_exported(trial).values()) for trial in trials)


def _exported(trial: Trial) -> dict[str, object]:
    example, verdict, graded = trial.example, trial.verdict, trial.unfitness is not None
    features = zip(FEATURES, trial.features, strict=True)
    return {
        "file": example.name,
        "note": example.note,
        "label": str(example.design or ""),
        "label_direction": example.direction,
        "label_fitness": example.fitness,
        "label_density": example.density,
        "outcome": trial.outcome,
        "design": str(verdict.design or ""),
        "direction": verdict.direction,
        "grade": verdict.grade,
        "reasons": " ".join(verdict.reasons),
        "likeness": trial.likeness,
        "lead": trial.lead,
        "soil": verdict.soil,
        "wear": verdict.wear,
        **{name: feature if graded else None for name, feature in features},
        **{f"thumb {i}": cell if verdict.design else None for i, cell in enumerate(trial.thumb)},
    }
