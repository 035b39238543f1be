"""Where a sorter takes up the journal: what a restart left unfinished, and which batch goes on."""

import secrets
import sqlite3

import msgspec

from notesort.controller import records
from notesort.controller.journal import read_run
from notesort.controller.pockets import Pockets
from notesort.controller.records import Deposit, Record, Run
from notesort.controller.settings import SortSettings
from notesort.controller.sorter import RUNS_REMEMBERED, Sorter
from notesort.core import Design, InputError, Model, Verdict, money
from notesort.driver.messages import Greeting


def resumed(
    database: sqlite3.Connection, greeting: Greeting, pulses_per_s: int, forget_unknown: bool
) -> Sorter:
    """A sorter that will take the module's events from the first that the journal lacks."""
    names = {"module": greeting.module, "boot": f"{greeting.boot:016x}"}

    def runs(condition: str) -> list[Run]:
        query = f"""
            SELECT setup FROM runs JOIN boots ON boots.id = runs.boot
            WHERE module = :module AND {condition} ORDER BY number DESC LIMIT {RUNS_REMEMBERED}"""
        return [read_run(setup) for (setup,) in database.execute(query, names)][::-1]

    query = "SELECT coalesce(max(last_event), 0) FROM boots WHERE module = :module AND boot = :boot"
    (last_event,) = database.execute(query, names).fetchone()
    sorter = Sorter(greeting, last_event, runs("boots.boot = :boot"), pulses_per_s, forget_unknown)
    for run in runs("ended IS NULL"):
        given_away = greeting.acked_event > max(last_event, run.greeting.acked_event)
        if run.greeting.boot != greeting.boot or given_away:
            restart = records.Restarted(greeting.module, run.greeting.boot, run.batch, run.pockets)
            sorter.records.append(restart)
    return sorter


def opening(
    database: sqlite3.Connection, deposit: Deposit | None, number: int | None
) -> tuple[int, Deposit, list[Record]]:
    """The batch to sort into, and the records that open it. By default an unclosed one goes on."""
    unclosed = _newest_batch(database, "closed IS NULL")
    if unclosed and deposit is None:
        return *unclosed, []
    batch, deposit = _batch_for(database, deposit or Deposit(), number)
    details = {"reference": deposit.reference, "declared": deposit.declared}
    opened: list[Record] = [
        records.BatchOpened(batch, deposit),
        records.Entry("opened", batch, details, deposit.operator),
    ]
    if unclosed and unclosed[0] != batch:
        opened.insert(0, records.BatchClosed(unclosed[0]))
    return batch, deposit, opened


def _batch_for(
    database: sqlite3.Connection, deposit: Deposit, number: int | None
) -> tuple[int, Deposit]:
    """A new batch, or the one named by number or reference, with what the deposit says anew."""
    found = None
    if number:
        if not (found := _newest_batch(database, "id = ?", number)):
            raise InputError(f"The journal has no batch {number}.")
    elif deposit.reference:
        found = _newest_batch(database, "reference = ?", deposit.reference)
    if found:
        batch, old = found
        operator, declared = deposit.operator or old.operator, deposit.declared or old.declared
        return batch, Deposit(old.reference, operator, declared)
    (newest,) = database.execute("SELECT coalesce(max(id), 0) FROM batches").fetchone()
    return newest + 1, deposit


def _newest_batch(
    database: sqlite3.Connection, condition: str, *values: object
) -> tuple[int, Deposit] | None:
    query = f"""
        SELECT id, json_object('reference', reference, 'operator', operator,
            'declared', json(declared))
        FROM batches WHERE {condition} ORDER BY id DESC"""
    row = database.execute(query, values).fetchone()
    return (row[0], msgspec.json.decode(row[1], type=Deposit)) if row else None


def new_run(
    database: sqlite3.Connection,
    batch: int,
    greeting: Greeting,
    model: Model,
    settings: SortSettings,
) -> Run:
    """Its id is random, so that another journal's events can't pass for this one's."""
    run = 0
    while not run or database.execute("SELECT 1 FROM runs WHERE id = ?", (run,)).fetchone():
        run = secrets.randbits(32)
    mode = settings.mode, settings.mode_on(greeting.gates)
    return Run(run, batch, greeting, model.digest, model.designs, *mode, settings.limits)


def pockets_for(database: sqlite3.Connection, run: Run) -> Pockets:
    """With what the batch has already put in them."""
    pockets = Pockets(run.mode, run.greeting.gates)
    for number, pocket in enumerate(run.mode.pockets):
        for verdict, count in _contents(database, run.batch, pocket.name, since_emptied=True):
            pockets.landed(number, verdict, count)
        if any(rule.same and pocket.name in rule.to for rule in run.mode.rules):
            for verdict, _ in _contents(database, run.batch, pocket.name, since_emptied=False):
                pockets.remember_first(verdict)
    return pockets


def _contents(
    database: sqlite3.Connection, batch: int, pocket: str, since_emptied: bool
) -> list[tuple[Verdict, int]]:
    """What the batch has put in a pocket, oldest kind first, with how many of each."""
    query = """
        SELECT grade, currency, value, series, direction, count(*) FROM items
        WHERE id > coalesce(
            (SELECT max(after_item) FROM entries WHERE :since_emptied AND batch = :batch
                AND kind = 'emptied' AND json_extract(details, '$.pocket') = :pocket),
            (SELECT min(after_item) FROM entries WHERE batch = :batch),
            (SELECT max(id) FROM items))
        AND pocket = :pocket AND value != '' AND run IN (SELECT id FROM runs WHERE batch = :batch)
        GROUP BY 1, 2, 3, 4, 5 ORDER BY min(id)"""
    values = {"batch": batch, "pocket": pocket, "since_emptied": since_emptied}
    return [
        (Verdict(grade, (), Design(currency, money(value), series), way), count)
        for grade, currency, value, series, way, count in database.execute(query, values)
    ]
