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
    title = f"Fed {summary.fed}, unaccounted {summary.unaccounted}, late {summary.late}"
    return Table(title, ("Pocket", "Notes", "Value"), rows)


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return amounts_text(value)
    return ", ".join(value) if isinstance(value, list) else "" if value is None else value


def _table(title: str, rows: Sequence[Mapping[str, Any]], newest: int = 0) -> Table:
    """Without the columns that are empty in every row."""
    if 0 < newest < len(rows):
        title, rows = f"{title}: the last {newest}. The other formats list all.", rows[-newest:]
    names = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    header = [name.replace("_", " ").capitalize() for name in names]
    return Table(title, header, [[_cell(row[name]) for name in names] for row in rows])


def _entry(entry: Mapping[str, Any]) -> dict[str, Any]:
    own = {name: entry[name] for name in ("time", "batch", "kind", "who", "why")}
    details = {name: value for name, value in entry.items() if name not in own}
    if isinstance(old := details.get("old"), dict):
        changed = {name: new for name, new in details["new"].items() if old.get(name) != new}
        details = {name: f"{old.get(name)} to {new}" for name, new in changed.items()}
    texts = (f"{name} {it if isinstance(it, str) else to_json(it)}" for name, it in details.items())
    return own | {"details": ", ".join(texts)}


def tables(report: Mapping[str, Any], newest: int = 0) -> list[Table]:
    """With `newest`, the lists that grow with the journal are cut to that many rows."""
    found = [
        summary_table(report["summary"]),
        _table("Batches", report["deposits"], newest),
        *(_table(f"By {keys.replace(',', ', ')}", rows) for keys, rows in report["by"].items()),
        _table("Unaccounted items", report["unaccounted"], newest),
        _table("Changes and entries by hand", list(map(_entry, report["entries"])), newest),
    ]
    if what_if := report.get("what_if"):
        counts = {"As sorted": what_if["unfit"], "With the other limits": what_if["would_be_unfit"]}
        notes = what_if["notes"]
        rows = [(name, unfit, f"{unfit / max(notes, 1):.1%}") for name, unfit in counts.items()]
        found.append(Table(f"What if: {notes} graded notes", ("", "Unfit", "Rate"), rows))
    return found


def remarks(report: Mapping[str, Any]) -> list[str]:
    found = list(map(_machine_remark, report["machines"]))
    return [*found, recount_remark(report["summary"])] if report["summary"].recount else found


def _machine_remark(machine: Mapping[str, Any]) -> str:
    kind = "Simulated module" if machine["simulated"] else "Module"
    faces = "both faces" if machine["faces"] == 2 else "one face"
    return (
        f"{kind} {machine['module']} saw {faces} of each note. "
        f"Its detectors: {', '.join(machine['detectors']) or 'none'}. "
        "Pictures don't authenticate a note."
    )


def recount_remark(summary: Summary) -> str:
    return f"These totals may be wrong. Recount by hand: {', '.join(summary.recount)}."


def flat(report: Mapping[str, Any]) -> tuple[list[str], list[list[object]]]:
    """The what-if, or else the one grouping with a column of plain numbers for each currency."""
    if what_if := report.get("what_if"):
        return list(what_if), [list(what_if.values())]
    (rows,) = report["by"].values()
    references = {deposit["batch"]: deposit["reference"] for deposit in report["deposits"]}
    currencies = sorted({currency for row in rows for currency in row["amount"]})

    def record(row: Mapping[str, Any]) -> dict[str, object]:
        batch = row.get("batch")
        return {
            **({"batch": batch, "reference": references.get(batch)} if batch else {}),
            **{name: cell for name, cell in row.items() if name != "amount"},
            **{f"amount_{currency}": row["amount"].get(currency, 0) for currency in currencies},
        }

    records = list(map(record, rows))
    return list(records[0]) if records else ["notes"], [list(own.values()) for own in records]
