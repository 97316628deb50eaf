# SPDX-License-Identifier: Apache-2.0
"""Arranges railtrace's JSON and CSV as pandas frames. It computes no figure."""

from __future__ import annotations

import re
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

Row = dict[str, Any]

# Each frame's columns and their types, which hold even if it has no row, or only unknown values.
ENERGY = {"energy_j": "float64", "low_j": "float64", "high_j": "float64"}
RAILS = {
    "name": "object",
    **ENERGY,
    **dict.fromkeys(["mean_w", "peak_w", "share", "net_energy_j"], "float64"),
    **dict.fromkeys(["samples", "gaps", "first_ns", "last_ns"], "int64"),
    **dict.fromkeys(["resolution_ns", "resolution_j", "time_uncertainty_ns"], "float64"),
    **dict.fromkeys(["parent", "subsystem", "method", "scope", "gap_cause"], "object"),
    **dict.fromkeys(["in_total", "reverse", "simulated"], "bool"),
}
REGION_FIGURES = {
    **ENERGY,
    **dict.fromkeys(["items", "per_item_j", "per_item_low_j", "per_item_high_j"], "float64"),
    "duration_ns": "int64",
    "doubts": "object",
}
REGIONS = {
    **dict.fromkeys(["name", "set"], "object"),
    **REGION_FIGURES,
    **dict.fromkeys(["start_ns", "end_ns"], "int64"),
    **dict.fromkeys(["missing_begin", "missing_end", "clipped"], "bool"),
    "id": "object",
}
SUMS = {
    "name": "object",
    "count": "int64",
    **REGION_FIGURES,
    "left_out": "int64",
    "overlapping": "bool",
}
MARKS = {"name": "object", "set": "object", "time_ns": "int64"}
SAMPLES = {
    **dict.fromkeys(["rail", "subsystem"], "object"),
    **dict.fromkeys(["time_s", "energy_j", "interval_s", "interval_j", "power_w"], "float64"),
    **dict.fromkeys(["gap", "simulated"], "bool"),
    "time_ns": "int64",
}
# The keys of a region that have a value for each rail.
PER_RAIL_KEYS = ("energy_j", "bounds_j", "per_item_j", "per_item_bounds_j", "doubts")


def _pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError(
            "railtrace's frames need pandas; install it, or use .report, which is a plain dict"
        ) from error
    return pandas


def _frame(rows: list[Row], columns: dict[str, str]) -> DataFrame:
    pandas = _pandas()
    frame: DataFrame = pandas.DataFrame(
        {
            name: pandas.Series([row.get(name) for row in rows], dtype=dtype)
            for name, dtype in columns.items()
        }
    )
    return frame


def _split_bounds(row: Row) -> Row:
    row = dict(row)
    for prefix in ("", "per_item_"):
        bounds = row.get(f"{prefix}bounds_j")
        row[f"{prefix}low_j"], row[f"{prefix}high_j"] = bounds or (None, None)
    return row


def _on_rail(region: Row, rail: str | None) -> Row:
    if rail is None:
        figures = {key: (region["total"] or {}).get(key) for key in PER_RAIL_KEYS}
    else:
        figures = {key: (region.get(key) or {}).get(rail) for key in PER_RAIL_KEYS}
    figures["doubts"] = tuple(figures["doubts"] or ())
    return _split_bounds(region | figures)


def rails(rows: list[Row]) -> DataFrame:
    return _frame([_split_bounds(row) for row in rows], RAILS).set_index("name")


def regions(rows: list[Row], rail: str | None) -> DataFrame:
    return _frame([_on_rail(row, rail) for row in rows], REGIONS)


def sums(rows: list[Row], rail: str | None) -> DataFrame:
    return _frame([_on_rail(row, rail) for row in rows], SUMS).set_index("name")


def marks(rows: list[Row]) -> DataFrame:
    return _frame(rows, MARKS)


def _escaped(character: str) -> str:
    code = ord(character)
    is_listed = re.match("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufdd0-\ufdef]", character)
    if is_listed or code & 0xFFFE == 0xFFFE:
        return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
    return character


def _as_exported(name: str) -> str:
    """Returns a name as `export` writes it, which is escaped for terminals and spreadsheets."""
    return re.sub(r"""(^|;)(?=[ '"]*[-=+@])""", r"\1'", "".join(map(_escaped, name)))


def samples(csv: IO[bytes], rail_names: list[str]) -> DataFrame:
    # By default, a rail named NA or null would be read as a missing value.
    frame: DataFrame = _pandas().read_csv(
        csv,
        dtype=SAMPLES,
        keep_default_na=False,
        na_values={"interval_j": [""], "power_w": [""]},
        float_precision="round_trip",
    )
    escaped = {_as_exported(name): name for name in rail_names if _as_exported(name) != name}
    if escaped:
        frame["rail"] = frame["rail"].map(lambda name: escaped.get(name, name))
    return frame
