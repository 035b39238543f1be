"""Modes. Each is a table of rules: a note goes to the first listed pocket with room for it, of the
first rule that takes it, and otherwise to the reject pocket."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct
from msgspec.structs import replace

from notesort.core import GRADES, REASONS, Design, Direction, Grade, InputError, Verdict, money

REJECT = "reject"
Trait: TypeAlias = Literal["currency", "value", "series", "side", "direction"]
Name = Annotated[str, Meta(min_length=1, max_length=40)]
RECOGNISED: tuple[Grade, ...] = ("atm", "fit", "unfit", "ungraded")


def traits_of(verdict: Verdict, traits: tuple[Trait, ...]) -> tuple[object, ...]:
    """A value belongs to a currency, and a series to a value."""
    if not traits:
        return ()
    known = {
        "currency": verdict.currency,
        "value": verdict.design and verdict.design.worth,
        "series": verdict.design,
        "side": verdict.direction in ("A", "B"),
        "direction": verdict.direction,
    }
    return tuple(known[trait] for trait in traits)


class Pocket(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: Name
    strap: Annotated[int, Meta(ge=1)] | None = None
    """It holds at most this many notes."""
    strap_value: Decimal | None = None
    """It holds at most this much, of one currency."""
    same: tuple[Trait, ...] = ()
    """Until it is emptied, it takes only notes that share these with its first."""


class Rule(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A note must match every list that is given."""

    to: Annotated[tuple[str, ...], Meta(min_length=1)]
    grade: tuple[Grade, ...] = ()
    currency: tuple[str, ...] = ()
    value: tuple[Decimal, ...] = ()
    series: tuple[str, ...] = ()
    direction: tuple[Direction, ...] = ()
    reason: tuple[str, ...] = ()
    same: tuple[Trait, ...] = ()
    """For the whole deposit, it takes only notes that share these with the first that it took."""

    def takes(self, verdict: Verdict) -> bool:
        # A reject has no value to count, so only a rule that asks for rejects gets them.
        grades = self.grade or (GRADES if self.reason else RECOGNISED)
        return (
            verdict.grade in grades
            and self.takes_design(verdict.design)
            and (not self.direction or verdict.direction in self.direction)
            and (not self.reason or any(reason in self.reason for reason in verdict.reasons))
        )

    def takes_design(self, design: Design | None) -> bool:
        if not (self.currency or self.value or self.series):
            return True
        return (
            design is not None
            and (not self.currency or design.currency in map(str.upper, self.currency))
            and (not self.value or design.value in self.value)
            and (not self.series or design.series in self.series)
        )


class Mode(Struct, frozen=True, forbid_unknown_fields=True):
    pockets: tuple[Pocket, ...]
    """In the order of their gates. The reject pocket is not listed."""
    rules: tuple[Rule, ...]

    def __post_init__(self) -> None:
        names = [pocket.name for pocket in self.pockets]
        for index, pocket in enumerate(self.pockets):
            if pocket.name == REJECT or pocket.name in names[:index]:
                raise InputError(f"pockets[{index}].name: {pocket.name!r} is taken")
            if pocket.strap_value is not None and money(pocket.strap_value) <= 0:
                raise InputError(f"pockets[{index}].strap_value must be above 0")
        for index, rule in enumerate(self.rules):
            if unknown := set(rule.to).difference(names, [REJECT]):
                raise InputError(f"rules[{index}].to: there is no pocket {min(unknown)!r}")
            if unknown := set(rule.reason).difference(REASONS):
                raise InputError(f"rules[{index}].reason: there is no reason {min(unknown)!r}")

    def pocket_names(self, gates: int) -> tuple[str, ...]:
        """Of all the machine's pockets, used or not."""
        spare = (f"pocket-{number + 1}" for number in range(len(self.pockets), gates))
        return (*(pocket.name for pocket in self.pockets), *spare, REJECT)

    def with_straps(self, notes: int | None, value: Decimal | None) -> "Mode":
        """For every pocket but those for unfit and suspect notes."""
        straps = {name: size for name, size in (("strap", notes), ("strap_value", value)) if size}
        pockets = (
            p if p.name in ("unfit", "suspect") else replace(p, **straps) for p in self.pockets
        )
        return Mode(tuple(pockets), self.rules)


def _fixed(**rules: Rule) -> Mode:
    return Mode(
        tuple(map(Pocket, rules)), tuple(replace(rule, to=(name,)) for name, rule in rules.items())
    )


def _one_kind_each(trait: Trait, gates: int) -> Mode:
    names = tuple(f"{trait}-{number + 1}" for number in range(gates))
    return Mode(tuple(Pocket(name, same=(trait,)) for name in names), (Rule(names),))


def presets(gates: int, value: Decimal | None = None) -> dict[str, Mode]:
    """The built-in modes, for a machine with this many gates."""
    fit, unfit = Rule((), grade=("atm", "fit")), Rule((), grade=("unfit",))
    by_direction = {way: Rule((), direction=(way,)) for way in ("A", "B", "C", "D")}
    return {
        "fitness": _fixed(fit=fit, unfit=unfit),
        "count": _fixed(counted=Rule(())),
        "single": _fixed(counted=Rule((), value=(value,) if value else (), same=("value",))),
        "denomination": _one_kind_each("value", gates),
        "face": _fixed(front=Rule((), direction=("A", "B")), back=Rule((), direction=("C", "D"))),
        "orientation": _fixed(**by_direction) if gates >= 4 else _one_kind_each("direction", gates),
        "series": _one_kind_each("series", gates),
        "atm": _fixed(atm=Rule((), grade=("atm",)), fit=fit, unfit=unfit),
    }


def mode_for(name: str, own: Mapping[str, Mode], gates: int, value: Decimal | None = None) -> Mode:
    """A preset loses the pockets that the machine lacks, and gives a spare one to suspect notes."""
    if name in own:
        if len(own[name].pockets) > gates:
            raise InputError(
                f"modes.{name}.pockets lists {len(own[name].pockets)} pockets, "
                f"but the machine has {gates} besides reject."
            )
        return own[name]
    modes = presets(gates, value)
    if name not in modes:
        raise InputError(f"There is no mode {name!r}, only {', '.join([*modes, *own])}.")
    if value and name != "single":
        raise InputError(f"Only the mode 'single' takes a value, and this is {name!r}.")
    pockets = (*modes[name].pockets, Pocket("suspect"))[:gates]
    names = {pocket.name for pocket in pockets}
    rules = (*modes[name].rules, Rule(("suspect",), reason=("suspect",)))
    return Mode(pockets, tuple(rule for rule in rules if names.issuperset(rule.to)))
