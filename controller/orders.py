"""What an operator can tell a running sorter. On the control socket, each is a line of JSON."""

from decimal import Decimal
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from notesort.controller.records import Text

Needed = Annotated[str, Meta(min_length=1, max_length=200)]


class _Order(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, tag_field="command"):
    who: Text = ""


class GetStatus(_Order, frozen=True, tag="status"):
    """Show the sorter's state and the deposit's totals."""


class Start(_Order, frozen=True, tag="start"):
    """Start feeding, also after a suspect note."""


class Stop(_Order, frozen=True, tag="stop"):
    """Stop feeding. Notes on the belt are still sorted."""


class Quit(_Order, frozen=True, tag="quit"):
    """Clear the belt, close the deposit and end the sorter."""


class ClearJam(_Order, frozen=True, tag="clear"):
    """Say that the jam has been cleared."""


class Empty(_Order, frozen=True, tag="empty"):
    """Say that a pocket has been emptied."""

    pocket: str


class SetMode(_Order, frozen=True, tag="mode"):
    """Change the mode and the straps."""

    mode: str
    value: Decimal | None = None
    strap: Annotated[int, Meta(ge=1)] | None = None
    strap_value: Decimal | None = None


class SetLimits(_Order, frozen=True, tag="limits"):
    """Change some fitness limits."""

    limits: dict[str, float]
    only: str = ""
    """A currency, or a currency and a value."""


class OpenDeposit(_Order, frozen=True, tag="deposit"):
    """Close this deposit and open another, or go on with the one that has this reference."""

    reference: Text = ""
    declared: dict[str, Decimal] = {}
    batch: Annotated[int, Meta(ge=1, le=1 << 62)] | None = None
    """For going on with one that has no reference."""


class LoadModel(_Order, frozen=True, tag="model"):
    """Sort with another model."""

    path: str


class RecordScans(_Order, frozen=True, tag="record"):
    """Record scans into a folder while sorting, or with no folder stop recording."""

    folder: str = ""
    labels: dict[str, str] = {}
    notes: Annotated[int, Meta(ge=1)] | None = None
    """With a number, the feeder stops now, and again once that many have been fed."""


class KeyIn(_Order, frozen=True, tag="key-in"):
    """Add notes to the deposit by hand. A negative count takes back a mistake."""

    currency: Needed
    value: Decimal
    why: Needed
    count: Annotated[int, Meta(ge=-100_000, le=100_000)] = 1


class Recount(_Order, frozen=True, tag="recount"):
    """Give the result of counting by hand all that a pocket has had in this deposit."""

    pocket: str
    notes: Annotated[int, Meta(ge=0)]
    why: Needed
    value: dict[str, Decimal] = {}


Order: TypeAlias = (
    GetStatus
    | Start
    | Stop
    | Quit
    | ClearJam
    | Empty
    | SetMode
    | SetLimits
    | OpenDeposit
    | LoadModel
    | RecordScans
    | KeyIn
    | Recount
)
NEED_CLEAR_BELT = (SetMode, SetLimits, OpenDeposit, LoadModel, RecordScans, KeyIn, Recount)
