"""The matrices, functions and preconditioners that the solvers take."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sennit import _core, distributed
from sennit._sparse import csr, is_sparse
from sennit._types import ArrayLike

Function = Callable[[_core.Array], ArrayLike]


@dataclass(frozen=True, eq=False)
class Multigrid:
    """Algebraic multigrid by smoothed aggregation, for diffusion, elasticity and graph Laplacians.

    `block_size` counts the interleaved unknowns of each node. `near_null_space` has up to 32
    columns that the matrix nearly annihilates, such as a solid's rigid-body modes. By default it is
    a constant for each of a node's unknowns.
    """

    block_size: int = 1
    near_null_space: ArrayLike | None = None


@dataclass(frozen=True)
class Ilu:
    """Incomplete LU factors with the matrix's own pattern. CG and MINRES get the symmetric form."""


@dataclass(frozen=True)
class BlockJacobi:
    """The inverses of the diagonal blocks, of up to 32 rows each."""

    block_size: int = 4


@dataclass(frozen=True)
class Chebyshev:
    """A polynomial in the Jacobi-scaled matrix, which takes `degree` products."""

    degree: int = 3


class CallersFunction:
    """A caller's function. If it refuses its first Sennit array, it is given NumPy's."""

    def __init__(self, function: Callable[[Any], ArrayLike]) -> None:
        self._function = function
        self._needs_numpy: bool | None = None

    def __call__(self, x: _core.Array) -> ArrayLike:
        if self._needs_numpy is not None:
            return self._function(x.numpy().copy() if self._needs_numpy else x)
        try:
            result = self._function(x)
        except (TypeError, ValueError, AttributeError, BufferError) as refusal:
            try:
                result = self._function(x.numpy().copy())
            except Exception:
                raise refusal from None
            self._needs_numpy = True
        else:
            self._needs_numpy = False
        return result


def is_function(given: object) -> bool:
    """Whether the object is a function of a vector, which SciPy's LinearOperator also is."""
    return callable(given) and not is_sparse(given)


def as_operator(given: Any, device: _core.Device | None = None) -> Any:
    """Converts a matrix or a function for the extension. A foreign matrix goes to `device`."""
    if isinstance(given, distributed.Matrix):
        return given._matrix
    if is_function(given):
        return CallersFunction(given)
    return given if isinstance(given, _core.SparseMatrix) else csr(given, device=device)


def as_preconditioner(given: Any) -> str | tuple[object, ...] | Function:
    """Converts a preconditioner for the extension: to a name, a tuple or a function."""
    if isinstance(given, type) and given in (Multigrid, Ilu, BlockJacobi, Chebyshev):
        given = given()
    if isinstance(given, Multigrid):
        return "multigrid", given.block_size, given.near_null_space
    if isinstance(given, BlockJacobi):
        return "block_jacobi", given.block_size
    if isinstance(given, Chebyshev):
        return "chebyshev", given.degree
    if isinstance(given, Ilu):
        return "ilu"
    if isinstance(given, distributed.Matrix):
        return given.__matmul__
    if is_sparse(given):
        return csr(given).__matmul__
    if callable(given):
        return CallersFunction(given)
    if given is None or isinstance(given, str):
        return given or "none"
    raise TypeError(
        "a preconditioner is a name, a class such as Multigrid, a function or a sparse matrix, "
        f"not {type(given).__name__}"
    )
