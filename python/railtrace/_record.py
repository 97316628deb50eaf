# SPDX-License-Identifier: Apache-2.0
"""Runs `railtrace record` for the length of a `with` block."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import weakref

from . import _transport
from ._program import Error, Option, StrPath, failure, find_program, flags_from_options
from ._program import warn, warnings_in
from ._trace import Trace

# The recorder starts its command after the first samples, and stops when the command ends. This one
# tells us where marks go. It ends when we die, or on a line from us, which it answers.
WAITER = [
    "/bin/sh",
    "-c",
    'printf "%s\\0" "$RAILTRACE_MARKS" >&0; read -r line && echo >&0; exit 0',
]
MARKS_VARIABLE = "RAILTRACE_MARKS"
REFUSED_FLAGS = {
    "--output": "pass the path as the first argument",
    "--duration": "the recording lasts as long as the block",
    "--system": "use `railtrace record --system -- python ...`, which can follow this process",
    "--stacks": "use `railtrace record --stacks -- python ...`, which can follow this process",
}

_lock = threading.Lock()
# The open recordings, oldest first. The newest gets the marks.
_open: list[Recording] = []
_original_marks_path: str | None = None


def _redirect_marks() -> None:
    path = _open[-1]._marks_path if _open else _original_marks_path
    if path is None:
        os.environ.pop(MARKS_VARIABLE, None)
    else:
        os.environ[MARKS_VARIABLE] = path
    _transport.reset()


def _after_fork_in_child() -> None:
    """The child's marks still go to the parent's recording, but it must not keep that running."""
    global _lock
    _lock = threading.Lock()
    for recording in _open:
        recording._control.close()
    _open.clear()


os.register_at_fork(after_in_child=_after_fork_in_child)


def _remove_folder(folder: str, owner_pid: int) -> None:
    if os.getpid() == owner_pid:
        shutil.rmtree(folder, ignore_errors=True)


class Recording(Trace):
    """What record() returns: a context manager, and after the block a Trace."""

    def __init__(self, path: StrPath | None, flags: list[str], margin: float) -> None:
        for flag in flags:
            name = flag.partition("=")[0]
            if name in REFUSED_FLAGS:
                raise ValueError(f"record() does not take {name}; {REFUSED_FLAGS[name]}")
        if isinstance(path, str) and path.startswith("-"):
            raise ValueError(f"the first argument is the path, or None; put {path!r} after it")
        if not margin >= 0:
            raise ValueError(f"margin must be 0 or more seconds, not {margin}")
        if path is None:
            folder = tempfile.mkdtemp(prefix="railtrace-")
            weakref.finalize(self, _remove_folder, folder, os.getpid())
            path = os.path.join(folder, "trace.pftrace")
        super().__init__(path)
        self._flags, self._margin = flags, margin
        self._pid = 0
        self._is_complete = False

    def _readable_path(self) -> str:
        if not self._is_complete:
            raise Error("a recording can be read only after its `with` block has ended well")
        return self.path

    def __enter__(self) -> Recording:
        global _original_marks_path
        if self._pid:
            raise RuntimeError("a recording can be made only once; call record() again")
        self._start()
        try:
            self._marks_path = self._await_marks_path()
            time.sleep(self._margin)
        except BaseException:
            self._process.terminate()
            self._stop()
            raise
        with _lock:
            if not _open:
                _original_marks_path = os.environ.get(MARKS_VARIABLE)
            _open.append(self)
            _redirect_marks()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._pid != os.getpid():
            return
        try:
            with _lock:
                _open.remove(self)
                _redirect_marks()
            if not error_type:
                time.sleep(self._margin)
        finally:
            error, stderr = self._stop()
        self._is_complete = not error
        if error and not error_type:
            raise error
        # The block's own exception is the one to raise.
        for message in [str(error)] if error else warnings_in(stderr):
            warn(message)

    def _start(self) -> None:
        # The waiter is not what was measured, so the trace must not name it as the command.
        flags = [*self._flags, "--omit=command", f"--output={self.path}"]
        command = [find_program(), "record", *flags, "--", *WAITER]
        self._pid = os.getpid()
        # A file and not a pipe, which would stall the recorder once it was full.
        self._stderr = tempfile.TemporaryFile()
        self._control, theirs = socket.socketpair()
        # After socket.setdefaulttimeout(), the waiter's read would return at once.
        self._control.setblocking(True)
        theirs.setblocking(True)
        with theirs:
            # In its own session, so that Ctrl-C reaches only us, and the last marks are recorded.
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._stderr,
                start_new_session=True,
            )

    def _await_marks_path(self) -> str:
        reply = b""
        while not reply.endswith(b"\0") and (more := self._control.recv(4096)):
            reply += more
        path = os.fsdecode(reply[:-1])
        if reply and os.path.exists(path):
            return path
        self._control.close()
        status = self._process.wait()
        self._stderr.seek(0)
        raise failure(status, self._stderr.read())

    def _stop(self) -> tuple[Error | None, bytes]:
        """Returns why the trace does not cover the block, if so, and the recorder's messages."""
        answer = b""
        with self._control, self._stderr:
            with contextlib.suppress(OSError):
                if self._process.poll() is None:
                    self._control.send(b"\n", socket.MSG_NOSIGNAL)
                    answer = self._control.recv(1)
            status = self._process.wait()
            self._stderr.seek(0)
            stderr = self._stderr.read()
        if not answer:
            return Error(f"the recording ended before the block\n{failure(status, stderr)}"), stderr
        return failure(status, stderr) if status else None, stderr


def record(
    path: StrPath | None = None, *flags: str, margin: float = 0, **options: Option
) -> Recording:
    """Records the rails, and the marks of this process and its children, during a `with` block.

    Without `path`, the trace is a temporary file that lasts as long as the result. `flags` and
    `options` are those of `railtrace record`: "--rate=1000" or rate=1000. `margin` is how many
    seconds to record before and after the block, for a meter that updates slowly.
    """
    return Recording(path, [*flags, *flags_from_options(options)], margin)
