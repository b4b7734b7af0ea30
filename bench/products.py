"""Sparse products beside cuSPARSE, MKL and SciPy."""

from __future__ import annotations

import statistics
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

import sennit as sn
from bench import matrices, product_peers
from bench.moves import random_array
from bench.report import Table
from bench.run import Run
from bench.timing import Work

_UNIT = "fraction of the roof"


def matrix_suite(run: Run, names: Iterable[str] = matrices.NAMES) -> Iterator[tuple[str, Any]]:
    entries = 20_000_000 if run.watch.on_cpu else 40_000_000
    return run.each(
        matrices.cached(list(run.each(names)), entries, run.cache), lambda item: item[0]
    )


class _Product:
    """One matrix and operand, and each contender's checked way to multiply them."""

    def __init__(
        self, run: Run, a: Any, width: int | None = None, transposed: bool = False
    ) -> None:
        self.run, self.a, self.transposed = run, a, transposed
        rows, columns = a.shape[::-1] if transposed else a.shape
        more = () if width is None else (width,)
        self.host = random_array((columns, *more), str(a.dtype))
        self.x = self.host.to(run.device)
        self.y = sn.empty((rows, *more), a.dtype, run.device)
        self.traffic = a.data.nbytes + 4 * (a.nnz + a.shape[0] + 1) + self.x.nbytes + self.y.nbytes
        # Of several columns, the last is checked.
        self._checked = (..., -1) if more else ...
        x, oriented = np.array(self.host[self._checked]), a.T if transposed else a
        self._expected = oriented @ x
        self._tolerance = 4000 * np.finfo(a.dtype).eps * (abs(oriented) @ x)

    def _verified(self, name: str, work: Work, y: sn.Array) -> Work:
        y[...] = np.nan
        sn.synchronize(y.device)
        work.seconds(1)
        if not np.all(abs(y[self._checked].numpy() - self._expected) <= self._tolerance):
            raise AssertionError(f"{name}: the result is wrong")
        return work

    def _peers(self) -> Iterator[tuple[str, Work]]:
        run, a = self.run, self.a
        if run.watch.on_cpu:
            x, y = self.x.numpy(), self.y.numpy()
            if run.wants("SciPy"):
                yield "SciPy", Work(partial((a.T if self.transposed else a).__matmul__, x))
            if run.wants("MKL") and x.ndim == 1 and (library := product_peers.mkl_library()):
                yield (
                    "MKL",
                    self._verified(
                        "MKL", product_peers.mkl(library, a, x, y, self.transposed), self.y
                    ),
                )
        elif run.wants("cuSPARSE") and find_spec("cupy") and not sn.unavailable_reason("cuda"):
            import cupy as cp

            x, y = (cp.from_dlpack(each.to("cuda")) for each in (self.x, self.y))
            for work in product_peers.cusparse(a, x, y, self.transposed):
                yield "cuSPARSE", self._verified("cuSPARSE", work, sn.asarray(y))

    def contenders(self) -> Iterator[tuple[str, Work]]:
        plain = sn.csr(self.a, device=self.run.device)
        for name, m in {"Sennit": plain, "Sennit, optimised": plain.optimize()}.items():
            call = partial(sn.matmul, m.T if self.transposed else m, self.x, self.y)
            yield name, self._verified(name, self.run.watch.work(call), self.y)
        yield from self._peers()

    def add_to(self, table: Table, case: str) -> None:
        for name, work in self.contenders():
            table.add_best(
                case,
                name,
                self.run.watch.fraction(work, self.traffic, mostly_reads=self.x.ndim == 1),
            )


def _with_ratios(run: Run, table: Table) -> Iterator[Table]:
    yield table
    yield table.relative_to("MKL" if run.watch.on_cpu else "cuSPARSE")


def products(run: Run) -> Iterator[Table]:
    tables = {dtype: Table(f"products_{dtype}", _UNIT) for dtype in ("float64", "float32")}
    for name, a in matrix_suite(run):
        for dtype, table in tables.items():
            _Product(run, a.astype(dtype, copy=False)).add_to(table, name)
    for table in tables.values():
        yield from _with_ratios(run, table)


