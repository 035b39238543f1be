import signal
import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from notesort.core import Direction
from notesort.driver.mock.machine import Machine
from notesort.driver.mock.server import PtyPort, TcpPort, serve
from notesort.driver.mock.settings import FAULTS, settings_from
from notesort.tools.config import load_config
from notesort.tools.options import ConfigFile, pairs
from notesort.tools.terminal import on_interrupt

SIDES: dict[signal.Signals, Direction] = {signal.SIGUSR1: "A", signal.SIGUSR2: "C"}
"""These signals put a dozen notes of a new design in the hopper, front or back up."""


def run(
    link: Literal["tcp", "pty"] = "tcp",
    notes: Annotated[
        int | None, typer.Option(help="By default 200, or the deck once through.")
    ] = None,
    rate: Annotated[float | None, typer.Option(metavar="PER_MIN", help="By default 1,000.")] = None,
    seed: int = 0,
    deck: Annotated[
        Path | None, typer.Option(metavar="LABELS", help="Feed this table's pictures or frames.")
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND=CHANCE", help=f"Per note: {', '.join(FAULTS)}."),
    ] = None,
    first_gate_mm: Annotated[float | None, typer.Option(help="By default 250.")] = None,
    buffer_kib: Annotated[int | None, typer.Option(help="By default 1,024.")] = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a JSON line whenever an item lands.")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For tcp. By default, any free one.")
    ] = 0,
    option: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Any option of a mock: URL, like gates=4 or sensors=2.",
        ),
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Serve the simulated machine in real time until SIGTERM.

    The first line printed is its device URL."""
    load_config(config)
    named = {
        "notes": notes,
        "rate": rate,
        "seed": seed,
        "deck": deck and str(deck),
        "first_gate_mm": first_gate_mm,
        "buffer_kib": buffer_kib,
        "truth": truth and str(truth),
    }
    others = [pair for text in option or () for pair in pairs([text], "--set", "gates=4").items()]
    settings = settings_from([*named.items(), *(("fault", text) for text in fault or ()), *others])
    signal.pthread_sigmask(signal.SIG_BLOCK, SIDES)
    stopping = threading.Event()
    with closing(Machine(settings)) as machine, on_interrupt(stopping.set):
        machine.hopper.warm_up()
        server = TcpPort(port) if link == "tcp" else PtyPort()
        print(server.url, flush=True)

        def running() -> bool:
            while asked := signal.sigtimedwait(SIDES, 0):
                machine.hopper.add_new_design(SIDES[signal.Signals(asked.si_signo)])
                machine.report_levels()
            return not stopping.is_set()

        serve(machine, server, running)
