"""Constructors of sparse matrices, with the names and results of `scipy.sparse`.

Each result is canonical. A matrix may also be SciPy's, CuPy's, PyTorch's, or a dense array.
"""

from __future__ import annotations

import numbers
import operator
import typing
from collections.abc import Iterable, Sequence
from typing import Any

from sennit import _core, _hints
from sennit._core import Device, SparseMatrix
from sennit._sparse import csr
from sennit._types import DType, DTypeLike

__all__ = ["block", "diags", "eye", "hstack", "kron", "tril", "triu", "vstack"]


def eye(
    m: int,
    n: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: Device | str | None = None,
) -> SparseMatrix:
    """Ones on the k-th diagonal of an m by n matrix; square, float64 and on the default device
    unless told."""
    return _core._sparse_eye(m, n, k, dtype, device)


def _is_literal(diagonal: object) -> bool:
    return isinstance(diagonal, numbers.Number | list | tuple)


def _type_of_diagonals(diagonals: list[Any], arrays: list[_core.Array]) -> DType | None:
    """Python's numbers are weak beside floating-point arrays."""
    strong = [a for a, d in zip(arrays, diagonals, strict=True) if type(d) not in (int, float)]
    widest = _core.result_type(*strong) if strong else None
    return (
        widest
        if widest in (DType.float16, DType.bfloat16, DType.float32, DType.complex64)
        else None
    )


def diags(
    diagonals: Any,
    offsets: int | Sequence[int] = 0,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    device: Device | str | None = None,
) -> SparseMatrix:
    """A matrix with these diagonals, without their zeros. Offsets above the main one are positive.

    With one offset, `diagonals` is one diagonal. Each is a vector, or a number to repeat.
    The matrix is on the device of the first array among them, or else on the default one.
    """
    if isinstance(offsets, Iterable) and getattr(offsets, "ndim", 1) > 0:
        given, places = list(diagonals), [operator.index(each) for each in offsets]
    else:
        given, places = [diagonals], [operator.index(typing.cast(int, offsets))]
    arrays = [_core.asarray(each) for each in given]
    if device is None:
        homes = (a.device for a, d in zip(arrays, given, strict=True) if not _is_literal(d))
        device = next(homes, None) or _core.default_device()
    if dtype is None:
        dtype = _type_of_diagonals(given, arrays)
    return _core._sparse_diags(arrays, places, shape, dtype, device)


def kron(a: Any, b: Any) -> SparseMatrix:
    """The Kronecker product: a copy of b for each entry of a, times that entry."""
    if a is None or b is None:
        raise TypeError("kron: None is not a matrix")
    return _core._sparse_kron(a, b)


def block(blocks: Iterable[Iterable[Any]]) -> SparseMatrix:
    """Joins rows of matrices, in which None stands for zeros. SciPy calls it block_array."""
    rows = list(blocks)
    if any(isinstance(row, SparseMatrix) or not isinstance(row, Iterable) for row in rows):
        raise TypeError("block: the blocks must be a list of rows, each a list of matrices")
    return _core._sparse_block([list(row) for row in rows])


def vstack(blocks: Iterable[Any]) -> SparseMatrix:
    """Puts matrices one below another."""
    return _core._sparse_vstack(list(blocks))


def hstack(blocks: Iterable[Any]) -> SparseMatrix:
    """Puts matrices side by side."""
    return _core._sparse_hstack(list(blocks))


def tril(a: Any, k: int = 0) -> SparseMatrix:
    """The entries on and below the k-th diagonal."""
    return _core._sparse_tril(csr(a), k)


def triu(a: Any, k: int = 0) -> SparseMatrix:
    """The entries on and above the k-th diagonal."""
    return _core._sparse_triu(csr(a), k)


if not typing.TYPE_CHECKING:
    __getattr__ = _hints.missing_sparse_function
