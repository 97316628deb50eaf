# SPDX-License-Identifier: Apache-2.0
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("fixtures")

from fixtures.agent import Agent  # noqa: E402
from fixtures.bus import Bus  # noqa: E402
from fixtures.live import LiveFiles  # noqa: E402
from fixtures.perfetto import Traced  # noqa: E402
from fixtures.scpi import Instrument  # noqa: E402
from fixtures.synthetic import Reader  # noqa: E402
from fixtures.sysfs import Sysfs  # noqa: E402
from fixtures.system import Processes  # noqa: E402

# It needs a program that no package has, so it runs only when it is named on the command line.
collect_ignore = ["e2e/test_trace_processor.py"]


def pytest_configure():
    """Undoes the signal settings of pytest's parent, which the programs under test would inherit.

    A shell's background job ignores SIGINT and SIGQUIT, and nohup ignores SIGHUP.
    """
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    # Python ignores these two itself, and subprocess resets them in each child.
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) == signal.SIG_IGN:
            is_interrupt = number == signal.SIGINT
            signal.signal(number, signal.default_int_handler if is_interrupt else signal.SIG_DFL)


@pytest.fixture
def folder():
    # pytest's own folders have paths too long for a socket.
    path = Path(tempfile.mkdtemp(prefix="railtrace-"))
    yield path
    shutil.rmtree(path)


@pytest.fixture
def small_disk(folder):
    path = folder / "disk"
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "none", path], check=True)
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)


@pytest.fixture
def processes(folder):
    started = Processes(folder)
    yield started
    started.close()


@pytest.fixture
def sysfs(folder):
    return Sysfs(folder / "sys")


@pytest.fixture
def agent(folder, sysfs, processes):
    return Agent(folder, sysfs, processes)


@pytest.fixture
def live(folder, processes):
    files = LiveFiles(folder, processes)
    yield files
    files.close()


@pytest.fixture
def traced(folder, processes):
    service = Traced(folder, processes)
    service.start()
    return service


@pytest.fixture
def bus(folder, processes):
    private = Bus(folder, processes)
    private.start()
    yield private
    private.close()


@pytest.fixture
def reader(folder, processes):
    return Reader(folder, processes)


@pytest.fixture
def instrument():
    stand_in = Instrument()
    yield stand_in
    stand_in.unplug()
