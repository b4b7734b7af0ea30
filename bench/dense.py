"""Dense products: those that memory bounds against the roof, and all against a BLAS."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import sennit as sn
from bench.array_peers import check_close, peer_for
from bench.report import Table
from bench.run import Run


@dataclass(frozen=True)
class Case:
    """A batch of (rows, depth) matrices times (depth, columns) ones."""

    dtype: str
    rows: int
    depth: int
    columns: int
    transposed: bool = False
    batch: int = 1

    def __str__(self) -> str:
        batch = f"{self.batch} of " if self.batch > 1 else ""
        first = f"{self.rows}x{self.depth}{' transposed' if self.transposed else ''}"
        return f"{self.dtype} {batch}{first} @ {self.depth}x{self.columns}"

    @property
    def is_memory_bound(self) -> bool:
        return min(self.rows, self.columns) <= 16

    @property
    def traffic(self) -> int:
        elements = (self.rows + self.columns) * self.depth + self.rows * self.columns
        return self.batch * elements * sn.DType(self.dtype).itemsize

    def operands(self, device: sn.Device | str) -> list[sn.Array]:
        def matrices(seed: int, *shape: int) -> sn.Array:
            shape = (self.batch, *shape) if self.batch > 1 else shape
            return sn.astype(sn.random.uniform(shape, seed, "float32", device) - 0.5, self.dtype)

        if self.transposed:
            first = matrices(1, self.depth, self.rows).mT
        else:
            first = matrices(1, self.rows, self.depth)
        return [first, matrices(2, self.depth, self.columns)]


def cases(on_cpu: bool) -> Iterator[Case]:
    for transposed in (False, True):
        for columns in (1, 4, 8):
            yield Case("float32", 10_000, 10_000, columns, transposed)
        yield Case("float64", 8000, 8000, 1, transposed)
        yield Case("float64", 8000, 8000, 4, transposed)
        yield Case("float32", 9999, 10_001, 3, transposed)
        yield Case("complex64", 6000, 6000, 1, transposed)
        if not on_cpu:
            yield Case("float16", 8192, 12_288, 1, transposed)
    yield Case("float32", 10_000, 10_000, 16)
    yield Case("float64", 8000, 8000, 8)
    if not on_cpu:
        yield Case("float16", 8192, 12_288, 8)
    yield Case("float32", 4096, 4096, 1)
    yield Case("float32", 1_000_000, 100, 1)
    yield Case("float32", 1_000_000, 64, 8)
    yield Case("float32", 100, 1_000_000, 1)
    yield Case("float32", 100, 1_000_000, 2, transposed=True)
    yield Case("float32", 20_000_000, 3, 3)
    yield Case("float64", 8, 4_000_000, 8, transposed=True)
    yield Case("float64", 1, 40_000_000, 1)
    yield Case("float32", 3, 3, 3, batch=4_000_000)
    yield Case("float32", 4, 4, 4, batch=2_000_000)
    yield Case("float32", 16, 16, 16, batch=100_000)
    yield Case("float32", 64, 64, 1, batch=20_000)
    side = 2048 if on_cpu else 4096
    for dtype in ("float32", "float64", "complex64") + (() if on_cpu else ("bfloat16",)):
        yield Case(dtype, side, side, side)
    yield Case("float32", 100_000, 300, 100)
    yield Case("float32", 128, 128, 128, batch=1000)


def dense(run: Run) -> Iterator[Table]:
    """PyTorch calls cuBLAS, without TF32, and NumPy calls OpenBLAS."""
    times = Table("dense", "milliseconds", higher_is_better=False)
    fractions = Table("dense_memory_bound", "fraction of the roof")
    peer = peer_for(run)
    for case in run.each(cases(run.watch.on_cpu)):
        ours = run.watch.work(partial(operator.matmul, *case.operands(run.device)))
        times.add(str(case), "Sennit", 1e3 * run.watch.seconds(ours))
        if case.is_memory_bound:
            fractions.add(str(case), "Sennit", run.watch.fraction(ours, case.traffic))
        if peer is not None:
            theirs = partial(operator.matmul, *map(peer.adopt, case.operands(peer.device)))
            check_close(str(case), ours.call(), theirs(), 0.02 if "16" in case.dtype else 1e-4)
            times.add(str(case), peer.name, 1e3 * run.watch.seconds(peer.work(theirs)))
    yield fractions
    yield times
    if peer is not None:
        yield times.relative_to(peer.name)
