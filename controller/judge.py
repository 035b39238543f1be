"""Gives a scan its verdict: the machine's word if it found a fault, or else inspection's."""

import numpy as np

from notesort.controller.records import Snapshot
from notesort.core import Geometry, Inspector, Limits, Model, Verdict
from notesort.core.native import image_of, kernels, lib, pointer
from notesort.driver import Scan


class Judge:
    def __init__(self, model: Model, limits: Limits, geometry: Geometry) -> None:
        self._inspector = Inspector(model, limits, geometry=geometry)
        self._shrunk_mm = 4 * geometry.pixel_mm, 2 * geometry.row_mm

    def verdict_on(self, scan: Scan) -> Verdict:
        if scan.status == "ok" and not scan.detectors:
            return self._inspector.inspect(*scan.frames)
        faults = {
            "suspect": scan.detectors & ~lib.NS_THICKNESS,
            "double": scan.detectors & lib.NS_THICKNESS,
            scan.status: scan.status != "ok",
        }
        return Verdict("reject", tuple(reason for reason, found in faults.items() if found))

    def snapshot(self, scan: Scan, verdict: Verdict) -> Snapshot:
        """Of the scan that was judged last. A finer picture would add a fifth to the sorter's
        work."""
        frame = scan.frames[0]
        shrunk = np.empty((len(frame) // 2, frame.shape[1] // 4), np.uint8)
        kernels().shrink(image_of(frame), pointer(shrunk), shrunk.shape[1])
        centre_mm = self._inspector.centre_mm if verdict.design else None
        return Snapshot(shrunk, self._shrunk_mm, centre_mm)
