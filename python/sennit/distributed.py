"""Matrices and grids that are shared out among the ranks of an MPI job.

Every rank makes each call here, in the same order. If it fails on one rank, it raises on all of
them, and the communicator stays usable.
"""

from __future__ import annotations

import atexit
import functools
import operator
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from sennit import _core, _sparse
from sennit._foreign import is_instance
from sennit._types import ArrayLike, DType, DTypeLike

__all__ = ["Communicator", "Halo", "Matrix", "csr", "load_sparse"]

_Result = TypeVar("_Result")


def _describe(error: BaseException) -> tuple[bytes, int]:
    """What the other ranks are told of an exception: its message and its errno."""
    if isinstance(error, OSError) and error.strerror:
        return os.fsencode(error.strerror), error.errno or 0
    is_rebuilt = isinstance(error, (ValueError, IndexError, TypeError, MemoryError)) and str(error)
    return os.fsencode(str(error) if is_rebuilt else repr(error)), 0


@functools.cache
def _end_job_with_this_rank() -> None:
    """A rank that dies of an exception would wait in MPI_Finalize for ranks that wait for it."""
    show = sys.excepthook

    def show_and_end(*error: Any) -> None:
        show(*error)
        if not hasattr(sys, "ps1"):
            atexit.register(_core._abort_job, 1)
            atexit.register(sys.stdout.flush)

    sys.excepthook = show_and_end


def _handle_of(comm: Any) -> int | None:
    if is_instance(comm, "mpi4py.MPI", "Intercomm"):
        raise TypeError(
            "Communicator: an intercommunicator has two groups of ranks; merge them first"
        )
    if is_instance(comm, "mpi4py.MPI", "Comm"):
        return int(sys.modules["mpi4py.MPI"]._handleof(comm))
    if comm is None:
        return None
    if type(comm) is not int:
        raise TypeError(
            f"Communicator: expected mpi4py's communicator or a C handle, not {type(comm).__name__}"
        )
    # MPICH's handles are signed integers.
    return comm % 2**32 if comm < 0 else comm


class Communicator:
    """Sennit's own duplicate of an MPI communicator: mpi4py's, or a C handle as an integer.

    By default it has all the job's ranks, and starts MPI if the program has not. Making one shares
    out the host's cores and GPUs among its ranks.
    """

    def __init__(self, comm: Any = None) -> None:
        self._ranks = _core._Communicator.make(_handle_of(comm))
        if self.size > 1:
            _end_job_with_this_rank()

    @property
    def rank(self) -> int:
        """This process's number, from 0."""
        return self._ranks.rank()

    @property
    def size(self) -> int:
        """The number of ranks."""
        return self._ranks.size()

    def sum(self, x: ArrayLike) -> Any:
        """The sum over the ranks, element by element. A Python number gives a Python number."""
        return self._combined(self._ranks.sum, x)

    def max(self, x: ArrayLike) -> Any:
        """The maximum over the ranks, element by element. A Python number gives a Python number."""
        return self._combined(self._ranks.max, x)

    def gather(self, x: ArrayLike) -> _core.Array:
        """The parts joined along their first axis, on every rank. Numbers make a vector."""
        return self._together(lambda: self._ranks.gather(x))

    def _combined(self, combine: Callable[[ArrayLike], _core.Array], x: ArrayLike) -> Any:
        if not isinstance(x, (int, float, complex)):
            return self._together(lambda: combine(x))

        def combine_numbers() -> Any:
            # A rank with nothing to add may well pass the integer 0 where others pass floats.
            is_float, is_complex = self._ranks.max(
                [isinstance(x, float), isinstance(x, complex)]
            ).tolist()
            dtype = DType.complex128 if is_complex else DType.float64 if is_float else None
            return combine(_core.asarray(x, dtype, "cpu")).item()

        return self._together(combine_numbers)

    def _together(self, work: Callable[[], _Result]) -> _Result:
        return cast(_Result, self._ranks.together(work))

    def __repr__(self) -> str:
        return f"sennit.distributed.Communicator(rank={self.rank}, size={self.size})"


def _checked(comm: object, operation: str) -> Communicator:
    if not isinstance(comm, Communicator):
        raise TypeError(
            f"{operation}: comm must be a sennit.distributed.Communicator, "
            f"not {type(comm).__name__}; wrap mpi4py's in one"
        )
    return comm


