import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from notesort.controller import database
from notesort.controller.report import KEYS, Key, Period, batch_named, report, what_if
from notesort.controller.totals import Selection
from notesort.core import InputError, Limits
from notesort.core.files import to_json
from notesort.tools import reporting
from notesort.tools.config import AsJson, ConfigFile, JournalFile, checked, load_config, pairs
from notesort.tools.documents import print_tables, to_html, write_csv
from notesort.tools.terminal import plain

USUAL: list[tuple[Key, ...]] = [("period",), ("value",), ("grade",), ("reason",)]
USUAL_CSV: tuple[Key, ...] = ("batch", "pocket", "value", "grade", "reason")


def run(
    journal: JournalFile = None,
    output_format: Annotated[
        Literal["text", "json", "csv", "html"], typer.Option("--format")
    ] = "text",
    batch: Annotated[int | None, typer.Option(min=1, max=1 << 62, help="Only this batch.")] = None,
    deposit: Annotated[
        str | None, typer.Option(metavar="REFERENCE", help="Only this deposit.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="From this local time, like 2027-01-31 or 2027-01-31T08:00."
        ),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Before this time.")] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help=f"Group by any of {', '.join(KEYS)}.")
    ] = None,
    period: Period = "day",
    other_limits: Annotated[
        list[str] | None,
        typer.Option(
            "--what-if", metavar="LIMIT=NUMBER", help="Regrade past notes, as with soil=0.08."
        ),
    ] = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Give totals from a journal. It is safe while a sorter is writing it."""
    output_format = "json" if as_json else output_format
    keys = tuple(key.strip() for text in by or () for key in text.split(","))
    if unknown := set(keys).difference(KEYS):
        raise InputError(f"--by takes {', '.join(KEYS)}, not {min(unknown)!r}.")
    groupings = (
        [checked(keys, tuple[Key, ...], "--by")]
        if keys
        else [USUAL_CSV]
        if output_format == "csv"
        else USUAL
    )
    changes = checked(
        pairs(other_limits, "--what-if", "soil=0.08"), dict[str, float], "--what-if", strict=False
    )
    Limits().changed(changes)
    with database.reading(
        Path(load_config(config, journal=journal).journal or database.usual_journal())
    ) as books:
        selection = Selection(
            batch if deposit is None else batch_named(books, deposit), _time(since), _time(until)
        )
        found = report(books, selection, groupings, period)
        if batch and not found["machines"]:
            raise InputError(f"The journal has no batch {batch}.")
        if changes:
            found["what_if"] = what_if(books, selection, lambda limits: limits.changed(changes))
    if output_format == "json":
        print(to_json(found))
    elif output_format == "html":
        print(to_html("notesort report", reporting.remarks(found), reporting.tables(found)))
    elif output_format == "csv":
        write_csv(sys.stdout, *reporting.flat(found))
    else:
        print_tables(reporting.tables(found))
        print(*map(plain, reporting.remarks(found)), sep="\n")


def _time(text: str | None) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp() if text else None
    except ValueError:
        raise InputError(
            f"{text!r} is not a time. Write it like 2027-01-31 or 2027-01-31T08:00."
        ) from None
