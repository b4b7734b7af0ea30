"""Sparse least squares."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sennit import _core, distributed
from sennit._operators import CallersFunction, as_operator, is_function
from sennit._solve import Solution
from sennit._types import ArrayLike


def _function_pair(a: Any) -> tuple[Any, Any] | None:
    if isinstance(a, tuple) and len(a) == 2 and all(map(is_function, a)):
        return a
    if not is_function(a):
        return None
    if not hasattr(a, "rmatvec"):
        raise TypeError(
            "lstsq: a function needs its adjoint too; pass the pair (function, adjoint), "
            "or a LinearOperator with rmatvec"
        )
    return a, a.rmatvec


def lstsq(
    a: Any,
    b: ArrayLike,
    damp: float = 0,
    x0: ArrayLike | None = None,
    rtol: float | None = None,
    maxiter: int | None = None,
    *,
    callback: Callable[[int, float], object] | None = None,
) -> Solution:
    """Minimises |b - a x|^2 + damp^2 |x|^2 by LSMR, for a vector b or for each of its columns.

    `a` is a sparse matrix, a SciPy LinearOperator, or a pair of functions of a vector: the product,
    and that with the conjugate transpose. A solve converges when the residual is at most rtol |b|,
    or is orthogonal to the columns to within rtol; rtol defaults to 1e-8 in double precision and
    1e-5 in single. The result's `residual` is |b - a x| / |b|, which need not be small.
    """
    options = (damp, x0, rtol, maxiter, callback)
    pair = _function_pair(a)
    if pair is None:
        comm = distributed._comm_of(a)
        return Solution(*distributed._run(comm, lambda: _core._lstsq(as_operator(a), b, *options)))
    forward, adjoint = map(CallersFunction, pair)
    rhs = _core.asarray(b)
    if hasattr(a, "shape") and rhs.shape[:1] != a.shape[:1]:
        raise ValueError(f"lstsq: the matrix has {a.shape[0]} rows, but b has shape {rhs.shape}")
    # The adjoint's result shows how many unknowns there are, and whether they are complex.
    dtype = _core.result_type(rhs.dtype, 1.0)
    example = _core.asarray(adjoint(_core.zeros(rhs.shape[:1], dtype, rhs.device)))
    rhs = _core.asarray(rhs, _core.result_type(dtype, example.dtype))
    return Solution(*_core._lstsq((forward, adjoint, example.size), rhs, *options))
