"""Tracing a function into as few kernels as it takes."""

from __future__ import annotations

import functools
import numbers
import operator
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from sennit import _core

_MOST_PLANS = 256
_Compute = Callable[[list[Any]], Any]


class _Trace:
    """What one run of the function did with its number arguments."""

    def __init__(self, numbers: int) -> None:
        self.first_derived = numbers
        self.derived: list[_Compute] = []
        self.pinned: set[int] = set()


class TracedNumber:
    """A number argument, or arithmetic on some, which each call does again on the host."""

    def __init__(
        self,
        trace: _Trace,
        value: Any,
        compute: _Compute,
        sources: set[int],
        index: int | None = None,
    ) -> None:
        self._trace, self._value, self._compute = trace, value, compute
        self._sources, self._index = sources, index

    def as_operand(self) -> object:
        if self._index is None:
            self._index = self._trace.first_derived + len(self._trace.derived)
            self._trace.derived.append(self._compute)
        return _core._number_parameter(self._index, self._value)

    def _pin(self) -> Any:
        """The value itself. The plan then holds only for this value of the arguments behind it."""
        self._trace.pinned |= self._sources
        return self._value

    def _apply(self, function: Callable[..., Any], *operands: Any) -> Any:
        if not all(isinstance(each, TracedNumber | numbers.Number) for each in operands):
            return NotImplemented
        traced = [
            each if isinstance(each, TracedNumber) else self._constant(each) for each in operands
        ]
        computes = [each._compute for each in traced]
        return TracedNumber(
            self._trace,
            function(*(each._value for each in traced)),
            lambda values: function(*[compute(values) for compute in computes]),
            set().union(*(each._sources for each in traced)),
        )

    def _constant(self, value: Any) -> TracedNumber:
        return TracedNumber(self._trace, value, lambda _: value, set())

    def _compare(self, function: Callable[[Any, Any], Any], other: Any) -> Any:
        return (
            NotImplemented
            if isinstance(other, _core._Traced | _core.Array)
            else function(self._pin(), other)
        )

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` sees the number."""
        return type(self._value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return sys.modules["numpy"].asarray(self._pin(), dtype)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._pin(), name)


def _define_operators() -> None:
    def define(name: str, method: Callable[..., Any]) -> None:
        setattr(TracedNumber, f"__{name}__", method)

    arithmetic = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
    for name in (*arithmetic, "and", "or", "xor", "lshift", "rshift"):
        function = getattr(operator, f"__{name}__")
        define(name, lambda self, other, f=function: self._apply(f, self, other))
        define(f"r{name}", lambda self, other, f=function: self._apply(f, other, self))
    for name in ("neg", "pos", "abs", "invert"):
        function = getattr(operator, name)
        define(name, lambda self, f=function: self._apply(f, self))
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        function = getattr(operator, name)
        define(name, lambda self, other, f=function: self._compare(f, other))
    for function in (bool, int, float, complex, operator.index, hash, round, repr, format):
        define(function.__name__, lambda self, *more, f=function: f(self._pin(), *more))


_define_operators()


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


class _Fusion:
    """One function's plans. The extension looks them up, and calls `trace` when it finds none."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.plans: dict[object, tuple[object, object, bool]] = {}
        #: The positions of the numbers that the function needs the values of.
        self.pinned: set[int] = set()
        self._globals = getattr(function, "__globals__", {})
        self._names = _names_in(function.__code__) if self._globals else set()
        self._cells = getattr(function, "__closure__", None) or ()
        self._seen_globals: list[tuple[str, object]] = []
        self._seen_cells: list[tuple[Any, object]] = []

    def forget_stale_plans(self) -> None:
        """A plan holds the function's outer variables as they were when it was traced."""
        for name, value in self._seen_globals:
            if self._globals.get(name) is not value:
                return self.plans.clear()
        for cell, value in self._seen_cells:
            if cell.cell_contents is not value:
                return self.plans.clear()
        return None

    def trace(
        self,
        key: object,
        kinds: str,
        args: tuple[Any, ...],
        keywords: dict[str, Any],
        plan: Callable[[Callable[[list[Any]], Any]], object],
    ) -> object:
        trace = _Trace(kinds.count("n"))
        returned: list[Any] = []

        def run(arrays: list[Any]) -> Any:
            values, remaining = [*args, *keywords.values()], iter(arrays)
            for i, kind in enumerate(kinds):
                if kind == "a":
                    values[i] = next(remaining)
                elif kind == "n":
                    values[i] = TracedNumber(
                        trace, values[i], operator.itemgetter(i), {i}, kinds[:i].count("n")
                    )
            named = dict(zip(keywords, values[len(args) :], strict=True))
            returned.append(result := self.function(*values[: len(args)], **named))
            if result is None:
                raise TypeError("a fused function must return its results")
            return result if isinstance(result, tuple | list) else [result]

        def derive(args: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
            values = [*args, *keywords.values()]
            return [compute(values) for compute in trace.derived]

        planned = plan(run)
        if trace.pinned:
            self.pinned |= trace.pinned
            return None
        self._seen_globals = [
            (name, self._globals[name]) for name in self._names if name in self._globals
        ]
        self._seen_cells = [(cell, cell.cell_contents) for cell in self._cells]
        if len(self.plans) >= _MOST_PLANS:
            self.plans.clear()
        entry = (
            planned,
            derive if trace.derived else None,
            not isinstance(returned[0], tuple | list),
        )
        self.plans[key] = entry
        return entry


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function of arrays run in as few passes over memory as it can.

    The function may use operators, element-wise functions, reductions and views, and returns one
    array or a tuple. Its caller may pass `out`. It is traced once for each layout of its arrays;
    numbers are passed to the kernels, so changing one compiles nothing.
    """
    fusion = _Fusion(function)

    @functools.wraps(function)
    def fused(*args: Any, out: Any = None, **keywords: Any) -> Any:
        fusion.forget_stale_plans()
        return _core._call_fused(fusion, args, keywords, out)

    return fused
