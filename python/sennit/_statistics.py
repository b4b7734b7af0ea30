"""NumPy's statistics that are made of the standard's functions."""

# A function that takes `out` returns it, so its result is typed as Any.
# mypy: warn-return-any=False

from __future__ import annotations

import math
from typing import Any

import sennit as sn
from sennit import _core
from sennit._arrays import as_array, as_arrays, as_floats, axes_of
from sennit._core import Array
from sennit._foreign import is_host_sequence
from sennit._types import ArrayLike, AxesLike, DType

__all__ = [
    "array_equal",
    "average",
    "corrcoef",
    "cov",
    "digitize",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanstd",
    "nansum",
    "nanvar",
    "percentile",
    "ptp",
    "quantile",
]


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and values. It waits for a GPU."""
    a1, a2 = as_arrays(a1, a2)
    if a1.shape != a2.shape:
        return False
    return bool(_core.all((a1 == a2) | ((a1 != a1) & (a2 != a2)) if equal_nan else a1 == a2))


def ptp(a: ArrayLike, axis: AxesLike = None, *, keepdims: bool = False) -> Array:
    """The greatest element less the least."""
    return as_array(a).max(axis, keepdims=keepdims) - as_array(a).min(axis, keepdims=keepdims)


def average(
    a: ArrayLike, axis: AxesLike = None, weights: ArrayLike = None, *, keepdims: bool = False
) -> Array:
    """The mean, with weights of the array's shape or along its one axis. NaN if they sum to 0."""
    if weights is None:
        return as_array(a).mean(axis, keepdims=keepdims)
    a, weights = as_arrays(a, weights)
    if weights.shape != a.shape:
        axes = axes_of(a, axis)
        if len(axes) != 1 or weights.shape != (a.shape[axes[0]],):
            raise ValueError(
                f"average: weights of shape {weights.shape} match neither shape {a.shape} "
                f"nor axis {axis}"
            )
        weights = weights.reshape([-1 if i in axes else 1 for i in range(a.ndim)])
    weights = _core.astype(weights, _core.result_type(a, weights, 1.0), copy=False)
    total = weights.sum(axis, keepdims=keepdims)
    return _core.divide((a * weights).sum(axis, keepdims=keepdims), total)


def _without_nan(a: Array, replacement: float) -> Array:
    return _core.where(a != a, replacement, a) if a.dtype.kind in "fc" else a


def _quotient(total: Array, count: Array) -> Array:
    """Returns total / count in the total's type, even if the count is too large for that type."""
    wide = _core.result_type(total.real, DType.float32)
    return _core.astype(total / _core.astype(count, wide), total.dtype, copy=False)


def nansum(a: ArrayLike, axis: AxesLike = None, *, keepdims: bool = False) -> Array:
    """The sum of the elements that are not NaN."""
    return _without_nan(as_array(a), 0).sum(axis, keepdims=keepdims)


def nanmean(a: ArrayLike, axis: AxesLike = None, *, keepdims: bool = False) -> Array:
    """The mean of the elements that are not NaN; NaN if there are none."""
    a = as_floats(a)
    return _quotient(nansum(a, axis, keepdims=keepdims), (a == a).sum(axis, keepdims=keepdims))


def nanvar(
    a: ArrayLike, axis: AxesLike = None, *, ddof: float = 0, keepdims: bool = False
) -> Array:
    """The variance of the elements that are not NaN, over their count less ddof."""
    a = as_floats(a)
    squares = _core.where(a == a, abs(a - nanmean(a, axis, keepdims=True)) ** 2, 0)
    freedom = (a == a).sum(axis, keepdims=keepdims) - ddof
    variance = _quotient(squares.sum(axis, keepdims=keepdims), freedom)
    return _core.where(freedom > 0, variance, math.nan)


def nanstd(
    a: ArrayLike, axis: AxesLike = None, *, ddof: float = 0, keepdims: bool = False
) -> Array:
    """The square root of nanvar."""
    return _core.sqrt(nanvar(a, axis, ddof=ddof, keepdims=keepdims))


def _extreme_number(
    reduce: Any, identity: float, a: Array, axis: AxesLike, keepdims: bool
) -> Array:
    extreme = reduce(_without_nan(a, identity), axis=axis, keepdims=keepdims)
    if a.dtype.kind != "f":
        return extreme
    return _core.where((a == a).any(axis, keepdims=keepdims), extreme, math.nan)


