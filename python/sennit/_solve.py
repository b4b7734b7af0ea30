"""Iterative solvers."""

from __future__ import annotations

import functools
import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sennit import _core
from sennit._sparse import csr, is_sparse, values_for_update
from sennit._types import ArrayLike

_Function = Callable[[_core.Array], ArrayLike]


class _Default(str):
    """Differs from the same name that a caller passes."""


_BY_DEFAULT = _Default("jacobi")


@dataclass(frozen=True)
class Solution:
    """`residual` is |b - A x| / |b|, recomputed from x. `converged` says that it is small enough.

    `status` is converged, iteration_limit, breakdown, not_positive_definite, not_finite, stagnated
    or stopped. Whichever it is, x is a usable iterate if the first guess was.
    """

    x: Any
    converged: bool
    status: str
    iterations: int
    residual: float

    def __bool__(self) -> bool:
        return self.converged


class _Operator:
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


def _is_function(given: object) -> bool:
    return callable(given) and not is_sparse(given)


def _as_preconditioner(given: Any) -> str | _Function:
    if is_sparse(given):
        return csr(given).__matmul__
    if callable(given):
        return _Operator(given)
    if given is None or isinstance(given, str):
        return given or "none"
    raise TypeError(
        f"a preconditioner is a name, a function or a sparse matrix, not {type(given).__name__}"
    )


class Solver:
    """Solves m x = b for any number of right-hand sides, and for new values of the matrix.

    `m` is a sparse matrix, or a function of a Sennit or NumPy vector that gives the product.
    `method` is "cg", for Hermitian positive definite matrices, "bicgstab" or "gmres".
    `preconditioner` is "none", "jacobi", "block_jacobi" (with `block_size`), "chebyshev" (with
    `degree`), or an approximate inverse as a function or a sparse matrix. It is "none" by default
    if `m` is a function.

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
        self._is_cg = self._must_test_symmetry = method == "cg"
        if preconditioner is _BY_DEFAULT and _is_function(m):
            preconditioner = "none"
        self._functions: list[Callable[..., Any]] = []
        self._solver = _core._make_solver(
            self._lend(_Operator(m)) if _is_function(m) else csr(m),
            method,
            self._lend(_as_preconditioner(preconditioner)),
            rtol,
            atol,
            maxiter,
            restart,
            self._lend(callback),
            block_size,
            degree,
        )

    def _lend(self, value: Any) -> Any:
        """The extension holds functions weakly: the collector cannot see a cycle through it."""
        if not callable(value):
            return value
        self._functions.append(functools.partial(value))
        return weakref.proxy(self._functions[-1])

    def update_values(self, data: ArrayLike) -> None:
        """Gives the solver's own copy of the matrix new values, in their original order."""
        self._solver.update_values(values_for_update(data))
        self._must_test_symmetry = self._is_cg

    def solve(
        self, b: ArrayLike, out: ArrayLike | None = None, x0: ArrayLike | None = None
    ) -> Solution:
        """The first guess is x0, else the solver's, else zero. `out` receives the solution."""
        return self._solve(b, out, self._x0 if x0 is None else x0)

    def _solve(self, b: ArrayLike, out: ArrayLike | None, x0: ArrayLike | None) -> Solution:
        solution = Solution(*self._solver.solve(b, out, x0))
        if self._must_test_symmetry and solution.status not in ("converged", "stopped"):
            self._must_test_symmetry = False
            if not self._solver.seems_hermitian():
                message = 'CG needs a Hermitian matrix; use method="gmres" or "bicgstab"'
                warnings.warn(f"solve: {message}", RuntimeWarning, stacklevel=3)
        return solution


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
    return solver._solve(b, None, x0)
