"""Carries out the operator's orders, and journals each."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from notesort.controller import orders
from notesort.controller.balance import adjustments
from notesort.controller.capture import Recorder
from notesort.controller.records import Deposit, Entry
from notesort.controller.totals import PocketTotal, Selection, Summary, amounts
from notesort.core import InputError, currency_code, money
from notesort.driver.messages import Clear
from notesort.models import load_model

if TYPE_CHECKING:
    from notesort.controller.station import Station


def obey(station: "Station", order: orders.Order) -> None:
    """Orders in NEED_CLEAR_BELT get here only when it is, so they may take their time."""
    sorter, settings, pockets = station.sorter, station.settings, station.run.pockets
    feeder = "stopped" if sorter.holds else "started"

    def note(kind: str, details: dict[str, Any], why: str = "") -> None:
        sorter.records.append(Entry(kind, station.run.batch, details, order.who, why))

    def changed(what: str, old: object, new: object) -> None:
        note("change", {"what": what, "old": old, "new": new})

    if isinstance(order, orders.KeyIn | orders.Recount) and not order.who.strip():
        raise InputError("Say who is making this entry.")
    match order:
        case orders.Start():
            sorter.holds -= {"stopped", "suspect"}
            changed("feeder", feeder, "started")
        case orders.Stop():
            sorter.holds.add("stopped")
            changed("feeder", feeder, "stopped")
        case orders.Quit():
            station.stop()
        case orders.ClearJam():
            station.device.send(Clear(sorter.greeting.boot, sorter.taken_event))
            note("cleared", {})
        case orders.Empty():
            _check_pocket(order.pocket, pockets)
            sorter.emptied(station.run, pockets.index(order.pocket), order.who)
        case orders.SetMode():
            choice = {name: getattr(order, name) for name in settings.mode_choice}
            station.change(settings=replace(settings, **choice))
            changed("mode", settings.mode_choice, choice)
        case orders.SetLimits():
            limits = settings.limits.changed(order.limits, order.only)
            for scope in limits.only.keys() - settings.limits.only.keys():
                if not any(scope in design.names for design in station.run.designs):
                    raise InputError(f"The model has no design of {scope}.")
            station.change(settings=replace(settings, limits=limits))
            changed("limits", asdict(settings.limits), asdict(limits))
        case orders.OpenDeposit():
            station.change(
                deposit=Deposit(order.reference, order.who, order.declared), batch=order.batch
            )
        case orders.LoadModel():
            old = {"path": station.model_path, "digest": station.run.model}
            station.change(model=load_model(order.path))
            station.model_path = order.path
            changed("model", old, {"path": order.path, "digest": station.run.model})
        case orders.RecordScans():
            old_folder = str(station.recorder.folder) if station.recorder else ""
            _record(station, order)
            changed("recording", old_folder, order.folder)
        case orders.KeyIn():
            note("key-in", _keyed_in(station, order), order.why)
        case orders.Recount():
            note("recount", _recounted(station.summary, order), order.why)


def _record(station: "Station", order: orders.RecordScans) -> None:
    if station.recorder:
        station.recorder.close()
    station.recorder = station.sorter.pace.last_item = None
    if order.folder:
        station.recorder = Recorder(station.device, Path(order.folder), order.labels)
    if order.notes:
        station.sorter.pace.last_item = station.sorter.pace.seen_item + order.notes
        station.hold("stopped", True)


def _check_pocket(name: str, pockets: Collection[str]) -> None:
    if name not in pockets:
        raise InputError(f"There is no pocket {name!r}, only {', '.join(pockets)}.")


def _keyed_in(station: "Station", order: orders.KeyIn) -> dict[str, Any]:
    """Any value may be keyed in, as it may have been rejected for being untaught."""
    currency, value = currency_code(order.currency), money(order.value)
    if value <= 0 or not order.count:
        raise InputError("A keyed-in note needs a value above 0, and a count.")
    earlier = adjustments(station.journal.connection, Selection(station.run.batch))
    keyed = sum(one.notes for one in earlier if one.value == value and currency in one.amount)
    if keyed + order.count < 0:
        raise InputError(f"Only {keyed} of {currency} {value} can be taken back in this deposit.")
    return {"currency": currency, "value": order.value, "count": order.count}


def _recounted(totals: Summary, order: orders.Recount) -> dict[str, Any]:
    """The pocket may be one of an earlier mode."""
    _check_pocket(order.pocket, dict.fromkeys([*totals.pockets, *totals.recount]))
    if not totals.fed and not totals.recount:
        raise InputError("This deposit has had no notes. Open the one to recount again first.")
    counted = totals.pockets.get(order.pocket, PocketTotal())
    found = amounts((currency_code(name), money(amount)) for name, amount in order.value.items())
    if any(amount < 0 for amount in found.values()):
        raise InputError("A recounted value must be 0 or more.")
    if counted.value and order.notes and not found:
        raise InputError(f"Give the value that was found in {order.pocket!r} as well.")
    return {"pocket": order.pocket, "notes": order.notes, "value": found, "counted": counted}
