# SPDX-License-Identifier: Apache-2.0
"""A stand-in for udevd, which announces devices to the real libudev."""

import ctypes
import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CLONE_NEWNET, NETLINK_KOBJECT_UEVENT, UDEV_GROUP = 0x40000000, 15, 2


@contextmanager
def private_network() -> Iterator[None]:
    """Every process in a network namespace hears its uevents, so other tests must be outside."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as before:
        assert libc.unshare(CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0


class Udevd:
    """Make it within private_network()."""

    def __init__(self, root: Path) -> None:
        self.root, self.count = root, 0
        self.socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_KOBJECT_UEVENT)

    def send(self, message: bytes) -> None:
        self.socket.sendto(message, (0, UDEV_GROUP))

    def announce(self, action: str, device: Path) -> None:
        """Uses the kernel's format, which libudev takes from udevd too."""
        self.count += 1
        path = f"/{device.relative_to(self.root)}"
        subsystem = "iio" if device.name.startswith("iio") else "hwmon"
        fields = [f"{action}@{path}", f"ACTION={action}", f"DEVPATH={path}"]
        fields += [f"SUBSYSTEM={subsystem}", f"SEQNUM={self.count}", ""]
        self.send("\0".join(fields).encode())
