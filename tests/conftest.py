# SPDX-License-Identifier: Apache-2.0
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("fixtures")

from fixtures.agent import Agent  # noqa: E402
from fixtures.bus import Bus  # noqa: E402
from fixtures.live import LiveFiles  # noqa: E402
from fixtures.perfetto import Traced  # noqa: E402
from fixtures.synthetic import Reader  # noqa: E402
from fixtures.sysfs import Sysfs  # noqa: E402
from fixtures.system import Processes  # noqa: E402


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
