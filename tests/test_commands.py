"""The commands, as a user runs them."""

import csv
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import threading

import pytest
from PIL import Image

from notesort.controller.capture import BACKLOG_MAX, Recorder, capture
from notesort.driver import open_device
from notesort.models import read_labels, read_picture
from notesort.models.recording import Recording
from notesort.tools.children import NOTESORT, child, served_mock
from support import GEOMETRY, ROOT, assert_matches_truth, eventually, json_lines, notesort

VERDICT = (
    "grade",
    "reasons",
    "currency",
    "value",
    "series",
    "direction",
    "soil",
    "wear",
    "length_mm",
    "width_mm",
    "skew_deg",
    "damage",
)


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    notesort(
        "specimens",
        "-o",
        folder := tmp_path_factory.mktemp("set") / "frames",
        "--notes",
        240,
        "--seed",
        2,
    )
    return folder


def test_sort_with_no_arguments_fills_all_three_pockets_and_keeps_nothing(tmp_path):
    rows = [
        line.split("│")[1:3]
        for line in notesort("sort", cwd=tmp_path).stdout.splitlines()
        if "│" in line
    ]
    assert [name.strip() for name, notes in rows if int(notes)] == ["fit", "unfit", "reject"]
    assert not list(tmp_path.rglob("*.db"))


def test_json_output_holds_items_in_order_and_then_the_summary():
    text = notesort("sort", "--json", "--device", "mock:?notes=20").stdout
    *items, last = map(json.loads, text.splitlines())
    assert [list(item) for item in items] == [["item", "pocket", *VERDICT]] * 20
    assert [item["item"] for item in items] == list(range(1, 21)) and last["summary"]["fed"] == 20
    assert type(items[0]["value"]) is int
    assert [items[16][key] for key in ("pocket", "reasons", "currency", "value")] == [
        "reject",
        ["blank"],
        None,
        None,
    ]


def test_train_then_classify_a_table_a_folder_and_files(frames, tmp_path):
    assert "16 designs" in notesort("train", frames / "labels.csv", "-o", tmp_path / "m.npz").stderr
    table, folder, files = (
        json_lines(notesort("classify", "--json", "--model", tmp_path / "m.npz", *paths).stdout)
        for paths in (
            [frames / "labels.csv"],
            [frames],
            [frames / "000009.png", frames / "000002.png"],
        )
    )
    assert [(line["file"], line["value"]) for line in table] == [
        (e.name, e.design.value) for e in read_labels(frames)
    ]
    assert [line["file"] for line in files] == [
        str(frames / "000009.png"),
        str(frames / "000002.png"),
    ]
    assert [line | {"file": ""} for line in folder] == [line | {"file": ""} for line in table]


def test_explain_draws_a_picture(frames, tmp_path):
    notesort("classify", frames / "000001.png", "--explain", tmp_path / "why.png")
    colours = {colour for _, colour in Image.open(tmp_path / "why.png").getcolors(1 << 20)}
    assert {(0x3D, 0xDC, 0x84), (0x40, 0xA9, 0xFF)} <= colours


