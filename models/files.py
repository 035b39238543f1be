"""Writing files so that they are either whole or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from notesort.core import InputError, NotesortError

_JSON = msgspec.json.Encoder(decimal_format="number")


def to_json(value: object) -> str:
    """With amounts of money as exact numbers."""
    return _JSON.encode(value).decode()


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or folder, which becomes `path` only if all goes well."""
    draft = path.absolute().with_name(f".{os.getpid()}-{path.absolute().name}")
    if not draft.parent.is_dir():
        raise InputError(f"Can't write {path}: the folder {path.parent} doesn't exist.")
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
