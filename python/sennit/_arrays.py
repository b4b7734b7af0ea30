"""The methods of Array that are simplest through NumPy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sennit import _core
from sennit._foreign import NARROW_TYPES
from sennit._types import DType

_EDGE_ITEMS = 3
_MOST_SHOWN = 1000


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
            lead = (slice(None),) * axis
            ends = [slice(_EDGE_ITEMS + 1), slice(-_EDGE_ITEMS, None)]
            shown = _core.concat([shown[(*lead, end)] for end in ends], axis=axis)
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