@pytest.mark.slow
def test_evaluate_gives_the_papers_tables_and_a_self_contained_report(frames, tmp_path):
    rows = [
        row for row in csv.DictReader((frames / "labels.csv").open()) if row["value"] in ("1", "2")
    ]
    with (frames / "few.csv").open("w") as table:
        table.write("file,currency,value,series,direction,fitness\n")
        table.writelines(
            f"{row['file']},XTS,{row['value']},=<b>,{row['direction']},{fitness}\n"
            for fitness in ("fit", "unfit")
            for row in rows * 3
        )
    done = notesort(
        "evaluate",
        frames / "few.csv",
        "--method",
        "paper",
        "--wavelet",
        "db2",
        "--json",
        "--html",
        tmp_path / "r.html",
        "--export",
        tmp_path / "x.csv",
    )
    (scores,), page = json_lines(done.stdout), (tmp_path / "r.html").read_text()
    assert scores["rejected"]["count"] == 0 and scores["right"]["count"] + scores["wrong"][
        "count"
    ] == 6 * len(rows)
    assert list(scores["paper"]["direction_errors"]) == [
        "LDA + Bayes",
        "PCA + Bayes",
        "SVM",
        "PCA + SVM",
    ]
    assert {"Histogram + MLP", "DWT level 4 + SVM"} <= set(scores["paper"]["fitness_eer"])
    assert (
        page.count("data:image/png") >= 3
        and "data:image/jpeg" in page
        and "Confusion matrix" in page
    )
    assert "<b>" not in page and "http" not in page
    exported = list(csv.DictReader((tmp_path / "x.csv").open()))
    assert len(exported) == 6 * len(rows) and float(exported[0]["LL mean"]) > 100


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sort", "--mode", "fast"], "no mode 'fast'"),
        (["sort", "--model", "bad.csv"], "bad.csv is truncated, damaged or not a notesort model"),
        (["sort", "--device", "mock:?deck=bad.csv"], "bad.csv, row 3"),
        (["sort", "--journal", "no/j.db"], "no/j.db"),
        (["sort", "--declared", "XTS=lots"], "declared"),
        (["sort", "--config", "no.toml"], "no.toml"),
        (["sort", "--strap", "0"], "strap"),
        (["train", "bad.csv", "-o", "m.npz"], "bad.csv, row 3: Can't read the picture gone.png"),
        (["train", "bad.csv", "-o", "no/m.npz"], "doesn't exist"),
        (["train", "bad.csv", "-o", "m.npz", "--wavelet", "sym4"], "haar or db1"),
        (["classify", "--json", "bad.csv"], "bad.csv, row 3"),
        (["evaluate", "bad.csv", "--model", "m.npz", "--folds", "2"], "already trained"),
        (["specimens", "-o", "."], "not empty"),
        (["capture", "-o", "set", "--label", "value=20"], "no currency"),
        (["capture", "-o", "set", "--label", "series==cmd()"], "formula"),
        (["mock", "--fault", "jam=2"], "fault"),
        (["report", "--journal", "no.db"], "no journal"),
        (["control", "limits", "soil=dirty"], "limits"),
        (["frobnicate"], "No such command"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing_behind(frames, tmp_path, arguments, cause):
    (tmp_path / "bad.csv").write_text(
        f"file,currency,value,direction\n{frames}/000001.png,XTS,1,A\ngone.png,XTS,1,A\n"
    )
    done = notesort(*arguments, status=2, cwd=tmp_path)
    assert cause in done.stderr and not done.stdout
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["bad.csv"]


def test_a_missing_extra_is_named():
    hide = "import sys; sys.modules['sklearn'] = None; from notesort.tools.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", hide, "train", "x", "-o", "y"], capture_output=True, text=True
    )
    assert done.returncode == 1 and "pip install '.[train]'" in done.stderr


def test_one_settings_file_serves_every_command(frames, tmp_path):
    (tmp_path / "s.toml").write_text(
        'device = "mock:?notes=9"\njournal = "j.db"\nmode = "count"\n[limits]\nsoil = 0\n'
    )
    notesort("sort", "--config", tmp_path / "s.toml")
    assert (
        json_lines(notesort("--config", tmp_path / "s.toml", "report", "--json").stdout)[0][
            "summary"
        ]["pockets"]["counted"]["notes"]
        == 9
    )
    assert (
        "unfit (soil"
        in notesort("classify", "--config", tmp_path / "s.toml", frames / "000001.png").stdout
    )


@pytest.mark.parametrize("sensors", [1, 2])
def test_a_recording_replays_to_exactly_the_live_verdicts(tmp_path, sensors):
    device = f"mock:?notes=25&seed=6&sensors={sensors}"
    done = subprocess.run(
        [ROOT / "tools/capture", "--device", device, "-o", "set", "--trace", "wire.txt"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "Recorded 25 notes" in done.stderr
    assert (
        "> Route(" in (trace := (tmp_path / "wire.txt").read_text()) and "< Scan(item=25" in trace
    )
    assert (
        notesort("sort", "--json", "--device", f"replay:{tmp_path / 'set'}").stdout
        == notesort("sort", "--json", "--device", device).stdout
    )


def test_capture_adds_to_a_set_that_a_spreadsheet_has_saved(tmp_path):
    notesort(
        "capture",
        "-o",
        tmp_path,
        "--notes",
        3,
        "--label",
        "currency=XTS,value=5",
        "--label",
        "direction=A",
    )
    (tmp_path / "labels.csv").write_text(
        (tmp_path / "labels.csv").read_text().replace(",", ";").rstrip()
    )
    notesort(
        "capture",
        "-o",
        tmp_path,
        "--device",
        "mock:?notes=6&fault=corrupt=0.3",
        "--label",
        "fitness=fit",
    )
    examples, statuses = (
        read_labels(tmp_path),
        [line.get("status") for line in json_lines((tmp_path / "capture.jsonl").read_text())],
    )
    assert [e.design and e.design.value for e in examples] == [5] * 3 + [None] * (
        statuses.count("ok") - 3
    )
    assert len({e.note for e in examples}) == len(examples) == len(list(tmp_path.glob("*.png")))
    assert "lost-rows" in statuses and len(statuses) == 2 + 9
    assert "--raw" in notesort("capture", "-o", tmp_path, "--raw", status=2).stderr


def test_raw_frames_keep_the_white_strip(tmp_path):
    notesort("capture", "-o", tmp_path, "--raw", "--notes", 1)
    assert read_picture(tmp_path / "000001.png")[:, -16:].min() > 150


def assert_whole(folder):
    examples = read_labels(folder)
    assert all(len(example.frame(GEOMETRY)) > 250 for example in examples)
    assert not list(folder.glob(".*"))
    return len(examples)


def test_ctrl_c_ends_a_capture_with_every_scan_whole(tmp_path):
    with child(
        "capture", "-o", tmp_path, "--device", f"mock:?notes=100000&truth={tmp_path / 'truth'}"
    ) as process:
        eventually((tmp_path / "000005.png").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert assert_whole(tmp_path) == len((tmp_path / "truth").read_text().splitlines())


def test_a_full_disk_ends_a_capture_with_every_listed_scan_whole(tmp_path):
    notesort("capture", "-o", tmp_path / "first", "--notes", 2)
    limit = max(path.stat().st_size for path in (tmp_path / "first").iterdir())
    options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))}
    done = notesort(
        "capture", "-o", tmp_path, "--device", "mock:?notes=100000", status=1, **options
    )
    assert (
        f"File too large. The {assert_whole(tmp_path)} scans in its table are whole" in done.stderr
    )


