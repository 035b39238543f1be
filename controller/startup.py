"""Puts a sorter together, with defaults that are safe on a real machine."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TextIO

from notesort.controller import database
from notesort.controller.checks import check_setup
from notesort.controller.control import ControlServer
from notesort.controller.journal import Journal
from notesort.controller.records import Deposit
from notesort.controller.settings import SortSettings
from notesort.controller.station import Station
from notesort.core import InputError, Model
from notesort.driver import open_device
from notesort.models import DEMO_MODEL, load_model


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
) -> Iterator[Station]:
    """A sorter that has recovered whatever an earlier one left, and is ready to feed."""
    settings = settings or SortSettings()
    journal_path = Path(journal) if journal else None
    if isinstance(model, Model):
        loaded, model_path = model, ""
    else:
        loaded, model_path = (
            load_model(model or DEMO_MODEL),
            str(Path(model or DEMO_MODEL).absolute()),
        )
    with ExitStack() as stack:
        server = stack.enter_context(closing(ControlServer(Path(control)))) if control else None
        module = stack.enter_context(open_device(device, calibration, trace=trace))
        if not module.greeting.simulated:
            if not model:
                raise InputError(
                    "A real machine needs a model of real notes. "
                    "Give --model; `notesort train` makes one."
                )
            journal_path = journal_path or database.usual_journal()
        check_setup(module, loaded, settings)
        connection = stack.enter_context(database.owned(journal_path))
        books = Journal(connection, journal_path, settings.pictures_mb)
        station = Station(module, loaded, model_path, settings, books, server, forget_unknown_run)
        stack.enter_context(closing(station)).open(deposit)
        yield station
