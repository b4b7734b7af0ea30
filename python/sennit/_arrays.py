"""Turning objects into arrays, and arrays into NumPy's, text and pickles."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Any, cast

from sennit import _core
from sennit._foreign import NARROW_TYPES
from sennit._types import ArrayLike, AxesLike, DType, OutOfRange

_EDGE_ITEMS = 3
_MOST_SHOWN = 1000


def is_traced(value: object) -> bool:
    """Whether the value stands for an array inside a fused function."""
    return isinstance(value, _core._Traced)


def as_array(value: ArrayLike) -> _core.Array:
    return cast(_core.Array, value) if is_traced(value) else _core.asarray(value)


def as_arrays(*values: ArrayLike) -> list[_core.Array]:
    """Lists, numbers and host arrays of one element go to the GPU of any other value."""
    if any(map(is_traced, values)):
        return [as_array(value) for value in values]
    return _core._together(*values)


def as_floats(value: ArrayLike) -> _core.Array:
    array = as_array(value)
    return array if array.dtype.kind in "fc" else _core.astype(array, DType.float64)


def copy_of(value: ArrayLike) -> _core.Array:
    return cast(_core.Array, _core.positive(value) if is_traced(value) else _core.copy(value))


def axis_of(array: _core.Array, axis: int) -> int:
    """Checks an axis, and returns it counted from the start."""
    if not -array.ndim <= axis < array.ndim:
        raise OutOfRange(f"there is no axis {axis} in {array.ndim} dimensions")
    return operator.index(axis) % array.ndim


def axes_of(array: _core.Array, axis: AxesLike) -> list[int]:
    if axis is None:
        return list(range(array.ndim))
    return [axis_of(array, each) for each in (axis if isinstance(axis, Sequence) else [axis])]


def sliced(array: _core.Array, axis: int, start: int | None, stop: int | None) -> _core.Array:
    return array[(slice(None),) * axis_of(array, axis) + (slice(start, stop),)]


def to_numpy(array: _core.Array, dtype: Any = None, copy: bool | None = None) -> Any:
    import numpy as np

    if copy is False and array.device != "cpu":
        raise ValueError(f"an array on {array.device} must be copied to become a NumPy array")
    host: Any = array.to("cpu")
    if array.dtype in NARROW_TYPES:
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError(
                f"NumPy has no {array.dtype}; install ml_dtypes, or convert with sennit.copy"
            ) from None
        bits = memoryview(host.view(f"uint{8 * array.dtype.itemsize}"))
        result = np.asarray(bits).view(getattr(ml_dtypes, array.dtype.name))
    else:
        result = np.asarray(memoryview(host))
    if copy is False and dtype is not None and np.dtype(dtype) != result.dtype:
        raise ValueError(f"turning {array.dtype} into {dtype} needs a copy")
    return result.astype(result.dtype if dtype is None else dtype, copy=bool(copy))


def iterate(array: _core.Array) -> Iterator[_core.Array]:
    return (array[i] for i in range(len(array)))


def describe(array: _core.Array) -> str:
    import numpy as np

    # Only the elements that are shown leave the device, with one between them for the dots.
    shown = array
    abridged = array.size > _MOST_SHOWN
    for axis, length in enumerate(array.shape):
        if abridged and length > 2 * _EDGE_ITEMS + 1:
            ends = [
                sliced(shown, axis, 0, _EDGE_ITEMS + 1),
                sliced(shown, axis, -_EDGE_ITEMS, None),
            ]
            shown = _core.concat(ends, axis=axis)
    values = _core.asarray(shown, DType.float32 if array.dtype in NARROW_TYPES else None, "cpu")
    prefix = "sennit.Array("
    text = np.array2string(
        to_numpy(values),
        separator=", ",
        prefix=prefix,
        edgeitems=_EDGE_ITEMS,
        threshold=0 if abridged else _MOST_SHOWN,
    )
    shape = f", shape={array.shape}" if abridged or array.size == 0 else ""
    return f"{prefix}{text}{shape}, dtype={array.dtype}, device={array.device})"


def restore(payload: bytes, shape: tuple[int, ...], dtype: str, device: str) -> _core.Array:
    """Pickles name this function, so its name and arguments must stay."""
    return _core.asarray(_core.asarray(payload).view(dtype).reshape(shape), None, device, True)


def reduce(array: _core.Array) -> tuple[object, ...]:
    packed: Any = _core.asarray(array, None, "cpu", True).reshape(-1).view(DType.uint8)
    return restore, (bytes(memoryview(packed)), array.shape, str(array.dtype), str(array.device))
