"""Sparse matrices from and for other libraries."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from sennit import _core
from sennit._foreign import is_instance
from sennit._types import ArrayLike, DType, DTypeLike


class _Options(NamedTuple):
    dtype: Any
    device: Any
    copy: bool | None
    sum_duplicates: bool


def _is_scipy_like(obj: object) -> bool:
    modules = (sys.modules.get(name) for name in ("scipy.sparse", "cupyx.scipy.sparse"))
    return any(module is not None and module.issparse(obj) for module in modules)


def _is_torch_sparse(obj: Any) -> bool:
    return is_instance(obj, "torch", "Tensor") and obj.layout != sys.modules["torch"].strided


def is_sparse(obj: object) -> bool:
    return isinstance(obj, _core.SparseMatrix) or _is_scipy_like(obj) or _is_torch_sparse(obj)


def values_for_update(data: ArrayLike) -> ArrayLike:
    if is_sparse(data):
        raise TypeError(
            "update_values takes the values alone, such as matrix.data, in their original order; "
            "for another structure, call sennit.csr(matrix)"
        )
    return data


def _is_scalar(obj: object) -> bool:
    return getattr(obj, "ndim", 0) == 0 and not isinstance(obj, Sequence)


def _extent(indices: ArrayLike) -> int:
    values = _core.asarray(indices)
    if values.size == 0:
        raise ValueError("csr: without entries, the shape must be given")
    return int(_core.max(values)) + 1


def _from_csr(arrays: Sequence[Any], shape: Any, options: _Options) -> _core.SparseMatrix:
    data, indices, indptr = arrays
    return _core._from_csr(data, indices, indptr, shape, *options)


def _from_csc(arrays: Sequence[Any], shape: Any, options: _Options) -> _core.SparseMatrix:
    if options.copy is False:
        return _from_csr(arrays, shape[::-1], options).T
    as_given = options._replace(sum_duplicates=False)
    values, (col, row) = _from_csr(arrays, shape[::-1], as_given).to_coo()
    return _core._from_coo(values, row, col, shape, *options)


def _from_scipy(matrix: Any, options: _Options) -> _core.SparseMatrix:
    if matrix.format in ("csr", "csc"):
        stored = slice(matrix.nnz)
        arrays = (matrix.data[stored], matrix.indices[stored], matrix.indptr)
        if matrix.format == "csc":
            return _from_csc(arrays, matrix.shape, options)
        # SciPy sorts and merges such a matrix in place whenever it sees fit.
        if options.copy is None and not matrix.has_canonical_format:
            options = options._replace(copy=True)
        return _from_csr(arrays, matrix.shape, options)
    entries = matrix.tocoo()
    return _core._from_coo(entries.data, entries.row, entries.col, matrix.shape, *options)


def _from_torch(tensor: Any, options: _Options) -> _core.SparseMatrix:
    torch = sys.modules["torch"]
    shape = tuple(tensor.shape)
    if tensor.requires_grad:
        raise ValueError("csr: autograd cannot follow Sennit; pass tensor.detach()")
    if tensor.layout == torch.sparse_csr:
        arrays = (tensor.values(), tensor.col_indices(), tensor.crow_indices())
        return _from_csr(arrays, shape, options)
    if tensor.layout == torch.sparse_csc:
        arrays = (tensor.values(), tensor.row_indices(), tensor.ccol_indices())
        return _from_csc(arrays, shape, options)
    entries = tensor if tensor.layout == torch.sparse_coo else tensor.to_sparse_coo()
    if entries.sparse_dim() != 2:
        raise ValueError(f"csr: the tensor has {entries.sparse_dim()} sparse axes, not 2")
    row, col = entries._indices()
    return _core._from_coo(entries._values(), row, col, shape, *options)


def _from_tuple(parts: tuple[Any, ...], shape: Any, options: _Options) -> _core.SparseMatrix:
    if len(parts) == 3:
        data, indices, indptr = parts
        if shape is None:
            shape = (len(indptr) - 1, _extent(indices))
        return _core._from_csr(data, indices, indptr, shape, *options)
    if len(parts) != 2:
        raise ValueError("csr: a tuple is (data, indices, indptr), (data, (row, col)) or a shape")
    if all(map(_is_scalar, parts)):
        device = options.device or _core.default_device()
        size = [operator.index(length) for length in parts]
        return _core._from_coo([], [], [], size, options.dtype, device, None, False)
    try:
        data, (row, col) = parts
    except (TypeError, ValueError):
        raise ValueError("csr: coordinates must be given as (data, (row, col))") from None
    if _is_scalar(data):
        row = _core.asarray(row)
        data = _core.broadcast_to(_core.asarray(data, None, row.device), row.shape)
    if shape is None:
        shape = (_extent(row), _extent(col))
    return _core._from_coo(data, row, col, shape, *options)


def _from_sennit(matrix: _core.SparseMatrix, options: _Options) -> _core.SparseMatrix:
    dtype, device, copy, sum_duplicates = options
    same_type = dtype is None or matrix.dtype == dtype
    same_device = device is None or _core.device(device) == matrix.device
    same_entries = not sum_duplicates or matrix.has_canonical_format
    if same_type and same_device and same_entries and not copy:
        return matrix
    copying = options._replace(copy=copy is not False)
    return _from_csr(matrix.to_csr(), matrix.shape, copying)


def csr(
    obj: Any,
    shape: Sequence[int] | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: _core.Device | str | None = None,
    copy: bool | None = None,
    sum_duplicates: bool = False,
) -> _core.SparseMatrix:
    """A sparse matrix, on the device of its values unless told.

    `obj` is a SciPy, CuPy or PyTorch sparse matrix, a dense array, `(data, indices, indptr)`,
    `(data, (row, col))` with one value or one for each entry, or the shape of an empty matrix.

    copy=True copies the data. copy=False reads the caller's values in place, or raises ValueError.
    By default CSR data is shared where it can be. A shared structure must not change.

    sum_duplicates=True sorts each row and adds up the entries that share a place. `update_values`
    then takes as many values as were given here, and adds them up in one pass.
    """
    options = _Options(dtype, device, copy, bool(sum_duplicates))
    if isinstance(obj, _core.SparseMatrix):
        matrix = _from_sennit(obj, options)
    elif _is_scipy_like(obj):
        matrix = _from_scipy(obj, options)
    elif _is_torch_sparse(obj):
        matrix = _from_torch(obj, options)
    elif isinstance(obj, tuple):
        matrix = _from_tuple(obj, shape, options)
    else:
        matrix = _core._from_dense(obj, dtype, device, copy)
    if shape is not None and tuple(shape) != matrix.shape:
        raise ValueError(f"csr: the matrix has shape {matrix.shape}, not {tuple(shape)}")
    return matrix


def to_scipy(matrix: _core.SparseMatrix) -> Any:
    import scipy.sparse

    data, indices, indptr = matrix.to_csr()
    # SciPy has no 16-bit floats.
    data = _core.asarray(data, _core.result_type(matrix.dtype, DType.float32))
    arrays = tuple(
        _core.asarray(each, None, "cpu", True).numpy() for each in (data, indices, indptr)
    )
    return scipy.sparse.csr_array(arrays, shape=matrix.shape)


def multiply_for_scipy(matrix: _core.SparseMatrix, x: ArrayLike) -> Any:
    return (matrix @ _core.asarray(x, None, matrix.device)).numpy()


def restore(arrays: tuple[Any, ...], shape: tuple[int, ...], optimized: bool) -> _core.SparseMatrix:
    """Pickles name this function, so its name and arguments must stay."""
    matrix = csr(arrays, shape)
    return matrix.optimize() if optimized else matrix


def reduce(matrix: _core.SparseMatrix) -> tuple[object, ...]:
    return restore, (matrix.to_csr(), matrix.shape, matrix.is_optimized)
