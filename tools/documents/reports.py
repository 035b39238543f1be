"""Lays a journal's report out as tables."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

from msgspec.structs import asdict

from notesort.controller.balance import Balance
from notesort.controller.totals import Summary
from notesort.tools.documents import Table
from notesort.tools.terminal import amounts_text


def summary_table(summary: Summary) -> Table:
    rows = [
        (name, total.notes, amounts_text(total.value)) for name, total in summary.pockets.items()
    ]
    on_belt = f"on the belt {summary.on_belt}, " if summary.on_belt else ""
    lost = summary.unaccounted - summary.on_belt
    title = f"Fed {summary.fed}, {on_belt}unaccounted {lost}, late {summary.late}"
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


def _text(value: object) -> str:
    if isinstance(value, dict):
        return f"({', '.join(f'{name} {_text(part)}' for name, part in value.items())})"
    return "none" if value in (None, "") else str(value)


def _entry(entry: Mapping[str, Any]) -> dict[str, Any]:
    match entry:
        case {"kind": "change", "old": dict(old), "new": dict(new)}:
            changed = [name for name in new if old.get(name) != new[name]]
            text = ", ".join(f"{n}: {_text(old.get(n))} to {_text(new[n])}" for n in changed)
        case {"kind": "change", "what": what, "old": old, "new": new}:
            text = f"{what}: {_text(old)} to {_text(new)}"
        case {"kind": "key-in"}:
            text = "{count} x {currency} {value}".format_map(entry)
        case {"kind": "recount", "counted": counted}:
            found, before = (
                f"{own['notes']} notes {_text(own['value'])}" for own in (entry, counted)
            )
            text = f"{entry['pocket']}: found {found}, had counted {before}"
        case _:
            text = "an event of item {item} in another journal's run".format_map(entry)
    return {name: entry[name] for name in ("time", "batch", "kind", "who", "why")} | {
        "details": text
    }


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
        f"{kind} {machine['module']} saw {faces} of each note. Its detectors: "
        f"{', '.join(machine['detectors']) or 'none'}. Pictures don't authenticate a note."
    )


def balance_remark(balance: Balance) -> str:
    """Empty if the pockets' totals say it all."""
    if not (balance.keyed_in or balance.recount_correction or balance.declared):
        return ""
    sums = {
        name.replace("_", " ").capitalize(): own for name, own in asdict(balance).items() if own
    }
    return " ".join(f"{name}: {amounts_text(own)}." for name, own in sums.items())


def recount_remark(summary: Summary) -> str:
    return f"These totals may be wrong. Recount by hand: {', '.join(summary.recount)}."


def flat(
    report: Mapping[str, Any], references: Mapping[int, str]
) -> tuple[list[str], Iterable[list[object]]]:
    """The what-if, or else the one grouping and a row for each entry by hand, so that a
    currency's column adds up to the deposits' totals."""
    if what_if := report.get("what_if"):
        return list(what_if), [list(what_if.values())]
    (grouped,) = report["by"].values()
    keys = [
        name for name in (grouped[0] if grouped else ["batch"]) if name not in ("notes", "amount")
    ]
    rows = [row | {"source": "counted"} for row in grouped]
    for adjustment in report["adjustments"]:
        currency = next(iter(adjustment.amount)) if adjustment.value else None
        rows.append(asdict(adjustment) | {"source": adjustment.kind, "currency": currency})
    if "batch" in keys:
        for row in rows:
            row["reference"] = references.get(row["batch"])
        keys.insert(keys.index("batch") + 1, "reference")
    keys += ["source", "notes"]
    currencies = sorted({currency for row in rows for currency in row["amount"]})
    cells = ([*map(row.get, keys), *map(row["amount"].get, currencies, repeat(0))] for row in rows)
    return [*keys, *(f"amount_{currency}" for currency in currencies)], cells
