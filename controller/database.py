"""Opens a journal file, as its one writer or as a reader."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from notesort.core import InputError, NotesortError
from notesort.core.files import state_folder

APPLICATION_ID = int.from_bytes(b"NSRT")
VERSION = 1


def usual_journal() -> Path:
    return state_folder() / "journal.db"


@contextmanager
def owned(path: Path | None) -> Iterator[sqlite3.Connection]:
    """With no path, the journal lives in memory and spills to a file that nobody else can see."""
    with ExitStack() as stack:
        with _explained(path):
            if path:
                # Closing a second descriptor of the database itself would drop SQLite's own locks.
                lock = stack.enter_context(Path(f"{path.resolve()}.lock").open("a"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            connection = sqlite3.connect(path or "", isolation_level=None, check_same_thread=False)
            stack.enter_context(closing(connection))
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                schema = Path(__file__).with_name("schema.sql").read_text()
                stamp = (
                    f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
                )
                connection.executescript(f"BEGIN; {schema} {stamp} COMMIT;")
            _check(connection, path)
            connection.execute("PRAGMA journal_mode = WAL")
            # An acknowledged event exists nowhere else, so a commit must outlast a power cut.
            connection.execute("PRAGMA synchronous = FULL")
        yield connection


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view, even while a sorter writes."""
    if not path.is_file():
        raise InputError(f"There is no journal at {path}. `notesort sort --journal` makes one.")
    with (
        _explained(path),
        closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection,
    ):
        connection.execute("BEGIN")
        _check(connection, path)
        yield connection


def _check(connection: sqlite3.Connection, path: Path | None) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a notesort journal.")
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
        raise InputError(
            f"The journal {path} has format version {version}, which needs a newer notesort."
        )


@contextmanager
def _explained(path: Path | None) -> Iterator[None]:
    try:
        yield
    except BlockingIOError as error:
        raise NotesortError(
            f"Another sorter owns the journal {path}. Stop it, or use another journal."
        ) from error
    except OSError as error:
        raise InputError(f"Can't open the journal {path}: {error.strerror}.") from error
    except sqlite3.OperationalError as error:
        raise NotesortError(f"Can't use the journal {path}: {error}.") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged or not a notesort journal: {error}.") from error
