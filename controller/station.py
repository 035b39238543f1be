"""The sorting loop: one thread that reads the module, inspects, routes and acknowledges.

While notes are on the belt it waits for nothing but the link.
"""

import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TextIO

from notesort.controller import batches, database, desk
from notesort.controller.capture import Recorder
from notesort.controller.control import ControlServer, Reply
from notesort.controller.journal import Journal
from notesort.controller.orders import NEED_CLEAR_BELT, GetStatus, Order, RecordScans
from notesort.controller.records import (
    BatchClosed,
    Deposit,
    Entered,
    Key,
    Record,
    Restarted,
    Result,
    Run,
    Snapshot,
)
from notesort.controller.settings import SortSettings
from notesort.controller.totals import Selection, summary
from notesort.controller.writer import Writer
from notesort.core import InputError, Inspector, Model, NotesortError, Verdict
from notesort.core.native import lib
from notesort.driver import Device, DeviceError, Scan, open_device
from notesort.driver.device import POLL_S, REPEAT_S
from notesort.driver.messages import Ack, Drive, Event, Refused, Status
from notesort.driver.speed import belt_speed
from notesort.models import DEMO_MODEL, load_model

PATIENCE_S = 15.0
"""Without `wait`, how long a lost link or a failing journal is tried before giving up."""
CONTROL_S = 0.04
PICTURE_BACKLOG_MAX = 100


@contextmanager
def open_sorter(
    device: str = "mock:",
    model: str | Path | Model | None = None,
    *,
    settings: SortSettings | None = None,
    journal: str | Path | None = None,
    calibration: str | Path | None = None,
    deposit: Deposit | None = None,
    control: str | Path | None = None,
    forget_unknown_run: bool = False,
    trace: TextIO | None = None,
) -> Iterator["Station"]:
    """A sorter that has recovered whatever an earlier one left, and is ready to feed."""
    settings, path = settings or SortSettings(), Path(journal) if journal else None
    loaded = model if isinstance(model, Model) or model is None else load_model(model)
    with ExitStack() as stack:
        server = stack.enter_context(closing(ControlServer(Path(control)))) if control else None
        module = stack.enter_context(open_device(device, calibration, trace=trace))
        if not module.greeting.simulated:
            if loaded is None:
                raise InputError(
                    "A real machine needs a model of real notes. Give --model; `notesort train` "
                    "makes one."
                )
            path = path or database.usual_journal()
        loaded = loaded or load_model(DEMO_MODEL)
        _check(module, loaded, settings)
        books = Journal(
            stack.enter_context(database.owned(path)), settings.pictures_mb if path else 0
        )
        station = stack.enter_context(
            closing(Station(module, loaded, settings, books, server, forget_unknown_run))
        )
        station.journal_path, station.model_name = (
            path,
            "" if isinstance(model, Model) else str(Path(model or DEMO_MODEL).absolute()),
        )
        station.open(deposit)
        yield station


def _check(device: Device, model: Model, settings: SortSettings) -> None:
    if model.method == "paper" and not device.greeting.simulated:
        raise InputError(
            "A --method paper model can't reject, so it may not sort on a real machine. Train a "
            "default one."
        )
    if not model.geometry.resembles(device.geometry):
        raise InputError(
            f"The model is for frames of {model.geometry}, but the module's are "
            f"{device.geometry}. Train one on its scans."
        )
    settings.mode_on(device.greeting.gates)
    settings.withdrawn_of(model.designs)
    if (speed := belt_speed(device.greeting, settings.rate)).pulses_per_s < 1:
        raise DeviceError(
            f"The belt can't run at all, because of {speed.limit}. Run `notesort doctor`."
        )


