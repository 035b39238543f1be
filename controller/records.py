"""What the sorter asks the journal to keep, and the tag that ties a route to its run."""

from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, TypeAlias

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from notesort.controller.rules import Mode
from notesort.core import (
    DIRECTIONS,
    GRADES,
    Design,
    InputError,
    Limits,
    Verdict,
    currency_code,
    money,
)
from notesort.core.native import Pixels
from notesort.driver.messages import Greeting

Text = Annotated[str, Meta(max_length=200)]
LOST_IN_RESTART = Verdict("reject", ("restart",))
_NO_DESIGN = 0xFFFF


class Deposit(Struct, frozen=True, forbid_unknown_fields=True):
    """A batch. Those with the same reference, if it isn't empty, are one."""

    reference: Text = ""
    operator: Text = ""
    declared: dict[str, Decimal] = {}
    """By currency."""

    def __post_init__(self) -> None:
        if any(money(amount) < 0 for amount in self.declared.values()):
            raise InputError("A declared amount must be 0 or more")
        declared = {currency_code(name): amount for name, amount in self.declared.items()}
        force_setattr(self, "declared", declared)


class Run(Struct, frozen=True, dict=True):
    """A stretch of one batch with one model, mode and set of limits."""

    id: int
    batch: int
    greeting: Greeting
    model: str
    designs: tuple[Design, ...]
    mode_name: str
    mode: Mode
    limits: Limits

    @cached_property
    def pockets(self) -> tuple[str, ...]:
        return self.mode.pocket_names(self.greeting.gates)


def tag_of(run: int, design: int | None, verdict: Verdict) -> int:
    direction, grade = DIRECTIONS.index(verdict.direction or "A"), GRADES.index(verdict.grade)
    return run << 32 | (_NO_DESIGN if design is None else design) << 16 | direction << 8 | grade


def verdict_from(tag: int, run: Run) -> Verdict | None:
    """All that a tag says of a note, if it is one of this run's."""
    design, direction, grade = tag >> 16 & 0xFFFF, tag >> 8 & 0xFF, tag & 0xFF
    if tag >> 32 != run.id or direction >= len(DIRECTIONS) or grade >= len(GRADES):
        return None
    if design >= len(run.designs):
        return Verdict("reject", ("recovered",))
    return Verdict(GRADES[grade], ("recovered",), run.designs[design], DIRECTIONS[direction])


class Key(Struct, frozen=True):
    """An event's place in its module's history. The journal takes each key once."""

    module: str
    boot: int
    event: int


class Snapshot(Struct, frozen=True):
    frame: Pixels
    pixel_mm: tuple[float, float]
    centre_mm: tuple[float, float] | None


class Entered(Struct, frozen=True):
    key: Key
    run: int
    item: int


class Result(Struct, frozen=True):
    """An item's end: in a pocket, or with none if it is unaccounted for."""

    key: Key
    run: int
    item: int
    pocket: str | None
    verdict: Verdict
    snapshot: Snapshot | None = None

    def as_dict(self) -> dict[str, object]:
        return {"item": self.item, "pocket": self.pocket} | self.verdict.as_dict()


class Entry(Struct, frozen=True):
    """Anything else worth keeping: a change, an incident, or the operator's word."""

    kind: str
    batch: int
    details: dict[str, Any] = {}
    who: str = ""
    why: str = ""
    key: Key | None = None


class Passed(Struct, frozen=True):
    """An event that leaves nothing to keep."""

    key: Key


class BatchOpened(Struct, frozen=True):
    batch: int
    deposit: Deposit


class BatchClosed(Struct, frozen=True):
    batch: int


class Restarted(Struct, frozen=True):
    """The module has lost, or given to another journal, events that this one needed."""

    module: str
    boot: int
    batch: int
    pockets: tuple[str, ...]


Record: TypeAlias = Run | Entered | Result | Entry | Passed | BatchOpened | BatchClosed | Restarted
