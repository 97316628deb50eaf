# SPDX-License-Identifier: Apache-2.0
"""Linux under qemu, driven through a serial port by guest/usr/local/sbin/obey."""

import re
import shlex
import shutil
import socket
import subprocess
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from fixtures.system import ROOT, TOOLS

CACHE = ROOT / "build/vm"
BASH = Path("/bin/bash")
# Emulation on a busy host is slow, and only a test that is about to fail waits this long.
TIMEOUT_S = 180
KERNEL_FLAGS = "console=ttyS0 quiet panic=-1"

T = TypeVar("T")


def eventually(condition: Callable[[], T], what: str) -> T:
    deadline = time.monotonic() + TIMEOUT_S / 2
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.3)
    return result


def as_user(user: str, script: str) -> str:
    return f"setpriv --reuid={user} --regid={user} --init-groups sh -ec {shlex.quote(script)}"


@dataclass
class Result:
    status: int
    out: bytes
    err: str


def pack_files(folder: Path, deb: Path) -> Path:
    """Makes the disk that the guest sees as /mnt."""
    tree, image = folder / "files", folder / "files.img"
    shutil.copytree(ROOT / "tests/vm/guest", tree / "guest", symlinks=True)
    shutil.copy(deb, tree / "railtrace.deb")
    shutil.copy(TOOLS / "iiod/usr/sbin/iiod", tree)
    shutil.copytree(TOOLS / "perfetto", tree / "perfetto", symlinks=True)
    for wrapper in tree.glob("perfetto/bin/*"):
        moved = re.sub('[^":]*/perfetto/root/', "/mnt/perfetto/root/", wrapper.read_text())
        wrapper.write_text(moved)
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", tree, image, "200M"], check=True)
    shutil.rmtree(tree)
    return image


class Machine:
    """Debian's kernel. `options` tell qemu what it boots into."""

    console = CACHE / "console.log"

    def __init__(self, folder: Path, initrd: Path, options: list[str]) -> None:
        self.folder = folder
        self.options = ["-kernel", f"{CACHE}/kernel/vmlinuz", "-initrd", str(initrd), *options]
        self._start()

    def _start(self) -> None:
        self.port, theirs = socket.socketpair()
        self.port.settimeout(TIMEOUT_S)
        self.replies = self.port.makefile("rb")
        # qemu ends with the tests however they end, and at once on a kernel panic.
        command = "setpriv --pdeathsig KILL qemu-system-x86_64 -no-reboot".split()
        command += "-accel tcg -m 512 -nodefaults -display none".split()
        command += ["-serial", f"file:{self.console}", *self.options]
        command += ["-chardev", f"socket,id=port,fd={theirs.fileno()}", "-serial", "chardev:port"]
        with theirs:
            self.qemu = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]
            )

    def close(self) -> None:
        self.qemu.kill()
        self.qemu.wait()
        self.replies.close()
        self.port.close()

    def _reply(self) -> bytes:
        line = self.replies.readline()
        assert line, f"qemu has ended; see {self.console}"
        return line.removesuffix(b"\n")

    def wait_for_boot(self) -> None:
        assert self._reply().endswith(b"ready")

    def attempt(self, script: str, user: str = "") -> Result:
        if user:
            script = as_user(user, script)
        self.port.sendall(b64encode(script.encode()) + b"\n")
        status, out, err = self._reply().split(b" ")
        return Result(int(status), b64decode(out), b64decode(err).decode(errors="replace"))

    def run(self, script: str, user: str = "") -> str:
        result = self.attempt(script, user)
        out = result.out.decode(errors="replace")
        assert result.status == 0, f"{script}\n{out}{result.err}"
        return out.strip()

    def succeeds(self, script: str, user: str = "") -> bool:
        return self.attempt(script, user).status == 0

    def write(self, path: str, text: str) -> None:
        self.run(f"mkdir -p {Path(path).parent}; printf %s {shlex.quote(text)} >{path}")

    def fetch(self, path: str) -> Path:
        result = self.attempt(f"cat {path}")
        assert result.status == 0, result.err
        copy = self.folder / Path(path).name
        copy.write_bytes(result.out)
        return copy


class DebianMachine(Machine):
    """A whole system, with systemd and udev. The package is in /mnt."""

    def __init__(self, folder: Path, deb: Path) -> None:
        self.disks = [folder / "root.img", pack_files(folder, deb)]
        subprocess.run(["cp", "--sparse=always", CACHE / "root/root.img", folder], check=True)
        options = ["-append", f"{KERNEL_FLAGS} systemd.mask=getty.target"]
        for disk in self.disks:
            options += ["-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"]
        super().__init__(folder, CACHE / "kernel/initrd", options)

    def close(self) -> None:
        super().close()
        for disk in self.disks:
            disk.unlink()

    def wait_for_boot(self) -> None:
        super().wait_for_boot()
        self.attempt("systemctl is-system-running --wait")

    def reboot(self) -> None:
        self.port.sendall(b64encode(b"systemctl reboot") + b"\n")
        self.qemu.wait(TIMEOUT_S)
        super().close()
        self._start()
        self.wait_for_boot()


class MinimalMachine(Machine):
    """Only BusyBox, bash and one railtrace binary, in the initrd. It boots in a few seconds."""

    console = CACHE / "minimal-console.log"

    def __init__(self, folder: Path, railtrace: Path) -> None:
        tree, initrd = folder / "files", folder / "initrd"
        (tree / "bin").mkdir(parents=True)
        shutil.copy(ROOT / "tests/vm/minimal-init", tree / "init")
        for program in (railtrace, BASH, ROOT / "tests/vm/guest/usr/local/sbin/obey"):
            shutil.copy(program, tree / "bin")
        needed = subprocess.check_output(["ldd", railtrace, BASH], text=True)
        libraries = set(re.findall(r"(/\S+) \(0x", needed))
        subprocess.run(["cp", "--parents", "--dereference", *libraries, tree], check=True)
        # The kernel unpacks one archive over the other.
        shutil.copy(CACHE / "kernel/initrd", initrd)
        with initrd.open("ab") as archives:
            pack = "find . | cpio --quiet -o -H newc -R 0:0"
            subprocess.run(pack, shell=True, cwd=tree, stdout=archives, check=True)
        super().__init__(folder, initrd, ["-append", KERNEL_FLAGS])
