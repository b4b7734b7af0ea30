"""NumPy's functions that make, reshape, join and split arrays."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import sennit as sn
from sennit import _core
from sennit._arrays import as_array, as_arrays, axis_of, copy_of, is_traced, sliced
from sennit._core import Array, Device
from sennit._foreign import is_host_sequence, types_within
from sennit._types import ArrayLike, DTypeLike

__all__ = [
    "append",
    "argwhere",
    "array",
    "array_split",
    "ascontiguousarray",
    "atleast_1d",
    "atleast_2d",
    "column_stack",
    "copyto",
    "diag",
    "fill_diagonal",
    "fliplr",
    "flipud",
    "hstack",
    "identity",
    "ndim",
    "ravel",
    "rot90",
    "shape",
    "size",
    "split",
    "transpose",
    "unravel_index",
    "vstack",
]


def _stacked(obj: Any) -> Any:
    """Joins the arrays in nested lists where they are, so that they stay off the host."""
    if isinstance(obj, list | tuple) and types_within(obj) & {Array, _core._Traced}:
        return _core.stack([_stacked(item) for item in obj])
    return obj


def array(
    obj: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    device: Device | str | None = None,
) -> Array:
    """A new array. Lists, numbers and other libraries' host arrays go to the default device."""
    obj = _stacked(obj)
    if is_traced(obj):
        return _core.astype(obj, dtype or obj.dtype, device=device)
    is_literal = isinstance(obj, list | tuple | int | float | complex) and copy is not False
    source = _core.asarray(
        obj, dtype if is_literal else None, copy=False if copy is False else None
    )
    if device is None and not isinstance(obj, Array) and source.device == "cpu":
        device = _core.default_device()
    return _core.asarray(source, dtype, device, None if is_literal else copy)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """The array itself if it is row-major and of that type, otherwise a copy that is."""
    result = _core.astype(atleast_1d(a), dtype or as_array(a).dtype, copy=False)
    return result if is_traced(result) or result.is_contiguous else copy_of(result)


def copyto(dst: ArrayLike, src: ArrayLike) -> None:
    """`copy(src, dst)`, with its rules for converting."""
    _core.copy(src, dst)


def identity(n: int, dtype: DTypeLike | None = None, device: Device | str | None = None) -> Array:
    """The square identity matrix."""
    return _core.eye(n, dtype=dtype, device=device)


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    return as_array(a).shape


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return as_array(a).ndim


def size(a: ArrayLike, axis: int | None = None) -> int:
    """The number of elements, in all or along an axis."""
    a = as_array(a)
    return int(a.size if axis is None else a.shape[axis_of(a, axis)])


def ravel(a: ArrayLike) -> Array:
    """The elements in row-major order: a view where the strides allow it, otherwise a copy."""
    return _core.reshape(a, -1)


def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """A view with the axes in this order, by default reversed."""
    return as_array(a).T if axes is None else _core.permute_dims(a, axes)


def fliplr(m: ArrayLike) -> Array:
    """A view with the second axis reversed."""
    return _core.flip(m, 1)


def flipud(m: ArrayLike) -> Array:
    """A view with the first axis reversed."""
    return _core.flip(m, 0)


