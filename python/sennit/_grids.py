"""NumPy's functions that make grids of coordinates and arrays of indices."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from sennit import _core
from sennit._core import Array, Device
from sennit._shapes import array
from sennit._types import ArrayLike, DType, DTypeLike

__all__ = ["indices", "ix_", "mgrid", "ogrid", "tril_indices", "triu_indices"]


def _open_grid(vectors: Sequence[Array]) -> tuple[Array, ...]:
    """Reshapes the i-th vector to lie along axis i, so that the vectors broadcast to a grid."""
    return tuple(
        vector.reshape([len(vector) if axis == i else 1 for axis in range(len(vectors))])
        for i, vector in enumerate(vectors)
    )


def _dense_grid(vectors: Sequence[Array]) -> Array:
    grid: Array = _core.stack(_core.broadcast_arrays(*_open_grid(vectors)))
    return grid


def _points_of(span: object, operation: str) -> Array:
    if not isinstance(span, slice) or span.stop is None:
        raise TypeError(f"{operation}: each index must be a slice with a stop, not {span!r}")
    start = 0 if span.start is None else span.start
    step = 1 if span.step is None else span.step
    if _core.asarray(step).dtype.kind == "c":
        return _core.linspace(start, span.stop, int(abs(complex(step))))
    return _core.arange(start, span.stop, step)


class _Grid:
    """Makes a grid of coordinates on the default device, from a slice for each axis.

    `mgrid[:2, :3]` stacks the coordinates into one array of shape (2, 2, 3). `ogrid[:2, :3]` gives
    arrays of shapes (2, 1) and (1, 3), which broadcast. An imaginary step is a number of points
    that includes the stop, as in `mgrid[0:1:5j]`.
    """

    def __init__(self, name: str, *, is_open: bool) -> None:
        self._name = name
        self._is_open = is_open

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if not isinstance(key, tuple):
            return _points_of(key, self._name)
        vectors = [_points_of(span, self._name) for span in key]
        dtype = _core.result_type(*vectors)
        vectors = [vector.astype(dtype, copy=False) for vector in vectors]
        return _open_grid(vectors) if self._is_open else _dense_grid(vectors)

    def __repr__(self) -> str:
        return f"sennit.{self._name}"


mgrid = _Grid("mgrid", is_open=False)
ogrid = _Grid("ogrid", is_open=True)


def indices(
    dimensions: Sequence[int],
    dtype: DTypeLike = int,
    sparse: bool = False,
    *,
    device: Device | str | None = None,
) -> Any:
    """The coordinates of every element of a shape, stacked along a new first axis.

    With `sparse`, the result is a tuple of arrays that broadcast to the shape.
    """
    shape = [operator.index(length) for length in dimensions]
    if any(length < 0 for length in shape):
        raise ValueError(f"indices: a length is negative in {tuple(shape)}")
    vectors = [_core.arange(length, device=device).astype(dtype, copy=False) for length in shape]
    if sparse:
        return _open_grid(vectors)
    return _dense_grid(vectors) if vectors else _core.empty(0, dtype, device)


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Turns index vectors or masks into a key: `a[ix_(rows, columns)]` is that submatrix.

    The key is on the device of the first Sennit array among them, or else on the default one.
    """
    device = next((each.device for each in args if isinstance(each, Array)), None)
    vectors = []
    for each in args:
        vector = array(each, copy=None, device=device)
        if vector.ndim != 1:
            raise ValueError(f"ix_: each index must be a vector, not of shape {vector.shape}")
        if vector.dtype == DType.bool:
            vector = _core.flatnonzero(vector)
        elif vector.size == 0:  # an empty list would otherwise be float64
            vector = vector.astype(DType.int64)
        vectors.append(vector)
    return _open_grid(vectors)


def tril_indices(
    n: int, k: int = 0, m: int | None = None, *, device: Device | str | None = None
) -> tuple[Array, ...]:
    """The rows and columns of the elements on and below the k-th diagonal of an n by m matrix."""
    return _core.nonzero(_core.tril(_core.ones((n, n if m is None else m), DType.bool, device), k))


def triu_indices(
    n: int, k: int = 0, m: int | None = None, *, device: Device | str | None = None
) -> tuple[Array, ...]:
    """The rows and columns of the elements on and above the k-th diagonal of an n by m matrix."""
    return _core.nonzero(_core.triu(_core.ones((n, n if m is None else m), DType.bool, device), k))
