"""How fast the belt may run."""

from typing import NamedTuple

from notesort.core.native import ffi, lib
from notesort.driver.errors import DeviceError
from notesort.driver.messages import Greeting

LINK_HEADROOM = 0.9
HOST_LATENCY_S = 0.008
"""Allowed from a note's last row until its route is back, and between two reads."""
GATE_MARGIN_PULSES = 10


class Speed(NamedTuple):
    pulses_per_s: int
    limit: str
    """What holds it there."""


def belt_speed(greeting: Greeting, notes_per_minute: float | None = None) -> Speed:
    """The wanted speed, or else the module's usual one, held to what loses no row and no route."""
    pulse_bytes = greeting.sensors * (
        greeting.row_pixels + ffi.sizeof("ns_row") + lib.NS_FRAMING_BYTES
    )
    wanted = notes_per_minute * greeting.pitch / 60 if notes_per_minute else greeting.pulses_per_s
    limits = {
        "the setting": wanted,
        "the module's top speed": greeting.top_pulses_per_s,
        "the module's buffer": greeting.buffer_bytes / pulse_bytes / HOST_LATENCY_S,
    }
    if greeting.link_bytes_per_s:
        limits["the link"] = LINK_HEADROOM * greeting.link_bytes_per_s / pulse_bytes
    if greeting.gates:
        swing_pulses = greeting.gate_lead - GATE_MARGIN_PULSES
        limits["the gates' time"] = swing_pulses / (1.125 * max(greeting.gate_us, 1) / 1e6)
        limits["the first gate's distance"] = (
            greeting.gate_at[0] - greeting.gate_lead - greeting.frame_rows
        ) / HOST_LATENCY_S
    limit = min(limits, key=limits.__getitem__)
    if limits[limit] < 1:
        raise DeviceError(f"The belt can't run at all, because of {limit}. Check the greeting.")
    return Speed(round(limits[limit]), limit)
