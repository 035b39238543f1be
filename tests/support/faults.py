"""Sorts a simulation with faults, and holds each item and each deposit to the mock's truth."""

import json
from collections import Counter, defaultdict, deque

from notesort.controller import database, open_sorter
from notesort.controller.orders import OpenDeposit
from notesort.controller.totals import Selection, summary
from support import assert_matches_truth

HARMLESS = ("corrupt", "drop-row", "double", "chain", "slip", "stall", "suspect", "disconnect")
"""These never put a count in doubt."""


def query_for(faults, chance):
    return "&".join(f"fault={fault}={chance}" for fault in faults)


def checked_sort(folder, query, deposit_notes=None, on_result=lambda result: None):
    """Returns each deposit's summary and the count of each reason. While it sorts, it reads the
    truth as that grows, so that its own memory stays flat."""
    path, journal, reasons = folder / "truth.jsonl", folder / "journal.db", Counter()
    with open_sorter(f"mock:?{query}&truth={path}", journal=journal) as station:
        for count, (result, line) in enumerate(with_truth(station.results(), path), 1):
            assert_item_is_right(result, line)
            reasons.update(result.verdict.reasons)
            on_result(result)
            if deposit_notes and count % deposit_notes == 0:
                station.order(OpenDeposit())
    return checked_deposits(journal, path), reasons


def with_truth(results, path):
    ahead, landed = deque(), {}
    with path.open() as truth:
        for result in results:
            ahead.extend(map(json.loads, truth.readlines()))
            while (key := (f"{result.key.boot:016x}", result.item)) not in landed:
                line = ahead.popleft()
                landed[line["boot"], line["item"]] = line
            yield result, landed.pop(key)


def assert_item_is_right(result, line):
    verdict = result.verdict
    assert result.pocket in (None, line["pocket"]), (result, line)
    if result.pocket in (None, "reject"):
        assert verdict.reasons
    else:
        true = line["value"], line["direction"], line["sheets"]
        assert (verdict.value, verdict.direction, 1) == true, (result, line)


def checked_deposits(journal, path):
    runs = "runs JOIN boots ON boots.id = runs.boot"
    with database.reading(journal) as books, path.open() as lines:
        items = books.execute(
            f"SELECT boots.boot, item, batch FROM {runs} JOIN items ON run = runs.id"
        )
        batch_of = {(boot, item): batch for boot, item, batch in items}
        # A module that loses power takes its unsent events with it, in its last deposit.
        last_batch = dict(books.execute(f"SELECT boots.boot, max(batch) FROM {runs} GROUP BY 1"))
        truths = defaultdict(list)
        for line in map(json.loads, lines):
            batch = batch_of.pop((line["boot"], line["item"]), last_batch[line["boot"]])
            truths[batch].append({name: line[name] for name in ("pocket", "currency", "value")})
        assert not batch_of
        summaries = [summary(books, Selection(batch)) for batch in truths]
    for totals, truth in zip(summaries, truths.values(), strict=True):
        assert_matches_truth(totals, truth)
    return summaries
