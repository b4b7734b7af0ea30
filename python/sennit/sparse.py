"""Constructors of sparse matrices, with the names and results of `scipy.sparse`.

Each result is canonical CSR, so `format` may only be "csr". An operand may also be a SciPy, CuPy or
PyTorch matrix, or a dense array.

The results behave as SciPy's `csr_array`: `@` is the matrix product, and `*` and `**` work element
by element. SciPy's functions of these names may give a `csr_matrix` or its kin, whose `*` is the
matrix product, so code that is ported from them must use `@`.
"""

from __future__ import annotations

import numbers
import operator
import typing
from collections.abc import Iterable, Sequence
from typing import Any

from sennit import _core, _hints
from sennit._core import Device, SparseMatrix
from sennit._shapes import array, atleast_2d
from sennit._sparse import csr, is_sparse
from sennit._types import DType, DTypeLike

__all__ = [
    "block",
    "block_diag",
    "diags",
    "eye",
    "hstack",
    "identity",
    "issparse",
    "kron",
    "kronsum",
    "spdiags",
    "tril",
    "triu",
    "vstack",
]


def _check_format(operation: str, format: str | None) -> None:
    if format not in (None, "csr"):
        raise ValueError(
            f"{operation}: a matrix is always CSR, so format must be 'csr' or None, not {format!r}"
        )


def _on_one_device(operands: Sequence[Any]) -> list[SparseMatrix]:
    """Converts operands to matrices. Those that are not Sennit's go to the device of Sennit's."""
    ours = SparseMatrix | _core.Array
    device = next((each.device for each in operands if isinstance(each, ours)), None)
    return [csr(each, device=None if isinstance(each, ours) else device) for each in operands]


def _with_two_axes(block: Any) -> Any:
    """Makes a number or a vector a row. A host block stays foreign, so that it can be moved."""
    if is_sparse(block) or getattr(block, "ndim", 0) == 2:
        return block
    if isinstance(block, _core.Array):
        return atleast_2d(block)
    import numpy as np

    return np.atleast_2d(block)


def issparse(x: object) -> bool:
    """Whether x is a sparse matrix of Sennit, SciPy, CuPy or PyTorch."""
    return is_sparse(x)


def eye(
    m: int,
    n: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: Device | str | None = None,
    *,
    format: str | None = None,
) -> SparseMatrix:
    """An m by n matrix with ones on its k-th diagonal.

    By default it is square, float64 and on the default device.
    """
    _check_format("eye", format)
    return _core._sparse_eye(operator.index(m), n, k, dtype, device)


def identity(
    n: int,
    dtype: DTypeLike | None = None,
    format: str | None = None,
    *,
    device: Device | str | None = None,
) -> SparseMatrix:
    """The n by n identity matrix. By default it is float64 and on the default device."""
    _check_format("identity", format)
    return eye(n, dtype=dtype, device=device)


def _is_literal(diagonal: object) -> bool:
    return isinstance(diagonal, numbers.Number | list | tuple)


def _device_of_diagonals(diagonals: Iterable[Any]) -> Device:
    """The device of the first array among them, or else the default one."""
    devices = (_core.asarray(each).device for each in diagonals if not _is_literal(each))
    return next(devices, None) or _core.default_device()


def _type_of_diagonals(diagonals: list[Any], arrays: list[_core.Array]) -> DType | None:
    """The arrays' type if it is narrower than float64, since Python's numbers do not widen it."""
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
    format: str | None = None,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
) -> SparseMatrix:
    """A matrix with these diagonals, without their zeros. Offsets above the main one are positive.

    With one offset, `diagonals` is one diagonal. Each is a vector, or a number to repeat.
    The matrix is on the device of the first array among them, or else on the default one.
    """
    _check_format("diags", format)
    if isinstance(offsets, Iterable) and getattr(offsets, "ndim", 1) > 0:
        given, places = list(diagonals), [operator.index(each) for each in offsets]
    else:
        given, places = [diagonals], [operator.index(typing.cast(int, offsets))]
    arrays = [_core.asarray(each) for each in given]
    if device is None:
        device = _device_of_diagonals(given)
    if dtype is None:
        dtype = _type_of_diagonals(given, arrays)
    return _core._sparse_diags(arrays, places, shape, dtype, device)


