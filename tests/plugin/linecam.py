"""An example of an outside package that adds a module with a protocol of its own.

It registers this in its pyproject.toml, and is then reached as `linecam:COMMAND`:

    [project.entry-points."notesort.links"]
    linecam = "linecam:open_linecam"

The link runs notesort's module core on the host, and turns the core's needs into the device's own
commands. This device takes lines of text, and its belt steps one row at a time:

    STEP     replies with a byte of sensor bits, then a corrected row of 1584 pixels
    PICK, OPEN, SHUT   have no reply

Counts then survive a lost link, but not the host's death, as the event log dies with it.
"""

import secrets
import shlex
import subprocess
import time

from notesort.core.native import ffi, kernels, lib
from notesort.driver import LinkLost

ROW_PIXELS = 1584
ENTRY, GATE, POCKET, REJECT, EMPTY = 1, 2, 4, 8, 16
PATH_SENSORS = {GATE: 0, POCKET: lib.NS_POCKET_SENSOR, REJECT: lib.NS_POCKET_SENSOR + 1}
MACHINE = {
    "module": b"linecam",
    "buffer_bytes": 1 << 20,
    "pulses_per_s": 10_000,
    "top_pulses_per_s": 10_000,
    "pixel_nm": 127_000,
    "pulse_nm": 254_000,
    "row_pixels": ROW_PIXELS,
    "strip_pixels": 16,
    "frame_rows": 464,
    "pitch": 600,
    "gate_us": 100,
    "gate_lead": 100,
    "sensors": 1,
    "features": lib.NS_CORRECTED,
    "gates": 1,
    "gate_at": [1000],
    "reject_at": 1500,
}


class LinecamLink:
    now = staticmethod(time.monotonic)

    def __init__(self, command):
        self._device = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._position = self._sensors = self._speed = 0
        self._row = bytes(ROW_PIXELS)
        self._module = ffi.new("ns_module *")
        self._buffer = ffi.new("uint8_t[]", MACHINE["buffer_bytes"])
        functions = {
            "read_row": lambda _, sensor, at, target, out: ffi.memmove(out, self._row, ROW_PIXELS),
            "set_gate": lambda _, gate, opened, at: self._say(b"OPEN" if opened else b"SHUT"),
            "set_belt": lambda _, speed: setattr(self, "_speed", speed),
            "pick": lambda _, at: self._say(b"PICK"),
            "set_light": lambda _, light: None,
            "set_lamps": lambda _, lamps: None,
        }
        types = dict(ffi.typeof("ns_board").fields)
        self._callbacks = {
            name: ffi.callback(types[name].type, function) for name, function in functions.items()
        }
        distances = {"pick_lead": 100, "entry_lead": 400, "pocket_path": 200, "slack": 100}
        board = ffi.new("ns_board *", self._callbacks | distances)
        board.crc32c = kernels().crc32c
        board.buffer = self._buffer
        board.greeting = MACHINE | {"boot": secrets.randbits(64)}
        lib.ns_module_start(self._module, board, 0, self._microseconds())

    def _microseconds(self):
        return int(self.now() * 1e6) & 0xFFFFFFFF

    def _say(self, word):
        self._device.stdin.write(word + b"\n")

    def _step(self):
        self._say(b"STEP")
        self._device.stdin.flush()
        if not (reply := self._device.stdout.read(1 + ROW_PIXELS)):
            raise LinkLost("The line camera has stopped.")
        changed, self._sensors, self._row = reply[0] ^ self._sensors, reply[0], reply[1:]
        self._position += 1
        lib.ns_module_levels(self._module, self._sensors & EMPTY, 0)
        lib.ns_module_advance(self._module, self._position, self._microseconds())
        if changed & ENTRY:
            lib.ns_module_entry(self._module, self._sensors & ENTRY, 0)
        for bit, sensor in PATH_SENSORS.items():
            if changed & self._sensors & bit:
                lib.ns_module_sensed(self._module, sensor)

    def read(self, into, timeout_s):
        deadline, data = self.now() + timeout_s, ffi.new("uint8_t **")
        while (
            not (count := min(lib.ns_module_pending(self._module, data), len(into)))
            and self.now() < deadline
        ):
            if self._speed:
                self._step()
            else:
                time.sleep(0.001)
                lib.ns_module_advance(self._module, self._position, self._microseconds())
        ffi.memmove(into, data[0], count)
        lib.ns_module_sent(self._module, count)
        return count

    def write(self, data):
        lib.ns_module_receive(self._module, data, len(data))

    def close(self):
        if self._device.returncode is None:
            self._device.communicate()


def open_linecam(url):
    return LinecamLink(shlex.split(url.partition(":")[2]))
