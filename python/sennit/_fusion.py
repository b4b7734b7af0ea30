"""Tracing a function into as few kernels as it takes."""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any

from sennit import _core
from sennit._numbers import Tape
from sennit._surroundings import Surroundings

_MOST_PLANS = 256


def key_of(value: Any) -> object:
    """For an argument that is part of the trace. 2 and 2.0 are equal, and so are 0.0 and -0.0."""
    if isinstance(value, tuple):
        return (type(value), *map(key_of, value))
    if isinstance(value, numbers.Number):
        return type(value), repr(value)
    is_type = type(value).__name__.lower().endswith("dtype")
    if value is None or isinstance(value, str) or callable(value) or is_type:
        return value
    raise TypeError(
        f"a fused function cannot take this {type(value).__name__} here; its arguments are arrays, "
        "numbers, strings, types, functions, None, and tuples of all but arrays"
    )


class _Fusion:
    """One function's plans. The extension looks them up, and calls `trace` when it finds none."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        #: Each is a plan, its surroundings' check, its `derive`, and whether it has one result.
        self.plans: dict[object, tuple[object, object, object, bool]] = {}
        #: The positions of the numbers that the function needs the values of.
        self.pinned: set[int] = set()

    def trace(
        self,
        key: object,
        kinds: str,
        args: tuple[Any, ...],
        keywords: dict[str, Any],
        plan: Callable[[Callable[[list[Any]], Any]], object],
    ) -> object:
        """`kinds` has a letter for each argument: 'a'rray, 'n'umber or 's'tatic."""
        given = [*args, *keywords.values()]
        tape = Tape(given, [i for i, kind in enumerate(kinds) if kind == "n"])
        is_single = False

        def run(arrays: list[Any]) -> Any:
            nonlocal is_single
            stand_ins = {"a": iter(arrays), "n": iter(tape.numbers)}
            values = [
                value if kind == "s" else next(stand_ins[kind])
                for kind, value in zip(kinds, given, strict=True)
            ]
            named = dict(zip(keywords, values[len(args) :], strict=True))
            result = self.function(*values[: len(args)], **named)
            if result is None:
                raise TypeError("a fused function must return its results")
            is_single = not isinstance(result, tuple | list)
            return [result] if is_single else result

        def derive(args: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any] | None:
            derived = tape.replay([*args, *keywords.values()])
            self.pinned |= tape.pinned
            return derived

        try:
            planned = plan(run)
        finally:
            tape.is_open = False
        if tape.pinned:
            self.pinned |= tape.pinned
            return None
        statics = [value for kind, value in zip(kinds, given, strict=True) if kind == "s"]
        surroundings = Surroundings(self.function, *statics)
        if len(self.plans) >= _MOST_PLANS:
            self.plans.clear()
        entry = (planned, surroundings.have_changed, derive if tape.derived else None, is_single)
        self.plans[key] = entry
        return entry


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function of arrays run in as few passes over memory as it can.

    The function may use operators, element-wise functions, reductions and views, and returns one
    array or a tuple. Its caller may pass `out`. It is traced once for each layout of its arrays;
    numbers are passed to the kernels, so changing one compiles nothing.
    """
    if (
        inspect.isfunction(function)
        and "out" in inspect.getfullargspec(inspect.unwrap(function)).args
    ):
        raise TypeError(
            "a fused function has no parameter out: it returns what its caller's out gets"
        )
    fusion = _Fusion(function)

    @functools.wraps(function)
    def fused(*args: Any, out: Any = None, **keywords: Any) -> Any:
        return _core._call_fused(fusion, args, keywords, out)

    return fused
