# SPDX-License-Identifier: Apache-2.0
"""cmake --install."""

from fixtures.system import BUILD
from fixtures.trace import Trace


def test_installed_program_records_outside_the_checkout(folder, processes):
    processes.start("env", f"DESTDIR={folder}", "cmake", "--install", BUILD).finish()
    prefix = folder / "usr/local"
    record = ["record", "--sim", "--config", prefix / "share/railtrace/railtrace.conf"]
    processes.start(prefix / "bin/railtrace", *record, "-d", "200ms", "-o", "t.pftrace").finish()
    assert len(Trace(folder / "t.pftrace").rails) == 7
    for name in ("include/railtrace_mark.h", "share/railtrace/perfetto/system.cfg"):
        assert (prefix / name).is_file()
