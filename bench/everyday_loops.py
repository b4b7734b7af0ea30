"""The everyday operations that people write as loops for Numba, by the names of their cases."""

# Numba's decorators have no type annotations.
# mypy: disallow-untyped-decorators=False

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

numba = import_module("numba")
prange = numba.prange
_compiled = numba.njit(parallel=True, fastmath=True)


@_compiled
def _softmax(x: Any) -> Any:
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        top, total = x[i, 0], np.float32(0)
        for value in x[i]:
            top = max(top, value)
        for j in range(x.shape[1]):
            out[i, j] = np.exp(x[i, j] - top)
            total += out[i, j]
        for j in range(x.shape[1]):
            out[i, j] /= total
    return out


@numba.njit(fastmath=True)
def _mean_square(row: Any, centre: Any) -> Any:
    total = np.float32(0)
    for j in range(row.size):
        total += (row[j] - centre) ** 2
    return total / np.float32(row.size)


@_compiled
def _layer_norm(x: Any, gain: Any, bias: Any) -> Any:
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        total = np.float32(0)
        for j in range(x.shape[1]):
            total += x[i, j]
        mean = total / np.float32(x.shape[1])
        scale = np.float32(1 / np.sqrt(_mean_square(x[i], mean) + 1e-5))
        for j in range(x.shape[1]):
            out[i, j] = (x[i, j] - mean) * scale * gain[j] + bias[j]
    return out


@_compiled
def _rms_norm(x: Any, gain: Any) -> Any:
    out = np.empty_like(x)
    for i in prange(x.shape[0]):
        scale = np.float32(1 / np.sqrt(_mean_square(x[i], np.float32(0)) + 1e-5))
        for j in range(x.shape[1]):
            out[i, j] = x[i, j] * scale * gain[j]
    return out


@_compiled
def _nearest_centre(points: Any, centres: Any) -> Any:
    out = np.empty(len(points), np.float32)
    for i in prange(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        least = np.float32(1e30)
        for k in range(len(centres)):
            least = min(
                least,
                (x - centres[k, 0]) ** 2 + (y - centres[k, 1]) ** 2 + (z - centres[k, 2]) ** 2,
            )
        out[i] = least
    return out


@_compiled
def _mean_squared_error(a: Any, b: Any) -> Any:
    total = 0.0
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            total += (a[i, j] - b[i, j]) ** 2
    return np.float32(total / a.size)


@_compiled
def _max_pooling(x: Any) -> Any:
    out = np.empty((x.shape[0], x.shape[1] // 2, x.shape[2] // 2), np.float32)
    for n in prange(out.shape[0]):
        for i in range(out.shape[1]):
            upper, lower = x[n, 2 * i], x[n, 2 * i + 1]
            for j in range(out.shape[2]):
                out[n, i, j] = max(upper[2 * j], upper[2 * j + 1], lower[2 * j], lower[2 * j + 1])
    return out


@_compiled
def _periodic_heat(u: Any) -> Any:
    out = np.empty_like(u)
    rows, columns = u.shape
    tenth, four = np.float32(0.1), np.float32(4)
    for i in prange(rows):
        above, row, below = u[(i + rows - 1) % rows], u[i], u[(i + 1) % rows]
        for j in range(1, columns - 1):
            out[i, j] = row[j] + tenth * (
                above[j] + below[j] + row[j - 1] + row[j + 1] - four * row[j]
            )
        for j in (0, columns - 1):
            around = above[j] + below[j] + row[j - 1] + row[(j + 1) % columns]
            out[i, j] = row[j] + tenth * (around - four * row[j])
    return out


@_compiled
def _take(x: Any, places: Any) -> Any:
    out = np.empty(len(places), np.float32)
    for i in prange(len(places)):
        out[i] = x[places[i]]
    return out


LOOPS: dict[str, Callable[..., Any]] = {
    **{f"softmax, {rows} rows": _softmax for rows in ("short", "middling", "long")},
    "layer norm, float32": _layer_norm,
    "RMS norm, float32": _rms_norm,
    "nearest centre": _nearest_centre,
    "mean squared error": _mean_squared_error,
    "max pooling": _max_pooling,
    "periodic heat step": _periodic_heat,
    "take of elements": _take,
}