class Matrix:
    """A sparse matrix of which each rank holds consecutive rows. `csr` and `load_sparse` make them.

    A vector is an ordinary array of this rank's part. `@`, `matmul`, `solve`, `Solver`, `lstsq` and
    `eigsh` take the matrix as they take any other.
    """

    ndim = 2
    # NumPy then leaves `x @ matrix` to __rmatmul__.
    __array_ufunc__ = None

    def __init__(self, matrix: _core._DistributedMatrix, comm: Communicator) -> None:
        self._matrix = matrix
        self._comm = comm

    @property
    def comm(self) -> Communicator:
        """The ranks that share the matrix."""
        return self._comm

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the whole matrix."""
        return self._matrix.shape()

    @property
    def nnz(self) -> int:
        """The number of entries on all the ranks."""
        return self._matrix.nnz()

    @property
    def dtype(self) -> DType:
        """The type of the values."""
        return self._matrix.dtype()

    @property
    def device(self) -> _core.Device:
        """Where this rank's rows are."""
        return self._matrix.device()

    @property
    def row_range(self) -> tuple[int, int]:
        """Where this rank's rows start and stop, and so its part of a product."""
        return self._matrix.row_range()

    @property
    def column_range(self) -> tuple[int, int]:
        """Where this rank's part of a product's operand starts and stops."""
        return self._matrix.column_range()

    @property
    def T(self) -> Matrix:
        """The transpose, which follows this matrix's values."""
        return Matrix(self._matrix.T(), self._comm)

    @property
    def H(self) -> Matrix:
        """The conjugate transpose, which follows this matrix's values."""
        return Matrix(self._matrix.H(), self._comm)

    def local_rows(self) -> _core.SparseMatrix:
        """A canonical copy of this rank's rows, with the whole matrix's columns."""
        return self._comm._together(self._matrix.local_rows)

    def optimize(self) -> Matrix:
        """A copy that is repacked, losslessly, for faster products."""
        return Matrix(self._comm._together(self._matrix.optimize), self._comm)

    def update_values(self, data: ArrayLike) -> None:
        """Replaces this rank's values, given in the order in which it was made from them.

        For a matrix from a file, that is the order of `local_rows`.
        """
        self._comm._together(lambda: self._matrix.update_values(_sparse.values_for_update(data)))

    def __matmul__(self, x: ArrayLike) -> _core.Array:
        return cast(_core.Array, _matmul(self, x))

    def __rmatmul__(self, x: ArrayLike) -> _core.Array:
        return cast(_core.Array, _matmul(x, self))

    def __reduce__(self) -> Any:
        raise TypeError("a distributed matrix cannot be pickled; pickle each rank's local_rows()")

    def __repr__(self) -> str:
        return (
            f"sennit.distributed.Matrix(shape={self.shape}, nnz={self.nnz}, dtype={self.dtype}, "
            f"row_range={self.row_range}, device={self.device})"
        )


def _matmul(first: Any, second: Any, out: Any = None, alpha: complex = 1, beta: complex = 0) -> Any:
    """The product of two operands, of which at least one is distributed."""
    is_on_left = isinstance(first, Matrix)
    a, x = (first, second) if is_on_left else (second.T, first)

    def multiply() -> Any:
        factors = [each if each.imag else each.real for each in (alpha, beta)]
        if isinstance(x, Matrix) or _sparse.is_sparse(x):
            raise TypeError("matmul: a distributed matrix multiplies only dense arrays")
        if is_on_left:
            return a._matrix.multiply(x, out, *factors)
        transposed_out = None if out is None else _core.asarray(out, copy=False).T
        result = a._matrix.multiply(_core.asarray(x).T, transposed_out, *factors)
        return result.T if out is None else out

    return a._comm._together(multiply)


def _comm_of(matrix: object) -> Communicator | None:
    return matrix.comm if isinstance(matrix, Matrix) else None


def _run(comm: Communicator | None, work: Callable[[], _Result]) -> _Result:
    """With a communicator, an error in `work` reaches all of its ranks."""
    return work() if comm is None else comm._together(work)


def csr(
    rows: Any,
    comm: Communicator,
    device: _core.Device | str | None = None,
    *,
    columns: int | None = None,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    sum_duplicates: bool = False,
) -> Matrix:
    """The matrix that has each rank's rows, in the order of the ranks. A rank may have none.

    `rows` is anything that `sennit.csr` takes, with the whole matrix's columns, and the last three
    arguments describe it as they do there. It is copied, to `device` if one is given.

    `columns` is how many columns this rank owns. By default a square matrix's columns are split as
    its rows are, and another's evenly.
    """

    def make() -> _core._DistributedMatrix:
        own = _sparse.csr(rows, shape, dtype=dtype, device=device, sum_duplicates=sum_duplicates)
        return _core._DistributedMatrix.of_rows(own, comm._ranks, columns)

    return Matrix(_checked(comm, "csr")._together(make), comm)


def load_sparse(
    path: str | os.PathLike[str],
    comm: Communicator,
    device: _core.Device | str | None = None,
    *,
    dtype: DTypeLike | None = None,
    block_size: int = 1,
) -> Matrix:
    """Reads a file that `sennit.load_sparse` reads, and gives each rank about as many entries.

    Only the first rank opens the file. The matrix is on the CPU unless `device` says otherwise.
    Each rank's rows are a multiple of `block_size`, as Multigrid's `block_size` needs.
    """

    def load() -> _core._DistributedMatrix:
        return _core._DistributedMatrix.load(
            path, comm._ranks, dtype, device, operator.index(block_size)
        )

    return Matrix(_checked(comm, "load_sparse")._together(load), comm)


class Halo:
    """Exchanges the ghost layers of a structured grid, of which each rank has a dense block.

    `grid` has the number of ranks along each axis. They are laid out in row-major order. `width`
    and `periodic` each have one value, or one for each axis.
    """

    def __init__(
        self,
        comm: Communicator,
        grid: int | Sequence[int],
        width: int | Sequence[int] = 1,
        periodic: bool | Sequence[bool] = False,
    ) -> None:
        def make() -> _core._Halo:
            wraps = _core.asarray(periodic, DType.bool, "cpu").reshape(-1).tolist()
            return _core._Halo.make(comm._ranks, grid, width, wraps)

        self._comm = _checked(comm, "Halo")
        self._halo = comm._together(make)

    @property
    def coordinates(self) -> tuple[int, ...]:
        """This rank's place in the grid."""
        return self._halo.coordinates()

    def exchange(self, block: ArrayLike) -> None:
        """Fills the outer layers of the block's leading axes from its neighbours, corners too.

        Layers at an edge of the grid that is not periodic stay as they are.
        """
        self._comm._together(lambda: self._halo.exchange(block))
