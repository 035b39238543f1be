"""Ten minutes of each fuzzer."""

import pytest

from support.native import fuzz


@pytest.mark.parametrize("target", ["host", "module", "model"])
def test_fuzz(target, demo, tmp_path):
    lines = fuzz(target, demo, tmp_path, "-max_total_time=600")
    print("", *lines, sep="\n")
    assert lines[-1].startswith("Done")
