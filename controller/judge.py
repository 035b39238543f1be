"""Gives a scan its verdict: the machine's word if it found a fault, or else inspection's."""

from notesort.controller.records import Snapshot
from notesort.core import Geometry, Inspector, Limits, Model, Verdict
from notesort.core.native import lib, warped
from notesort.driver import Scan


class Judge:
    def __init__(self, model: Model, limits: Limits, geometry: Geometry) -> None:
        self._inspector = Inspector(model, limits, geometry=geometry)
        self._row_mm = geometry.row_mm
        self._step = geometry.row_mm / geometry.pixel_mm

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
        """Of the scan that was judged last."""
        centre_mm = self._inspector.centre_mm if verdict.design else None
        (rows, width), step = scan.frames[0].shape, self._step
        squared = warped(
            scan.frames[0], ((step - 1) / 2, step, 0, 0, 0, 1), 0, rows, int(width / step)
        )
        return Snapshot(squared, self._row_mm, centre_mm)
