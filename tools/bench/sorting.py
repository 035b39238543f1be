"""The whole sorter, through its command."""

import json
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from notesort.controller import open_sorter
from notesort.core.native import lib
from notesort.driver import Link
from notesort.tools.bench.measure import Measure, run_command
from notesort.tools.children import served_mock

UNPACED_NOTES = 10_000
FAST_MACHINE = ("--buffer-kib", "4096", "--first-gate-mm", "600")


def start_up() -> Iterator[Measure]:
    for name, arguments, limit in (
        ("--help", ["--help"], 0.2),
        ("sort, with an empty hopper", ["sort", "--device", "mock:?notes=0"], 1),
    ):
        yield Measure(
            f"start-up: {name}",
            statistics.median(run_command(*arguments).seconds for _ in range(5)),
            "s",
            at_most=limit,
        )


def unpaced() -> Iterator[Measure]:
    usage = run_command("sort", "--device", f"mock:?notes={UNPACED_NOTES}&seed=1")
    yield Measure(
        "sort unpaced, simulation included",
        60 * UNPACED_NOTES / usage.seconds,
        "notes/min",
        at_least=30_000,
    )


def real_time(link: str, rate: int, minutes: float, folder: Path) -> Iterator[Measure]:
    notes, name = round(rate * minutes), f"{link} at {rate:,} a minute"
    with served_mock(
        "--link", link, "--rate", str(rate), "--notes", str(notes), *FAST_MACHINE
    ) as url:
        usage = run_command("sort", "--device", url, "--journal", folder / f"{link}.db", "--json")
    *items, last = map(json.loads, usage.output.splitlines())
    late = [item for item in items if "late" in item["reasons"]]
    yield Measure(f"{name}: rate reached", 60 * last["summary"]["fed"] / usage.seconds, "notes/min")
    yield Measure(
        f"{name}: notes with lost rows",
        sum("lost-rows" in item["reasons"] for item in items),
        "notes",
        at_most=0,
    )
    yield Measure(f"{name}: late", 100 * len(late) / notes, "%", at_most=0.01)
    yield Measure(
        f"{name}: late but not rejected",
        sum(item["pocket"] != "reject" for item in late),
        "notes",
        at_most=0,
    )
    yield Measure(
        f"{name}: sorter's share of a core",
        100 * usage.cpu_s / usage.seconds,
        "%",
        at_most=15 if link == "tcp" else None,
    )
    yield Measure(f"{name}: sorter's memory", usage.peak_mb, "MB", at_most=80)


class _TimedLink:
    """Notes how long after the last read each route is written."""

    def __init__(self, link: Link) -> None:
        self._link, self.now, self.close = link, link.now, link.close
        self.delays_s: list[float] = []

    def read(self, into: memoryview, timeout_s: float) -> int:
        count = self._link.read(into, timeout_s)
        self._read_at = time.perf_counter()
        return count

    def write(self, data: bytes) -> None:
        if data[2] == lib.NS_ROUTE:
            self.delays_s.append(time.perf_counter() - self._read_at)
        self._link.write(data)


def latency(folder: Path) -> Iterator[Measure]:
    with (
        served_mock("--rate", "4000", "--notes", "600", *FAST_MACHINE) as url,
        open_sorter(url, journal=folder / "latency.db") as station,
    ):
        station.device.link = link = _TimedLink(station.device.link)
        for _ in station.results():
            pass
    yield Measure(
        "last row read until route written",
        1e6 * statistics.median(link.delays_s),
        "us",
        at_most=250,
    )
    yield Measure(
        "the same, 99th percentile", 1e6 * statistics.quantiles(link.delays_s, n=100)[-1], "us"
    )
