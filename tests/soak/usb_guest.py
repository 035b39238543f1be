"""Runs inside the QEMU guest: makes a USB gadget of a mock, and sorts through the kernel."""

import os
import socket
import struct
import subprocess
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path

from notesort.tools.children import child, served_mock
from support import assert_matches_truth, json_lines

GADGET = Path("/sys/kernel/config/usb_gadget/module")
NOTES = 8


def describe_gadget():
    for folder in ("strings/0x409", "configs/c.1", "functions/ffs.bulk", "functions/acm.0"):
        (GADGET / folder).mkdir(parents=True)
    for name, text in {
        "idVendor": "0x1209",
        "idProduct": "0x0001",
        "strings/0x409/serialnumber": "A1",
        "configs/c.1/bmAttributes": "0xc0",
    }.items():
        (GADGET / name).write_text(text)
    for function in ("acm.0", "ffs.bulk"):
        (GADGET / "configs/c.1" / function).symlink_to(GADGET / "functions" / function)
    Path("/tmp/ffs").mkdir()
    subprocess.run(["mount", "-t", "functionfs", "bulk", "/tmp/ffs"], check=True)
    speeds = b"".join(
        struct.pack("<9B", 9, 4, 0, 0, 2, 0xFF, 0x4E, 0x53, 0)
        + b"".join(struct.pack("<BBBBHB", 7, 5, address, 2, size, 0) for address in (0x81, 0x02))
        for size in (64, 512)
    )
    control = os.open("/tmp/ffs/ep0", os.O_RDWR)
    os.write(control, struct.pack("<5I", 3, 20 + len(speeds), 3, 3, 3) + speeds)
    os.write(control, struct.pack("<4I", 2, 16, 0, 0))


def plug(plugged):
    (GADGET / "UDC").write_text("dummy_udc.0" if plugged else "\n")


def open_port():
    tty.setraw(port := os.open("/dev/ttyGS0", os.O_RDWR | os.O_NOCTTY))
    return port


def relay(mock, open_in, open_out):
    """The module has its own power, so its connection to the mock outlives every unplugging."""

    def to_host():
        port = open_in()
        while data := mock.recv(1 << 16):
            try:
                while data:
                    data = data[os.write(port, data) :]
                os.write(port, b"")  # It ends the transfer, even on a packet boundary.
            except OSError:
                os.close(port)
                port = open_in()

    def to_module():
        while True:
            port = open_out()
            with suppress(OSError):
                while data := os.read(port, 512):
                    mock.sendall(data)
            os.close(port)
            time.sleep(0.1)

    for work in (to_host, to_module):
        threading.Thread(target=work, daemon=True).start()


def sort_through(url, open_in, open_out):
    truth = Path(f"/tmp/{url[:3]}.truth")
    with served_mock("--notes", str(NOTES), "--rate", "40", "--truth", truth) as mock_url:
        relay(
            socket.create_connection(("127.0.0.1", int(mock_url.rpartition(":")[2]))),
            open_in,
            open_out,
        )
        with child("sort", "--json", "--device", url) as sorter:
            sorter.stdout.readline()
            plug(False)
            time.sleep(3)
            plug(True)
            summary = json_lines(sorter.stdout.read())[-1]["summary"]
    assert_matches_truth(summary, json_lines(truth.read_text()))
    assert (summary["fed"], summary["unaccounted"]) == (NOTES, 0)
    assert summary["pockets"]["fit"]["notes"]
    print(f"SORTED {url} {summary}", flush=True)


describe_gadget()
plug(True)
time.sleep(3)
sort_through(
    "usb:1209:0001:A1",
    lambda: os.open("/tmp/ffs/ep1", os.O_RDWR),
    lambda: os.open("/tmp/ffs/ep2", os.O_RDWR),
)
sort_through("serial:/dev/ttyACM0", open_port, open_port)
