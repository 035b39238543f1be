"""A million notes with every fault mixed in. SOAK_NOTES sets another number."""

import os
import re
import time
from pathlib import Path

from notesort.driver.mock.settings import FAULTS
from support import notesort
from support.faults import HARMLESS, checked_sort, query_for

NOTES = int(os.environ.get("SOAK_NOTES", 1_000_000))
DEPOSIT_NOTES = 200
"""In one long deposit every pocket would soon be flagged, and its totals would prove nothing."""


def resident_mb():
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def describe(deposits, reasons):
    pockets = sum(len(totals.pockets) for totals in deposits)
    flagged = sum(len(totals.recount) for totals in deposits)
    print(f"\n{sum(totals.fed for totals in deposits):,} items in {len(deposits):,} deposits")
    print(f"{sum(totals.unaccounted for totals in deposits):,} unaccounted for")
    print(f"{pockets - flagged:,} pockets exact, {flagged:,} flagged\n{reasons}")


def test_all_faults(tmp_path):
    memory, items = [], iter(range(1, NOTES + 1))

    def watch(result):
        if (item := next(items)) % 10_000 == 0:
            memory.append(resident_mb())
            print(f"{item:,} items: {memory[-1]:.1f} MB", flush=True)

    query = f"notes={NOTES}&seed=1&pocket_notes=500&{query_for(FAULTS, 0.0005)}"
    describe(*checked_sort(tmp_path, query, DEPOSIT_NOTES, watch))
    journal = tmp_path / "journal.db"
    print(f"The journal holds {journal.stat().st_size / 1e6:.0f} MB")
    for name in ("text", "json", "html", "csv"):
        started = time.perf_counter()
        notesort("report", "--journal", journal, "--format", name)
        print(f"Report as {name}: {time.perf_counter() - started:.2f} s")


def test_harmless_faults_flag_nothing(tmp_path):
    query = f"notes={NOTES // 50}&seed=2&{query_for(HARMLESS, 0.01)}"
    deposits, reasons = checked_sort(tmp_path, query, DEPOSIT_NOTES)
    describe(deposits, reasons)
    assert not any(totals.unaccounted or totals.recount for totals in deposits)
