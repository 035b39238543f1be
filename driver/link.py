"""The byte stream to a module. Each URL scheme is an entry point in the group `notesort.links`."""

from importlib.metadata import entry_points
from typing import Protocol

from notesort.core import InputError

WRITE_TIMEOUT_S = 0.5


class Link(Protocol):
    """Made from its URL. Opening raises DeviceError, and later failures raise LinkLost."""

    def read(self, into: memoryview, timeout_s: float) -> int:
        """Waits for any bytes, and returns how many came: 0 after the timeout. None are dropped."""

    def write(self, data: bytes) -> None: ...

    def now(self) -> float:
        """Seconds on the clock that all timeouts use. It never goes back."""

    def close(self) -> None:
        """Is safe to call twice."""


def open_link(url: str) -> Link:
    schemes = entry_points(group="notesort.links")
    scheme, colon, _ = url.partition(":")
    if not colon or scheme.lower() not in schemes.names:
        raise InputError(
            f"{url!r} is not a device URL. It must start with one of "
            f"{', '.join(f'{name}:' for name in sorted(schemes.names))} as in serial:/dev/ttyACM0."
        )
    link: Link = schemes[scheme.lower()].load()(url)
    return link
