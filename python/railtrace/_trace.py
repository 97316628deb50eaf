# SPDX-License-Identifier: Apache-2.0
"""A trace as pandas frames, from `railtrace report --json` and `railtrace export`."""

from __future__ import annotations

import json
import os
import tempfile
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _frames
from ._program import Error, Option, StrPath, flags_from_options, run, warn, warnings_in

if TYPE_CHECKING:
    from pandas import DataFrame


class RailRegions:
    """The regions' energy on one rail, or on the total if `rail` is None."""

    def __init__(self, report: dict[str, Any], rail: str | None) -> None:
        self._report, self._rail = report, rail

    @cached_property
    def regions(self) -> DataFrame:
        """A row for each region."""
        return _frames.regions(self._report["regions"], self._rail)

    @cached_property
    def names(self) -> DataFrame:
        """The sum of the regions of each name, indexed by name."""
        return _frames.sums(self._report["names"], self._rail)

    @cached_property
    def sets(self) -> DataFrame:
        """The sum of the regions of each set, indexed by the set's name."""
        return _frames.sums(self._report["sets"], self._rail)


class Trace:
    """What load() returns. In its frames, an unknown value is NaN."""

    def __init__(self, path: StrPath, **options: Option) -> None:
        self.path = os.path.abspath(path)
        self._options = options
        # `path` may be a Recording, whose temporary file lasts as long as a reference to it.
        self._source = path

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"<railtrace.{type(self).__name__} {self.path!r}>"

    def _readable_path(self) -> str:
        return self._source._readable_path() if isinstance(self._source, Trace) else self.path

    @cached_property
    def report(self) -> dict[str, Any]:
        """The output of `railtrace report --json`. It needs no pandas."""
        done = run("report", "--json", *flags_from_options(self._options), self._readable_path())
        report: dict[str, Any] = json.loads(done.stdout)
        for message in dict.fromkeys(report["warnings"] + warnings_in(done.stderr)):
            warn(message)
        return report

    @cached_property
    def rails(self) -> DataFrame:
        """A row for each rail, indexed by name."""
        return _frames.rails(self.report["rails"])

    @cached_property
    def marks(self) -> DataFrame:
        """A row for each instant."""
        return _frames.marks(self.report["marks"])

    @cached_property
    def _total(self) -> RailRegions:
        if not self.report["total"]:
            warn(f"the rails have no total; use .rail(NAME) with one of {self._rail_names()}")
        return RailRegions(self.report, None)

    @property
    def regions(self) -> DataFrame:
        """A row for each region, with its energy on the total of the rails."""
        return self._total.regions

    @property
    def names(self) -> DataFrame:
        """The sum of the regions of each name, indexed by name."""
        return self._total.names

    @property
    def sets(self) -> DataFrame:
        """The sum of the regions of each set, indexed by the set's name."""
        return self._total.sets

    def rail(self, name: str) -> RailRegions:
        """Returns `.regions`, `.names` and `.sets` for one rail instead of the total."""
        if name not in self._rail_names():
            raise Error(f"{self.path} has no rail {name!r}; it has {self._rail_names()}")
        return RailRegions(self.report, name)

    def samples(self, period: str | None = None, rails: str | list[str] | None = None) -> DataFrame:
        """Returns a row for each sample of each rail, or one every `period`, such as "100ms"."""
        report = self.report
        flags = flags_from_options({"period": period, "rails": rails or self._options.get("rails")})
        with tempfile.TemporaryFile() as csv:
            done = run("export", *flags, self._readable_path(), stdout=csv)
            csv.seek(0)
            frame = _frames.samples(csv, self._rail_names())
        for message in warnings_in(done.stderr):
            if message not in report["warnings"]:
                warn(message)
        in_span = frame["time_ns"].between(report["start_ns"], report["end_ns"])
        return frame if in_span.all() else frame[in_span].reset_index(drop=True)

    def _rail_names(self) -> list[str]:
        return [rail["name"] for rail in self.report["rails"]]


def load(path: StrPath, **options: Option) -> Trace:
    """Reads a trace, and issues its warnings as MeasurementWarning.

    The options are the flags of `railtrace report`, as in rails="gpu*", from_="2s" or to="5s".
    """
    trace = Trace(path, **options)
    trace.report  # Raises now if the file cannot be read.
    return trace
