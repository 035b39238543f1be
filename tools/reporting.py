"""Lays a journal's report out as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from notesort.controller.totals import Summary
from notesort.core.files import to_json
from notesort.tools.documents import Table
from notesort.tools.terminal import amounts_text


def summary_table(summary: Summary) -> Table:
    rows = [
        (name, total.notes, amounts_text(total.value)) for name, total in summary.pockets.items()
    ]
    return Table(
        f"Fed {summary.fed}, unaccounted {summary.unaccounted}, late {summary.late}",
        ("Pocket", "Notes", "Value"),
        rows,
    )


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return amounts_text(value)
    return ", ".join(value) if isinstance(value, list) else "" if value is None else value


def _table(title: str, rows: Sequence[Mapping[str, Any]]) -> Table:
    """Without the columns that are empty in every row."""
    names = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    return Table(
        title,
        [name.replace("_", " ").capitalize() for name in names],
        [[_cell(row[name]) for name in names] for row in rows],
    )


def _entry(entry: Mapping[str, Any]) -> dict[str, Any]:
    own = {name: entry[name] for name in ("time", "batch", "kind", "who", "why")}
    details = {name: value for name, value in entry.items() if name not in own}
    if isinstance(details.get("old"), dict):
        changed = [name for name, new in details["new"].items() if details["old"].get(name) != new]
        details = {
            name: f"{details['old'].get(name)} to {details['new'][name]}" for name in changed
        }
    return own | {
        "details": ", ".join(
            f"{name} {value if isinstance(value, str) else to_json(value)}"
            for name, value in details.items()
        )
    }


def tables(report: Mapping[str, Any]) -> list[Table]:
    found = [summary_table(report["summary"]), _table("Batches", report["deposits"])]
    found += [_table(f"By {keys.replace(',', ', ')}", rows) for keys, rows in report["by"].items()]
    found += [
        _table("Unaccounted items", report["unaccounted"]),
        _table("Changes and entries by hand", [_entry(entry) for entry in report["entries"]]),
    ]
    if what_if := report.get("what_if"):
        rows = [
            (name, what_if[key], f"{what_if[key] / max(what_if['notes'], 1):.1%}")
            for name, key in (("As sorted", "unfit"), ("With the other limits", "would_be_unfit"))
        ]
        found.append(
            Table(f"What if: {what_if['notes']} graded notes", ("", "Unfit", "Rate"), rows)
        )
    return found


def remarks(report: Mapping[str, Any]) -> list[str]:
    found = [
        f"{'Simulated module' if machine['simulated'] else 'Module'} {machine['module']} saw "
        f"{('one face', 'both faces')[machine['faces'] - 1]} "
        f"of each note. Its detectors: {', '.join(machine['detectors']) or 'none'}. Pictures "
        "don't authenticate a note."
        for machine in report["machines"]
    ]
    return [*found, recount_remark(report["summary"])] if report["summary"].recount else found


def recount_remark(summary: Summary) -> str:
    return f"These totals may be wrong. Recount by hand: {', '.join(summary.recount)}."


def flat(report: Mapping[str, Any]) -> tuple[list[str], list[list[object]]]:
    """The what-if, or else the one grouping with a column of plain numbers for each currency's
    amount."""
    if what_if := report.get("what_if"):
        return list(what_if), [list(what_if.values())]
    (rows,) = report["by"].values()
    references = {deposit["batch"]: deposit["reference"] for deposit in report["deposits"]}
    currencies = sorted({currency for row in rows for currency in row["amount"]})
    records = [
        (
            {"batch": row["batch"], "reference": references.get(row["batch"])}
            if "batch" in row
            else {}
        )
        | {name: cell for name, cell in row.items() if name != "amount"}
        | {f"amount_{currency}": row["amount"].get(currency, 0) for currency in currencies}
        for row in rows
    ]
    return list(records[0]) if records else ["notes"], [list(record.values()) for record in records]
