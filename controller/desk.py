"""Carries out the operator's orders, and says how things stand."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import asdict, replace

from notesort.controller import orders
from notesort.controller.capture import Recorder
from notesort.controller.records import Deposit, Entry
from notesort.controller.totals import amounts
from notesort.core import InputError, money
from notesort.core.native import lib
from notesort.driver.messages import Clear
from notesort.models import load_model

if TYPE_CHECKING:
    from notesort.controller.station import Station


def obey(station: "Station", order: orders.Order) -> None:
    """Orders in NEED_CLEAR_BELT get here only when it is, so they may take their time."""
    sorter, settings, pockets = station.sorter, station.settings, station.run.pockets

    def note(kind: str, details: dict[str, Any], why: str = "") -> None:
        sorter.records.append(Entry(kind, station.run.batch, details, order.who, why))

    def changed(what: str, old: object, new: object) -> None:
        note("change", {"what": what, "old": old, "new": new})

    if isinstance(order, orders.Empty | orders.Recount) and order.pocket not in pockets:
        raise InputError(f"There is no pocket {order.pocket!r}, only {', '.join(pockets)}.")
    if isinstance(order, orders.KeyIn | orders.Recount) and not order.who.strip():
        raise InputError("Say who is making this entry.")
    match order:
        case orders.Start():
            changed("feeder", "stopped" if sorter.holds else "started", "started")
            sorter.holds -= {"stopped", "suspect"}
        case orders.Stop():
            changed("feeder", "stopped" if sorter.holds else "started", "stopped")
            sorter.holds.add("stopped")
        case orders.Quit():
            station.stop()
        case orders.ClearJam():
            station.device.send(Clear(sorter.greeting.boot, sorter.taken_event))
            note("cleared", {})
        case orders.Empty():
            sorter.emptied(pockets.index(order.pocket), order.who)
        case orders.SetMode():
            new = {name: getattr(order, name) for name in ("mode", "value", "strap", "strap_value")}
            station.change(settings=replace(settings, **new))
            changed("mode", {name: getattr(settings, name) for name in new}, new)
        case orders.SetLimits():
            station.change(
                settings=replace(settings, limits=settings.limits.changed(order.limits, order.only))
            )
            changed("limits", asdict(settings.limits), asdict(station.settings.limits))
        case orders.OpenDeposit():
            declared = {currency.upper(): amount for currency, amount in order.declared.items()}
            station.change(deposit=Deposit(order.reference, order.who, declared))
        case orders.LoadModel():
            old = {"path": station.model_name, "digest": station.run.model}
            station.change(model=load_model(order.path))
            station.model_name = order.path
            changed("model", old, {"path": order.path, "digest": station.run.model})
        case orders.RecordScans():
            was, station.recorder = station.recorder, None
            if was:
                was.close()
            if order.folder:
                station.recorder = Recorder(station.device, Path(order.folder), order.labels)
            sorter.pace.last_item = sorter.pace.seen_item + order.notes if order.notes else None
            sorter.holds |= {"stopped"} if order.notes else set()
            changed("recording", str(was.folder) if was else "", order.folder)
        case orders.KeyIn():
            if money(order.value) <= 0 or not order.count:
                raise InputError("A keyed-in note needs a value above 0, and a count.")
            note(
                "key-in",
                {"currency": order.currency.upper(), "value": order.value, "count": order.count},
                order.why,
            )
        case orders.Recount():
            counted = station.summary.pockets.get(order.pocket)
            found = amounts(
                (currency.upper(), money(amount)) for currency, amount in order.value.items()
            )
            if counted and counted.value and order.notes and not found:
                raise InputError(f"Give the value that was found in {order.pocket!r} as well.")
            was_counted = msgspec.to_builtins(counted) or {"notes": 0, "value": {}}
            note(
                "recount",
                {
                    "pocket": order.pocket,
                    "notes": order.notes,
                    "value": found,
                    "counted": was_counted,
                },
                order.why,
            )


def _place_of(sensor: int, pockets: tuple[str, ...]) -> str:
    if 0 <= sensor - lib.NS_POCKET_SENSOR < len(pockets):
        return f"at the way into pocket {pockets[sensor - lib.NS_POCKET_SENSOR]!r}"
    return f"before gate {sensor + 1}" if sensor < len(pockets) else "near the hopper"


FAULT_KINDS = (
    "link",
    "jam",
    "journal",
    "recording",
    "suspect",
    "full",
    "recount",
    "slow",
    "sensor",
)


class Fault(msgspec.Struct):
    kind: str
    text: str
    """Where the trouble is, and what to do."""
    pockets: list[str] = []


def faults(station: "Station") -> Iterator[Fault]:
    """What stops the feeder or needs the operator."""
    sorter, pockets, status = station.sorter, station.run.pockets, station.sorter.status
    if station.link_error:
        yield Fault("link", f"{station.link_error} Trying again.")
    if status and status.jammed:
        place = _place_of(status.jam_sensor, pockets)
        yield Fault(
            "jam",
            f"Jam {place}. Take every note off the belt, put them back in the hopper, and confirm.",
        )
    if station.writer.error:
        yield Fault(
            "journal",
            f"The journal can't be written: {station.writer.error}. Free some disk space.",
        )
    if station.recorder and station.recorder.failure:
        yield Fault(
            "recording", f"{station.recorder.failure} Free some disk space, or stop recording."
        )
    if "suspect" in sorter.holds:
        yield Fault(
            "suspect", "A suspect note is in the reject pocket. Set it aside, then start again."
        )
    full = (status.full_pockets if status else 0) | (sorter.pockets.lamps if sorter.pockets else 0)
    for name in (name for number, name in enumerate(pockets) if full >> number & 1):
        yield Fault("full", f"Pocket {name!r} is full. Empty it.", [name])
    if recount := station.summary.recount:
        yield Fault(
            "recount", f"The count may be wrong. Recount by hand: {', '.join(recount)}.", recount
        )
    if sorter.pace.slowed:
        yield Fault(
            "slow",
            "Verdicts came too late, so the belt has slowed. Stop other programs on this computer.",
        )
    yield from (Fault("sensor", warning) for warning in station.device.health.warnings)


def status_of(station: "Station") -> dict[str, Any]:
    sorter, settings, greeting = station.sorter, station.settings, station.sorter.greeting
    status = sorter.status
    idle = status and status.hopper_empty and not status.busy and not status.jammed
    paused = not sorter.wants_feed() or not status or status.jammed or status.full_pockets
    return {
        "state": "stopped"
        if "stopped" in sorter.holds
        else "waiting"
        if idle
        else "paused"
        if paused
        else "sorting",
        "faults": list(faults(station)),
        "batch": station.run.batch,
        "deposit": station.deposit,
        "summary": station.summary,
        "pockets": station.run.pockets,
        "holding": sorter.pockets.holding() if sorter.pockets else {},
        "mode": {
            name: getattr(settings, name) for name in ("mode", "value", "strap", "strap_value")
        },
        "modes": list(settings.modes),
        "limits": settings.limits,
        "model": {
            "path": station.model_name,
            "digest": station.run.model,
            "designs": len(station.run.designs),
        },
        "notes_per_minute": station.notes_per_minute,
        "recording": station.recorder
        and {"folder": str(station.recorder.folder), "notes": station.recorder.recorded},
        "journal": station.journal_path and str(station.journal_path.resolve()),
        "machine": {
            "module": greeting.module,
            "simulated": greeting.simulated,
            "faces": greeting.sensors,
            "detectors": greeting.detector_names,
            "led": station.device.health.led,
            "dirt_mm": station.device.health.streaks_mm,
            "lost_packets": station.device.receiver.assembler.lost_packets,
        },
    }
