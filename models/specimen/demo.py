"""Regenerates the bundled demo model: `make demo-model`."""

from notesort.models import DEMO_MODEL, Example, save_model
from notesort.models.specimen.notes import specimens

NOTES = 3200
SEED = 4_000_000_000
"""Far from any seed that a user would give the mock, so it never feeds the training notes."""


def demo_examples() -> list[Example]:
    return list(specimens(NOTES, SEED))


if __name__ == "__main__":
    from notesort.models.training import train

    save_model(train(demo_examples()).model, DEMO_MODEL)
