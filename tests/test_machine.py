"""Hardware in the loop: pytest --device URL [--deck LABELS --model FILE].

With no options these run on the mock.
"""

from collections import Counter

import pytest

from notesort.controller import open_sorter
from notesort.models import read_labels
from notesort.models.specimen.export import write_specimens
from notesort.tools.children import served_mock
from support.links import keeps_the_contract

RELOAD_S = 300


@pytest.fixture(scope="module")
def machine(request, tmp_path_factory):
    """Its URL, and the label table of the notes in its hopper."""
    if url := request.config.getoption("--device"):
        yield url, request.config.getoption("--deck")
        return
    write_specimens(deck := tmp_path_factory.mktemp("deck"), 12, 21)
    with served_mock(
        "--deck", deck, "--notes=24", "--rate=400", "--first-gate-mm=1500", "--buffer-kib=8192"
    ) as url:
        yield url, deck


def test_the_link_keeps_its_contract(machine):
    keeps_the_contract(machine[0])


def test_a_known_deck_is_sorted_rightly_and_twice_alike(machine, request, tmp_path):
    """Feed the deck twice. When the hopper empties, put the same notes back in any order."""
    url, table = machine
    if not table:
        pytest.skip("needs --deck, the label table of the notes in the hopper")
    deck, results = read_labels(table), []
    with open_sorter(
        url, request.config.getoption("--model"), journal=tmp_path / "journal.db"
    ) as station:
        station.sorter.pace.last_item = station.device.status.last_item + 2 * len(deck)
        deadline = station.device.link.now() + RELOAD_S + 10 * len(deck)
        station.on_tick.append(lambda: station.device.link.now() > deadline and station.stop())
        for result in station.results(wait=True):
            results.append((result.verdict.design and result.verdict.design.worth, result.pocket))
            if len(results) == 2 * len(deck):
                station.stop()
    first, second = Counter(results[: len(deck)]), Counter(results[len(deck) :])
    assert station.summary.fed == 2 * len(deck)
    assert station.summary.unaccounted == 0
    assert station.summary.recount == []
    assert Counter(worth for worth, _ in first.elements()) == Counter(
        note.design and note.design.worth for note in deck
    )
    labelled = Counter(
        (note.design.worth, note.fitness.replace("atm", "fit"))
        for note in deck
        if note.design and note.fitness
    )
    assert labelled <= first
    assert first == second
