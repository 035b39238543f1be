"""Where and how files are written: whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from notesort.core.errors import InputError, NotesortError

_JSON = msgspec.json.Encoder(decimal_format="number")


def state_folder() -> Path:
    """Where journals and calibrations are kept by default."""
    folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "notesort")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def to_json(value: object) -> str:
    """With amounts of money as exact numbers."""
    return _JSON.encode(value).decode()


def check_writable(path: Path, mark: bytes, kind: str) -> None:
    """For failing before a long job. Only a file with the mark near its start may be replaced, so
    that a slip of the hand can't destroy a journal, a table or a scan."""
    if not path.absolute().parent.is_dir():
        raise InputError(f"Can't write {path}: the folder {path.parent} doesn't exist.")
    if path.is_dir():
        raise InputError(f"Can't write {path}: it is a folder. Give a file's name.")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if mark not in file.read(256):
                raise InputError(
                    f"{path} exists and is not {kind}. Remove it, or give another name."
                )


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or folder, which becomes `path` only if all goes well."""
    draft = path.absolute().with_name(f".{os.getpid()}-{path.absolute().name}")
    try:
        yield draft
        _sync(draft)
        draft.replace(path)
        _sync(draft.parent)
    except OSError as error:
        raise NotesortError(f"Can't write {path}: {error.strerror or error}.") from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
