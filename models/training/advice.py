"""What the user should know about their training data."""

from collections.abc import Mapping, Sequence

from notesort.core import REASONS, Design, Inspector, Model
from notesort.models.examples import Example
from notesort.models.training.survey import Reading

ENOUGH_NOTES = 5
CLEAR_GAP = 0.5
"""Key tiles that differ by less than this leave little room for dirt or damage."""
ROWS_NAMED = 50


def about_rows(
    model: Model, unreadable: Sequence[tuple[Example, str]], doubted: Sequence[Reading], seed: int
) -> list[str]:
    advice = [
        f"{example} was left out. {REASONS[reason]}" for example, reason in unreadable[:ROWS_NAMED]
    ]
    inspector, unnamed = Inspector(model), max(0, len(unreadable) - ROWS_NAMED)
    mislabelled, unlike = [], []
    for reading in doubted:
        example = reading.example
        verdict = inspector.inspect(example.frame(model.geometry, seed))
        label = f"{example} is labelled {example.design}, direction {example.direction}"
        if verdict.design is None:
            unlike.append(f"{label}, but looks unlike the other examples.")
        elif (verdict.design, verdict.direction) != (example.design, example.direction):
            mislabelled.append(
                f"{label}, but looks like {verdict.design}, direction {verdict.direction}."
            )
    advice += (mislabelled + unlike)[:ROWS_NAMED]
    unnamed += len((mislabelled + unlike)[ROWS_NAMED:])
    return advice + [f"{unnamed} more rows are doubtful."] * bool(unnamed)


def about_designs(
    model: Model,
    groups: Mapping[tuple[Design, bool], Sequence[Example]],
    contests: Sequence[Sequence[tuple[int, float]]],
) -> list[str]:
    advice = []
    for (design, back), examples in groups.items():
        notes = len({example.physical_note for example in examples})
        if notes < ENOUGH_NOTES:
            advice.append(
                f"{design} is thin on examples: its {'back' if back else 'front'} has {notes} "
                f"of the {ENOUGH_NOTES} different notes that it needs. Expect more rejects."
            )
    close = {
        tuple(sorted([model.classes[2 * face], model.classes[other]]))
        for face, rivals in enumerate(contests)
        for other, gap in rivals
        if gap < CLEAR_GAP
    }
    for (first, first_way), (second, second_way) in sorted(close):
        advice.append(
            f"{first} ({first_way}) and {second} ({second_way}) are easily confused. "
            "Notes that could be either will be rejected."
        )
    if model.ungraded:
        needed = "fit and unfit examples" if model.method == "paper" else "examples labelled fit"
        advice.append(
            f"These are ungraded, for want of {needed}: {', '.join(map(str, model.ungraded))}."
        )
    return advice
