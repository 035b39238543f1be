"""The commands that work through many frames, against decoding those frames alone."""

import itertools
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from notesort.models.labels import TABLE
from notesort.models.specimen.export import write_specimens
from notesort.models.workers import in_parallel
from notesort.tools.bench.measure import Measure, run_command

DISTINCT_FRAMES = 3000
"""Longer tables repeat these, as 60,000 different ones would take 20 GB."""


def _decode(tool: object, path: Path) -> None:
    with Image.open(path) as picture:
        picture.load()


def _table(folder: Path, rows: int) -> tuple[Path, float]:
    """A table of this many rows, and the seconds that decoding them takes on all cores."""
    if not (folder / TABLE).exists():
        write_specimens(folder, DISTINCT_FRAMES, 3)
    header, *lines = (folder / TABLE).read_text().splitlines()
    chosen, table = list(itertools.islice(itertools.cycle(lines), rows)), folder / f"{rows}.csv"
    table.write_text("\n".join([header, *chosen]))
    paths = [folder / line.partition(",")[0] for line in chosen]
    started = time.perf_counter()
    deque(in_parallel(tuple, _decode, paths), maxlen=0)
    return table, time.perf_counter() - started


def classify(folder: Path) -> Iterator[Measure]:
    table, decoding_s = _table(folder / "frames", 10_000)
    yield Measure("decoding 10,000 frames", decoding_s, "s")
    yield Measure(
        "classify against that",
        run_command("classify", "--json", table).seconds / decoding_s,
        "x",
        at_most=1.3,
    )


def training(folder: Path) -> Iterator[Measure]:
    for rows in (6000, 60_000):
        table, decoding_s = _table(folder / "frames", rows)
        yield Measure(f"decoding {rows:,} frames", decoding_s, "s")
        for command, options in (
            ("train", ("-o", folder / "model.npz")),
            ("evaluate", ("--folds", "2")),
        ):
            usage = run_command(command, table, *options)
            yield Measure(
                f"{command} on {rows:,} frames", usage.seconds, "s", at_most=2 * decoding_s + 60
            )
            yield Measure(
                f"{command} on {rows:,} frames: memory", usage.peak_mb, "MB", at_most=1000
            )
