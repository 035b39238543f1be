import sys
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from notesort.controller import Deposit, Station, open_sorter
from notesort.controller.checks import cautions
from notesort.controller.control import usual_socket
from notesort.controller.rules import REJECT
from notesort.core import InputError, NotesortError
from notesort.core.files import to_json
from notesort.tools.config import checked, load_config
from notesort.tools.documents.reports import balance_remark, recount_remark, summary_table
from notesort.tools.narrator import Narrator
from notesort.tools.options import (
    AsJson,
    CalibrationFile,
    ConfigFile,
    DeviceUrl,
    JournalFile,
    ModelFile,
    Rate,
    SocketFile,
    TraceFile,
    open_trace,
    pairs,
)
from notesort.tools.service import Watchdog, take_priority
from notesort.tools.terminal import on_interrupt, print_table, say


def run(
    device: DeviceUrl = None,
    model: ModelFile = None,
    mode: Annotated[
        str | None,
        typer.Option(
            help="fitness (the default), count, single, denomination, face, orientation, "
            "series, atm, or one of your own."
        ),
    ] = None,
    value: Annotated[
        str | None, typer.Option(help="The value that the mode `single` takes.")
    ] = None,
    strap: Annotated[
        int | None, typer.Option(help="Pause when a pocket holds this many notes.")
    ] = None,
    strap_value: Annotated[
        str | None, typer.Option(help="Pause when a pocket holds this much.")
    ] = None,
    journal: JournalFile = None,
    deposit: Annotated[
        str | None, typer.Option(metavar="REFERENCE", help="Open this deposit, or go on with it.")
    ] = None,
    operator: Annotated[str, typer.Option(help="Who is sorting.")] = "",
    declared: Annotated[
        list[str] | None,
        typer.Option(metavar="CURRENCY=AMOUNT", help="What the deposit should hold."),
    ] = None,
    wait: Annotated[
        bool,
        typer.Option(
            "--wait", help="Stay for more notes, and take commands from `notesort control`."
        ),
    ] = False,
    stopped: Annotated[
        bool, typer.Option("--stopped", help="With --wait, feed nothing until told to start.")
    ] = False,
    socket: SocketFile = None,
    rate: Rate = None,
    calibration: CalibrationFile = None,
    forget_unknown_run: Annotated[
        bool,
        typer.Option(
            "--forget-unknown-run",
            help="Throw away counts that the module holds for another journal.",
        ),
    ] = False,
    trace: TraceFile = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Sort the notes in the hopper. With no options, the mock sorts specimen notes."""
    settings = load_config(
        config,
        device=device,
        model=model,
        mode=mode,
        value=value,
        strap=strap,
        strap_value=strap_value,
        journal=journal,
        socket=socket,
        rate=rate,
        calibration=calibration,
    )
    if stopped and not wait:
        raise InputError("--stopped needs --wait, or nothing could start the feeder.")
    if trace and settings.journal and trace.resolve() == Path(settings.journal).resolve():
        raise InputError("The trace and the journal need a file each.")
    amounts = pairs(declared, "--declared", "USD=1200")
    fields = {"reference": deposit or "", "operator": operator, "declared": amounts}
    rejects = Counter[str]()
    with ExitStack() as stack:
        station = stack.enter_context(
            open_sorter(
                settings.device or "mock:",
                settings.model,
                settings=settings.sorting,
                journal=settings.journal,
                calibration=settings.calibration,
                deposit=checked(fields, Deposit, "Bad deposit") if any(fields.values()) else None,
                control=(settings.socket or usual_socket()) if wait else None,
                forget_unknown_run=forget_unknown_run,
                trace=stack.enter_context(open_trace(trace)),
            )
        )
        stack.enter_context(on_interrupt(station.stop))
        _introduce(station)
        station.hold("stopped", stopped)
        narrator, watchdog = stack.enter_context(closing(Narrator(station, as_json))), Watchdog()
        station.on_tick += [narrator.tick, watchdog.feed]
        # An in-process mock never leaves the processor idle, so it would starve all else.
        if not station.device.url.lower().startswith(("mock:", "replay:")):
            take_priority()
        for result in station.results(wait):
            narrator.tell(result)
            rejects.update(result.verdict.reasons[-1:] if result.pocket == REJECT else ())
    if narrator.error:
        raise NotesortError(
            f"The output can't be written ({narrator.error.strerror}), "
            "so the batch was ended early."
        )
    if as_json:
        print(to_json({"summary": station.summary}))
    else:
        print_table(*summary_table(station.summary))
        if rejects:
            print("Rejected:", ", ".join(f"{count} {why}" for why, count in rejects.most_common()))
        if remark := balance_remark(station.balance):
            print(remark)
    if station.summary.recount:
        say(recount_remark(station.summary))
    sys.stdout.flush()


def _introduce(station: Station) -> None:
    greeting, speed = station.device.greeting, station.speed
    rate = f"{greeting.notes_per_minute(speed.pulses_per_s):,.0f} notes a minute"
    held = "" if speed.limit == "the setting" else f", held there by {speed.limit}"
    kind = "simulated module" if greeting.simulated else "module"
    say(f"Sorting on {kind} {greeting.module!r} in mode {station.settings.mode!r} at {rate}{held}.")
    if station.journal.path:
        say(f"Batch {station.run.batch} of the journal {station.journal.path}.")
    for caution in cautions(station.run, station.model):
        say(caution)
