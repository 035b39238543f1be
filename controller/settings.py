"""How to sort."""

from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from notesort.controller.rules import Mode, mode_for
from notesort.core import Design, InputError, Limits, money


class SortSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    mode: str = "fitness"
    value: Decimal | None = None
    """The one value that the mode `single` takes, if it isn't to be the first note's."""
    strap: Annotated[int, Meta(ge=1)] | None = None
    strap_value: Decimal | None = None
    rate: Annotated[float, Meta(gt=0, le=100_000)] | None = None
    """Notes a minute, or else the module's usual rate."""
    withdrawn: tuple[str, ...] = ()
    """Designs to treat as unfit, like "USD 100 series 1990" or "USD 100"."""
    pictures_mb: Annotated[float, Meta(ge=0)] = 200
    """How much of the journal the pictures of rejected and unfit notes may take."""
    limits: Limits = msgspec.field(default_factory=Limits)
    modes: dict[str, Mode] = {}

    def __post_init__(self) -> None:
        for name in ("value", "strap", "strap_value"):
            if (amount := getattr(self, name)) is not None and money(amount) <= 0:
                raise InputError(f"{name} must be above 0")

    @property
    def mode_choice(self) -> dict[str, Any]:
        """What an operator sets together with the mode."""
        return {name: getattr(self, name) for name in ("mode", "value", "strap", "strap_value")}

    def mode_on(self, gates: int) -> Mode:
        mode = mode_for(self.mode, self.modes, gates, self.value)
        return mode.with_straps(self.strap, self.strap_value)

    def withdrawn_of(self, designs: tuple[Design, ...]) -> frozenset[Design]:
        withdrawn = set[Design]()
        for name in self.withdrawn:
            wanted = " ".join(name.casefold().split())
            if not (named := {d for d in designs if wanted in map(str.casefold, d.names)}):
                raise InputError(
                    f"withdrawn: the model has no design {name!r}. "
                    f"Write it like {str(designs[-1])!r}."
                )
            withdrawn |= named
        return frozenset(withdrawn)
