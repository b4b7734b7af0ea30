"""Number arguments of a function that is being traced."""

from __future__ import annotations

import math
import numbers
import operator
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sennit import _core


@dataclass
class _Step:
    function: Callable[..., Any]
    operands: list[int]
    kind: type
    sources: frozenset[int]


class Tape:
    """What one run of a function did with its numbers, so that each call can do it again."""

    def __init__(self, arguments: list[Any], positions: list[int]) -> None:
        self.numbers = [
            TracedNumber(self, arguments[i], place, frozenset([i]))
            for place, i in enumerate(positions)
        ]
        self._positions = positions
        self._steps: list[_Step] = []
        #: The places of the derived numbers that kernels take.
        self.derived: list[int] = []
        #: The positions of the arguments whose values the trace depends on.
        self.pinned: set[int] = set()
        self.is_open = True

    def record(self, function: Callable[..., Any], *operands: TracedNumber) -> TracedNumber:
        sources = frozenset[int]().union(*(each._sources for each in operands))
        try:
            value = function(*(each._value for each in operands))
        except Exception:
            # The function may catch this, and go another way than it would for other values.
            self.pinned |= sources
            raise
        self._steps.append(
            _Step(function, [each._place for each in operands], type(value), sources)
        )
        return TracedNumber(self, value, len(self._positions) + len(self._steps) - 1, sources)

    @property
    def has_steps(self) -> bool:
        return bool(self._steps)

    def parameter_for(self, place: int) -> int:
        if place < len(self._positions):
            return place
        if place not in self.derived:
            self.derived.append(place)
        return len(self._positions) + self.derived.index(place)

    def replay(self, arguments: list[Any]) -> list[Any] | None:
        """The derived numbers. If a step fails, or changes its type as 2 ** k may, gives None."""
        values = [arguments[i] for i in self._positions]
        for step in self._steps:
            try:
                values.append(step.function(*[values[place] for place in step.operands]))
            except Exception:
                values.append(None)
            if type(values[-1]) is not step.kind:
                self.pinned |= step.sources
                return None
        return [values[place] for place in self.derived]


class TracedNumber:
    """A number argument, or arithmetic on some."""

    def __init__(self, tape: Tape, value: Any, place: int, sources: frozenset[int]) -> None:
        self._tape, self._value, self._place, self._sources = tape, value, place, sources

    def as_operand(self) -> object:
        if not self._tape.is_open:
            return self._value
        return _core._number_parameter(self._tape.parameter_for(self._place), self._value)

    def item(self) -> Any:
        value = self._pin()
        return value.item() if hasattr(value, "item") else value

    def _pin(self) -> Any:
        """The value itself. The plan then holds only for this value of the arguments behind it."""
        self._tape.pinned |= self._sources
        return self._value

    def _apply(self, function: Callable[..., Any], *operands: Any) -> Any:
        if not all(isinstance(each, TracedNumber | numbers.Number) for each in operands):
            return NotImplemented
        if not self._tape.is_open:
            return function(*[self._value if each is self else each for each in operands])
        return self._tape.record(function, *map(self._on_tape, operands))

    def _on_tape(self, number: Any) -> TracedNumber:
        if type(number) is not TracedNumber:
            return self._tape.record(lambda: number)
        return number if number._tape is self._tape else self._on_tape(number._value)

    def _by_value(self, function: Callable[[Any, Any], Any], other: Any) -> Any:
        if isinstance(other, _core._Traced | _core.Array):
            return NotImplemented
        return function(self._pin(), other)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` sees the number."""
        return type(self._value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return sys.modules["numpy"].asarray(self._pin(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, /, *args: Any, **keywords: Any) -> Any:
        """NumPy gets the number itself, since an array of it would widen the other operands."""
        return _call_with_values(getattr(ufunc, method), args, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        if all(kind in (TracedNumber, sys.modules["numpy"].ndarray) for kind in types):
            # To dispatch again would never end for a number in a container such as a deque.
            function = getattr(function, "__wrapped__", function)
        return _call_with_values(function, args, keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._pin(), name)


def _with_values(given: Any) -> Any:
    if type(given) in (list, tuple):
        return type(given)(map(_with_values, given))
    return given._pin() if type(given) is TracedNumber else given


def _call_with_values(function: Callable[..., Any], args: Any, keywords: dict[str, Any]) -> Any:
    named = {name: _with_values(value) for name, value in keywords.items()}
    return function(*_with_values(args), **named)


def _define_operators() -> None:
    def define(name: str, method: Callable[..., Any]) -> None:
        setattr(TracedNumber, f"__{name}__", method)

    def recorded(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda self, *others: self._apply(function, self, *others)

    def reflected(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda self, other, *more: self._apply(function, other, self, *more)

    def by_value(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda self, other: self._by_value(function, other)

    def converted(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda self, *more: function(self._pin(), *more)

    arithmetic = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
    for name in (*arithmetic, "and", "or", "xor", "lshift", "rshift"):
        # Only the built-in pow takes a modulus.
        function: Any = pow if name == "pow" else getattr(operator, f"__{name}__")
        define(name, recorded(function))
        define(f"r{name}", reflected(function))
    for name in ("neg", "pos", "abs", "invert"):
        define(name, recorded(getattr(operator, name)))
    for name in ("eq", "ne", "lt", "le", "gt", "ge", "divmod"):
        define(name, by_value(getattr(operator, name, divmod)))
    define("rdivmod", lambda self, other: divmod(other, self._pin()))
    conversions = (bool, int, float, complex, operator.index, math.trunc, math.floor, math.ceil)
    for function in (*conversions, hash, round, repr, str, format):
        define(function.__name__, converted(function))


_define_operators()
