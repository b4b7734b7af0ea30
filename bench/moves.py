"""Copies as benchmark cases, and the data that they run on."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import sennit as sn


@dataclass(frozen=True)
class Move:
    """A contiguous array is indexed, permuted, scaled, and zero-padded into a contiguous one."""

    name: str
    source: str
    target: str
    shape: tuple[int, ...]
    index: tuple[slice, ...] = ()
    axes: tuple[int, ...] | None = None
    pad_to: tuple[int, ...] | None = None
    scale: float = 1

    def view(self, array: Any) -> Any:
        """For a Sennit, NumPy, CuPy or JAX array."""
        array = array[self.index]
        if self.axes is None:
            return array
        return (array.permute if isinstance(array, sn.Array) else array.transpose)(self.axes)

    def run(self, view: sn.Array, out: sn.Array) -> None:
        sn.copy(view, out, scale=self.scale, fill=None if self.pad_to is None else 0)

    def expected(self, source: Any) -> Any:
        view = self.view(source)
        out = np.zeros(self.pad_to or view.shape, self.target)
        out[tuple(map(slice, view.shape))] = (
            view if self.scale == 1 else view * np.float32(self.scale)
        )
        return out


def read_moves(file: str) -> list[Move]:
    def numbers(text: str) -> tuple[int, ...] | None:
        return None if text == "-" else tuple(map(int, text.split(",")))

    def slices(text: str) -> tuple[slice, ...]:
        parts = [] if text == "-" else text.split(",")
        return tuple(slice(*(int(n) if n else None for n in part.split(":"))) for part in parts)

    with (Path(__file__).parent / file).open() as table:
        return [
            Move(
                row["name"],
                row["from"],
                row["to"],
                numbers(row["shape"]) or (),
                slices(row["index"]),
                numbers(row["axes"]),
                numbers(row["pad_to"]),
                float(row["scale"]),
            )
            for row in csv.DictReader(table, delimiter="\t")
        ]


def random_moves(count: int, seed: int = 0) -> Iterator[Move]:
    """About 200 MB each: rank 2 to 8, odd extents, any permutation, slices of step 1 or -1."""
    rng = np.random.default_rng(seed)
    types = ["uint8", "float16", "float32", "float64", "complex128"]
    for number in range(count):
        dtype, rank = types[number % len(types)], int(rng.integers(2, 9))
        size = sn.DType(dtype).itemsize
        logs = rng.dirichlet(np.full(rank, 2.0)) * math.log(200e6 / 128 / 3 ** (rank - 1))
        extents = [int(3 * math.exp(log)) | 1 for log in logs[:-1]]
        extents.append(max(int(200e6 / size / math.prod(extents)), 128 // size) | 1)
        trims = [rng.integers(0, 2, 2) * int(n > 8 and rng.random() < 0.5) for n in extents]
        shape = tuple(int(n + trim.sum()) for n, trim in zip(extents, trims, strict=True))
        index = tuple(
            slice(int(low), int(low) + n)
            if rng.random() < 0.8
            else slice(int(low) + n - 1, int(low) - 1 if low else None, -1)
            for n, (low, _) in zip(extents, trims, strict=True)
        )
        axes = tuple(map(int, rng.permutation(rank)))
        yield Move(f"{number}: {dtype} {shape} {axes}", dtype, dtype, shape, index, axes)


@cache
def _random_bytes() -> Any:
    return np.random.default_rng(0).integers(0, 2**64, 2**25 + 2**22, np.uint64).view(np.uint8)


def random_array(shape: tuple[int, ...], dtype: str) -> sn.Array:
    """On the CPU. Floats are finite, and most need rounding to become narrower."""
    count = math.prod(shape) * (2 if "complex" in dtype else 1)
    part = {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)
    values = sn.empty(count, part, "cpu")
    pool = _random_bytes()
    for start in range(0, count, pool.size):
        piece = values[start : start + pool.size]
        sn.copy(pool[: piece.size], piece, scale=1 if "int" in dtype else math.pi / 100)
    return values.view(dtype).reshape(shape)


def check_same(name: str, result: Any, expected: Any) -> None:
    a, b = (
        sn.asarray(x, device="cpu").reshape(-1).view("uint8").numpy() for x in (result, expected)
    )
    whole = a.size // 8 * 8
    if not (
        np.array_equal(a[:whole].view("u8"), b[:whole].view("u8"))
        and np.array_equal(a[whole:], b[whole:])
    ):
        raise AssertionError(f"{name}: the result is wrong")
