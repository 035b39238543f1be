"""Watches the sensors while they work, to speak up before grades drift."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from notesort.core.native import lib
from notesort.driver.receiver import Receiver, Scan

EVERY_SCANS = 4
SAMPLES = 32
LED_RANGE = (0.93, 1.15)
"""Outside this share of its calibrated brightness, noise begins to pass for wear, or white
clips."""
STREAK_CONTRAST = 0.1
_NEIGHBOURS = 40


class Health:
    def __init__(self, receiver: Receiver, sensors: int, row_pixels: int, pixel_mm: float) -> None:
        self._receiver, self._pixel_mm = receiver, pixel_mm
        self._sums = np.zeros((sensors, row_pixels), np.int64)
        self._scans = 0
        self.led = [1.0] * sensors
        self.streaks_mm: list[list[float]] = [[] for _ in range(sensors)]

    def watch(self, scan: Scan) -> None:
        self._scans += 1
        if scan.status != "ok" or self._scans % EVERY_SCANS:
            return
        for sensor, frame in enumerate(scan.frames):
            self.led[sensor] = lib.NS_UNIT_GAIN / (
                self._receiver.assembler.channels[sensor].drift or lib.NS_UNIT_GAIN
            )
            self._sums[sensor] += frame[::16].sum(0, np.uint16)
        if self._scans % (EVERY_SCANS * SAMPLES) == 0:
            self.streaks_mm = [self._streaks(sums) for sums in self._sums]
            self._sums[:] = 0

    def _streaks(self, sums: np.ndarray) -> list[float]:
        """Notes wander sideways, so their print averages out and dirt on the glass doesn't."""
        groups = sums[: len(sums) // 2 * 2].reshape(-1, 2).sum(1)
        around = np.median(sliding_window_view(groups, _NEIGHBOURS + 1), axis=1)
        middle = groups[_NEIGHBOURS // 2 : -_NEIGHBOURS // 2]
        odd = (abs(middle - around) > STREAK_CONTRAST * around) & (around > 0.6 * around.max())
        starts = np.flatnonzero(np.diff(odd.astype(int), prepend=0) == 1)
        return [round((2 * int(start) + _NEIGHBOURS) * self._pixel_mm, 1) for start in starts]

    @property
    def warnings(self) -> list[str]:
        warnings = []
        for sensor, (led, streaks) in enumerate(zip(self.led, self.streaks_mm, strict=True)):
            if not LED_RANGE[0] <= led <= LED_RANGE[1]:
                change = "faded" if led < 1 else "brightened"
                warnings.append(
                    f"The LED of sensor {sensor} has {change} since calibration, "
                    "which can make fit notes unfit. Run `notesort calibrate`."
                )
            if streaks:
                warnings.append(
                    f"Sensor {sensor} is dirty near {streaks[0]:.0f} mm. Wipe its glass."
                )
        return warnings
