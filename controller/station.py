"""The sorting loop: one thread that reads the module, inspects, routes and acknowledges.

While notes are on the belt it waits for nothing but the link.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator

from notesort.controller import batches, desk
from notesort.controller.balance import balance
from notesort.controller.capture import Recorder
from notesort.controller.checks import check_setup
from notesort.controller.control import ControlServer, Reply
from notesort.controller.journal import Journal
from notesort.controller.judge import Judge
from notesort.controller.lineup import Lineup
from notesort.controller.orders import NEED_CLEAR_BELT, GetStatus, Order, RecordScans
from notesort.controller.pace import RateMeter
from notesort.controller.records import BatchClosed, Deposit, Result, Run
from notesort.controller.settings import SortSettings
from notesort.controller.sorter import Sorter
from notesort.controller.status import status_of
from notesort.controller.totals import Selection, summary, tallies
from notesort.controller.writer import Writer
from notesort.core import InputError, Model, NotesortError
from notesort.driver import Device, DeviceError, Scan
from notesort.driver.device import POLL_S, REPEAT_S
from notesort.driver.messages import Ack, Drive, Event, Refused, Status
from notesort.driver.speed import belt_speed

PATIENCE_S = 15.0
"""Without `wait`, how long a lost link or a failing journal is tried before giving up."""
TICK_S = 0.04
PICTURE_BACKLOG_MAX = 100


class Station:
    """`open_sorter` makes one."""

    run: Run

    def __init__(
        self,
        device: Device,
        model: Model,
        model_path: str,
        settings: SortSettings,
        journal: Journal,
        control: ControlServer | None,
        forget_unknown_run: bool,
    ) -> None:
        self.device, self.settings, self.journal = device, settings, journal
        self.model, self.model_path = model, model_path
        self.speed = belt_speed(device.greeting, settings.rate)
        self.rate = RateMeter(device.link.now)
        self.link_error = ""
        self.recorder: Recorder | None = None
        self.on_tick: list[Callable[[], None]] = []
        """Each is called many times a second, from the loop, and must not wait for anything."""
        self._control, self._forget_unknown = control, forget_unknown_run
        self._batch, self.deposit = 0, Deposit()
        self._count()
        self.sorter = self._resumed()
        self.writer = Writer(journal, self._count)
        self._lineup = Lineup()
        self._stopping = self._waiting = False
        self._sent: tuple[Drive | Ack, ...] = ()
        self._sent_at = self._ticked_at = 0.0
        self._healthy_at = time.monotonic()
        self._orders: deque[tuple[Order, Reply]] = deque()
        self._replies: list[Reply] = []

    def open(self, deposit: Deposit | None) -> None:
        """Replays the module's events into the journal, and begins a run."""
        while not self.sorter.settled or self.writer.backlog:
            self._step()
        self.change(deposit=deposit)
        self._lineup.sort_recovered()

    def change(
        self,
        settings: SortSettings | None = None,
        model: Model | None = None,
        deposit: Deposit | None = None,
        batch: int | None = None,
    ) -> None:
        """Begins a new run. The belt must be clear and the journal written."""
        settings, model = settings or self.settings, model or self.model
        check_setup(self.device, model, settings)
        database = self.journal.connection
        self._batch, self.deposit, records = batches.opening(database, deposit, batch)
        self.settings, self.model = settings, model
        self._judge = Judge(model, settings.limits, self.device.geometry)
        self.run = batches.new_run(database, self._batch, self.device.greeting, model, settings)
        self.sorter.records += records
        pockets = batches.pockets_for(database, self.run)
        self.sorter.begin(self.run, pockets, settings.withdrawn_of(model.designs))

    def results(self, wait: bool = False) -> Iterator[Result]:
        """Sorts, and yields each item once it is committed, in item order.

        It closes the batch and ends when the hopper is empty, or with `wait` only on `stop`.
        A slow reader makes notes late.
        """
        self._waiting = wait
        while True:
            self._step()
            yield from self._lineup.ready()
            if self.sorter.settled and not self.writer.backlog and not self.link_error:
                if not self.sorter.run:  # The module restarted.
                    self.change()
                elif self._orders:
                    self._obey(*self._orders.popleft())
                elif self._stopping or (not wait and self.device.status.hopper_empty):
                    break
        self.sorter.records.append(BatchClosed(self._batch))
        while self.sorter.records or self.writer.backlog:
            self._exchange_records()
            self._check_patience()
        boot = self.sorter.greeting.boot
        self.device.send(Ack(boot, self.sorter.committed_event), Drive(boot))

    def order(self, order: Order, reply: Reply = lambda answer: None) -> None:
        """Carries out an operator's order now, or once the belt is clear if it needs that."""
        if isinstance(order, GetStatus):
            reply(status_of(self))
        elif isinstance(order, NEED_CLEAR_BELT):
            self._orders.append((order, reply))
        else:
            self._obey(order, reply)

    def hold(self, why: str, held: bool) -> None:
        """Stops the feeder for this reason, or lets it go on."""
        (self.sorter.holds.add if held else self.sorter.holds.discard)(why)

    def stop(self) -> None:
        """Has `results` stop the feeder, clear the belt and end. Signal handlers may call it."""
        self._stopping = True

    def close(self) -> None:
        self.writer.close()
        if self.recorder:
            self.recorder.close()

    def _step(self) -> None:
        try:
            if self.link_error:
                self._reconnect()
            else:
                self._instruct()
                self._listen()
        except DeviceError as error:
            self.link_error = str(error)
            time.sleep(0.05 if self.device.link_lost else 0)
        self._exchange_records()
        self._check_patience()
        if (now := time.monotonic()) - self._ticked_at > TICK_S:
            self._ticked_at = now
            if self._control and self._batch:
                for order, reply in self._control.poll():
                    self.order(order, reply)
            for tick in self.on_tick:
                tick()

    def _instruct(self) -> None:
        self.hold("ending", self._stopping)
        self.hold("change", bool(self._orders))
        self.hold("journal", self.writer.error is not None)
        self.hold("recording", self.recorder is not None and not self.recorder.keeping_up)
        commands, now = self.sorter.commands(), self.device.link.now()
        if commands != self._sent or now - self._sent_at > REPEAT_S:
            self.device.send(*commands)
            self._sent, self._sent_at = commands, now

    def _listen(self) -> None:
        """Until something other than rows has come, or it is time to see to other things."""
        device, sorter, heard = self.device, self.sorter, False
        until = device.link.now() + POLL_S
        while not heard and device.link.now() < until:
            for message in device.poll():
                heard = True
                if isinstance(message, Scan):
                    self._sort(message)
                elif message.boot != sorter.greeting.boot:
                    raise DeviceError("The module restarted.")
                elif isinstance(message, Event):
                    sorter.on_event(message)
                elif isinstance(message, Status):
                    sorter.on_status(message)
                elif isinstance(message, Refused):
                    raise NotesortError(
                        f"The module refused a command ({message}). "
                        "Check it with `notesort doctor --conformance`."
                    )
        device.check_alive()

    def _sort(self, scan: Scan) -> None:
        sorter = self.sorter
        if not scan.item or not sorter.run:
            return
        verdict = self._judge.verdict_on(scan)
        if route := sorter.route(scan.item, verdict):
            self.device.send(route)
            # The route is on its way, so the rest can take its time.
            refused = route.pocket == sorter.greeting.gates or verdict.grade in ("unfit", "reject")
            has_room = self.journal.keeps_pictures and self.writer.backlog < PICTURE_BACKLOG_MAX
            if refused and has_room and len(scan.frames[0]) > 1:
                sorter.attach(scan.item, self._judge.snapshot(scan, verdict))
        self.device.health.watch(scan)
        self.rate.count()
        if self.recorder:
            self.recorder.add(scan)
        if scan.item == sorter.pace.last_item:
            sorter.pace.last_item = None
            self.hold("stopped", True)
            self.order(RecordScans())

    def _resumed(self) -> Sorter:
        greeting, speed = self.device.greeting, self.speed.pulses_per_s
        return batches.resumed(self.journal.connection, greeting, speed, self._forget_unknown)

    def _reconnect(self) -> None:
        if self.writer.backlog or self.sorter.records:  # The journal decides where events resume.
            return
        self.device.greet(timeout_s=0.5)
        if self.device.greeting.boot == self.sorter.greeting.boot:
            self.sorter.greeted_again()
        else:
            holds, self.sorter = self.sorter.holds, self._resumed()
            self.sorter.holds = holds
        self.link_error, self._sent = "", ()

    def _exchange_records(self) -> None:
        sorter, writer = self.sorter, self.writer
        if sorter.records:
            writer.submit(sorter.records)
            sorter.records = []
        if writer.backlog and (self.link_error or not self.device.status.busy):
            writer.hurry(TICK_S)
        for record in writer.committed():
            sorter.on_committed(record)
            self._lineup.add(record)
        while self._replies and not writer.backlog:
            self._replies.pop()(status_of(self))

    def _count(self) -> None:
        database, batch = self.journal.connection, Selection(self._batch)
        rows = tallies(database, batch)
        self.summary = summary(database, batch, rows)
        self.balance = balance(database, self._batch, rows, self.deposit.declared)

    def _check_patience(self) -> None:
        if not self.link_error and not self.writer.error:
            self._healthy_at = time.monotonic()
            return
        patience_s = 2 if self._stopping else math.inf if self._waiting else PATIENCE_S
        if time.monotonic() - self._healthy_at > patience_s:
            trouble = self.link_error or f"The journal can't be written: {self.writer.error}."
            raise NotesortError(
                f"{trouble} The batch stays open: "
                "mend that, and sort again with the same journal to recover its count."
            )

    def _obey(self, order: Order, reply: Reply) -> None:
        try:
            desk.obey(self, order)
        except NotesortError as error:
            reply({"error": str(error), "input": isinstance(error, InputError)})
        else:
            self._replies.append(reply)
