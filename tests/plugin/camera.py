"""The made-up device that linecam.py drives, with three notes in its hopper."""

import sys

import numpy as np

from notesort.core import Design, Geometry
from notesort.models.specimen.artwork import printed
from notesort.models.specimen.sheet import BACKING, MARGIN_ROWS, Pose, place

hopper = [
    place(
        printed(Design("XTS", value, "A"), False, np.random.default_rng(value), Geometry()),
        Pose(),
        Geometry(),
    )
    for value in (100, 20, 5)
]
belt, position, gate_open, diverted = {}, 0, False, set()
for command in sys.stdin.buffer:
    if command == b"PICK\n":
        belt[position + 500] = hopper.pop()  # By where its leading edge meets the camera.
    elif command != b"STEP\n":
        gate_open = command == b"OPEN\n"
    else:
        position += 1
        sensors, row = 0 if hopper else 16, bytes([BACKING]) * 1584
        for head, frame in belt.items():
            if position == head + 1000 and gate_open:
                diverted.add(head)
            places = {1: -400, 2: 900} | ({4: 1200} if head in diverted else {8: 1500})
            sensors |= sum(
                bit
                for bit, at in places.items()
                if 0 <= position - head - at < len(frame) - 2 * MARGIN_ROWS
            )
            if 0 <= position - head + MARGIN_ROWS < len(frame):
                row = frame[position - head + MARGIN_ROWS].tobytes()
        sys.stdout.buffer.write(bytes([sensors]) + row)
        sys.stdout.buffer.flush()
