"""What a note is: its currency, value and series, and the way it was fed."""

import unicodedata
from decimal import Decimal, InvalidOperation
from typing import Literal, TypeAlias

from msgspec import Struct

from notesort.core.errors import InputError

Money: TypeAlias = int | Decimal
Direction: TypeAlias = Literal["A", "B", "C", "D"]
DIRECTIONS: tuple[Direction, ...] = ("A", "B", "C", "D")
"""Front upright, front turned, back upright, back turned."""


def money(amount: str | Money) -> Money:
    """An exact amount: an int if it is whole, and never a float."""
    if type(amount) is int and abs(amount) < 10**24:
        return amount
    try:
        exact = Decimal(amount)
    except InvalidOperation:
        exact = Decimal("NaN")
    if not exact.is_finite() or not -7 < exact.adjusted() < 24:
        raise InputError(f"{amount!r} is not an amount of money. Write it like 20 or 0.5.")
    return int(exact) if exact == int(exact) else exact.normalize()


def currency_code(text: str) -> str:
    """In capitals. Anything but letters and digits would make a second currency of a typo."""
    code = unicodedata.normalize("NFKC", text).strip().upper()
    if not (code.isascii() and code.isalnum() and code[0].isalpha()):
        raise InputError(f"{text!r} is not a currency code. Write it like USD.")
    return code


class Design(Struct, frozen=True, order=True):
    currency: str
    value: Money
    series: str = ""

    @property
    def worth(self) -> tuple[str, Money]:
        return self.currency, self.value

    @property
    def names(self) -> tuple[str, str, str]:
        """What settings may call it: itself, its value and its currency."""
        return str(self), f"{self.currency} {self.value}", self.currency

    def __str__(self) -> str:
        return f"{self.currency} {self.value}" + (f" series {self.series}" if self.series else "")