def rot90(m: ArrayLike, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    """A view that is turned k times, from the first of the axes toward the second."""
    _core.flip(m, axes)  # refuses axes that are missing or repeated, even for no turn
    for _ in range(k % 4):
        m = _core.swapaxes(_core.flip(m, axes[1]), *axes)
    return as_array(m)


def _at_least(rank: int, a: Array) -> Array:
    return _core.expand_dims(a, range(rank - a.ndim))


def atleast_1d(*arrays: ArrayLike) -> Any:
    """A view of each with one axis at least. Several give a tuple."""
    views = tuple(_at_least(1, as_array(each)) for each in arrays)
    return views[0] if len(views) == 1 else views


def atleast_2d(*arrays: ArrayLike) -> Any:
    """A view of each with two axes at least. Several give a tuple."""
    views = tuple(_at_least(2, as_array(each)) for each in arrays)
    return views[0] if len(views) == 1 else views


def _joined(arrays: Iterable[Array], axis: int | None) -> Array:
    joined: Array = _core.concat(arrays, axis=axis)
    return joined


def hstack(arrays: Iterable[ArrayLike]) -> Array:
    """Joins vectors end to end, and matrices side by side."""
    parts = [_at_least(1, each) for each in as_arrays(*arrays)]
    return _joined(parts, 1 if parts and parts[0].ndim > 1 else 0)


def vstack(arrays: Iterable[ArrayLike]) -> Array:
    """Joins along the first axis, taking vectors as rows."""
    return _joined((_at_least(2, each) for each in as_arrays(*arrays)), 0)


def column_stack(arrays: Iterable[ArrayLike]) -> Array:
    """Joins along the second axis, taking vectors as columns."""
    return _joined((a if a.ndim > 1 else _at_least(2, a).T for a in as_arrays(*arrays)), 1)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """A new array with the values at the end of an axis. With no axis, both are flattened."""
    return _joined(as_arrays(arr, values), axis)


def array_split(ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> list[Array]:
    """Views of the parts between these indices, or of so many parts of nearly equal length."""
    ary, length = as_array(ary), size(ary, axis)
    if ndim(indices_or_sections) > 0:
        given = indices_or_sections
        cuts = list(given) if is_host_sequence(given) else as_array(given).tolist()
        cuts = [operator.index(cut) for cut in cuts]
    else:
        sections = operator.index(indices_or_sections)
        if sections < 1:
            raise ValueError(f"cannot split an array into {sections} parts")
        least, longer = divmod(length, sections)
        cuts = [i * least + min(i, longer) for i in range(1, sections)]
    return [sliced(ary, axis, *ends) for ends in itertools.pairwise([0, *cuts, length])]


def split(ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> list[Array]:
    """As array_split, but a number of parts must divide the axis."""
    parts = array_split(ary, indices_or_sections, axis)
    if ndim(indices_or_sections) == 0 and parts[0].shape != parts[-1].shape:
        raise ValueError(
            f"split: {len(parts)} parts do not divide {size(ary, axis)} elements; use array_split"
        )
    return parts


def diag(v: ArrayLike, k: int = 0) -> Array:
    """A view of a matrix's k-th diagonal, or a new matrix with a vector on that diagonal."""
    v = as_array(v)
    if v.ndim == 2:
        return _core.diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag: shape {v.shape} is neither a vector nor a matrix")
    k = operator.index(k)
    square = (len(v) + abs(k),) * 2
    if is_traced(v):
        # A trace cannot write into an array, so each row repeats its element and is then masked.
        column = _core.pad(v, (max(-k, 0), max(k, 0)))[:, None]
        return _core.tril(_core.triu(_core.broadcast_to(column, square), k), k)
    matrix = _core.zeros(square, v.dtype, v.device)
    _core.copy(v, _core.diagonal(matrix, k))
    return matrix


def fill_diagonal(a: ArrayLike, val: ArrayLike) -> None:
    """Writes a number or a vector to the main diagonal of a matrix."""
    matrix = _core.asarray(a, copy=False)
    if matrix.ndim != 2:
        raise ValueError(f"fill_diagonal: shape {matrix.shape} is not a matrix")
    _core.diagonal(matrix)[...] = val


def argwhere(a: ArrayLike) -> Array:
    """A row of coordinates for each element that is not zero."""
    return column_stack(sn.nonzero(atleast_1d(a)))[:, : ndim(a)]


def unravel_index(indices: ArrayLike, shape: int | Sequence[int]) -> tuple[Array, ...]:
    """For each axis, the coordinates of row-major positions. It waits for a GPU, to check them."""
    rest, lengths = as_array(indices), _core.broadcast_shapes(shape)
    if rest.dtype.kind not in "iu":
        raise TypeError(f"unravel_index: indices must be integers, not {rest.dtype}")
    if _core.any((rest < 0) | (rest >= math.prod(lengths))):
        raise ValueError(f"unravel_index: an index is outside shape {lengths}")
    rest = _core.astype(rest, "int64", copy=False)
    coordinates = []
    for length in reversed(lengths):
        coordinates.append(rest % length)
        rest = rest // length
    return tuple(reversed(coordinates))
