"""The methods of Array that forward to functions, with NumPy's names and order of arguments."""

from __future__ import annotations

import typing

from sennit import _core


class _OfArrays:
    """Those that need an array's values or its memory, which a traced value lacks."""

    def __format__(self: typing.Any, spec: str, /) -> str:
        if spec and self.ndim > 0:
            raise TypeError(f"only an array with no axes takes a format, not shape {self.shape}")
        return format(self.item(), spec) if spec else str(self)

    def __round__(self: typing.Any, ndigits: int | None = None, /) -> typing.Any:
        if self.ndim > 0:
            raise TypeError("Python's round takes an array with no axes; use sennit.round")
        return round(self.item(), ndigits)


def _add_methods(source: type, *targets: type) -> None:
    for name, method in vars(source).items():
        if callable(method):
            # The extension's stubs then list it with the class's other methods.
            method.__module__, method.__qualname__ = _core.__name__, f"Array.{name}"
            for target in targets:
                setattr(target, name, method)


_add_methods(_OfArrays, _core.Array)
