"""cuSPARSE and MKL, called directly and at their best. Each prepares `y = op(a) @ x`."""

from __future__ import annotations

import ctypes
import os
import sys
import weakref
from collections.abc import Iterator
from ctypes import byref, c_double, c_float, c_int, c_int64, c_size_t, c_void_p
from functools import cache, partial
from pathlib import Path
from typing import Any

from bench.timing import Work


def _checked(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"the peer failed with status {status}")


def _made(create: Any, *arguments: object) -> c_void_p:
    handle = c_void_p()
    _checked(create(byref(handle), *arguments))
    return handle


def _scalars(dtype: Any) -> tuple[Any, Any]:
    kind = c_double if dtype == "float64" else c_float
    return kind(1), kind(0)


@cache
def _cusparse() -> tuple[ctypes.CDLL, c_void_p]:
    library = ctypes.CDLL("libcusparse.so.12")
    return library, _made(library.cusparseCreate)


def cusparse(a: Any, x: Any, y: Any, transposed: bool = False) -> Iterator[Work]:
    """Each CSR algorithm after its preprocessing, for a SciPy matrix and CuPy arrays."""
    import cupy as cp

    index_32, row_major = 2, 2
    library, handle = _cusparse()
    real = 1 if a.dtype == "float64" else 0
    arrays = [cp.asarray(part) for part in (a.indptr, a.indices, a.data)]
    sizes = [c_int64(n) for n in (*a.shape, a.nnz)]
    one, zero = _scalars(a.dtype)

    def dense(array: Any) -> c_void_p:
        data, shape = c_void_p(array.data.ptr), [c_int64(n) for n in array.shape]
        if array.ndim == 1:
            return _made(library.cusparseCreateDnVec, *shape, data, real)
        return _made(library.cusparseCreateDnMat, *shape, shape[1], data, real, row_major)

    name, algorithms = ("cusparseSpMV", (2, 3)) if x.ndim == 1 else ("cusparseSpMM", (4, 6, 12))
    for algorithm in algorithms:
        pointers = [c_void_p(part.data.ptr) for part in arrays]
        matrix = _made(library.cusparseCreateCsr, *sizes, *pointers, index_32, index_32, 0, real)
        operations = [int(transposed)] + [0] * (x.ndim - 1)
        arguments = (
            handle,
            *operations,
            byref(one),
            matrix,
            dense(x),
            byref(zero),
            dense(y),
            real,
            algorithm,
        )
        size = c_size_t()
        if library[f"{name}_bufferSize"](*arguments, byref(size)) != 0:
            continue
        workspace = cp.empty(size.value + 1, "uint8")
        buffer = c_void_p(workspace.data.ptr)
        library[f"{name}_preprocess"](*arguments, buffer)
        call = partial(library[name], *arguments, buffer)
        if call() == 0:
            yield Work(call, cp.cuda.Device().synchronize)
        library.cusparseDestroySpMat(matrix)


class _MatrixKind(ctypes.Structure):
    _fields_ = (("type", c_int), ("mode", c_int), ("diag", c_int))


@cache
def mkl_library() -> ctypes.CDLL | None:
    # Its idle threads otherwise spin for 200 ms, into the next measurement of the roof.
    os.environ.setdefault("KMP_BLOCKTIME", "1")
    found = sorted(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))
    return ctypes.CDLL(str(found[-1])) if found else None


def mkl_product(library: ctypes.CDLL, *factors: Any) -> Work:
    """Multiplies SciPy's float64 matrices from right to left, and leaves the columns unsorted."""

    def handle_of(a: Any) -> c_void_p:
        parts = (a.indptr, a.indptr[1:], a.indices, a.data)
        pointers = [c_void_p(part.ctypes.data) for part in parts]
        return _made(library.mkl_sparse_d_create_csr, 0, *a.shape, *pointers)

    def multiply() -> None:
        plain, handles = 10, [handle_of(a) for a in factors]
        for left in handles[-2::-1]:
            right, product = handles[-1], c_void_p()
            _checked(library.mkl_sparse_spmm(plain, left, right, byref(product)))
            handles.append(product)
        for handle in handles:
            library.mkl_sparse_destroy(handle)

    return Work(multiply)


def mkl(library: ctypes.CDLL, a: Any, x: Any, y: Any, transposed: bool = False) -> Work:
    """After `mkl_sparse_optimize`, for a SciPy matrix and NumPy vectors."""
    general, operation = _MatrixKind(20, 0, 0), 11 if transposed else 10
    prefix = "mkl_sparse_d" if a.dtype == "float64" else "mkl_sparse_s"
    pointers = [
        c_void_p(part.ctypes.data) for part in (a.indptr, a.indptr[1:], a.indices, a.data, x, y)
    ]
    matrix = _made(library[f"{prefix}_create_csr"], 0, *a.shape, *pointers[:4])
    _checked(library.mkl_sparse_set_mv_hint(matrix, operation, general, 100_000))
    _checked(library.mkl_sparse_optimize(matrix))
    one, zero = _scalars(a.dtype)
    work = Work(
        partial(
            library[f"{prefix}_mv"], operation, one, matrix, general, pointers[4], zero, pointers[5]
        )
    )
    weakref.finalize(work, library.mkl_sparse_destroy, matrix)
    return work
