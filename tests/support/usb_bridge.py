"""An emulated USB module for real libusb, run by Debian's own Python under umockdev-wrapper.

usb_bridge.py TCP_URL COMMAND...: relays the bulk endpoints to a mock while the command runs.
If UNPLUG_AFTER_BYTES is set, the device is unplugged for half a second once it has sent that many.
"""

import errno
import math
import os
import select
import socket
import struct
import subprocess
import sys
import time

import gi

gi.require_version("UMockdev", "1.0")
from gi.repository import UMockdev  # noqa: E402

NODE = "/dev/bus/usb/001/002"
DESCRIPTORS = (
    struct.pack("<BBHBBBBHHHBBBB", 18, 1, 0x200, 0, 0, 0, 64, 0x1209, 0x0001, 0x100, 0, 0, 1, 1)
    + struct.pack("<BBHBBBBB", 9, 2, 32, 1, 1, 0, 0xC0, 1)
    + struct.pack("<9B", 9, 4, 0, 0, 2, 0xFF, 0x4E, 0x53, 0)
    + struct.pack("<BBBBHB", 7, 5, 0x83, 2, 512, 0)  # Not 1, so that the host must read these.
    + struct.pack("<BBBBHB", 7, 5, 0x02, 2, 512, 0)
)
STRINGS = [b"\x09\x04", "A1".encode("utf-16-le")]
DEVICE = f"""P: /devices/usb1/1-1
N: {NODE.removeprefix("/dev/")}={DESCRIPTORS.hex().upper()}
E: DEVNAME={NODE}
E: DEVTYPE=usb_device
E: SUBSYSTEM=usb
E: BUSNUM=001
E: DEVNUM=002
A: busnum=1
A: devnum=2
A: speed=480
A: bConfigurationValue=1
H: descriptors={DESCRIPTORS.hex().upper()}
"""
GETDRIVER = 8
SUBMITURB = 10
DISCARDURB = 11
REAPURBNDELAY = 13
CLAIMINTERFACE = 15
RELEASEINTERFACE = 16
GET_CAPABILITIES = 26
URB = struct.Struct("<BBxxiI4xQi")  # type, endpoint, status, flags, buffer, length
CONTROL = 2


class Bridge:
    def __init__(self, url):
        host, _, port = url.removeprefix("tcp://").partition(":")
        self.address, self.mock = (host, int(port)), None
        self.reading, self.finished, self.unplugged_until = None, [], 0
        self.bytes_left = float(os.environ.get("UNPLUG_AFTER_BYTES", math.inf))

    def handle(self, _, client):
        number, argument = client.get_request() & 0xFF, client.get_arg()
        try:
            if time.monotonic() < self.unplugged_until and number != REAPURBNDELAY:
                raise OSError(errno.ENODEV, "")
            self.serve(number, argument)
        except OSError as error:
            client.complete(-1, error.errno)
        else:
            client.complete(0, 0)
        return True

    def serve(self, number, argument):
        if number == GET_CAPABILITIES:
            argument.resolve(0, 4).update(0, struct.pack("<I", 0x0F))
        elif number == CLAIMINTERFACE:
            self.mock = socket.create_connection(self.address)
            self.mock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        elif number == RELEASEINTERFACE:
            self.mock.close()
        elif number == SUBMITURB:
            self.submit(argument.resolve(0, 56))
        elif number == DISCARDURB and self.reading:
            self.finish(*self.reading, status=-errno.ENOENT)
        elif number == REAPURBNDELAY:
            self.reap(argument)
        else:
            raise OSError(
                {GETDRIVER: errno.ENODATA, DISCARDURB: errno.EINVAL}.get(number, errno.ENOTTY), ""
            )

    def submit(self, urb):
        kind, endpoint, _, _, _, length = URB.unpack_from(bytes(urb.retrieve()))
        if kind == CONTROL:
            buffer = urb.resolve(16, length)
            text = STRINGS[bytes(buffer.retrieve())[2]]
            answer = (bytes([len(text) + 2, 3]) + text)[: length - 8]
            buffer.update(8, answer)
            self.finish(urb, len(answer))
        elif endpoint == 0x02:
            self.mock.sendall(bytes(urb.resolve(16, length).retrieve()))
            self.finish(urb, length)
        else:
            assert endpoint == 0x83 and length % 512 == 0
            self.reading = urb, length

    def finish(self, urb, length, status=0):
        urb.update(4, struct.pack("<i", status))
        urb.update(28, struct.pack("<i", 0 if status else length))
        self.finished.append(urb)
        if self.reading and self.reading[0] is urb:
            self.reading = None

    def reap(self, argument):
        if self.bytes_left <= 0:
            self.bytes_left, self.unplugged_until = math.inf, time.monotonic() + 0.5
        if time.monotonic() < self.unplugged_until:
            self.mock.close()
            if self.reading:
                self.finish(*self.reading, status=-errno.ESHUTDOWN)
        elif self.reading and not self.finished and select.select([self.mock], [], [], 0.002)[0]:
            urb, length = self.reading
            data = self.mock.recv(length)
            self.bytes_left -= len(data)
            urb.resolve(16, len(data)).update(0, data)
            self.finish(urb, len(data))
        if not self.finished:
            raise OSError(errno.EAGAIN, "")
        argument.resolve(0, 8).set_ptr(0, self.finished.pop(0))


testbed, handler, bridge = UMockdev.Testbed.new(), UMockdev.IoctlBase(), Bridge(sys.argv[1])
testbed.add_from_string(DEVICE)
handler.connect("handle-ioctl", bridge.handle)
testbed.attach_ioctl(NODE, handler)
sys.exit(
    subprocess.run(
        sys.argv[2:], env=os.environ | {"UMOCKDEV_DIR": testbed.get_root_dir()}
    ).returncode
)
