"""The methods of Array that forward to functions, with NumPy's names and order of arguments."""

# A function that takes `out` returns it, so its result is typed as Any.
# mypy: warn-return-any=False

from __future__ import annotations

from typing import Any

import sennit
from sennit import _core
from sennit._arrays import copy_of
from sennit._core import Array, Device
from sennit._standard import API_VERSIONS


class _OfAnyValue:
    """The methods that arrays share with the traced values of a fused function."""

    def __array_namespace__(self: Any, /, *, api_version: str | None = None) -> Any:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"the standard's versions are {API_VERSIONS}, not {api_version!r}")
        return sennit

    def __divmod__(self: Any, other: Any, /) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any, /) -> tuple[Array, Array]:
        return _core.floor_divide(other, self), _core.remainder(other, self)

    def to_device(self: Any, device: Device | str, /, *, stream: Any = None) -> Array:
        """The standard's name for `to`."""
        if stream is not None:
            raise ValueError("to_device takes no stream; call it inside `with sennit.stream(s):`")
        return self if self.device == _core.device(device) else _core.asarray(self, None, device)

    def astype(self: Any, dtype: Any, *, copy: bool = True) -> Array:
        return _core.astype(self, dtype, copy=copy)

    def flatten(self: Any) -> Array:
        """A copy of the elements, in row-major order."""
        return copy_of(self).reshape(-1)

    def ravel(self: Any) -> Array:
        return sennit.ravel(self)

    def transpose(self: Any, *axes: Any) -> Array:
        """As `permute`, but by default it reverses the axes."""
        return self.T if not axes or axes[0] is None else self.permute(*axes)

    def swapaxes(self: Any, axis1: int, axis2: int) -> Array:
        return _core.swapaxes(self, axis1, axis2)

    def squeeze(self: Any, axis: Any = None) -> Array:
        return _core.squeeze(self, axis)

    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        return _core.diagonal(self, offset, axis1, axis2)

    def trace(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        return sennit.trace(self, offset, axis1, axis2)

    def clip(self: Any, min: Any = None, max: Any = None, out: Any = None) -> Array:
        return sennit.clip(self, min, max, out)

    def conj(self: Any) -> Array:
        return _core.conj(self)

    def conjugate(self: Any) -> Array:
        return _core.conj(self)

    def round(self: Any, decimals: int = 0, out: Any = None) -> Array:
        return _core.round(self, out, decimals=decimals)

    def argsort(self: Any, axis: int = -1, kind: str | None = None) -> Array:
        """Every kind of sort is stable."""
        return sennit.argsort(self, axis=axis)

    def cumsum(self: Any, axis: int | None = None, dtype: Any = None) -> Array:
        return sennit.cumsum(self, axis=axis, dtype=dtype)

    def cumprod(self: Any, axis: int | None = None, dtype: Any = None) -> Array:
        return sennit.cumprod(self, axis=axis, dtype=dtype)

    def dot(self: Any, other: Any, /) -> Array:
        return sennit.dot(self, other)

    def nonzero(self: Any) -> tuple[Array, ...]:
        return sennit.nonzero(self)

    def repeat(self: Any, repeats: Any, axis: int | None = None) -> Array:
        return sennit.repeat(self, repeats, axis=axis)

    def searchsorted(self: Any, v: Any, side: str = "left", sorter: Any = None) -> Array:
        return sennit.searchsorted(self, v, side=side, sorter=sorter)

    def take(
        self: Any,
        indices: Any,
        axis: int | None = None,
        out: Any = None,
        mode: str = "raise",
    ) -> Array:
        """With no axis, the array is flattened."""
        return _core.take(
            self.ravel() if axis is None else self, indices, out, axis=axis, mode=mode
        )


class _OfArrays:
    """The methods that need an array's values or its memory, which a traced value lacks."""

    def __format__(self: Any, spec: str, /) -> str:
        if spec and self.ndim > 0:
            raise TypeError(f"only an array with no axes takes a format, not shape {self.shape}")
        return format(self.item(), spec) if spec else str(self)

    def __round__(self: Any, ndigits: int | None = None, /) -> Any:
        if self.ndim > 0:
            raise TypeError("Python's round takes an array with no axes; use sennit.round")
        return round(self.item(), ndigits)

    def __contains__(self: Any, value: object, /) -> bool:
        return bool(_core.any(self == value))

    def __copy__(self: Any) -> Array:
        return copy_of(self)

    def __deepcopy__(self: Any, memo: object, /) -> Array:
        return copy_of(self)

    def __array_function__(self: Any, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        """NumPy's functions give NumPy's arrays, even those that would call a method here."""
        import numpy as np

        is_known = all(issubclass(kind, Array | np.ndarray) for kind in types)
        if not is_known or not hasattr(function, "__wrapped__"):
            return NotImplemented
        if function.__name__ in _CALLERS_OF_METHODS:
            if args and isinstance(args[0], Array):
                args = (args[0].numpy(), *args[1:])
            elif isinstance(keywords.get("a"), Array):
                keywords = keywords | {"a": keywords["a"].numpy()}
        return function.__wrapped__(*args, **keywords)

    @property
    def flat(self: Any) -> Array:
        """A view of the elements as a vector, where the strides allow one."""
        try:
            return _core.reshape(self, -1, copy=False)
        except ValueError:
            raise AttributeError("this view has no flat one; ravel() gives a copy") from None

    def fill(self: Any, value: Any) -> None:
        self[...] = value

    def sort(self: Any, axis: int = -1, kind: str | None = None) -> None:
        """Sorts in place. Every kind of sort is stable."""
        self[...] = sennit.sort(self, axis=axis)


class _OfTracedValues:
    """The methods that the extension gives only to arrays."""

    def copy(self: Any) -> Array:
        return copy_of(self)

    @property
    def nbytes(self: Any) -> int:
        return self.size * self.itemsize


def _plain_reduction(function: Any) -> Any:
    def method(self: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Array:
        return function(self, out, axis=axis, keepdims=keepdims)

    return method


def _typed_reduction(function: Any) -> Any:
    def method(
        self: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
    ) -> Array:
        return function(self, out, axis=axis, keepdims=keepdims, dtype=dtype)

    return method


def _measure_of_spread(function: Any) -> Any:
    def method(
        self: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        return function(self, out, axis=axis, keepdims=keepdims, dtype=dtype, ddof=ddof)

    return method


def _methods_of(source: type) -> dict[str, Any]:
    return {
        name: member
        for name, member in vars(source).items()
        if callable(member) or isinstance(member, property)
    }


_SHARED = _methods_of(_OfAnyValue) | {
    name: make_method(getattr(_core, name))
    for make_method, names in (
        (_plain_reduction, ("all", "any", "argmax", "argmin", "max", "min")),
        (_typed_reduction, ("mean", "prod", "sum")),
        (_measure_of_spread, ("std", "var")),
    )
    for name in names
}
#: NumPy's functions that hand their first argument to its own method, if it has one.
_CALLERS_OF_METHODS = {*_SHARED, "amax", "amin", "around", "copy", "moveaxis", "round_"}


def _add_methods(target: type, methods: dict[str, Any]) -> None:
    for name, method in methods.items():
        # The extension's stubs then list it with the class's other methods.
        function = getattr(method, "fget", method)
        function.__module__, function.__name__ = _core.__name__, name
        function.__qualname__ = f"Array.{name}"
        if function.__doc__ is None and not name.startswith("_"):
            function.__doc__ = f"As NumPy's method `{name}`."
        setattr(target, name, method)


_add_methods(Array, _SHARED | _methods_of(_OfArrays))
_add_methods(_core._Traced, _SHARED | _methods_of(_OfTracedValues))
