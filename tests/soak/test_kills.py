"""Kills `sort` 200 times at random moments, against one running mock."""

import random
import subprocess
import time

from notesort.models import DEMO_MODEL, save_model
from notesort.models.specimen.artwork import DESIGNS
from notesort.models.specimen.notes import specimens
from notesort.models.training import train
from notesort.tools.children import NOTESORT, child, served_mock
from support import assert_matches_truth, json_lines, notesort


def test_kills(tmp_path):
    rng, journal, other = random.Random(1), tmp_path / "journal.db", tmp_path / "other.npz"
    save_model(train(list(specimens(400, 1, DESIGNS[3:]))).model, other)  # Other design numbers.
    with served_mock(
        "--notes=1000000", "--rate=2000", "--first-gate-mm=400", "--truth", tmp_path / "truth"
    ) as url:
        sort = "sort", "--json", "--device", url, "--journal", journal
        for _ in range(200):
            with subprocess.Popen(
                [*NOTESORT, *sort, "--model", rng.choice([DEMO_MODEL, other])],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            ) as sorter:
                if rng.random() < 0.7:  # The others die while starting or recovering.
                    sorter.stderr.readline()
                time.sleep(rng.uniform(0, 0.9))
                assert sorter.poll() is None, sorter.stderr.read()
                sorter.kill()
        with child(*sort) as sorter:
            sorter.stdout.readline()
            sorter.terminate()
            sorter.communicate()
    summary = json_lines(notesort("report", "--journal", journal, "--json").stdout)[0]["summary"]
    print(f"\n{summary}")
    assert_matches_truth(summary, json_lines((tmp_path / "truth").read_text()))
    assert (summary["unaccounted"], summary["recount"]) == (0, []) and summary["fed"] > 1000
