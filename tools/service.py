"""Running as a service: real-time priority, locked memory and systemd's watchdog."""

import ctypes
import gc
import os
import resource
import socket
import time
from contextlib import suppress

PRIORITY = 20
"""Below the kernel's interrupt threads, which the link needs."""
_MCL_CURRENT, _MCL_ONFAULT = 1, 4


def take_priority() -> None:
    """For the calling thread, where that is permitted. Threads that it starts don't inherit it."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(PRIORITY))
    if resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY:
        ctypes.CDLL(None).mlockall(_MCL_CURRENT | _MCL_ONFAULT)
    gc.freeze()  # A full collection would otherwise visit everything imported, for milliseconds.


class Watchdog:
    """Tells systemd, if it started this process, that the loop is ready and still turning."""

    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "").replace("@", "\0", 1)
        self._fed_at = 0.0

    def feed(self) -> None:
        if self._address and time.monotonic() - self._fed_at > 1:
            self._fed_at = time.monotonic()
            with (
                socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as line,
                suppress(OSError),
            ):
                line.sendto(b"READY=1\nWATCHDOG=1", self._address)