def columns(run: Run) -> Iterator[Table]:
    """float32, times row-major columns."""
    table = Table("columns", _UNIT)
    for name, a in matrix_suite(run):
        for width in (8,) if run.watch.on_cpu else (8, 32, 128):
            _Product(run, a.astype("float32"), width).add_to(table, f"{name} x {width}")
    yield from _with_ratios(run, table)


def transposed(run: Run) -> Iterator[Table]:
    table = Table("transposed", _UNIT)
    for name, a in matrix_suite(run):
        _Product(run, a, transposed=True).add_to(table, name)
    yield from _with_ratios(run, table)


def real(run: Run) -> Iterator[Table]:
    """The real matrices as they are, which fit in cache. Complex ones give their real parts."""
    table = Table("real", "microseconds a call", higher_is_better=False)
    for path in run.each(sorted(matrices.REAL.glob("*.mtx*")), lambda path: path.name):
        a = scipy.sparse.csr_array(scipy.io.mmread(path)).real.astype("float64")
        for name, work in _Product(run, a).contenders():
            table.add_best(path.name.partition(".")[0], name, 1e6 * run.watch.seconds(work))
    yield table
    yield table.relative_to("SciPy" if run.watch.on_cpu else "cuSPARSE")


def _seconds_once(run: Run, call: Callable[[], object]) -> float:
    return sorted(run.watch.work(call).seconds(1) for _ in range(3))[1]


def packing(run: Run) -> Iterator[Table]:
    table = Table("packing", "plain products; the size is over CSR's", higher_is_better=False)
    for name, a in matrix_suite(run):
        plain = sn.csr(a, device=run.device)
        x, y = (sn.ones(length, device=run.device) for length in a.shape[::-1])
        product = run.watch.seconds(run.watch.work(partial(sn.matmul, plain, x, y)))
        packed = plain.optimize()
        calls: dict[str, Callable[[], object]] = {
            "wrapping": partial(sn.csr, plain.to_csr(), a.shape),
            "optimize": plain.optimize,
            "update_values": partial(packed.update_values, plain.data),
        }
        for cost, call in calls.items():
            table.add(name, cost, run.watch.seconds(run.watch.work(call)) / product)
        table.add(name, "size", packed.nbytes / plain.nbytes)
    yield table


def scaling(run: Run) -> Iterator[Table]:
    """`optimize()` on a matrix repeated ten times along the diagonal, beside the matrix itself."""
    table = Table("scaling", "cost at ten times the size, over the cost", higher_is_better=False)
    for name, a in matrix_suite(run, ("stencil27", "rmat", "wide_lp")):
        costs = []
        for matrix in (a, matrices.repeated(a, 10)):
            plain = sn.csr(matrix, device=run.device)
            seconds = []
            for _ in range(run.watch.rounds):
                # Only the smaller matrix would find its pages in the pools, already mapped.
                for device in ("cpu", run.device):
                    sn.release_memory(device)
                seconds.append(run.watch.work(plain.optimize).seconds(1))
            costs.append((statistics.median(seconds), plain.optimize().nbytes))
        for cost, small, large in zip(("time", "size"), *costs, strict=True):
            table.add(name, cost, large / small)
    yield table


def reading(run: Run) -> Iterator[Table]:
    """A Matrix Market file of 10 million entries into CSR."""
    table = Table("reading", "seconds", higher_is_better=False)
    readers: dict[str, Callable[[Path], object]] = {
        "Sennit": sn.load_sparse,
        "SciPy": lambda path: scipy.io.mmread(path).tocsr(),
    }
    for name, a in matrices.cached(list(run.each(["mesh3d", "uniform"])), 10_000_000, run.cache):
        for order, stored in {"row": a, "column": a.tocsc()}.items():
            with tempfile.NamedTemporaryFile(suffix=".mtx") as file:
                scipy.io.mmwrite(file.name, stored, symmetry="general")
                for reader, read in readers.items():
                    table.add(
                        f"{name}, by {order}",
                        reader,
                        _seconds_once(run, partial(read, Path(file.name))),
                    )
    yield table
