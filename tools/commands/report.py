import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from notesort.controller import database
from notesort.controller.regrading import what_if
from notesort.controller.report import GROUP_KEYS, GroupKey, Period, batch_named, references, report
from notesort.controller.totals import Selection
from notesort.core import InputError, Limits
from notesort.core.files import to_json
from notesort.tools.config import checked, load_config
from notesort.tools.documents import print_tables, reports, to_html, write_csv
from notesort.tools.options import AsJson, ConfigFile, JournalFile, pairs
from notesort.tools.terminal import plain

USUAL: list[tuple[GroupKey, ...]] = [("period",), ("value",), ("grade",), ("reason",)]
USUAL_CSV: list[tuple[GroupKey, ...]] = [("batch", "pocket", "value")]
TEXT_ROWS = 50
LISTED = {"text": TEXT_ROWS + 1, "csv": 0, "json": -1, "html": -1}
"""How many deposits each format needs. One more than it shows tells a table that it is cut."""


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
        list[str] | None,
        typer.Option(metavar="KEY", help=f"Group by any of {', '.join(GROUP_KEYS)}."),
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
    groupings = [_keys(by)] if by else USUAL_CSV if output_format == "csv" else USUAL
    texts = pairs(other_limits, "--what-if", "soil=0.08")
    changes = checked(texts, dict[str, float], "--what-if", strict=False)
    Limits().changed(changes)
    path = Path(load_config(config, journal=journal).journal or database.usual_journal())
    with database.reading(path) as books:
        batch = batch if deposit is None else batch_named(books, deposit)
        selection = Selection(batch, _time(since), _time(until))
        found = report(books, selection, groupings, period, LISTED[output_format])
        deposit_names = references(books) if output_format == "csv" else {}
        if batch and not found["machines"]:
            raise InputError(f"The journal has no batch {batch}.")
        if changes:
            found["what_if"] = what_if(books, selection, lambda limits: limits.changed(changes))
    if output_format == "json":
        print(to_json(found))
    elif output_format == "html":
        print(to_html("notesort report", reports.remarks(found), reports.tables(found)))
    elif output_format == "csv":
        write_csv(sys.stdout, *reports.flat(found, deposit_names))
    else:
        print_tables(reports.tables(found, TEXT_ROWS))
        print(*map(plain, reports.remarks(found)), sep="\n")


def _keys(texts: list[str]) -> tuple[GroupKey, ...]:
    keys = [key.strip() for text in texts for key in text.split(",")]
    if unknown := set(keys).difference(GROUP_KEYS):
        raise InputError(f"--by takes {', '.join(GROUP_KEYS)}, not {min(unknown)!r}.")
    return checked(keys, tuple[GroupKey, ...], "--by")


def _time(text: str | None) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp() if text else None
    except ValueError:
        raise InputError(
            f"{text!r} is not a time. Write it like 2027-01-31 or 2027-01-31T08:00."
        ) from None
