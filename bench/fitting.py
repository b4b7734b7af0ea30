"""Least squares and eigenpairs, set-up included, beside CuPy on a GPU and SciPy on the CPU."""

from __future__ import annotations

import statistics
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.sparse as sp

import sennit as sn
from bench.report import Table
from bench.run import Run
from bench.timing import Work

_PAIRS = 6
_EIGEN_RTOL = 1e-6


class _Peer:
    def __init__(self, run: Run) -> None:
        self.name = "SciPy" if run.watch.on_cpu else "CuPy"
        self.is_wanted = run.wants(self.name) and find_spec(self.name.lower()) is not None
        if not self.is_wanted:
            return
        arrays, package = ("numpy", "scipy") if run.watch.on_cpu else ("cupy", "cupyx.scipy")
        self.arrays, self.sparse, self.linalg = map(
            import_module, (arrays, f"{package}.sparse", f"{package}.sparse.linalg")
        )
        self.wait = (lambda: None) if run.watch.on_cpu else self.arrays.cuda.Device().synchronize


def _timed(run: Run, call: Callable[[], Any], wait: Callable[[], object]) -> tuple[float, Any]:
    """The median in milliseconds, after a first call whose result is returned on the host."""
    first = sn.asarray(call()).numpy()
    work = Work(call, wait)
    return 1e3 * statistics.median(work.seconds(1) for _ in range(run.watch.rounds)), first


def _differences(side: int) -> Any:
    return sp.diags([-1.0, 1.0], [0, 1], (side - 1, side))


def _regression(size: int, scales: float) -> Any:
    """Twelve random features of each sample, in units that differ by up to `scales`."""
    rng = np.random.default_rng(0)
    columns = rng.integers(0, size // 20, 12 * size, dtype=np.int32)
    values = rng.normal(size=12 * size) * (scales ** rng.random(size // 20))[columns]
    starts = np.arange(0, 12 * size + 1, 12, dtype=np.int32)
    a = sp.csr_array((values, columns, starts), (size, size // 20))
    a.sum_duplicates()
    return a


def _smoothing(size: int) -> Any:
    """An image that is to be near its data, and to have a small gradient."""
    side = round(size**0.5)
    along, same = 10 * _differences(side), sp.eye(side)
    return sp.csr_array(sp.vstack([sp.eye(side**2), sp.kron(along, same), sp.kron(same, along)]))


def least_squares(run: Run) -> Iterator[Table]:
    """The peer's tolerance is the loosest power of ten at which it is as near the optimum."""
    size = 300_000 if run.watch.on_cpu else 4_000_000
    cases: dict[str, Callable[[], Any]] = {
        "regression": lambda: _regression(size, 1),
        "regression with uneven columns": lambda: _regression(size, 10),
        "smoothing": lambda: _smoothing(size),
    }
    table, peer = Table("least_squares", "milliseconds", higher_is_better=False), _Peer(run)
    for name in run.each(cases):
        _add_least_squares(run, table, peer, name, cases[name]())
    yield from (table, table.relative_to(peer.name))


def _add_least_squares(run: Run, table: Table, peer: _Peer, name: str, a: Any) -> None:
    b = np.random.default_rng(1).normal(size=a.shape[0])

    def gradient(x: Any) -> float:
        return float(np.linalg.norm(a.T @ (b - a @ x)) / np.linalg.norm(a.T @ b))

    ours, our_b = sn.csr(a, device=run.device), sn.asarray(b, device=run.device)
    time, x = _timed(
        run,
        lambda: sn.lstsq(sn.csr(ours.to_csr(), a.shape), our_b).x,
        lambda: sn.synchronize(run.device),
    )
    if not (reached := gradient(x)) < 1e-6:
        raise AssertionError(f"{name}: Sennit did not converge")
    table.add(name, "Sennit", time)
    if not peer.is_wanted:
        return
    theirs, their_b = peer.sparse.csr_matrix(a), peer.arrays.asarray(b)
    tolerance = 1e-8

    def solve() -> Any:
        return peer.linalg.lsmr(theirs, their_b, atol=tolerance, btol=tolerance)[0]

    while gradient(sn.asarray(solve()).numpy()) > 10 * reached and tolerance > 1e-14:
        tolerance /= 10
    table.add(name, peer.name, _timed(run, solve, peer.wait)[0])


def _membrane(sides: tuple[int, ...]) -> tuple[Any, Any]:
    """The Laplacian of a box, and its smallest eigenvalues."""
    a, values = sp.csr_array((1, 1)), np.zeros(1)
    for side in sides:
        a = sp.kronsum(a, sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side)))
        waves = 2 - 2 * np.cos(np.pi * np.arange(1, _PAIRS + 1) / (side + 1))
        values = np.add.outer(values, waves).ravel()
    return sp.csr_array(a), np.sort(values)[:_PAIRS]


def eigenpairs(run: Run) -> Iterator[Table]:
    """The six smallest. Sennit uses multigrid, and the peer has no preconditioner to offer."""
    boxes = [(50, 45, 40), (200, 150)] if run.watch.on_cpu else [(100, 90, 80), (400, 300)]
    table, peer = Table("eigenpairs", "milliseconds", higher_is_better=False), _Peer(run)
    for sides in run.each(boxes):
        _add_eigenpairs(run, table, peer, sides)
    yield from (table, table.relative_to(peer.name))


def _add_eigenpairs(run: Run, table: Table, peer: _Peer, sides: tuple[int, ...]) -> None:
    (a, exact), name = _membrane(sides), " x ".join(map(str, sides))
    ours = sn.csr(a, device=run.device)
    time, values = _timed(
        run,
        lambda: sn.eigsh(ours, _PAIRS, preconditioner="multigrid", rtol=_EIGEN_RTOL).values,
        lambda: sn.synchronize(run.device),
    )
    np.testing.assert_allclose(values, exact, 1e-8)
    table.add(name, "Sennit", time)
    if not peer.is_wanted:
        return
    theirs = peer.sparse.csr_matrix(a)
    guesses = peer.arrays.asarray(np.random.default_rng(0).normal(size=(a.shape[0], _PAIRS)))
    found = []

    def solve(iterations: int) -> None:
        options = {"tol": _EIGEN_RTOL * exact[-1], "maxiter": iterations, "largest": False}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found.append(peer.linalg.lobpcg(theirs, guesses.copy(), **options)[0])

    # It takes so long that a few iterations serve as its warm-up.
    solve(3)
    seconds = Work(lambda: solve(5000), peer.wait).seconds(1)
    np.testing.assert_allclose(np.sort(sn.asarray(found[-1]).numpy()), exact, 1e-6)
    table.add(name, peer.name, 1e3 * seconds)
