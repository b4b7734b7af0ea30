"""The functions of sorting and sets whose results have several parts."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from sennit import _core
from sennit._core import Array
from sennit._types import ArrayLike

__all__ = ["top_k", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class TopKResult(NamedTuple):
    values: Array
    indices: Array


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def top_k(
    x: ArrayLike, k: int, axis: int = -1, mode: Literal["largest", "smallest"] = "largest"
) -> TopKResult:
    """The k largest or smallest elements along an axis, in order, and their indices.

    Of equal elements the first is taken. NaN is the largest value.
    """
    return TopKResult(*_core._top_k(x, k, axis, mode))


def unique_all(x: ArrayLike) -> UniqueAllResult:
    """The distinct values, their first indices, each element's index among them, and counts."""
    return UniqueAllResult(*_core._unique("unique_all", x, index=True, inverse=True, counts=True))


def unique_counts(x: ArrayLike) -> UniqueCountsResult:
    """The distinct values, and how often each occurs."""
    return UniqueCountsResult(*_core._unique("unique_counts", x, counts=True))


def unique_inverse(x: ArrayLike) -> UniqueInverseResult:
    """The distinct values, and each element's index among them."""
    return UniqueInverseResult(*_core._unique("unique_inverse", x, inverse=True))


def unique_values(x: ArrayLike) -> Array:
    """The distinct values, in ascending order. Every NaN is distinct."""
    return _core._unique("unique_values", x)[0]


def unique(
    x: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """The distinct values or slices, followed in a tuple by whatever else is asked for.

    As in NumPy, and unlike in unique_values, NaNs count as one value by default.
    """
    wanted = (bool(return_index), bool(return_inverse), bool(return_counts))
    parts = _core._unique("unique", x, *wanted, axis, equal_nan)
    return tuple(parts) if any(wanted) else parts[0]
