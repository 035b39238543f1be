"""Runs notesort's own commands as child processes."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from notesort.core import NotesortError

NOTESORT = (sys.executable, "-m", "notesort.tools")


@contextmanager
def child(
    *arguments: str | Path, stdout: int | IO[str] | None = subprocess.PIPE
) -> Iterator[subprocess.Popen[str]]:
    """It has its own session, so that Ctrl-C ends children in order, from here."""
    with subprocess.Popen(
        [*NOTESORT, *arguments], stdout=stdout, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def served_mock(*options: str | Path) -> Iterator[str]:
    """Yields the device URL of a `notesort mock`."""
    with child("mock", *options) as process:
        if not (url := process.stdout and process.stdout.readline().strip()):
            raise NotesortError("The mock didn't start.")
        yield url
