"""Time to a relative residual of 1e-8 with Jacobi, set-up included, beside CuPy and SciPy."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

import sennit as sn
from bench import matrices
from bench.report import Table
from bench.run import Run
from bench.timing import Work

_RTOL = 1e-8
#: Those that SciPy solves.
_REAL = dict.fromkeys(
    ["1138_bus", "Chem97ZtZ", "Dubcova1", "ani4", "bcsstk13", "bcsstk25", "mhd1280b"], "cg"
)
_REAL |= dict.fromkeys(["add32", "cage8", "young1c"], "gmres")


def _cube(side: int, wind: float) -> Any:
    """Diffusion whose coefficients vary tenfold, with upwind convection, and zeros around it."""
    n = side**3
    index = np.arange(n)
    diagonal, bands = np.zeros(n), {}
    for seed, step in enumerate((1, side, side * side)):
        ahead = 10 ** np.random.default_rng(seed).random(n)
        has_next = index // step % side < side - 1
        behind = np.roll(ahead, step)
        diagonal += ahead + behind + wind
        bands[step] = -(ahead * has_next)[:-step]
        bands[-step] = -((ahead + wind) * has_next)[:-step]
    return sp.diags([diagonal, *bands.values()], [0, *bands], format="csr")


def _time_sennit(run: Run, a: Any, b: Any, method: str) -> tuple[float, Any]:
    """Each solve gets a matrix that no earlier one has analysed."""
    m, on_device = sn.csr(a, device=run.device), sn.asarray(b, device=run.device)
    return _timed(
        lambda: sn.solve(m, on_device, method=method, rtol=_RTOL).x,
        partial(sn.synchronize, run.device),
    )


def _time_peer(run: Run, a: Any, b: Any, method: str) -> tuple[float, Any]:
    arrays, package = ("numpy", "scipy") if run.watch.on_cpu else ("cupy", "cupyx.scipy")
    xp, sparse, linalg = map(
        import_module, (arrays, f"{package}.sparse", f"{package}.sparse.linalg")
    )
    a, b = sparse.csr_matrix(a), xp.asarray(b)

    def solve() -> Any:
        scales = 1 / a.diagonal()
        jacobi = linalg.LinearOperator(a.shape, lambda r: scales * r, dtype=a.dtype)
        options = {"restart": 30} if method == "gmres" else {}
        return getattr(linalg, method)(a, b, rtol=_RTOL, M=jacobi, **options)[0]

    return _timed(solve, (lambda: None) if run.watch.on_cpu else xp.cuda.Device().synchronize)


def _timed(solve: Callable[[], Any], wait: Callable[[], object]) -> tuple[float, Any]:
    solutions = []
    return Work(lambda: solutions.append(solve()), wait).seconds(1), solutions[0]


def _add(run: Run, table: Table, case: str, a: Any, method: str) -> None:
    b = a @ np.ones(a.shape[0])
    peer = "SciPy" if run.watch.on_cpu else "CuPy"
    contenders = {"Sennit": _time_sennit}
    if run.wants(peer) and find_spec(peer.lower()):
        contenders[peer] = _time_peer
    for name, time in contenders.items():
        x = sn.asarray(time(run, a, b, method)[1]).numpy()
        if not np.linalg.norm(b - a @ x) <= 2 * _RTOL * np.linalg.norm(b):
            raise AssertionError(f"{case}: {name} did not converge")
        seconds = statistics.median(time(run, a, b, method)[0] for _ in range(run.watch.rounds))
        table.add(f"{case}, {method}", name, 1e3 * seconds)


def solves(run: Run) -> Iterator[Table]:
    side = 100 if run.watch.on_cpu else 200
    large, real = (
        Table(name, "milliseconds", higher_is_better=False) for name in ("solves", "real_solves")
    )
    cases = [("Poisson", 0, "cg"), ("convection", 2, "bicgstab"), ("convection", 2, "gmres")]
    for name, wind, method in run.each(cases):
        _add(run, large, f"{name} {side}^3", _cube(side, wind), method)
    for name, method in run.each(_REAL.items() if matrices.REAL.is_dir() else []):
        _add(
            run, real, name, sp.csr_array(scipy.io.mmread(matrices.REAL / f"{name}.mtx.gz")), method
        )
    for table in (large, real):
        yield table
        yield table.relative_to("SciPy" if run.watch.on_cpu else "CuPy")
