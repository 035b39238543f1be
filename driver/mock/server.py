"""Serves the simulated machine in real time, to one host at a time."""

import os
import select
import socket
import time
import tty
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from notesort.driver.mock.machine import Machine

TICK_S = 0.002
CATCH_UP = 1.5
"""If this process is held up, it regains at most this pace, so that the host isn't blamed."""
DEBT_MAX_S = 0.25


class Port(Protocol):
    url: str

    def host(self, unplugged: bool) -> int | None:
        """The non-blocking descriptor that leads to the host, if there is one."""

    def hang_up(self) -> None: ...


class TcpPort:
    def __init__(self, port: int = 0) -> None:
        self._listener = socket.create_server(("127.0.0.1", port))
        self._listener.setblocking(False)
        self._client: socket.socket | None = None
        self.url = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"

    def host(self, unplugged: bool) -> int | None:
        if select.select([self._listener], [], [], 0)[0]:
            caller = self._listener.accept()[0]
            if self._client and not _has_left(self._client):
                caller.close()
            else:
                self.hang_up()
                self._client = caller
                caller.setblocking(False)
                caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if unplugged:
            self.hang_up()
        return self._client.fileno() if self._client else None

    def hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


def _has_left(client: socket.socket) -> bool:
    watch = select.poll()
    watch.register(client, select.POLLRDHUP)
    return bool(watch.poll(0))


class PtyPort:
    def __init__(self) -> None:
        self._master, self._slave = os.openpty()  # Holding both keeps it alive between hosts.
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.url = f"serial:{os.ttyname(self._slave)}"

    def host(self, unplugged: bool) -> int | None:
        return self._master

    def hang_up(self) -> None:
        """A serial line has no connection to close."""


def serve(machine: Machine, port: Port, running: Callable[[], bool]) -> None:
    """`running` is asked once a tick, between steps of the machine."""
    wire, last_s, debt_s = machine.wire, time.monotonic(), 0.0
    while running():
        now_s = time.monotonic()
        debt_s, elapsed_s, last_s = min(debt_s + now_s - last_s, DEBT_MAX_S), now_s - last_s, now_s
        until_s = machine.now_s + min(debt_s, CATCH_UP * min(elapsed_s, 2 * TICK_S))
        debt_s -= until_s - machine.now_s
        while machine.now_s < until_s:
            machine.step(until_s)
        host = port.host(wire.is_cut(machine.now_s))
        if host is None:
            wire.discard()
            time.sleep(TICK_S)
            continue
        try:
            _exchange(machine, host, now_s + TICK_S)
        except (ConnectionError, EOFError):
            port.hang_up()


def _exchange(machine: Machine, host: int, until_s: float) -> None:
    """Moves bytes both ways until the tick ends."""
    while True:
        data, left_s = machine.wire.pending(machine.now_s), until_s - time.monotonic()
        readable, writable, _ = select.select([host], [host] if data else [], [], max(left_s, 0))
        with suppress(BlockingIOError):
            if writable:
                machine.wire.sent(os.write(host, data))
            if readable:
                commands = os.read(host, 4096)
                if not commands:
                    raise EOFError
                machine.wire.write(commands, machine.now_s)
        if not (readable or writable) or left_s < -TICK_S:
            return