def spdiags(
    data: Any,
    diags: int | Sequence[int],
    m: int | tuple[int, int] | None = None,
    n: int | None = None,
    format: str | None = None,
    *,
    device: Device | str | None = None,
) -> SparseMatrix:
    """An m by n matrix that has row i of `data` on the diagonal at offset `diags[i]`.

    Unlike in the function `diags`, `data[i, j]` goes to column j, and is dropped if it falls
    outside the matrix. By default the matrix is square, and as wide as `data`.
    """
    _check_format("spdiags", format)
    if device is None:
        device = _device_of_diagonals(data if isinstance(data, list | tuple) else [data])
    rows = atleast_2d(array(data, copy=None, device=device))
    offsets = _core.asarray(diags).reshape(-1).tolist()
    if rows.ndim != 2 or len(rows) != len(offsets):
        raise ValueError(
            f"spdiags: data needs a row for each of {len(offsets)} offsets, not shape {rows.shape}"
        )
    if m is None and n is None:
        m = n = rows.shape[1]
    elif isinstance(m, Iterable) and n is None:
        m, n = m
    if m is None or n is None or isinstance(m, tuple | list):
        raise TypeError("spdiags: give both m and n, or the shape as m, or neither")
    height, width = operator.index(m), operator.index(n)
    inside = [i for i, k in enumerate(offsets) if max(0, k) < min(width, height + k)]
    if not inside:
        dtype = _core.result_type(rows, 1.0)
        return csr((height, width), dtype=dtype, device=rows.device)
    rows = _core.copy(rows, _core.empty((len(rows), width), rows.dtype, rows.device), fill=0)
    diagonals = [rows[i, max(0, offsets[i]) : height + offsets[i]] for i in inside]
    places = [offsets[i] for i in inside]
    return _core._sparse_diags(diagonals, places, (height, width), None, rows.device)


def kron(a: Any, b: Any, format: str | None = None) -> SparseMatrix:
    """The Kronecker product: a copy of b for each entry of a, times that entry."""
    _check_format("kron", format)
    if a is None or b is None:
        raise TypeError("kron: None is not a matrix")
    return _core._sparse_kron(a, b)


def kronsum(a: Any, b: Any, format: str | None = None) -> SparseMatrix:
    """The Kronecker sum of two square matrices, kron(I, a) + kron(b, I)."""
    _check_format("kronsum", format)
    a, b = _on_one_device([a, b])
    if a.shape[0] != a.shape[1] or b.shape[0] != b.shape[1]:
        raise ValueError(f"kronsum: both matrices must be square, not {a.shape} and {b.shape}")
    left = kron(eye(b.shape[0], dtype=a.dtype, device=a.device), a)
    right = kron(b, eye(a.shape[0], dtype=b.dtype, device=b.device))
    return typing.cast(SparseMatrix, left + right)


def block(blocks: Iterable[Iterable[Any]], *, format: str | None = None) -> SparseMatrix:
    """Joins rows of matrices, in which None stands for zeros. SciPy calls it block_array."""
    _check_format("block", format)
    rows = list(blocks)
    if any(isinstance(row, SparseMatrix) or not isinstance(row, Iterable) for row in rows):
        raise TypeError("block: the blocks must be a list of rows, each a list of matrices")
    return _core._sparse_block([list(row) for row in rows])


def block_diag(mats: Iterable[Any], format: str | None = None) -> SparseMatrix:
    """A matrix that has these matrices along its diagonal, and zeros elsewhere."""
    _check_format("block_diag", format)
    matrices = _on_one_device([_with_two_axes(each) for each in mats])
    if not matrices:
        raise ValueError("block_diag: there must be at least one matrix")
    entries = []
    height = width = 0
    for matrix in matrices:
        values, (row, col) = matrix.to_coo()
        entries.append((values, row.astype(DType.int64) + height, col.astype(DType.int64) + width))
        height, width = height + matrix.shape[0], width + matrix.shape[1]
    values, row, col = (_core.concat(parts) for parts in zip(*entries, strict=True))
    return csr((values, (row, col)), (height, width)).canonical()


def vstack(blocks: Iterable[Any], format: str | None = None) -> SparseMatrix:
    """Puts matrices one below another."""
    _check_format("vstack", format)
    return _core._sparse_vstack(list(blocks))


def hstack(blocks: Iterable[Any], format: str | None = None) -> SparseMatrix:
    """Puts matrices side by side."""
    _check_format("hstack", format)
    return _core._sparse_hstack(list(blocks))


def tril(a: Any, k: int = 0, format: str | None = None) -> SparseMatrix:
    """The entries on and below the k-th diagonal."""
    _check_format("tril", format)
    return _core._sparse_tril(csr(a), k)


def triu(a: Any, k: int = 0, format: str | None = None) -> SparseMatrix:
    """The entries on and above the k-th diagonal."""
    _check_format("triu", format)
    return _core._sparse_triu(csr(a), k)


if not typing.TYPE_CHECKING:
    __getattr__ = _hints.missing_sparse_function
