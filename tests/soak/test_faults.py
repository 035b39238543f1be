"""A million notes with every fault mixed in. SOAK_NOTES sets another number."""

import os
import re
import time
from pathlib import Path

from notesort.driver.mock.settings import FAULTS
from support import notesort
from support.faults import HARMLESS, checked_sort, query_for

NOTES = int(os.environ.get("SOAK_NOTES", 1_000_000))


def resident_mb():
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def test_all_faults(tmp_path):
    memory, items = [], iter(range(1, NOTES + 1))

    def watch(result):
        if next(items) % 10_000 == 0:
            memory.append(resident_mb())

    totals, reasons = checked_sort(
        tmp_path, f"notes={NOTES}&seed=1&pocket_notes=500&{query_for(FAULTS, 0.0005)}", watch
    )
    started = time.perf_counter()
    notesort("report", "--journal", tmp_path / "journal.db")
    print(
        f"\n{totals}\n{reasons}\nMemory from 10,000 notes on: {memory[0]:.0f} MB, then "
        f"{memory[-1]:.0f} MB"
    )
    print(
        f"Report: {time.perf_counter() - started:.2f} s, of "
        f"{(tmp_path / 'journal.db').stat().st_size / 1e6:.0f} MB"
    )


def test_harmless_faults_flag_nothing(tmp_path):
    totals, reasons = checked_sort(
        tmp_path, f"notes={NOTES // 50}&seed=2&{query_for(HARMLESS, 0.01)}"
    )
    print(f"\n{totals}\n{reasons}")
    assert (totals.unaccounted, totals.recount) == (0, [])
