"""The sorter's decisions. It does no I/O: scans, events and commits go in, and module commands and
journal records come out.

An event is acknowledged only once its record is committed, and a run feeds only once it is.
"""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from notesort.controller.pace import Pace
from notesort.controller.pockets import Pockets
from notesort.controller.records import (
    Entered,
    Entry,
    Key,
    Passed,
    Record,
    Result,
    Run,
    Snapshot,
    tag_of,
    verdict_from,
)
from notesort.core import Design, InputError, Verdict
from notesort.core.native import lib
from notesort.driver.messages import Ack, Drive, Event, Greeting, Route, Status

RUNS_REMEMBERED = 8
"""A run begins only once all events are committed, so the module holds none of older ones."""
_MISSES = {lib.NS_UNROUTED: "late", lib.NS_LATE: "late", lib.NS_NO_GAP: "no-gap"}


class _Flight(Struct):
    verdict: Verdict
    pocket: int
    snapshot: Snapshot | None = None


class Sorter:
    """Follows one boot of one module."""

    def __init__(
        self,
        greeting: Greeting,
        committed_event: int,
        runs: Iterable[Run],
        pulses_per_s: int,
        forget_unknown: bool = False,
    ) -> None:
        self.greeting, self.pace = greeting, Pace(greeting, pulses_per_s)
        self.holds: set[str] = set()
        """Why the feeder is stopped, apart from full straps."""
        self.run: Run | None = None
        self.pockets: Pockets | None = None
        self.status: Status | None = None
        self.records: list[Record] = []
        """For the caller to take and commit, in order."""
        self._runs, self._forget_unknown = {run.id: run for run in runs}, forget_unknown
        self.taken_event = self.committed_event = max(committed_event, greeting.acked_event)
        self._committed_run = self._entered_item = self._serial = 0
        self._feeding = False
        self._flights: dict[int, _Flight | None] = {}
        self._design_numbers: dict[Design | None, int] = {}
        self._withdrawn: frozenset[Design] = frozenset()

    def begin(self, run: Run, pockets: Pockets, withdrawn: frozenset[Design]) -> None:
        """Only while `settled`."""
        self.run, self.pockets, self._withdrawn = run, pockets, withdrawn
        self._runs = {kept.id: kept for kept in [*self._runs.values(), run][-RUNS_REMEMBERED:]}
        self._design_numbers = {design: number for number, design in enumerate(run.designs)}
        self.records.append(run)

    def greeted_again(self) -> None:
        """The same boot, after a lost link."""
        self.status, self._feeding = None, False

    def route(self, item: int, verdict: Verdict) -> Route | None:
        self.pace.seen_item = max(self.pace.seen_item, item)
        finished = item <= self._entered_item and item not in self._flights
        if not self.run or not self.pockets or finished or self._flights.get(item):
            return None
        if verdict.design in self._withdrawn:
            verdict = replace(verdict, grade="unfit", reasons=(*verdict.reasons, "withdrawn"))
        pocket, why = self.pockets.reserve(verdict)
        if why:
            verdict = replace(verdict, reasons=(*verdict.reasons, why))
        if "suspect" in verdict.reasons and pocket == self.pockets.reject:
            self.holds.add("suspect")
        self._flights[item] = _Flight(verdict, pocket)
        tag = tag_of(self.run.id, self._design_numbers.get(verdict.design), verdict)
        return Route(self.greeting.boot, tag, item, pocket)

    def attach(self, item: int, snapshot: Snapshot) -> None:
        """Gives a routed item a picture for the journal."""
        if flight := self._flights.get(item):
            flight.snapshot = snapshot

    def on_status(self, status: Status) -> None:
        self.status = status
        if not status.busy:
            self.pace.seen_item = status.last_item

    def on_event(self, event: Event) -> None:
        if event.number != self.taken_event + 1:
            return  # A repeat, or one after a gap. The module sends them again.
        key, run = Key(self.greeting.module, event.boot, event.number), self._runs.get(event.run)
        if event.run and not run and not self._forget_unknown:
            raise InputError(
                "The module holds counts from a run that this journal doesn't know. Give that "
                "run's --journal to recover them, or --forget-unknown-run to throw them away."
            )
        self.taken_event = event.number
        if run:
            self._take(event, key, run)
        elif event.run:
            details = {"run": event.run, "item": event.item, "kind": event.kind}
            self.records.append(Entry("forgotten", 0, details, key=key))
        else:
            self.records.append(Passed(key))

    def _take(self, event: Event, key: Key, run: Run) -> None:
        pocket = run.pockets[event.pocket] if event.pocket < len(run.pockets) else None
        if event.kind == lib.NS_ENTERED:
            self._entered_item = event.item
            self._flights.setdefault(event.item, None)
            self.records.append(Entered(key, run.id, event.item))
        elif event.kind == lib.NS_ARRIVED:
            self.records.append(self._finish(event, key, run, pocket))
        elif event.kind == lib.NS_LOST:
            if pocket:  # It was past its gate, so it may have dropped in.
                details = {"pockets": [pocket], "item": event.item, "cause": "jam"}
                self.records.append(Entry("doubt", run.batch, details, key=key))
            self.records.append(self._finish(event, key, run, None))
        elif event.kind == lib.NS_EMPTIED and pocket:
            self.emptied(run, event.pocket, key=key)
        else:
            details = {"pockets": [pocket] if pocket else [], "cause": "stray"}
            self.records.append(Entry("doubt", run.batch, details, key=key))

    def _finish(self, event: Event, key: Key, run: Run, pocket: str | None) -> Result:
        if flight := self._flights.pop(event.item, None):
            verdict, for_a_gate = flight.verdict, flight.pocket != run.greeting.gates
        else:
            verdict = verdict_from(event.tag, run) or Verdict("reject", ("no-verdict",))
            for_a_gate = event.miss != lib.NS_UNROUTED
        miss = "jam" if pocket is None else _MISSES.get(event.miss) if for_a_gate else None
        if miss:
            verdict = replace(verdict, grade="reject", reasons=(miss,), design=None, direction=None)
        if self.pockets and run is self.run:
            if flight:
                self.pockets.release(flight.pocket, flight.verdict)
            if pocket:
                self.pockets.landed(event.pocket, verdict)
            self.pace.finished(miss == "late")
        return Result(key, run.id, event.item, pocket, verdict, flight.snapshot if flight else None)

    def emptied(self, run: Run, pocket: int, who: str = "", key: Key | None = None) -> None:
        """`run` may be an earlier one, as a module learns of a new run only after its commit."""
        run = self.run or run
        if self.pockets:
            self.pockets.emptied(pocket)
        if pocket == self.greeting.gates:
            self.holds.discard("suspect")
        details = {"pocket": run.pockets[pocket]}
        self.records.append(Entry("emptied", run.batch, details, who, key=key))

    def on_committed(self, record: Record) -> None:
        if isinstance(record, Run):
            self._committed_run = record.id
        elif (key := getattr(record, "key", None)) and key.boot == self.greeting.boot:
            self.committed_event = key.event

    def wants_feed(self) -> bool:
        ready = self.run is not None and self.run.id == self._committed_run
        return ready and not self.holds and self.pockets is not None and not self.pockets.blocked

    def commands(self) -> tuple[Drive | Ack, ...]:
        """What the module should have been told by now. Sending it again is harmless."""
        boot, ack = self.greeting.boot, Ack(self.greeting.boot, self.committed_event)
        if not self.run or not self.pockets or self.run.id != self._committed_run:
            return (ack,)
        if self._feeding != (feeding := self.wants_feed()):
            self._feeding, self._serial = feeding, self._serial + 1
        lamps = self.pockets.lamps
        if "suspect" in self.holds and not self._flights:
            lamps |= 1 << self.pockets.reject
        moving = feeding and not (self.status and self.status.hopper_empty)
        speed = self.pace.pulses_per_s if moving else 0
        feed_until = self.pace.feed_until if feeding else 0
        return ack, Drive(boot, self.run.id, speed, feed_until, lamps, self._serial)

    @property
    def settled(self) -> bool:
        """Whether the belt is clear and will stay so, and every event is committed."""
        status = self.status
        if not status or status.busy or status.last_event != self.committed_event or self.records:
            return False
        heard = not self.run or status.serial == self._serial
        return status.hopper_empty or (heard and not self._feeding and not self.wants_feed())
