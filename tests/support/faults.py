"""Sorts a simulation with faults, and holds each item to the mock's truth."""

import json
from collections import Counter, deque

from notesort.controller import open_sorter
from support import assert_matches_truth

HARMLESS = ("corrupt", "drop-row", "double", "chain", "slip", "stall", "suspect", "disconnect")
"""These never put a count in doubt."""


def query_for(faults, chance):
    return "&".join(f"fault={fault}={chance}" for fault in faults)


def checked_sort(folder, query, on_result=lambda result: None):
    """Returns the summary and the count of each reason. It reads the truth as it grows, so that
    its own memory stays flat."""
    path, reasons, landed, boot = folder / "truth.jsonl", Counter(), {}, None
    with (
        open_sorter(f"mock:?{query}&truth={path}", journal=folder / "journal.db") as station,
        path.open() as truth,
    ):
        ahead = deque()
        for result in station.results():
            ahead.extend(map(json.loads, truth.readlines()))
            if result.key.boot != boot:
                boot, landed = result.key.boot, {}
            while result.item not in landed or landed[result.item]["boot"] != f"{boot:016x}":
                line = ahead.popleft()
                landed[line["item"]] = line
            line = landed.pop(result.item)
            if result.pocket:
                assert result.pocket == line["pocket"], (result, line)
            if result.pocket not in (None, "reject"):
                assert (result.verdict.value, result.verdict.direction, 1) == (
                    line["value"],
                    line["direction"],
                    line["sheets"],
                ), (result, line)
            else:
                assert result.verdict.reasons
            reasons.update(result.verdict.reasons)
            on_result(result)
    with path.open() as truth:
        assert_matches_truth(
            station.summary,
            [
                {name: line[name] for name in ("pocket", "currency", "value")}
                for line in map(json.loads, truth)
            ],
        )
    return station.summary, reasons
