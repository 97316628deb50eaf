# SPDX-License-Identifier: Apache-2.0
"""Runs the program `railtrace`, and turns its messages into exceptions and warnings."""

from __future__ import annotations

import inspect
import os
import shutil
import subprocess
import warnings
from collections.abc import Iterable, Mapping
from typing import IO, Union

StrPath = Union[str, "os.PathLike[str]"]
Option = Union[None, bool, float, StrPath, Iterable[str], Mapping[str, object]]

WARNING_PREFIX = "railtrace: warning: "
# The last two run our properties and context managers.
OWN_FRAMES = ("railtrace", "functools", "contextlib")


class Error(Exception):
    """railtrace failed, or could not be run."""


class MeasurementWarning(UserWarning):
    """A figure may be missing or wrong."""


def find_program() -> str:
    name = os.environ.get("RAILTRACE_PROGRAM") or "railtrace"
    path = shutil.which(name)
    if not path:
        raise Error(
            f"cannot find the program {name!r}, which pip does not install; install railtrace, "
            "or set RAILTRACE_PROGRAM to its path"
        )
    return path


def flags_from_options(options: Mapping[str, Option]) -> list[str]:
    """Turns rate=100 into --rate=100. A list or a dict repeats the flag."""
    flags = []
    for key, value in options.items():
        flag = "--" + key.rstrip("_").replace("_", "-")
        if value is None or value is False:
            continue
        if value is True:
            flags.append(flag)
        elif isinstance(value, os.PathLike):
            flags.append(f"{flag}={os.fspath(value)}")
        elif isinstance(value, str) or not isinstance(value, Iterable):
            flags.append(f"{flag}={value}")
        elif isinstance(value, Mapping):
            flags += [f"{flag}={name}={text}" for name, text in value.items()]
        elif key == "rails":
            flags.append(f"{flag}={','.join(value)}")
        else:
            flags += [f"{flag}={text}" for text in value]
    return flags


def warn(message: str) -> None:
    """Attributes the warning to the first caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in OWN_FRAMES:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, MeasurementWarning, stacklevel=level)


def warnings_in(stderr: bytes) -> list[str]:
    lines = stderr.decode(errors="replace").split("\n")
    return [line[len(WARNING_PREFIX) :] for line in lines if line.startswith(WARNING_PREFIX)]


def failure(status: int, stderr: bytes) -> Error:
    text = stderr.decode(errors="replace").strip()
    if status < 0:
        return Error(f"railtrace was killed by signal {-status}\n{text}".strip())
    return Error(text or f"railtrace exited with status {status}")


def run(
    *arguments: str, stdout: int | IO[bytes] = subprocess.PIPE, accept: Iterable[int] = (0,)
) -> subprocess.CompletedProcess[bytes]:
    """Raises Error unless the exit status is in `accept`."""
    command = [find_program(), *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE)
    if done.returncode not in accept:
        raise failure(done.returncode, done.stderr)
    return done
