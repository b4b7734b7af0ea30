"""Gathers, scatter-adds and counting, at uniform, skewed and sorted indices."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import sennit as sn
from bench.array_peers import check_close, peer_for
from bench.report import Table
from bench.run import Run

SPREADS = ("uniform", "skewed", "sorted")


@dataclass(frozen=True)
class Case:
    """`count` indices into an axis of `length`, each of which selects `width` elements."""

    operation: str
    dtype: str
    count: int
    length: int
    spread: str = "uniform"
    width: int = 1

    def __str__(self) -> str:
        rows = f" rows of {self.width}" if self.width > 1 else ""
        sizes = f"{self.count:.0e}{rows} in {self.length:.0e}".replace("e+0", "e")
        return f"{self.operation} {self.dtype} {sizes}, {self.spread}"

    def indices(self, device: sn.Device | str) -> sn.Array:
        uniform = sn.random.uniform(self.count, 1, "float64", device)
        if self.spread == "one place":
            return sn.full(self.count, self.length // 2, "int64", device)
        if self.spread == "skewed":
            # Zipf's law: the k-th busiest place gets 1/k of the first's share. A prime strews them.
            rank = sn.astype(sn.exp(uniform * math.log(self.length)), "int64")
            return rank * 2_654_435_761 % self.length
        indices = sn.astype(uniform * self.length, "int64")
        return sn.sort(indices) if self.spread == "sorted" else indices

    def values(self, rows: int, device: sn.Device | str) -> sn.Array:
        shape = (rows, self.width) if self.width > 1 else (rows,)
        return sn.astype(sn.random.uniform(shape, 2, "float32", device) * 8 - 3, self.dtype)

    def operands(self, device: sn.Device | str) -> list[sn.Array]:
        indices = self.indices(device)
        if self.operation == "bincount":
            return [sn.astype(indices, self.dtype)]
        if self.operation == "weighted bincount":
            return [indices, self.values(self.count, device)]
        table = self.values(self.length, device)
        if self.operation == "add":
            return [table, indices, self.values(self.count, device)]
        if self.operation == "take along":
            steps = sn.arange(1, self.width + 1, device=device)
            return [table, indices[:, None] * steps % self.width]
        if self.operation == "take pairs":
            return [table, indices, (indices * 31 + sn.flip(indices)) % self.width]
        return [sn.copy(table.T) if self.operation == "take columns" else table, indices]


def cases(scale: int) -> Iterator[Case]:
    for count in (10**7, scale):
        for spread in SPREADS:
            yield Case("take", "float32", count, count, spread)
            yield Case("add", "float32", count, count // 10, spread)
            yield Case("add", "int64", count, count // 10, spread)
            yield Case("bincount", "int64", count, 10**3, spread)
            yield Case("bincount", "int32", count, 10**6, spread)
    for spread in SPREADS:
        yield Case("take", "float32", scale // 64, 10**6, spread, 64)
        yield Case("add", "float32", scale // 64, 10**5, spread, 64)
    yield Case("take", "float64", scale, 10**4)
    yield Case("take", "uint8", scale, 10**6)
    yield Case("take", "float32", scale // 3, 10**7, width=3)
    yield Case("take", "float16", scale // 1000, 10**5, width=1000)
    yield Case("take columns", "float32", 10**4, 10**4, width=scale // 10**4)
    yield Case("take along", "float32", scale // 500, scale // 500, width=500)
    yield Case("take pairs", "float32", scale // 2, 10**4, width=5000)
    yield Case("add", "float64", scale, 10**3)
    yield Case("add", "float32", 10**7, 10**8)
    yield Case("add", "float32", 10**7, 10**6, "one place")
    yield Case("add", "int32", scale, 10**3)
    yield Case("add", "int32", scale, scale)
    yield Case("add", "int32", 10**7, 10**6, "one place")
    yield Case("bincount", "uint8", scale, 200)
    yield Case("bincount", "int64", scale, 3 * 10**4)
    yield Case("bincount", "int64", 10**7, 10**6, "one place")
    yield Case("weighted bincount", "float64", scale, 10**4)


def sennit_add(target: sn.Array, indices: sn.Array, values: sn.Array) -> sn.Array:
    sn.put(target, indices, values, axis=0, reduce="add")
    return target


def numpy_add(target: Any, indices: Any, values: Any) -> Any:
    np.add.at(target, indices, values)
    return target


def torch_add(target: Any, indices: Any, values: Any) -> Any:
    import torch

    torch.use_deterministic_algorithms(target.is_floating_point())
    target.index_add_(0, indices, values)
    torch.use_deterministic_algorithms(False)
    return target


def torch_weighted_bincount(indices: Any, weights: Any) -> Any:
    """PyTorch's own has no deterministic form."""
    return torch_add(weights.new_zeros(int(indices.max()) + 1), indices, weights)


CALLS: dict[str, dict[str, Callable[..., Any]]] = {
    "take": {
        "Sennit": lambda x, i: x[i],
        "NumPy": lambda x, i: np.take(x, i, axis=0),
        "PyTorch": lambda x, i: x[i],
    },
    "take columns": {
        "Sennit": lambda x, i: x[:, i],
        "NumPy": lambda x, i: np.take(x, i, axis=1),
        "PyTorch": lambda x, i: x[:, i],
    },
    "take along": {
        "Sennit": sn.take_along_axis,
        "NumPy": lambda x, i: np.take_along_axis(x, i, axis=1),
        "PyTorch": lambda x, i: x.gather(1, i),
    },
    "take pairs": dict.fromkeys(("Sennit", "NumPy", "PyTorch"), lambda x, i, j: x[i, j]),
    "add": {"Sennit": sennit_add, "NumPy": numpy_add, "PyTorch": torch_add},
    "bincount": {"Sennit": sn.bincount, "NumPy": np.bincount, "PyTorch": lambda i: i.bincount()},
    "weighted bincount": {
        "Sennit": sn.bincount,
        "NumPy": np.bincount,
        "PyTorch": torch_weighted_bincount,
    },
}


def selection(run: Run) -> Iterator[Table]:
    """Sennit checks every index and waits to raise, as NumPy does and PyTorch does not."""
    table = Table("selection", "milliseconds", higher_is_better=False)
    peer = peer_for(run)
    for case in run.each(cases(3 * 10**7 if run.watch.on_cpu else 10**8)):
        calls = CALLS[case.operation]
        ours = partial(calls["Sennit"], *case.operands(run.device))
        if peer is not None:
            theirs = partial(calls[peer.name], *map(peer.adopt, case.operands(peer.device)))
            # A peer that adds float32 in sequence drifts where one place is busy.
            check_close(str(case), ours(), theirs(), 0.02 if case.dtype == "float32" else 1e-9)
            table.add(str(case), peer.name, 1e3 * run.watch.seconds(peer.work(theirs)))
        table.add(str(case), "Sennit", 1e3 * run.watch.seconds(run.watch.work(ours)))
    yield table
    if peer is not None:
        yield table.relative_to(peer.name)
