"""Finite-element meshes and real matrices, beside PyAMG and SciPy's threshold ILU.

A solver that does not reach a relative residual of 1e-8 has an empty cell.
"""

from __future__ import annotations

import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg
import scipy.spatial

import sennit as sn
from bench import matrices
from bench.multigrid import RTOL, check_solution, pyamg_solver
from bench.report import Table
from bench.run import Run
from bench.systems import System

_MOST_ITERATIONS = 3000
#: With more, its factorisation may take many minutes.
_MOST_ENTRIES_FOR_SPILU = 1_000_000
#: It gives the solution and the number of iterations.
_Solve = Callable[[System], tuple[Any, int]]


def _random_mesh(dimensions: int, points: int) -> Any:
    """The Delaunay mesh of a grid whose inner points are moved at random, slivers and all."""
    skfem, side = import_module("skfem"), round(points ** (1 / dimensions))
    grid = np.indices((side,) * dimensions).reshape(dimensions, -1).T.astype(float)
    is_inner = (grid > 0) & (grid < side - 1)
    grid += is_inner * np.random.default_rng(0).uniform(-0.4, 0.4, grid.shape)
    cells = scipy.spatial.Delaunay(grid).simplices
    cells = cells[abs(np.linalg.det(grid[cells[:, 1:]] - grid[cells[:, :1]])) > 1e-9]
    kind = skfem.MeshTri if dimensions == 2 else skfem.MeshTet
    return kind(np.ascontiguousarray(grid.T / (side - 1)), np.ascontiguousarray(cells.T))


def _clamped(form: Any, basis: Any, block_size: int = 1) -> System:
    """The unknowns at x = 0 are taken out. A vector field gets its rigid-body modes."""
    free = basis.doflocs[0] > 0
    a = sp.csr_array(form.assemble(basis))[free][:, free]
    a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)
    b = np.random.default_rng(0).uniform(-1, 1, a.shape[0])
    if block_size == 1:
        return System(a, b)
    points = basis.doflocs[:, free][:, ::3].T
    modes = [np.tile(axis, len(points)) for axis in np.eye(3)]
    modes += [np.cross(axis, points).ravel() for axis in np.eye(3)]
    return System(a, b, True, 3, np.column_stack(modes))


def _diffusion(dimensions: int, points: int, element: str) -> System:
    skfem = import_module("skfem")
    basis = skfem.Basis(_random_mesh(dimensions, points), getattr(skfem, f"Element{element}")())
    return _clamped(import_module("skfem.models.poisson").laplace, basis)


def _elasticity(points: int, element: str) -> System:
    skfem = import_module("skfem")
    vectors = skfem.ElementVector(getattr(skfem, f"Element{element}")())
    form = import_module("skfem.models.elasticity").linear_elasticity(1.5, 1.0)
    return _clamped(form, skfem.Basis(_random_mesh(3, points), vectors), 3)


_MESHES = {
    "triangles, P1": partial(_diffusion, 2, 200_000, "TriP1"),
    "triangles, P2": partial(_diffusion, 2, 40_000, "TriP2"),
    "triangles, P4": partial(_diffusion, 2, 6000, "TriP4"),
    "tetrahedra, P1": partial(_diffusion, 3, 64_000, "TetP1"),
    "tetrahedra, P2": partial(_diffusion, 3, 8000, "TetP2"),
    "elasticity, P1": partial(_elasticity, 16_000, "TetP1"),
    "elasticity, P2": partial(_elasticity, 1700, "TetP2"),
}


def _systems(run: Run) -> Iterator[tuple[str, System]]:
    for name in run.each(_MESHES if find_spec("skfem") else []):
        yield name, _MESHES[name]()
    for path in run.each(sorted(matrices.REAL.glob("*.mtx.gz"))):
        a = sp.csr_array(scipy.io.mmread(path))
        if a.shape[0] == a.shape[1]:
            is_hermitian = abs(a - a.conj().T).max() <= 1e-12 * abs(a).max()
            wanted = np.random.default_rng(0).uniform(-1, 1, a.shape[0])
            may_be_definite = is_hermitian and (a.diagonal().real > 0).all()
            yield path.name.split(".")[0], System(a, a @ wanted, may_be_definite)


def _sennit(run: Run, preconditioner: str, system: System) -> tuple[Any, int]:
    multigrid = sn.Multigrid(system.block_size, system.near_null_space)
    result = sn.solve(
        sn.csr(system.matrix, device=run.device),
        sn.asarray(system.rhs, device=run.device),
        method="cg" if system.symmetric else "gmres",
        preconditioner=multigrid if preconditioner == "multigrid" else preconditioner,
        maxiter=_MOST_ITERATIONS,
    )
    if result.converged:
        check_solution("Sennit claims convergence", system, result.x.numpy())
    return result.x.numpy(), result.iterations


def _spilu(system: System) -> tuple[Any, int]:
    """Its factors are not symmetric, so it always runs under GMRES."""
    a, steps = system.matrix, list[float]()
    factors = scipy.sparse.linalg.spilu(sp.csc_array(a))
    inverse = scipy.sparse.linalg.LinearOperator(a.shape, factors.solve, dtype=a.dtype)
    options = {"rtol": RTOL, "restart": 30, "maxiter": 20, "callback_type": "pr_norm"}
    x, _ = scipy.sparse.linalg.gmres(a, system.rhs, M=inverse, callback=steps.append, **options)
    return x, len(steps)


def _attempt(solve: _Solve, system: System) -> tuple[float, int] | None:
    start = time.perf_counter()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            x, iterations = solve(system)
    except (RuntimeError, ValueError):  # the matrix is refused
        return None
    seconds = time.perf_counter() - start
    residual = np.linalg.norm(system.rhs - system.matrix @ x) / np.linalg.norm(system.rhs)
    return (seconds, max(iterations, 1)) if residual <= 2 * RTOL else None


def real_systems(run: Run) -> Iterator[Table]:
    times = Table("real_systems", "milliseconds to set up and solve", higher_is_better=False)
    counts = Table("real_systems_iterations", "iterations", higher_is_better=False)
    peers: dict[str, _Solve] = {"spilu": _spilu}
    if find_spec("pyamg"):
        peers["PyAMG"] = lambda system: pyamg_solver(system)()
    ours = {f"Sennit, {each}": partial(_sennit, run, each) for each in ("multigrid", "ilu")}
    for case, system in _systems(run):
        for name, solve in (ours | run.chosen(peers)).items():
            if name == "spilu" and system.matrix.nnz > _MOST_ENTRIES_FOR_SPILU:
                continue
            first = _attempt(solve, system)
            # A slow solve gains nothing from a warm-up, unless it compiled kernels.
            is_enough = first is None or (first[0] > 1 and run.watch.on_cpu)
            tries = (
                [first] if is_enough else [_attempt(solve, system) for _ in range(run.watch.rounds)]
            )
            rounds = [each for each in tries if each]
            if not rounds:
                continue
            times.add(case, name, 1e3 * statistics.median(each[0] for each in rounds))
            counts.add(case, name, rounds[0][1])
    yield from (times, counts)
