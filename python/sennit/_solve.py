"""Iterative solvers."""

from __future__ import annotations

import functools
import sys
import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sennit import _core, distributed
from sennit._operators import Function, Multigrid, as_operator, as_preconditioner, is_function
from sennit._sparse import values_for_update
from sennit._types import ArrayLike


class _Default(str):
    """Marks a default argument, so that it can be told from the same string passed by a caller."""


_BY_DEFAULT = _Default("jacobi")

# Multigrid that works gains a digit in a few iterations, so it should be far below this residual
# after this many.
_AMPLE_MULTIGRID_ITERATIONS = 100
_POOR_MULTIGRID_RESIDUAL = 1e-3


def _is_multigrid(preconditioner: object) -> bool:
    if isinstance(preconditioner, str):
        return preconditioner == "multigrid"
    return preconditioner is Multigrid or isinstance(preconditioner, Multigrid)


def _is_complex(value: object) -> bool:
    return getattr(getattr(value, "dtype", None), "kind", None) == "c"


def _checked_product(function: Function, x: _core.Array) -> ArrayLike:
    product = function(x)
    if _is_complex(product) and not _is_complex(x):
        raise TypeError("solve: the function's product is complex but b is real; make b complex")
    return product


@dataclass(frozen=True)
class Solution:
    """The result of a solve: the solution `x`, and how the iteration ended.

    `residual` is |b - A x| / |b|, recomputed from x. `converged` says that it is small enough.
    `status` is converged, iteration_limit, breakdown, not_positive_definite, not_finite, stagnated
    or stopped. Whichever it is, x is a usable iterate if the first guess was. With several columns,
    `converged` means that all did, and `iterations` and `residual` are the largest of any column.
    """

    x: Any
    converged: bool
    status: str
    iterations: int
    residual: float

    def __bool__(self) -> bool:
        return self.converged


class Solver:
    """Solves m x = b for any number of right-hand sides, and for new values of the matrix.

    `m` is a sparse matrix, a SciPy LinearOperator, or a function of a Sennit or NumPy vector that
    gives the product. `method` is "cg" for Hermitian positive definite matrices, "minres" for other
    Hermitian ones, "bicgstab" or "gmres". `preconditioner` is "none", "jacobi", "multigrid", "ilu",
    "block_jacobi" (with `block_size`) or "chebyshev" (with `degree`); or Multigrid, Ilu,
    BlockJacobi or Chebyshev with options; or an approximate inverse as a function or a sparse
    matrix. It is "none" by default if `m` is a function. One that does not suit the matrix gives a
    warning.

    A solve converges when |b - m x| <= max(rtol |b|, atol); rtol defaults to 1e-8 in double
    precision and 1e-5 in single. `maxiter` counts inner iterations, by default ten for each
    unknown. `callback(iteration, residual)` gets the method's estimate, and stops the solve by
    returning True.
    """

    def __init__(
        self,
        m: Any,
        *,
        method: str = "cg",
        preconditioner: Any = _BY_DEFAULT,
        x0: ArrayLike | None = None,
        rtol: float | None = None,
        atol: float = 0,
        maxiter: int | None = None,
        restart: int = 30,
        callback: Callable[[int, float], object] | None = None,
        block_size: int = 4,
        degree: int = 3,
    ) -> None:
        self._x0 = x0
        self._method = method
        self._is_multigrid = _is_multigrid(preconditioner)
        self._has_advised = False
        if preconditioner is _BY_DEFAULT and is_function(m):
            preconditioner = "none"
        self._functions: list[Callable[..., Any]] = []
        self._comm = distributed._comm_of(m)
        # A function's vectors take b's type, so a complex LinearOperator needs a complex b.
        self._complex_type = m.dtype if is_function(m) and _is_complex(m) else None

        def make() -> _core._Solver:
            product = as_operator(m)
            if is_function(m):
                product = functools.partial(_checked_product, product)
            return _core._make_solver(
                self._lend(product),
                method,
                self._lend(as_preconditioner(preconditioner)),
                rtol,
                atol,
                maxiter,
                restart,
                self._lend(callback),
                block_size,
                degree,
            )

        self._solver = distributed._run(self._comm, make)
        self._warn(self._solver.warning())

    def _warn(self, message: str) -> None:
        """The warning names the first line outside this module."""
        if not message:
            return
        self._has_advised = True
        level = 2
        while sys._getframe(level - 1).f_globals is globals():
            level += 1
        warnings.warn(f"solve: {message}", RuntimeWarning, stacklevel=level)

    def _lend(self, value: Any) -> Any:
        """The extension holds functions weakly: the collector cannot see a cycle through it."""
        if not is_function(value):
            return value
        self._functions.append(functools.partial(value))
        return weakref.proxy(self._functions[-1])

    def update_values(self, data: ArrayLike) -> None:
        """Gives the solver's own copy of the matrix new values, in their original order.

        The preconditioner gets new values too, and keeps its patterns and aggregates.
        """
        distributed._run(self._comm, lambda: self._solver.update_values(values_for_update(data)))
        self._has_advised = False
        self._warn(self._solver.warning())

    def describe(self) -> str:
        """The method and the preconditioner, with its levels, sizes and bytes."""
        return self._solver.describe()

    def solve(
        self, b: ArrayLike, out: ArrayLike | None = None, x0: ArrayLike | None = None
    ) -> Solution:
        """b is a vector, or has a right-hand side in each column. `out` receives the solution.

        The first guess is x0, else the solver's, else zero.
        """
        if self._complex_type is not None and not _is_complex(b):
            b = _core.asarray(b)
            b = _core.astype(b, _core.result_type(b, self._complex_type), copy=False)
        guess = self._x0 if x0 is None else x0
        solution = Solution(
            *distributed._run(self._comm, lambda: self._solver.solve(b, out, guess))
        )
        if not self._has_advised and solution.status not in ("converged", "stopped"):
            self._warn(self._advice(solution))
            self._has_advised = True
        return solution

    def _advice(self, failed: Solution) -> str:
        if self._method in ("cg", "minres") and not self._solver.seems_hermitian():
            name = self._method.upper()
            return f'{name} needs a Hermitian matrix; use method="gmres" or "bicgstab"'
        is_slow = (
            failed.status != "iteration_limit" or failed.iterations >= _AMPLE_MULTIGRID_ITERATIONS
        )
        if self._is_multigrid and is_slow and failed.residual > _POOR_MULTIGRID_RESIDUAL:
            return "multigrid may not suit this matrix; try ilu"
        return ""


def solve(
    m: Any,
    b: ArrayLike,
    *,
    method: str = "cg",
    preconditioner: Any = _BY_DEFAULT,
    x0: ArrayLike | None = None,
    rtol: float | None = None,
    atol: float = 0,
    maxiter: int | None = None,
    restart: int = 30,
    callback: Callable[[int, float], object] | None = None,
    block_size: int = 4,
    degree: int = 3,
) -> Solution:
    """Solves m x = b once. See Solver for the options."""
    solver = Solver(
        m,
        method=method,
        preconditioner=preconditioner,
        rtol=rtol,
        atol=atol,
        maxiter=maxiter,
        restart=restart,
        callback=callback,
        block_size=block_size,
        degree=degree,
    )
    return solver.solve(b, None, x0)
