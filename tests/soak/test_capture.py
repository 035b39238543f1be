"""Records 2,000 notes in real time."""

import subprocess
import time

from notesort.models import read_labels
from notesort.tools.children import served_mock
from support import ROOT


def test_capture_drops_nothing(tmp_path):
    with served_mock("--notes", "2000", "--rate", "1000") as url:
        started = time.perf_counter()
        subprocess.run([ROOT / "tools/capture", "--device", url, "-o", tmp_path], check=True)
    print(f"\n{2000 * 60 / (time.perf_counter() - started):,.0f} notes a minute")
    assert len(read_labels(tmp_path)) == len(list(tmp_path.glob("*.png"))) == 2000