class Station:
    run: Run
    deposit: Deposit

    def __init__(
        self,
        device: Device,
        model: Model,
        settings: SortSettings,
        journal: Journal,
        control: ControlServer | None = None,
        forget_unknown_run: bool = False,
    ) -> None:
        self.device, self.model, self.settings = device, model, settings
        self.speed = belt_speed(device.greeting, settings.rate)
        self.journal_path: Path | None = None
        self.model_name = self.link_error = ""
        self.recorder: Recorder | None = None
        self.on_tick: list[Callable[[], None]] = []
        """Each is called many times a second, from the loop, and must not wait for anything."""
        self._journal, self._control, self._forget_unknown = journal, control, forget_unknown_run
        self._batch = 0
        self.summary = summary(journal.connection, Selection(0))
        self.sorter = batches.resumed(
            journal, device.greeting, self.speed.pulses_per_s, forget_unknown_run
        )
        self.writer = Writer(journal, self._count)
        self._stopping = self._waiting = False
        self._sent: tuple[Drive | Ack, ...] = ()
        self._sent_at = self._polled_at = 0.0
        self._troubled_at = time.monotonic()
        self._orders: deque[tuple[Order, Reply]] = deque()
        self._replies: list[Reply] = []
        self._results: dict[tuple[int, int], Result | None] = {}
        self._scan_times: deque[float] = deque(maxlen=50)

    def open(self, deposit: Deposit | None) -> None:
        """Replays the module's events into the journal, and begins a run."""
        while not (self.sorter.settled and not self.writer.backlog):
            self._step()
        self.change(deposit=deposit)
        self._results = dict(sorted(self._results.items()))

    def change(
        self,
        settings: SortSettings | None = None,
        model: Model | None = None,
        deposit: Deposit | None = None,
    ) -> None:
        """Begins a new run. The belt must be clear and the journal written."""
        settings, model, greeting = (
            settings or self.settings,
            model or self.model,
            self.device.greeting,
        )
        _check(self.device, model, settings)
        self.settings, self.model = settings, model
        self._inspector = Inspector(model, settings.limits, geometry=self.device.geometry)
        self._batch, self.deposit, records = batches.opening(self._journal, deposit)
        while not (run_id := secrets.randbits(32)) or self._journal.has_run(run_id):
            pass
        mode = settings.mode_on(greeting.gates)
        self.run = Run(
            run_id,
            self._batch,
            greeting,
            model.digest,
            model.designs,
            settings.mode,
            mode,
            settings.limits,
        )
        self.sorter.records += records
        self.sorter.begin(
            self.run,
            batches.pockets_for(self._journal, self.run),
            settings.withdrawn_of(model.designs),
        )

    def stop(self) -> None:
        """Has `results` stop the feeder, clear the belt and end. Signal handlers may call it."""
        self._stopping = True

    def results(self, wait: bool = False) -> Iterator[Result]:
        """Sorts, and yields each item once it is committed, in item order. Ends, closing the batch,
        when the hopper is empty, or with `wait` only on `stop`. A slow reader makes notes late."""
        self._waiting = wait
        while True:
            self._step()
            yield from self._ready_results()
            if self.sorter.settled and not self.writer.backlog and not self.link_error:
                if self._orders:
                    self._obey(*self._orders.popleft())
                elif not self.sorter.run:  # The module restarted.
                    self.change()
                elif self._stopping or (not wait and self.device.status.hopper_empty):
                    break
        self.sorter.records.append(BatchClosed(self._batch))
        while self.sorter.records or self.writer.backlog:
            self._exchange_records()
            self._check_patience()
        self.device.send(
            Ack(self.sorter.greeting.boot, self.sorter.committed_event),
            Drive(self.sorter.greeting.boot),
        )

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
        if (now := time.monotonic()) - self._polled_at > CONTROL_S:
            self._polled_at = now
            for order, reply in self._control.poll() if self._control and self._batch else ():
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
                        f"The module refused a command ({message}). Check it with `notesort "
                        "doctor --conformance`."
                    )
        if device.silent:
            raise DeviceError(f"{device.url} fell silent. Check its cable and power.")

    def _sort(self, scan: Scan) -> None:
        if not scan.item or not self.sorter.run:
            return
        inspected = scan.status == "ok" and not scan.detectors
        if inspected:
            verdict = self._inspector.inspect(*scan.frames)
        else:
            flags = {
                "suspect": scan.detectors & ~lib.NS_THICKNESS,
                "double": scan.detectors & lib.NS_THICKNESS,
                scan.status: scan.status != "ok",
            }
            verdict = Verdict(
                "reject", tuple(reason for reason, flagged in flags.items() if flagged)
            )
        if route := self.sorter.route(scan.item, verdict):
            self.device.send(route)
        # The route is on its way, so the rest can take its time.
        wants_picture = route and (
            route.pocket == self.run.greeting.gates or verdict.grade in ("unfit", "reject")
        )
        if (
            wants_picture
            and self.journal_path
            and len(scan.frames[0])
            and self.writer.backlog < PICTURE_BACKLOG_MAX
        ):
            geometry, centre_mm = self.device.geometry, self._inspector.centre_mm
            self.sorter.attach(
                scan.item,
                Snapshot(
                    scan.frames[0].copy(),
                    (geometry.pixel_mm, geometry.row_mm),
                    centre_mm if verdict.design else None,
                ),
            )
        self.device.health.watch(scan)
        self._scan_times.append(self.device.link.now())
        if self.recorder:
            self.recorder.add(scan)
        if scan.item == self.sorter.pace.last_item:
            self.sorter.pace.last_item = None
            self.hold("stopped", True)
            self.order(RecordScans())

    def _reconnect(self) -> None:
        if self.writer.backlog or self.sorter.records:  # The journal decides where events resume.
            return
        self.device.greet(timeout_s=0.5)
        if self.device.greeting.boot == self.sorter.greeting.boot:
            self.sorter.greeted_again()
        else:
            holds = self.sorter.holds
            self.sorter = batches.resumed(
                self._journal, self.device.greeting, self.speed.pulses_per_s, self._forget_unknown
            )
            self.sorter.holds = holds
        self.link_error, self._sent = "", ()

    def _exchange_records(self) -> None:
        sorter, writer = self.sorter, self.writer
        if sorter.records:
            writer.submit(sorter.records)
            sorter.records = []
        if writer.backlog and (self.link_error or not self.device.status.busy):
            writer.hurry(CONTROL_S)
        for record in writer.committed():
            sorter.on_committed(record)
            self._queue_result(record)
        while self._replies and not writer.backlog:
            self._replies.pop()(desk.status_of(self))

    def _count(self) -> None:
        self.summary = summary(self._journal.connection, Selection(self._batch))

    def _queue_result(self, record: Record) -> None:
        if isinstance(record, Entered | Result):
            self._results[record.key.boot, record.item] = (
                record if isinstance(record, Result) else None
            )
        elif isinstance(record, Restarted):
            lost = Verdict("reject", ("restart",))
            for (boot, item), result in self._results.items():
                self._results[boot, item] = result or Result(
                    Key(record.module, boot, 0), 0, item, None, lost
                )

    def _ready_results(self) -> Iterator[Result]:
        while self._results and (result := self._results[first := next(iter(self._results))]):
            del self._results[first]
            yield result

    def _check_patience(self) -> None:
        trouble = self.link_error or (
            self.writer.error and f"The journal can't be written: {self.writer.error}."
        )
        if not trouble:
            self._troubled_at = time.monotonic()
            return
        patience_s = 2 if self._stopping else math.inf if self._waiting else PATIENCE_S
        if time.monotonic() - self._troubled_at > patience_s:
            raise NotesortError(
                f"{trouble} The batch stays open: mend that, and sort again with the same journal "
                "to recover its count."
            )

    def order(self, order: Order, reply: Reply = lambda answer: None) -> None:
        """Carries out an operator's order now, or once the belt is clear if it needs that."""
        if isinstance(order, GetStatus):
            reply(desk.status_of(self))
        elif isinstance(order, NEED_CLEAR_BELT):
            self._orders.append((order, reply))
        else:
            self._obey(order, reply)

    def _obey(self, order: Order, reply: Reply) -> None:
        try:
            desk.obey(self, order)
        except NotesortError as error:
            reply({"error": str(error), "input": isinstance(error, InputError)})
        else:
            self._replies.append(reply)

    def hold(self, why: str, held: bool) -> None:
        """Stops the feeder for this reason, or lets it go on."""
        (self.sorter.holds.add if held else self.sorter.holds.discard)(why)

    @property
    def notes_per_minute(self) -> int:
        recent = [at for at in self._scan_times if at > self.device.link.now() - 3]
        return (
            round(60 * (len(recent) - 1) / (recent[-1] - recent[0]))
            if len(recent) > 2 and recent[-1] > recent[0]
            else 0
        )

    def close(self) -> None:
        self.writer.close()
        if self.recorder:
            self.recorder.close()
