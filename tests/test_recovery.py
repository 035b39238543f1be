"""Counts survive a host that dies, a disk that fills and a module that restarts."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from notesort.controller import Deposit, SortSettings, database, open_sorter
from notesort.controller.report import deposits
from notesort.controller.totals import Selection
from notesort.core import InputError, NotesortError
from notesort.driver import DeviceError, open_device
from notesort.driver.mock.settings import FAULTS
from notesort.models import load_model
from support import ROOT, assert_matches_truth, true_totals
from support.faults import HARMLESS, query_for
from support.rig import Rig, failing_commit

OTHER_MODEL = load_model(ROOT / "tests/stored/model-1.npz")


def crashed(tmp_path, monkeypatch, query="notes=40", **options):
    rig = Rig(tmp_path, query, monkeypatch)
    rig.start(**options)
    rig.run_for(0.8)
    rig.station.writer.hurry(5)
    rig.run_for(0.1)
    rig.crash()
    return rig


@pytest.mark.parametrize("away_s", [0, 5])
@pytest.mark.parametrize("model", [None, OTHER_MODEL])
def test_a_restart_restores_exact_totals_even_with_another_model(
    tmp_path, monkeypatch, away_s, model
):
    rig = crashed(tmp_path, monkeypatch)
    rig.idle(away_s)
    totals = rig.finish(model=model)
    assert_matches_truth(totals, rig.truth)
    assert (totals.fed, totals.unaccounted, totals.recount) == (40, 0, [])
    with database.reading(rig.journal) as books:
        assert len(deposits(books, Selection())) == 1
        assert (
            books.execute(
                "SELECT count(*) FROM items WHERE reasons = 'recovered' AND pocket != 'reject'"
            ).fetchone()[0]
            > 0
        )


def test_a_dead_host_stops_the_feeder_and_the_belt_clears(tmp_path, monkeypatch):
    rig = crashed(tmp_path, monkeypatch, "notes=200")
    before = rig.machine.hopper.picked
    rig.idle(10)
    assert len(rig.truth) == rig.machine.hopper.picked <= before + 4
    assert rig.machine._board.belt_pulses_per_s == 0


def test_a_strap_is_still_held_after_a_restart(tmp_path, monkeypatch):
    straps = SortSettings(strap=20)
    rig = crashed(tmp_path, monkeypatch, "notes=100&operator_s=0", settings=straps)
    rig.start(settings=straps)
    rig.run_for(10)
    rig.stop()
    assert true_totals(rig.truth)["fit"]["notes"] == 20


def test_another_journal_needs_the_operators_word(tmp_path, monkeypatch):
    rig = crashed(tmp_path, monkeypatch)
    with pytest.raises(InputError, match="--forget-unknown-run"):
        rig.start(journal=tmp_path / "other.db")
    with pytest.raises(DeviceError, match="interrupted sort"), open_device("mock:") as device:
        next(device.scans())
    rig.start(journal=tmp_path / "other.db", forget_unknown_run=True)
    rig.run_for(0.5)
    rig.crash()
    assert rig.finish(forget_unknown_run=True).recount == ["fit", "reject", "unfit"]


def test_a_module_that_restarts_while_the_host_is_away_puts_every_pocket_in_doubt(
    tmp_path, monkeypatch
):
    rig = crashed(tmp_path, monkeypatch)
    rig.machine._empty_belt()
    rig.machine._power_on()
    totals = rig.finish()
    assert totals.recount == ["fit", "reject", "unfit"] and totals.unaccounted > 0


def test_a_module_that_restarts_between_batches_puts_nothing_in_doubt(tmp_path, monkeypatch):
    rig = Rig(tmp_path, "notes=5", monkeypatch)
    rig.finish()
    rig.machine._power_on()
    assert rig.finish().recount == []


def test_a_full_disk_stops_the_feeder_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("notesort.controller.writer.RETRY_S", 0.01)
    rig = Rig(tmp_path, "notes=400", monkeypatch)
    station = rig.start()
    rig.run_for(0.5)
    pages = station.journal.connection.execute("PRAGMA page_count").fetchone()[0]
    station.journal.connection.execute(f"PRAGMA max_page_count = {pages + 2}")
    while station.writer.error is None or station.device.status.busy:
        rig.run_for(0.2)
    picked = rig.machine.hopper.picked
    rig.run_for(1)
    assert "full" in str(station.writer.error) and rig.machine.hopper.picked == picked < 400
    station.journal.connection.execute("PRAGMA max_page_count = 1000000")
    assert_matches_truth(totals := rig.finish(), rig.truth)
    assert totals.fed == 400


def test_a_journal_that_stays_unwritable_fails_the_sort_and_the_next_one_recovers(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("notesort.controller.station.PATIENCE_S", 0.3)
    rig = Rig(tmp_path, "notes=30", monkeypatch)
    station = rig.start()
    rig.run_for(0.5)
    station.journal.commit = failing_commit
    with pytest.raises(NotesortError, match="journal can't be written: database or disk is full"):
        rig.finish()
    rig.stop()
    assert_matches_truth(rig.finish(), rig.truth)


def test_only_one_sorter_owns_a_journal(tmp_path):
    with (
        open_sorter(journal=tmp_path / "j.db"),
        pytest.raises(NotesortError, match="Another sorter owns"),
        open_sorter(journal=tmp_path / "j.db"),
    ):
        pass


def test_a_file_that_is_no_journal_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("precious " * 100)
    with (
        pytest.raises(InputError, match="not a notesort journal"),
        open_sorter(journal=tmp_path / "notes.txt"),
    ):
        pass
    assert (tmp_path / "notes.txt").read_text() == "precious " * 100


def test_notes_fed_again_join_the_same_deposit(tmp_path):
    for deposit in (Deposit("bag 1", "till 2", {"XTS": 100}), Deposit("bag 2"), Deposit("bag 1")):
        with open_sorter("mock:?notes=4", journal=tmp_path / "j.db", deposit=deposit) as station:
            list(station.results())
    with database.reading(tmp_path / "j.db") as books:
        first, second = deposits(books, Selection())
    assert (first["items"], first["operator"], second["items"]) == (8, "till 2", 4)
    assert first["difference"] == {"XTS": 2 * second["total"]["XTS"] - 100}


def test_pictures_keep_within_their_quota(tmp_path):
    with open_sorter(
        "mock:?notes=60&soil=0.1", journal=tmp_path / "j.db", settings=SortSettings(pictures_mb=0.1)
    ) as station:
        list(station.results())
    with database.reading(tmp_path / "j.db") as books:
        size, newest = books.execute("SELECT sum(length(jpeg)), max(item) FROM pictures").fetchone()
    assert 60_000 < size <= 100_000 and newest > 30


class CashRoom(RuleBasedStateMachine):
    """Hosts start, sort, die and come back in any order, on a machine with faults."""

    @initialize(seed=st.integers(0, 999), faults=st.sampled_from([(), HARMLESS, FAULTS]))
    def switch_on(self, seed, faults):
        self.folder = Path(tempfile.mkdtemp())
        self.patch = pytest.MonkeyPatch()
        self.faults = faults
        self.rig = Rig(
            self.folder,
            f"notes=70&seed={seed}&pocket_notes=25&{query_for(faults, 0.02)}",
            self.patch,
        )

    @precondition(lambda self: not self.rig.station)
    @rule(model=st.sampled_from([None, OTHER_MODEL]), strap=st.sampled_from([None, 5]))
    def start(self, model, strap):
        self.rig.idle(1.3 * self.rig.machine.wire.is_cut(self.rig.machine.now_s))
        with contextlib.suppress(DeviceError):  # A fault may strike while the belt clears.
            self.rig.start(model=model, settings=SortSettings(strap=strap))

    @precondition(lambda self: self.rig.station)
    @rule(seconds=st.floats(0.01, 1.5))
    def sort(self, seconds):
        self.rig.run_for(seconds)

    @precondition(lambda self: self.rig.station)
    @rule()
    def crash(self):
        self.rig.crash()

    @rule(seconds=st.floats(0, 1))
    def leave_the_module_alone(self, seconds):
        self.rig.idle(seconds)

    @invariant()
    def no_credit_before_a_note_is_stacked(self):
        if self.rig.station:
            landed = true_totals(self.rig.truth)
            assert all(
                total.notes <= landed.get(name, {"notes": 0})["notes"]
                for name, total in self.rig.station.summary.pockets.items()
            )

    def teardown(self):
        if not hasattr(self, "rig"):
            return
        try:
            self.rig.idle(3)
            totals = self.rig.finish()
            assert_matches_truth(totals, self.rig.truth)
            assert self.faults is FAULTS or not (totals.recount or totals.unaccounted)
        finally:
            self.patch.undo()
            shutil.rmtree(self.folder)


TestCashRoom = CashRoom.TestCase
TestCashRoom.settings = settings(max_examples=20, stateful_step_count=14)
