# SPDX-License-Identifier: Apache-2.0
"""Sends marks to the recorder: through a ring in shared memory if it takes one, else as datagrams.

docs/reference/marks.md describes both. No call waits for the recorder, or fails for lack of one.
"""

from __future__ import annotations

import array
import atexit
import contextlib
import mmap
import os
import random
import socket
import threading
import time

_DEFAULT_PATH = "/run/railtrace/marks"
_RING_SIZE = 32 << 20
_CHUNK_SIZE = 256 << 10
_FILE_SIZE = _RING_SIZE + 65536
# How often to look for a recorder, or to check that it is still there.
_CHECK_NS = 1_000_000
_MAX_NAME_BYTES = 200
# The recorder rejects a name with a carriage return inside. These would split the line instead.
_SEPARATORS = bytes.maketrans(b"\t\n\0", b"\r\r\r")


class _Socket:
    """A connected socket that notices if the program closes its descriptor."""

    def __init__(self, kind: int, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX, kind)
        try:
            self.socket.setblocking(False)
            self.socket.connect(path)
        except OSError:
            self.socket.close()
            raise
        self._status = os.fstat(self.socket.fileno())

    def is_ours(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self.socket.fileno()), self._status)
        except OSError:
            return False

    def close(self) -> None:
        if self.is_ours():
            self.socket.close()
        else:
            self.socket.detach()


class _Ring(_Socket):
    # Closing one of these would close a descriptor that the program has reused.
    _abandoned: list[mmap.mmap] = []

    def __init__(self, path: str) -> None:
        super().__init__(socket.SOCK_STREAM, path + ".ring")
        try:
            with open(os.memfd_create("railtrace"), "rb") as file:
                os.ftruncate(file.fileno(), _FILE_SIZE)
                self._memory = mmap.mmap(file.fileno(), _FILE_SIZE)
                rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [file.fileno()]))
                self.socket.sendmsg([b"1"], [rights], socket.MSG_NOSIGNAL)
        except BaseException:
            self.socket.close()
            raise
        # The head, and the count of lost marks.
        self._counters = memoryview(self._memory)[_RING_SIZE:].cast("I")
        self._head = self._tail = 0

    def close(self) -> None:
        if not self.is_ours():
            self._abandoned.append(self._memory)
        super().close()

    def check(self) -> bool:
        """Frees the chunks that the recorder has read. Returns False if it has gone."""
        if not self.is_ours():
            return False
        try:
            if self._head - self._tail > _RING_SIZE // 4:
                self.socket.send(b"\0", socket.MSG_NOSIGNAL)
        except OSError:
            pass
        try:
            while chunks := self.socket.recv(256):
                for _ in chunks:
                    self._free_chunk()
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def _free_chunk(self) -> None:
        start = self._tail % _RING_SIZE
        try:
            self._memory.madvise(mmap.MADV_REMOVE, start, _CHUNK_SIZE)
        except (OSError, AttributeError):
            self._memory[start : start + _CHUNK_SIZE] = bytes(_CHUNK_SIZE)
        self._tail += _CHUNK_SIZE

    def send(self, line: bytes) -> bool:
        line = b"\n" + line
        size = len(line)
        start = self._head % _RING_SIZE
        if self._head + size - self._tail > _RING_SIZE:
            return False
        # Reserve first, with no call in between, since a signal handler may also send a mark.
        self._head += size
        room = _RING_SIZE - start
        if size <= room:
            self._memory[start : start + size] = line
        else:
            self._memory[start:_RING_SIZE] = line[:room]
            self._memory[: size - room] = line[room:]
        self._counters[0] = self._head & 0xFFFFFFFF
        return True

    def count_lost(self) -> None:
        self._counters[1] = (self._counters[1] + 1) & 0xFFFFFFFF


class _Datagrams(_Socket):
    def __init__(self, path: str) -> None:
        super().__init__(socket.SOCK_DGRAM, path)
        self._lost = 0

    def close(self) -> None:
        """Waits at most 0.1 s to report lost marks."""
        if self._lost and self.is_ours():
            self.socket.settimeout(0.1)
            self._send(b"lost %d 0\n" % self._lost)
        super().close()

    def forget_lost(self) -> None:
        self._lost = 0

    def check(self) -> bool:
        """Returns False unless a loss is pending, so that a new recorder is found at once."""
        return bool(self._lost) and self.is_ours()

    def _send(self, line: bytes) -> bool:
        try:
            self.socket.send(line, socket.MSG_NOSIGNAL)
        except BlockingIOError:
            return False
        except OSError:
            pass
        return True

    def send(self, line: bytes) -> bool:
        if not self.is_ours():
            return True
        if not self._send(line):
            return False
        if self._lost and self._send(b"lost %d 0\n" % self._lost):
            self._lost = 0
        return True

    def count_lost(self) -> None:
        self._lost += 1


class _Sender:
    def __init__(self) -> None:
        # Its own generator, so that random.seed() cannot make two processes draw the same ids.
        self.random = random.Random()
        self.lock = threading.RLock()
        self.channel: _Ring | _Datagrams | None = None
        self._check_ns = 0

    def disconnect(self) -> None:
        channel, self.channel, self._check_ns = self.channel, None, 0
        if channel:
            channel.close()

    def _connect(self) -> None:
        path = os.environ.get("RAILTRACE_MARKS") or _DEFAULT_PATH
        with contextlib.suppress(OSError):
            try:
                self.channel = _Ring(path)
            # Some builds of Python have no os.memfd_create().
            except (OSError, AttributeError):
                self.channel = _Datagrams(path)

    def send(self, start: bytes, rest: bytes) -> bool:
        """Returns False if the mark was lost for lack of room."""
        time_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        line = b"%s %d %s\n" % (start, time_ns, rest)
        with self.lock:
            if time_ns >= self._check_ns:
                if self.channel and not self.channel.check():
                    self.disconnect()
                self._check_ns = time_ns + _CHECK_NS
                if not self.channel:
                    self._connect()
            channel = self.channel
            if not channel or channel.send(line):
                return True
            channel.count_lost()
            return False


_sender = _Sender()


def _restart_in_child() -> None:
    global _sender
    parent, _sender = _sender, _Sender()
    if isinstance(parent.channel, _Datagrams):
        parent.channel.forget_lost()
    parent.disconnect()


def _encode(name: str) -> bytes:
    # Keeps one byte too many, so that the recorder rejects a name that is too long.
    return name.encode(errors="surrogatepass")[: _MAX_NAME_BYTES + 1].translate(_SEPARATORS)


def _fields(name: str, set: str | None) -> bytes:
    return _encode(name) if set is None else _encode(name) + b"\t" + _encode(set)


def begin(name: str, set: str | None = None) -> int:
    """Returns the region's id, or 0 if the mark was lost."""
    id = _sender.random.getrandbits(63) or 1
    return id if _sender.send(b"begin %d" % id, _fields(name, set)) else 0


def end(id: int, items: int | None = None) -> None:
    if id:
        _sender.send(b"end %d" % id, b"" if items is None else b"items=%d" % items)
        return
    # An end without its begin would cover all earlier time.
    with _sender.lock:
        if _sender.channel:
            _sender.channel.count_lost()


def instant(name: str, set: str | None = None) -> None:
    _sender.send(b"instant 0", _fields(name, set))


def reset() -> None:
    """Reports any lost marks, and makes the next mark look for a recorder again."""
    with _sender.lock:
        _sender.disconnect()


os.register_at_fork(after_in_child=_restart_in_child)
atexit.register(reset)