def test_a_slow_disk_slows_the_feeder(tmp_path, monkeypatch):
    disk, write = threading.Event(), Recording.write_frames
    monkeypatch.setattr(
        Recording, "write_frames", lambda *arguments: (disk.wait(), write(*arguments))
    )
    with open_device("mock:?notes=45") as device:
        recorder, fed_while_stuck = Recorder(device, tmp_path, {}), []

        def stopping():
            if device.link.now() > 20 and not disk.is_set():
                fed_while_stuck.append(device.status.last_item)
                disk.set()
            return False

        assert len(list(capture(device, recorder, stopping))) == 45
        recorder.close()
    assert fed_while_stuck[0] <= BACKLOG_MAX + 3 and assert_whole(tmp_path) == 45


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_clears_the_belt_and_closes_the_batch(tmp_path, number):
    with (
        served_mock("--notes", "5000", "--truth", tmp_path / "truth") as url,
        child("sort", "--json", "--device", url, "--journal", tmp_path / "j.db") as sorter,
    ):
        sorter.stdout.readline()
        sorter.send_signal(number)
        summary = json_lines(sorter.stdout.read())[-1]["summary"]
        assert sorter.wait() == 0
    assert_matches_truth(summary, json_lines((tmp_path / "truth").read_text()))
    assert (
        summary["unaccounted"] == 0
        and json_lines(notesort("report", "--journal", tmp_path / "j.db", "--json").stdout)[0][
            "deposits"
        ][0]["closed"]
    )


def test_a_blocked_output_holds_up_no_note(tmp_path):
    with child(
        "sort", "--json", "--device", f"mock:?notes=600&truth={tmp_path / 'truth'}"
    ) as sorter:
        eventually(
            lambda: (
                (tmp_path / "truth").exists()
                and len((tmp_path / "truth").read_text().splitlines()) == 600
            )
        )
        assert sorter.poll() is None
        lines = json_lines(sorter.stdout.read())
    assert len(lines) == 601 and lines[-1]["summary"]["late"] == 0


def test_a_closed_output_ends_the_batch_in_good_order(tmp_path):
    command = [
        *NOTESORT,
        "sort",
        "--json",
        "--device",
        f"mock:?notes=100000&truth={tmp_path / 'truth'}",
        "--journal",
        tmp_path / "j.db",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as sorter:
        sorter.stdout.close()
        assert "ended early" in sorter.stderr.read() and sorter.wait() == 1
    summary = json_lines(notesort("report", "--journal", tmp_path / "j.db", "--json").stdout)[0][
        "summary"
    ]
    assert_matches_truth(summary, json_lines((tmp_path / "truth").read_text()))


def test_the_service_watchdog_is_fed(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        notesort(
            "sort",
            "--device",
            "mock:?notes=30",
            env=os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify")},
        )
        assert systemd.recv(99, socket.MSG_DONTWAIT) == b"READY=1\nWATCHDOG=1"


def test_bench_times_the_peers_side_by_side():
    measures = {
        line["name"]: line["value"]
        for line in json_lines(notesort("bench", "--json", "--only", "inspect").stdout)
    }
    fastest = [
        value
        for name, value in measures.items()
        if name.startswith("inspect, ") and "unknown" not in name
    ][-1]
    assert float(measures["inspect against OpenCV tuned"]) == pytest.approx(
        float(measures["OpenCV tuned"] / fastest)
    )