def nanmin(a: ArrayLike, axis: AxesLike = None, *, keepdims: bool = False) -> Array:
    """The least element that is not NaN; NaN if there is none."""
    return _extreme_number(_core.min, math.inf, as_array(a), axis, keepdims)


def nanmax(a: ArrayLike, axis: AxesLike = None, *, keepdims: bool = False) -> Array:
    """The greatest element that is not NaN; NaN if there is none."""
    return _extreme_number(_core.max, -math.inf, as_array(a), axis, keepdims)


def quantile(a: ArrayLike, q: ArrayLike, axis: AxesLike = None, *, keepdims: bool = False) -> Array:
    """By linear interpolation; NaN where there is a NaN. The axes of q lead in the result."""
    import numpy as np

    a, fractions = as_array(a), np.asarray(q, float)
    if a.dtype.kind == "c":
        raise TypeError(f"quantile: not defined for {a.dtype}")
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError("a quantile must be from 0 to 1, and a percentile from 0 to 100")
    axes = axes_of(a, axis)
    count = math.prod(a.shape[each] for each in axes)
    if count == 0:
        raise ValueError(f"quantile: there are no elements along the axes of shape {a.shape}")
    rows = _core.moveaxis(a, axes, range(-len(axes), 0))
    kept = rows.shape[: a.ndim - len(axes)]
    ordered = _core.moveaxis(sn.sort(rows.reshape(*kept, count)), -1, 0)

    places = fractions.reshape(-1) * (count - 1)
    below, above = (
        as_floats(_core.take(ordered, each.astype(int).tolist(), axis=0, mode="clip"))
        for each in (np.floor(places), np.ceil(places))
    )
    share = _core.asarray((places % 1).tolist(), below.dtype, a.device)
    share = share.reshape(-1, *[1] * len(kept))
    # Each half is measured from its own end, so that the result never falls as q rises.
    gap = above - below
    between = _core.where(share < 0.5, below + gap * share, above - gap * (1 - share))
    between = _core.where(above == below, below, between)
    result = _core.where(_core.isnan(ordered[-1]), math.nan, between)
    result = result.reshape(fractions.shape + kept)
    return _core.expand_dims(result, [fractions.ndim + each for each in axes if keepdims])


def percentile(
    a: ArrayLike, q: ArrayLike, axis: AxesLike = None, *, keepdims: bool = False
) -> Array:
    """The quantile at q / 100."""
    import numpy as np

    return quantile(a, np.asarray(q, float) / 100, axis, keepdims=keepdims)


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: float | None = None,
) -> Array:
    """The covariance matrix of the rows of m and y, or without `rowvar` of their columns."""
    parts = as_arrays(m) if y is None else as_arrays(m, y)
    if any(part.ndim > 2 for part in parts):
        raise ValueError(
            f"cov: shape {max((part.shape for part in parts), key=len)} has over 2 axes"
        )
    variables = as_floats(sn.vstack(part if rowvar else part.T for part in parts))
    centred = variables - variables.mean(1, keepdims=True)
    freedom = variables.shape[1] - (int(not bias) if ddof is None else float(ddof))
    return _core.squeeze(centred @ centred.conj().T / max(freedom, 0))


def corrcoef(x: ArrayLike, y: ArrayLike = None, rowvar: bool = True) -> Array:
    """Pearson's correlation coefficients, laid out as by cov."""
    covariance = cov(x, y, rowvar)
    if covariance.ndim == 0:
        return covariance / covariance
    spread = _core.sqrt(_core.diagonal(covariance).real)
    result = covariance / spread[:, None] / spread
    return result if result.dtype.kind == "c" else result.clip(-1, 1)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """The bin of each element. It waits for a GPU, to see whether the edges rise or fall."""
    import numpy as np

    given = bins
    x, bins = as_arrays(x, bins)
    if bins.ndim != 1:
        raise ValueError(f"digitize: the edges must be a vector, not of shape {bins.shape}")
    side = "left" if right else "right"
    # Inside a fused function, only NumPy can give a comparison's result.
    edges = np.asarray(given) if is_host_sequence(given) else bins
    if isinstance(given, list | tuple):
        bins = given  # as a list, it follows a traced x to its GPU
    if (edges[:-1] <= edges[1:]).all():
        return sn.searchsorted(bins, x, side=side)
    if not (edges[:-1] >= edges[1:]).all():
        raise ValueError("digitize: the edges must rise or fall throughout")
    return len(bins) - sn.searchsorted(bins[::-1], x, side=side)
