"""Where a sorter takes up the journal: what a restart left unfinished, and which batch goes on."""

from notesort.controller.journal import Journal
from notesort.controller.pockets import Pockets
from notesort.controller.records import (
    BatchClosed,
    BatchOpened,
    Deposit,
    Entry,
    Record,
    Restarted,
    Run,
)
from notesort.controller.sorter import Sorter
from notesort.driver.messages import Greeting


def resumed(
    journal: Journal, greeting: Greeting, pulses_per_s: int, forget_unknown: bool
) -> Sorter:
    """A sorter that will take the module's events from the first that the journal lacks."""
    unended, recent = journal.runs_of(greeting)
    last_event = journal.last_event(greeting)
    sorter = Sorter(
        greeting, last_event, {run.id: run for run in recent}, pulses_per_s, forget_unknown
    )
    for run in unended:
        if run.greeting.boot != greeting.boot or greeting.acked_event > max(
            last_event, run.greeting.acked_event
        ):
            sorter.records.append(
                Restarted(greeting.module, run.greeting.boot, run.batch, run.pockets)
            )
    return sorter


def opening(journal: Journal, deposit: Deposit | None) -> tuple[int, Deposit, list[Record]]:
    """The batch to sort into, and the records that open it. With no deposit, an unclosed one goes
    on."""
    unclosed = journal.unclosed_batch()
    if unclosed and deposit is None:
        return *unclosed, []
    batch, deposit = journal.batch_for(deposit or Deposit())
    closing: list[Record] = [BatchClosed(unclosed[0])] if unclosed and unclosed[0] != batch else []
    details = {"reference": deposit.reference, "declared": deposit.declared}
    return (
        batch,
        deposit,
        [*closing, BatchOpened(batch, deposit), Entry("opened", batch, details, deposit.operator)],
    )


def pockets_for(journal: Journal, run: Run) -> Pockets:
    """With what the batch has already put in them."""
    pockets = Pockets(run.mode, run.greeting.gates)
    for number, pocket in enumerate(run.mode.pockets):
        for verdict, count in journal.contents(run.batch, pocket.name):
            pockets.landed(number, verdict, count)
        if any(rule.same and pocket.name in rule.to for rule in run.mode.rules):
            for verdict, _ in journal.contents(run.batch, pocket.name, since_emptied=False):
                pockets.remember_first(verdict)
    return pockets
