"""tcp://HOST:PORT"""

import os
import select
import socket
import time
from urllib.parse import urlsplit

from notesort.core import InputError
from notesort.driver.errors import DeviceError, LinkLost
from notesort.driver.link import WRITE_TIMEOUT_S


class TcpLink:
    now = staticmethod(time.monotonic)

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            if not parts.hostname or not parts.port:
                raise ValueError
        except ValueError:
            raise InputError(
                f"{url} needs a host and a port, as in tcp://127.0.0.1:7000."
            ) from None
        self._url = url
        try:
            self._socket = socket.create_connection((parts.hostname, parts.port), WRITE_TIMEOUT_S)
        except OSError as error:
            raise DeviceError(
                f"Can't connect to {url}: {error.strerror or error}. "
                "Check that the module, or `notesort mock`, is running there."
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._readable = select.poll()
        self._readable.register(self._socket, select.POLLIN)

    def read(self, into: memoryview, timeout_s: float) -> int:
        try:
            if not self._readable.poll(1000 * timeout_s):
                return 0
            # Unlike recv_into, this doesn't wait a second time for the write timeout's sake.
            if count := os.readv(self._socket.fileno(), [into]):
                return count
        except OSError as error:
            raise self._lost() from error
        raise self._lost()

    def write(self, data: bytes) -> None:
        try:
            self._socket.sendall(data)
        except OSError as error:
            raise self._lost() from error

    def close(self) -> None:
        self._socket.close()

    def _lost(self) -> LinkLost:
        return LinkLost(
            f"{self._url} closed the connection. It has stopped, or another program owns it."
        )
