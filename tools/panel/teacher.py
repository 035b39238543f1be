"""Trains for the panel, at the lowest priority: takes a Job as JSON, and prints the check."""

import os
import sys
from collections import Counter

import msgspec

from notesort.core import Limits, NotesortError
from notesort.core.files import to_json
from notesort.models import DEMO_MODEL, load_model, read_labels, save_model
from notesort.models.specimen.demo import demo_examples

OLD_NOTES_CHECKED = 200


class Job(msgspec.Struct):
    model: str
    tables: list[str]
    """Those that the present model was trained from, and all that the panel has recorded."""
    newest: str
    output: str
    limits: Limits


def teach(job: Job) -> dict[str, object]:
    from notesort.models.evaluation import try_model
    from notesort.models.training import Options, train

    present, new = load_model(job.model), read_labels(job.newest)
    old = [example for table in job.tables if table != job.newest for example in read_labels(table)]
    demo = set(load_model(DEMO_MODEL).designs)
    if demo <= set(present.designs) and demo.isdisjoint(example.design for example in old):
        old += demo_examples()
    if forgotten := set(present.designs).difference(example.design for example in old + new):
        raise NotesortError(
            f"The new model would forget {min(forgotten)}. List the tables that the present one "
            "was trained from under `labels` in the settings file."
        )
    options = Options(
        wavelet=present.wavelet, levels=present.levels, geometry=present.geometry, limits=job.limits
    )
    held_out = set(sorted({example.physical_note for example in new})[2::3])
    unseen = [example for example in new if example.physical_note in held_out]
    seen = [example for example in new if example.physical_note not in held_out]
    trial = train(old + seen, options).model
    trained = train(old + new, options)
    save_model(trained.model, job.output)
    checks = {
        "new": try_model(trial, unseen),
        "known": try_model(trained.model, old[:: len(old) // OLD_NOTES_CHECKED + 1]),
    }
    outcomes = {name: Counter({"right": 0, "rejected": 0, "wrong": 0}) for name in checks}
    for name, trials in checks.items():
        outcomes[name].update(one.outcome for one in trials if one.example.design)
    return {
        "model": job.output,
        "designs": len(trained.model.designs),
        "advice": trained.advice_on({example.design for example in new}),
    } | outcomes


if __name__ == "__main__":
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    try:
        print(to_json(teach(msgspec.json.decode(sys.argv[1], type=Job))))
    except NotesortError as error:
        print(to_json({"error": str(error)}))
