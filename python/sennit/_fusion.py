"""Tracing a function into as few kernels as it takes."""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any

from sennit import _core
from sennit._numbers import Tape
from sennit._surroundings import surroundings_of

_MOST_PLANS = 256

# Inspecting a function's surroundings takes several times as long as tracing it. So after this many
# plans in a row that served one call each, it is only traced for a while.
_MOST_WASTED_PLANS = 3
_CALLS_BETWEEN_INSPECTIONS = 64

_Entry = tuple[Any, object, object]


class _Same:
    """A key that matches only the same object, and keeps it alive."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def key_of(value: Any) -> object:
    """The cache key of a static argument. Unlike ==, it tells 2 from 2.0, and 0.0 from -0.0."""
    if isinstance(value, tuple):
        return (type(value), *map(key_of, value))
    if isinstance(value, numbers.Number):
        return type(value), repr(value)
    if isinstance(value, _core.SparseMatrix):
        return _Same(value)
    is_type = type(value).__name__.lower().endswith("dtype")
    if value is None or isinstance(value, str) or callable(value) or is_type:
        return value
    raise TypeError(
        f"a fused function cannot take this {type(value).__name__} here; its arguments are arrays, "
        "sparse matrices, numbers, strings, types, functions, None, and tuples of all but arrays"
    )


class _Fusion:
    """One function's plans. The extension looks them up, and calls `trace` when it finds none."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        #: Each is a plan, its surroundings' checks, and its `derive`. Or it is a number of calls
        #: that the extension is to trace afresh, without asking whether a plan could be kept.
        self.plans: dict[object, _Entry | int] = {}
        #: How many plans in a row have served only the call that made them.
        self.wasted = 0
        #: The positions of the numbers that the function needs the values of.
        self.pinned: set[int] = set()

    def trace(
        self,
        key: object,
        kinds: str,
        args: tuple[Any, ...],
        keywords: dict[str, Any],
        plan: Callable[[Callable[[list[Any]], Any]], Any],
    ) -> _Entry | int:
        """`kinds` has a letter for each argument: 'a'rray, 'n'umber or 's'tatic."""
        if len(self.plans) >= _MOST_PLANS:
            self.plans.clear()
        given = [*args, *keywords.values()]
        earlier = self.plans.pop(key, None)
        if isinstance(earlier, tuple):
            self.wasted = self.wasted + 1 if earlier[0].calls <= 1 else 0
        # The surroundings are recorded before the function runs, since it may change them itself.
        values = [value for kind, value in zip(kinds, given, strict=True) if kind != "a"]
        surroundings = surroundings_of(self.function, values)
        if surroundings is None or self.wasted >= _MOST_WASTED_PLANS:
            self.wasted = 0
            return _CALLS_BETWEEN_INSPECTIONS
        tape = Tape(given, [i for i, kind in enumerate(kinds) if kind == "n"])

        def run(arrays: list[Any]) -> Any:
            stand_ins = {"a": iter(arrays), "n": iter(tape.numbers)}
            values = [
                value if kind == "s" else next(stand_ins[kind])
                for kind, value in zip(kinds, given, strict=True)
            ]
            named = dict(zip(keywords, values[len(args) :], strict=True))
            return self.function(*values[: len(args)], **named)

        def derive(args: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any] | None:
            derived = tape.replay([*args, *keywords.values()])
            self.pinned |= tape.pinned
            return derived

        try:
            planned = plan(run)
        finally:
            tape.is_open = False
        entry = (planned, surroundings.checks, derive if tape.has_steps else None)
        self.pinned |= tape.pinned
        if planned.read_values or not _core._still_hold(surroundings.checks):
            self.plans[key] = _CALLS_BETWEEN_INSPECTIONS
        elif not tape.pinned:
            # Pinning a number changes the key, so in that case the next call makes the kept plan.
            self.plans[key] = entry
        return entry


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function of arrays run in as few passes over memory as it can.

    The function may use operators, element-wise functions, reductions and views, and returns one
    array or a tuple. Its caller may pass `out`. It is traced once for each layout of its arrays,
    and again whenever something that it reads from outside may have changed. Numbers are passed to
    the kernels, so changing one compiles nothing.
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
