# SPDX-License-Identifier: Apache-2.0
"""Regions and instants."""

from __future__ import annotations

import functools
import inspect
import operator
import os
import re
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, Union, cast

from . import _transport

Function = TypeVar("Function", bound=Callable[..., Any])
Items = Union[None, int, Callable[[Any], int]]

MAX_ITEMS = 2**63 - 1
MAX_NAME_BYTES = 200
SEPARATORS = re.compile(r"[\t\n\r\0]")


def check_names(name: str, set: str | None) -> None:
    for text in (name,) if set is None else (name, set):
        if not isinstance(text, str):
            raise TypeError('a name and a set must be text, as in @railtrace.region("decode")')
        if not text.strip() or len(text.encode()) > MAX_NAME_BYTES or SEPARATORS.search(text):
            raise ValueError(
                f"a name or a set must not be blank, and has at most {MAX_NAME_BYTES} bytes and no "
                f"tab, line break or NUL, unlike {text[:MAX_NAME_BYTES]!r}"
            )


def check_items(items: int | None) -> int | None:
    """Returns a plain int, also for NumPy's integers."""
    if items is None:
        return None
    count = operator.index(items)
    if not 0 <= count <= MAX_ITEMS:
        raise ValueError(f"items must be from 0 to {MAX_ITEMS}, not {count}")
    return count


class Region:
    """What region() returns: a context manager and a decorator."""

    def __init__(self, name: str, set: str | None = None, items: Items = None) -> None:
        check_names(name, set)
        self.name, self.set = name, set
        self._count_items = items if callable(items) else None
        self._planned_items = None if callable(items) else check_items(items)
        self._counted_items: int | None = None
        self._id = 0
        # The process in which the region is open, or 0.
        self._pid = 0

    @property
    def items(self) -> int:
        """The count that the end will carry. Assign or add to it inside the block."""
        return (self._planned_items or 0) if self._counted_items is None else self._counted_items

    @items.setter
    def items(self, count: int) -> None:
        self._counted_items = check_items(count)

    def __enter__(self) -> Region:
        if self._count_items:
            raise TypeError("items can be a function only in a decorator; assign to .items instead")
        pid = os.getpid()
        if self._pid == pid:
            raise RuntimeError(f"the region {self.name!r} is already open; call region() again")
        self._pid, self._counted_items = pid, None
        self._id = _transport.begin(self.name, self.set)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # A forked child leaves the block too, but the region is its parent's.
        if self._pid != os.getpid():
            return
        items = self._counted_items
        # After an exception, nobody knows how many of the planned items were done.
        if items is None and not error_type:
            items = self._planned_items
        _transport.end(self._id, items)
        self._pid = 0

    def __call__(self, function: Function) -> Function:
        if isinstance(function, (staticmethod, classmethod)):
            return cast(Function, type(function)(self(function.__func__)))
        if inspect.isclass(function) or not callable(function):
            raise TypeError(f"region() decorates a function or a method, not {function!r}")
        wrap = self._wrap_function
        # An object, such as a model, is of the same kind as its __call__.
        for target in (function, type(function).__call__):
            if inspect.iscoroutinefunction(target):
                wrap = self._wrap_coroutine
            elif inspect.isgeneratorfunction(target):
                wrap = self._wrap_generator
            elif inspect.isasyncgenfunction(target):
                wrap = self._wrap_async_generator
        return cast(Function, functools.wraps(function)(wrap(function)))

    def _new_for_call(self) -> Region:
        return Region(self.name, self.set, self._planned_items)

    def _count(self, call: Region, value: Any) -> Any:
        """Adds the items of a returned or yielded value to a call's region. Returns the value."""
        if self._count_items:
            call.items += self._count_items(value)
        return value

    def _wrap_function(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            with self._new_for_call() as call:
                return self._count(call, function(*args, **kwargs))

        return wrapper

    def _wrap_coroutine(self, function: Callable[..., Any]) -> Callable[..., Any]:
        async def wrapper(*args: Any, **kwargs: Any) -> Any:
            with self._new_for_call() as call:
                return self._count(call, await function(*args, **kwargs))

        return wrapper

    # The next two pass on send(), throw() and close(), as `yield from` would.

    def _wrap_generator(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            with self._new_for_call() as call:
                generator = function(*args, **kwargs)
                resume, argument = generator.send, None
                if self._count_items:
                    call.items = 0
                while True:
                    try:
                        value = resume(argument)
                    except StopIteration as stop:
                        return stop.value
                    self._count(call, value)
                    try:
                        resume, argument = generator.send, (yield value)
                    except GeneratorExit:
                        generator.close()
                        raise
                    except BaseException as error:
                        resume, argument = generator.throw, error

        return wrapper

    def _wrap_async_generator(self, function: Callable[..., Any]) -> Callable[..., Any]:
        async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
            with self._new_for_call() as call:
                generator = function(*args, **kwargs)
                resume, argument = generator.asend, None
                if self._count_items:
                    call.items = 0
                while True:
                    try:
                        value = await resume(argument)
                    except StopAsyncIteration:
                        return
                    self._count(call, value)
                    try:
                        resume, argument = generator.asend, (yield value)
                    except GeneratorExit:
                        await generator.aclose()
                        raise
                    except BaseException as error:
                        resume, argument = generator.athrow, error

        return wrapper


def region(name: str, set: str | None = None, items: Items = None) -> Region:
    """Marks a `with` block, or each call of a decorated function, as a region.

    `items` is how many frames, tokens or requests the region handles. If that is known only at the
    end, assign to the region's `.items` in the block. In a decorator, it may be a function that
    counts the items in the result, or in each value that a generator yields.

    Marking never blocks, and does nothing while railtrace is not recording.
    """
    return Region(name, set, items)


def instant(name: str, set: str | None = None) -> None:
    """Marks this moment."""
    check_names(name, set)
    _transport.instant(name, set)
