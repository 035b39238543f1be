"""Tables, as text, CSV and self-contained HTML. What users typed stays text in all three."""

import base64
import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from notesort.tools.terminal import print_table


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Picture(NamedTuple):
    caption: str
    data: bytes
    kind: str = "png"

    @property
    def url(self) -> str:
        return f"data:image/{self.kind};base64,{base64.b64encode(self.data).decode()}"


def print_tables(tables: Iterable[Table]) -> None:
    for table in tables:
        if table.rows:
            print_table(*table)


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(file)
    writer.writerow(header)
    writer.writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def to_html(
    title: str,
    remarks: Sequence[str],
    tables: Sequence[Table],
    galleries: Mapping[str, Sequence[Picture]] | None = None,
) -> str:
    from jinja2 import Template  # It would slow the start of every other format.

    text = Path(__file__).with_name("page.html").read_text()
    fields = {"title": title, "remarks": remarks, "tables": tables, "galleries": galleries or {}}
    return str(Template(text, autoescape=True, trim_blocks=True).render(fields))
