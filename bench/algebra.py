"""Building and combining sparse matrices, beside CuPy on a GPU, and SciPy and MKL on the CPU."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.sparse

import sennit as sn
from bench import product_peers
from bench.products import matrix_suite
from bench.report import Table
from bench.run import Run
from bench.timing import Work

#: Products with more terms than this take a peer too long, if their results fit at all.
_MOST_TERMS = 3 * 10**9
_MOST_TERMS_ON_CPU = 6 * 10**8


@dataclass(frozen=True)
class _Library:
    name: str
    #: Where Sennit makes the library's data.
    device: str
    adopt: Callable[[sn.Array], Any]
    csr: Callable[..., Any]
    wait: Callable[[], object]


def _libraries(run: Run) -> Iterator[_Library]:
    yield _Library(
        "Sennit", str(run.device), lambda x: x, sn.csr, lambda: sn.synchronize(run.device)
    )
    if run.watch.on_cpu and run.wants("SciPy"):
        yield _Library("SciPy", "cpu", np.array, scipy.sparse.csr_array, lambda: None)
    if not run.watch.on_cpu and run.wants("CuPy") and find_spec("cupy"):
        cupy, sparse = import_module("cupy"), import_module("cupyx.scipy.sparse")
        adopt, wait = lambda x: cupy.from_dlpack(sn.copy(x)), cupy.cuda.runtime.deviceSynchronize
        yield _Library("CuPy", "cuda:0", adopt, sparse.csr_matrix, wait)


class _Operands:
    """A matrix of the suite and what goes with it, in one library's types."""

    def __init__(self, library: _Library, a: Any) -> None:
        self.library, self.shape = library, a.shape
        self.ours = sn.csr(a, device=library.device)
        self.rng = sn.random.default_rng(0, library.device)
        self.a = self.matrix(self.ours)

    def matrix(self, ours: sn.SparseMatrix) -> Any:
        return self.library.csr(tuple(map(self.library.adopt, ours.to_csr())), shape=ours.shape)

    def half(self, length: int, in_order: bool) -> Any:
        chosen = sn.astype(self.rng.permutation(length)[: length // 2], "int32")
        return self.library.adopt(sn.sort(chosen) if in_order else chosen)

    @cached_property
    def prolongation(self) -> sn.SparseMatrix:
        """Aggregates of eight columns. Each column also belongs to the nearer neighbouring one."""
        fine = sn.arange(self.shape[1], device=self.library.device)
        coarse = sn.stack(
            [fine // 8, sn.maximum(fine // 8 + sn.where(fine % 8 < 4, -1, 1), 0)], axis=1
        )
        entries = (self.rng.random(coarse.size), (sn.repeat(fine, 2), coarse.reshape(-1)))
        return sn.csr(entries, sum_duplicates=True)

    def factors(self, operation: str) -> list[sn.SparseMatrix]:
        """There are none unless the operation is a product."""
        if operation == "galerkin":
            return [self.prolongation.T, self.ours, self.prolongation]
        return [self.ours] * 2 if operation == "square" else []

    def prepare(self, operation: str, count: int) -> Callable[[], Any]:
        """A function that may be called `count` times."""
        a, library, is_ours = self.a, self.library, self.library.name == "Sennit"
        if operation in ("coordinates", "assembly"):
            order = self.rng.permutation(self.ours.nnz)
            values, places = self.ours.to_coo()
            data, row, col = (library.adopt(each[order]) for each in (values, *places))
            # The peers always sort the columns and sum the duplicates.
            options = {"sum_duplicates": operation == "assembly"} if is_ours else {}
            return lambda: library.csr((data, (row, col)), shape=self.shape, **options)
        if operation == "transposition" and is_ours:
            # Sennit keeps a transposed structure, so each call gets a matrix that has none yet.
            fresh = [sn.csr(a.to_csr(), self.shape) for _ in range(count)]
            return lambda: fresh.pop().T.to_csr()
        if operation == "transposition":
            return lambda: a.T.tocsr()
        if operation == "sum":
            b = self.matrix(self.ours[sn.roll(sn.arange(self.shape[0], device=library.device), 1)])
            return lambda: a + b
        if operation == "rows":
            rows = self.half(self.shape[0], False)
            return lambda: a[rows]
        if operation == "columns":
            columns = self.half(self.shape[1], True)
            return lambda: a[:, columns]
        if operation == "square":
            return lambda: a @ a
        p, p_t = self.matrix(self.prolongation), self.matrix(self.prolongation.T)
        return lambda: p_t @ (a @ p)


def _seconds(run: Run, work: Work) -> float:
    """These calls are long, so each round makes only one, after a warm-up."""
    work.seconds(1)
    return statistics.median(work.seconds(1) for _ in range(run.watch.rounds))


def _fingerprint(*factors: Any) -> Any:
    """The product of some matrices with a fixed vector, on the host."""
    matrices = [sn.csr(each) for each in factors]
    x = sn.random.uniform(matrices[-1].shape[1], 1, device=matrices[-1].device)
    for matrix in reversed(matrices):
        x = matrix @ x
    return x.numpy()


def _time_each(run: Run, table: Table, name: str, contenders: list[_Operands]) -> None:
    """A peer may fail. With 2^31 terms or more, CuPy's product gives an empty matrix."""
    factors = contenders[0].factors(table.name)
    expected = _fingerprint(*factors) if factors else None
    for each in contenders:
        call, library = each.prepare(table.name, run.watch.rounds + 2), each.library
        try:
            found = _fingerprint(call())
            expected = found if expected is None else expected
            if not np.allclose(found, expected, 1e-6, 1e-9):
                raise RuntimeError(f"{table.name} of {name}: {library.name}'s result is wrong")
        except (MemoryError, RuntimeError) as error:
            if library.name == "Sennit" or not factors:
                raise
            print(f"{library.name} failed: {error}")
            continue
        table.add(name, library.name, 1e3 * _seconds(run, Work(call, library.wait)))


def _compare(run: Run, operations: list[str]) -> Iterator[Table]:
    tables = [Table(each, "milliseconds", higher_is_better=False) for each in operations]
    mkl = product_peers.mkl_library() if run.watch.on_cpu and run.wants("MKL") else None
    most_terms = _MOST_TERMS_ON_CPU if run.watch.on_cpu else _MOST_TERMS
    for name, a in matrix_suite(run):
        contenders = [_Operands(library, a) for library in _libraries(run)]
        for table in tables:
            if table.name in ("square", "galerkin") and a.shape[0] != a.shape[1]:
                continue
            if table.name == "square" and np.diff(a.indptr)[a.indices].sum() > most_terms:
                continue
            _time_each(run, table, name, contenders)
            if mkl is not None and (factors := contenders[0].factors(table.name)):
                work = product_peers.mkl_product(mkl, *(each.to_scipy() for each in factors))
                table.add(name, "MKL", 1e3 * _seconds(run, work))
    for table in tables:
        yield table
        yield from (table.relative_to(peer) for peer in table.columns() if peer != "Sennit")


def algebra(run: Run) -> Iterator[Table]:
    return _compare(run, ["coordinates", "assembly", "transposition", "sum", "rows", "columns"])


def spgemm(run: Run) -> Iterator[Table]:
    """`A @ A`, and the Galerkin product `P.T @ A @ P` with `P.T` given."""
    return _compare(run, ["square", "galerkin"])


def reassembly(run: Run) -> Iterator[Table]:
    """A cube of hexahedra, whose entries come an element at a time."""
    table = Table("reassembly", "milliseconds", higher_is_better=False)
    side = 70 if run.watch.on_cpu else 100
    nodes = sn.arange(side**3, dtype="int32", device=run.device).reshape(side, side, side)
    ends = (slice(None, -1), slice(1, None))
    corners = sn.stack(
        [nodes[i, j, k].reshape(-1) for i in ends for j in ends for k in ends], axis=1
    )
    row, col = sn.repeat(corners, 8, axis=1).reshape(-1), sn.tile(corners, (1, 8)).reshape(-1)
    values = sn.random.uniform(row.size, 0, device=run.device)

    def assemble() -> sn.SparseMatrix:
        return sn.csr((values, (row, col)), (side**3, side**3), sum_duplicates=True)

    matrix = assemble()
    for name, call in {"first": assemble, "again": lambda: matrix.update_values(values)}.items():
        table.add(f"{row.size} entries", name, 1e3 * run.watch.seconds(run.watch.work(call)))
    yield table
