"""Counts aarch64 instructions from wire bytes to findings, under QEMU."""

import subprocess

import numpy as np

from support import ROOT, tool
from support.native import ARM, build, export, run

NOTES = 24


def test_instructions(demo, tmp_path):
    export(demo, tmp_path / "scans", f"notes={NOTES}&seed=3")
    (pipeline,) = build(ARM["aarch64"][0], ["-O3", "-static"], tmp_path, "pipeline")
    run(
        "cc",
        "-shared",
        "-fPIC",
        ROOT / "tests/soak/count_instructions.c",
        "-o",
        tmp_path / "count.so",
    )
    command = [
        tool("qemu-aarch64"),
        "-cpu",
        "cortex-a53",
        "-plugin",
        tmp_path / "count.so",
        pipeline,
        tmp_path / "scans",
    ]
    for index, name in enumerate(("portable", "neon")):
        totals = [
            int(
                subprocess.run(
                    [*command, str(index), str(notes)], capture_output=True, check=True
                ).stderr
            )
            for notes in range(NOTES + 1)
        ]
        print(
            f"\n{name}: median {np.median(np.diff(totals)):,.0f} instructions a note, most "
            f"{np.diff(totals).max():,}"
        )
    assert np.median(np.diff(totals)) <= 2_500_000
