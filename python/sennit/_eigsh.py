"""Eigenpairs of sparse Hermitian matrices."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from sennit import _core, distributed, random
from sennit._operators import as_operator, as_preconditioner, is_function
from sennit._types import ArrayLike


@dataclass(frozen=True)
class Eigenpairs:
    """The result of eigsh, which unpacks as `values, vectors`.

    The values are in ascending order, and the vectors are orthonormal columns.
    `residuals` has each pair's |a x - value M x| / |value M x|, recomputed from the vectors, and
    `converged` says that all are small enough. `status` is as in Solution.
    """

    values: _core.Array
    vectors: _core.Array
    converged: bool
    status: str
    iterations: int
    residuals: _core.Array

    def __iter__(self) -> Iterator[_core.Array]:
        return iter((self.values, self.vectors))

    def __getitem__(self, index: int) -> _core.Array:
        return (self.values, self.vectors)[index]

    def __bool__(self) -> bool:
        return self.converged


def _refuse_scipys_arguments(k: object, which: str) -> None:
    if getattr(k, "ndim", 0) > 0:
        raise TypeError("eigsh: k is the number of eigenpairs; pass first guesses as x0")
    if which in ("SM", "LM"):
        raise ValueError(
            f"eigsh: which must be 'SA' or 'LA', not {which!r}; if no eigenvalue is negative, "
            f"'{which[0]}A' gives the same pairs"
        )


def eigsh(
    a: Any,
    k: int = 6,
    M: Any = None,
    which: str = "SA",
    preconditioner: Any = None,
    rtol: float | None = None,
    *,
    x0: ArrayLike | None = None,
    maxiter: int | None = None,
    callback: Callable[[int, float], object] | None = None,
) -> Eigenpairs:
    """The k smallest ("SA") or largest ("LA") eigenpairs of a x = value M x, by LOBPCG.

    `a` is Hermitian, and `M` is positive definite too. Each is a sparse matrix, a SciPy
    LinearOperator, or a function of a vector. A plain function `a` needs x0, whose columns are
    first guesses and give the size, type and device. `preconditioner` is any that Solver takes.
    rtol defaults to 1e-8 in double precision and 1e-5 in single.

    `M` is the mass matrix, as in SciPy's eigsh. SciPy's lobpcg calls that `B`, and its `M` is the
    `preconditioner` here. The default is the smallest eigenvalues, where SciPy's is the largest.
    """
    matrix = as_operator(a)
    device = matrix.device if isinstance(matrix, _core.SparseMatrix) else None
    if is_function(a) and x0 is None and hasattr(a, "shape"):
        device = M.device if isinstance(M, _core.SparseMatrix) else _core.device("cpu")
        guess = random.uniform(a.shape[0], 3, "float32", device) - 0.5
        x0 = _core.asarray(guess, _core.result_type(getattr(a, "dtype", None) or "float64", 1.0))
    elif device is None and x0 is not None:
        device = _core.asarray(x0).device

    def find_pairs() -> tuple[Any, ...]:
        _refuse_scipys_arguments(k, which)
        mass = None if M is None else as_operator(M, device)
        chosen = as_preconditioner(preconditioner)
        return _core._eigsh(matrix, k, mass, which, chosen, x0, rtol, maxiter, callback)

    return Eigenpairs(*distributed._run(distributed._comm_of(a), find_pairs))
