"""NumPy's calculus, interpolation and small products, made of the standard's functions."""

# A function that takes `out` returns it, so its result is typed as Any.
# mypy: warn-return-any=False

from __future__ import annotations

from typing import Any

import sennit as sn
from sennit import _core
from sennit._arrays import as_arrays, as_floats, axes_of
from sennit._core import Array, Device
from sennit._sparse import is_sparse
from sennit._types import ArrayLike, AxesLike, DTypeLike

__all__ = [
    "around",
    "cross",
    "gradient",
    "inner",
    "interp",
    "kron",
    "logspace",
    "polyval",
    "trace",
    "trapezoid",
    "vdot",
]


def around(a: ArrayLike, decimals: int = 0, out: ArrayLike = None) -> Any:
    """NumPy's other name for round."""
    return _core.round(a, out, decimals=decimals)


def logspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
    device: Device | str | None = None,
) -> Array:
    """`base` to the power of linspace."""
    values = base ** _core.linspace(start, stop, num, device=device, endpoint=endpoint)
    return _core.astype(values, dtype or values.dtype, copy=False)


def trace(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The sum along a diagonal."""
    return _core.diagonal(a, offset, axis1, axis2).sum(-1)


def cross(a: ArrayLike, b: ArrayLike, *, axis: int = -1) -> Array:
    """The cross products of the 3-vectors along an axis. The other axes broadcast."""
    a, b = (_core.moveaxis(each, axis, 0) for each in as_arrays(a, b))
    if len(a) != 3 or len(b) != 3:
        raise ValueError(f"cross: the vectors must have 3 elements, not {len(a)} and {len(b)}")
    return _core.stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))], axis=axis)


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The sums of products over the last axis of each array. Neither is conjugated."""
    a, b = as_arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"inner: the last axes of shapes {a.shape} and {b.shape} differ")
    return _core.tensordot(a, b, ([-1], [-1]))


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The dot product of two flattened arrays, of which the first is conjugated."""
    a, b = as_arrays(a, b)
    if a.size != b.size:
        raise ValueError(f"vdot: the arrays have {a.size} and {b.size} elements")
    return _core.vecdot(a.ravel(), b.ravel())


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product of dense arrays: a copy of b for each element of a, scaled by it."""
    if is_sparse(a) or is_sparse(b):
        raise TypeError("kron takes dense arrays; for sparse matrices, use sennit.sparse.kron")
    a, b = as_arrays(a, b)
    rank = max(a.ndim, b.ndim)
    a, b = (_core.expand_dims(each, range(rank - each.ndim)) for each in (a, b))
    # Each axis of a is followed by the same axis of b, and then the two are merged.
    odd_axes, even_axes = range(1, 2 * rank, 2), range(0, 2 * rank, 2)
    product = _core.expand_dims(a, odd_axes) * _core.expand_dims(b, even_axes)
    return _core.reshape(product, [m * n for m, n in zip(a.shape, b.shape, strict=True)])


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """The polynomial whose coefficients are p, highest power first, by Horner's rule."""
    p, x = as_arrays(p, x)
    result = _core.zeros_like(x)
    for coefficient in _core.unstack(p):
        result = result * x + coefficient
    return result


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: float | None = None,
    right: float | None = None,
) -> Array:
    """Interpolates linearly between points (xp, fp), with xp rising. Outside, the ends' values."""
    x, xp, fp = map(as_floats, as_arrays(x, xp, fp))
    if xp.ndim != 1 or xp.shape != fp.shape or xp.size == 0:
        raise ValueError(
            f"interp: xp and fp must be vectors of one length, not {xp.shape} and {fp.shape}"
        )
    after = sn.searchsorted(xp, x, side="right")
    before = _core.maximum(after - 1, 0)
    x0, x1, f0, f1 = (
        _core.take(values, at, mode="clip") for values in (xp, fp) for at in (before, after)
    )
    result = _core.where((x == x0) | (f0 == f1), f0, f0 + (f1 - f0) / (x1 - x0) * (x - x0))
    result = _core.where(x < xp[0], fp[0] if left is None else left, result)
    result = _core.where(x > xp[-1], fp[-1] if right is None else right, result)
    return _core.where(_core.isnan(x), x, result)


def _steps(points: Array, values: Array) -> Array:
    if points.dtype.kind not in "iu":
        return sn.diff(points)
    # A difference of narrow or unsigned integers would wrap.
    steps = sn.diff(_core.astype(points, "int64", copy=False))
    return _core.astype(steps, _core.result_type(points, values))


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: float = 1.0, axis: int = -1) -> Array:
    """The integral along an axis by the trapezoidal rule, at the points x or in steps of dx."""
    widths: Any = dx
    if x is not None:
        y, x = as_arrays(y, x)
        y = as_floats(y)
        widths = _steps(x if x.ndim == 1 else _core.moveaxis(x, axis, -1), y)
    y = _core.moveaxis(as_floats(y), axis, -1)
    return ((y[..., 1:] + y[..., :-1]) * widths).sum(-1) / 2


def _slopes(f: Array, spacing: ArrayLike, axis: int) -> Array:
    f = _core.moveaxis(f, axis, -1)
    if f.shape[-1] < 2:
        raise ValueError(f"gradient: axis {axis} must have two elements at least")
    if sn.ndim(spacing) == 0:
        slopes = sn.diff(f) / spacing
        # Twice the spacing may not fit the spacing's own type.
        inner = (f[..., 2:] - f[..., :-2]) / 2 / spacing
    else:
        f, points = as_arrays(f, spacing)
        if points.shape != f.shape[-1:]:
            raise ValueError(
                f"gradient: coordinates of shape {points.shape} do not fit axis {axis}"
            )
        steps = _core.astype(sn.diff(as_floats(points)), f.real.dtype)
        slopes = sn.diff(f) / steps
        # To second order, the slope on the shorter side counts for more.
        weighted = slopes[..., :-1] * steps[1:] + slopes[..., 1:] * steps[:-1]
        inner = weighted / (steps[1:] + steps[:-1])
    parts = (slopes[..., :1], inner, slopes[..., -1:])
    return _core.concat([_core.moveaxis(part, -1, axis) for part in parts], axis=axis)


def gradient(f: ArrayLike, *spacings: ArrayLike, axis: AxesLike = None) -> Any:
    """Central differences, one-sided at the ends. Several axes give a tuple.

    A spacing is a step or a vector of coordinates. There is one for all axes, or one for each.
    """
    f = as_floats(f)
    axes = axes_of(f, axis)
    if len(spacings) <= 1:
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: there are {len(spacings)} spacings for {len(axes)} axes")
    results = tuple(_slopes(f, *each) for each in zip(spacings, axes, strict=True))
    return results[0] if len(results) == 1 else results
