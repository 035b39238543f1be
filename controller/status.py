"""How a running sorter stands, and what needs the operator."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from msgspec import Struct

from notesort.controller.sorter import Sorter
from notesort.core.native import lib

if TYPE_CHECKING:
    from notesort.controller.station import Station

FaultKind: TypeAlias = Literal[
    "link", "jam", "journal", "recording", "suspect", "full", "recount", "slow", "sensor"
]


class Fault(Struct):
    kind: FaultKind
    text: str
    """Where the trouble is, and what to do."""
    pockets: list[str] = []


def faults(station: "Station") -> Iterator[Fault]:
    sorter, pockets, status = station.sorter, station.run.pockets, station.sorter.status
    if station.link_error:
        yield Fault("link", f"{station.link_error} Trying again.")
    if status and status.jammed:
        remedy = "Take every note off the belt, put them back in the hopper, and confirm."
        yield Fault("jam", f"Jam {_place_of(status.jam_sensor, pockets)}. {remedy}")
    if error := station.writer.error:
        yield Fault("journal", f"The journal can't be written: {error}. Free some disk space.")
    if failure := station.recorder and station.recorder.failure:
        yield Fault("recording", f"{failure} Free some disk space, or stop recording.")
    if "suspect" in sorter.holds:
        remedy = "Set it aside, then start again."
        yield Fault("suspect", f"A suspect note is in the reject pocket. {remedy}")
    full = (status.full_pockets if status else 0) | (sorter.pockets.lamps if sorter.pockets else 0)
    for number, name in enumerate(pockets):
        if full >> number & 1:
            yield Fault("full", f"Pocket {name!r} is full. Empty it.", [name])
    if recount := station.summary.recount:
        remedy = f"Recount by hand: {', '.join(recount)}."
        yield Fault("recount", f"The count may be wrong. {remedy}", recount)
    if sorter.pace.slowed:
        remedy = "Stop other programs on this computer."
        yield Fault("slow", f"Verdicts came too late, so the belt has slowed. {remedy}")
    for warning in station.device.health.warnings:
        yield Fault("sensor", warning)


def _place_of(sensor: int, pockets: tuple[str, ...]) -> str:
    if 0 <= sensor - lib.NS_POCKET_SENSOR < len(pockets):
        return f"at the way into pocket {pockets[sensor - lib.NS_POCKET_SENSOR]!r}"
    return f"before gate {sensor + 1}" if sensor < len(pockets) else "near the hopper"


def _state_of(sorter: Sorter) -> str:
    status = sorter.status
    if "stopped" in sorter.holds:
        return "stopped"
    if not status or status.jammed:
        return "paused"
    if status.hopper_empty and not status.busy:
        return "waiting"
    return "sorting" if sorter.wants_feed() and not status.full_pockets else "paused"


def status_of(station: "Station") -> dict[str, Any]:
    sorter, settings, run = station.sorter, station.settings, station.run
    device, recorder, journal = station.device, station.recorder, station.journal.path
    return {
        "state": _state_of(sorter),
        "faults": list(faults(station)),
        "batch": run.batch,
        "deposit": station.deposit,
        "summary": station.summary,
        "balance": station.balance,
        "pockets": run.pockets,
        "holding": sorter.pockets.holding() if sorter.pockets else {},
        "mode": settings.mode_choice,
        "modes": list(settings.modes),
        "limits": settings.limits,
        "model": {"path": station.model_path, "digest": run.model, "designs": len(run.designs)},
        "notes_per_minute": station.rate.read(),
        "recording": recorder and {"folder": str(recorder.folder), "notes": recorder.recorded},
        "journal": journal and str(journal.resolve()),
        "machine": {
            **device.greeting.description,
            "led": device.health.led,
            "dirt_mm": device.health.streaks_mm,
            "lost_packets": device.receiver.assembler.lost_packets,
        },
    }
