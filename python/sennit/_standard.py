"""The parts of the Array API standard that the extension leaves to Python."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from sennit import _core
from sennit._arrays import as_array, as_arrays, axis_of
from sennit._core import Array, Device
from sennit._foreign import NARROW_TYPES
from sennit._types import ArrayLike, DType, DTypeLike

__all__ = [
    "clip",
    "diff",
    "e",
    "finfo",
    "from_dlpack",
    "iinfo",
    "inf",
    "isdtype",
    "nan",
    "newaxis",
    "pi",
]

__array_api_version__ = "2025.12"
#: Code that was written for any of these runs.
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

e = math.e
inf = math.inf
nan = math.nan
newaxis = None
pi = math.pi

_KIND_LETTERS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Whether a type is another, or of a kind such as 'integral', or matches any in a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(kind, str) and kind in _KIND_LETTERS:
        return _core.result_type(dtype).kind in _KIND_LETTERS[kind]
    if isinstance(kind, str) and kind not in DType.__members__:
        raise ValueError(f"isdtype: a kind is a type or one of {list(_KIND_LETTERS)}, not {kind!r}")
    return _core.result_type(dtype) is _core.result_type(kind)


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        """NumPy's name for `smallest_normal`."""
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DTypeLike | ArrayLike, /) -> FloatInfo:
    """The limits of a floating-point type or array. For a complex one, those of its parts."""
    return FloatInfo(*_core._finfo(type))


def iinfo(type: DTypeLike | ArrayLike, /) -> IntegerInfo:
    """The limits of an integer type or array."""
    return IntegerInfo(*_core._iinfo(type))


def from_dlpack(
    x: ArrayLike, /, *, device: Device | str | None = None, copy: bool | None = None
) -> Array:
    """`asarray` for an object that has DLPack. copy=False raises BufferError rather than copy."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"a {type(x).__name__} has no __dlpack__; use sennit.asarray")
    target = None if device is None else _core.device(device)
    try:
        return _core.asarray(x, None, target, copy)
    except ValueError as error:
        if copy is False:
            raise CopyNeeded(str(error)) from None
        raise


class CopyNeeded(BufferError, ValueError):
    """Raised when data cannot be shared, for which the standard asks for both of these errors."""


def clip(
    x: ArrayLike,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: ArrayLike = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
) -> Any:
    """Limits x to a range, keeping its type. `a_min` and `a_max` are NumPy's older names."""
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise TypeError("clip: a bound is given twice")
    return _core._clip(x, a_min if min is None else min, a_max if max is None else max, out)


def diff(
    x: ArrayLike, /, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Array:
    """The n-th differences along an axis, after joining arrays or numbers to its ends."""
    x = as_array(x)
    if prepend is None and append is None:
        return _core._diff(x, n, axis)
    layer = list(x.shape)
    layer[axis_of(x, axis)] = 1
    parts = as_arrays(*(part for part in (prepend, x, append) if part is not None))
    parts = [_core.broadcast_to(part, layer) if part.ndim == 0 else part for part in parts]
    return _core._diff(_core.concat(parts, axis=axis), n, axis)


class __array_namespace_info__:
    """What Sennit and its devices offer, as the standard's inspection API asks."""

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _core._max_rank,
        }

    def default_device(self) -> Device:
        return _core.default_device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(_core.devices())

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        real = DType.float64 if _has_float64(device) else DType.float32
        return {
            "real floating": real,
            "complex floating": _core.result_type(real, DType.complex64),
            "integral": DType.int64,
            "indexing": DType.int64,
        }

    def dtypes(
        self, *, device: Device | str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Those of the standard's types that the device can compute with."""
        left_out = {DType.float16, *NARROW_TYPES}
        if not _has_float64(device):
            left_out |= {DType.float64, DType.complex128}
        return {
            dtype.name: dtype
            for dtype in DType
            if dtype not in left_out and (kind is None or isdtype(dtype, kind))
        }


def _has_float64(device: Device | str | None) -> bool:
    return (_core.default_device() if device is None else _core.device(device)).has_float64
