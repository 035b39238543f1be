"""A mock and a sorter of the panel's own, for trying it out."""

import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from notesort.core import NotesortError
from notesort.tools.children import child

NOTES = 1_000_000
START_S = 30


@contextmanager
def demo_machine() -> Iterator[tuple[Path, Callable[[str], None]]]:
    """Yields the sorter's socket, in a scratch folder, and a way to load the hopper."""
    with (
        tempfile.TemporaryDirectory(prefix="notesort-") as scratch,
        child("mock", "--notes", str(NOTES)) as mock,
    ):
        socket = Path(scratch, "control.sock")
        url = mock.stdout.readline().strip() if mock.stdout else ""
        options = "--device", url, "--socket", socket, "--journal", Path(scratch, "journal.db")
        with child("sort", "--wait", *options, stdout=subprocess.DEVNULL) as sorter:
            deadline = time.monotonic() + START_S
            while not socket.exists():
                if sorter.poll() is not None or time.monotonic() > deadline:
                    raise NotesortError("The panel's own sorter didn't start.")
                time.sleep(0.05)

            def load_hopper(direction: str) -> None:
                mock.send_signal(signal.SIGUSR1 if direction.upper() in "AB" else signal.SIGUSR2)

            yield socket, load_hopper
