"""Multigrid with its default options on the large systems, to a relative residual of 1e-8."""

from __future__ import annotations

import pickle
import re
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

import sennit as sn
from bench.report import Table
from bench.run import Run
from bench.systems import SYSTEMS, System
from bench.timing import Work
from sennit import _core

RTOL = 1e-8
_COLUMNS = 8


def _store(name: str, path: Path) -> None:
    path.with_suffix(".part").write_bytes(pickle.dumps(SYSTEMS[name]("large")))
    path.with_suffix(".part").rename(path)


def large_systems(run: Run) -> Iterator[tuple[str, System]]:
    """Those that are not in the cache yet are first made, in parallel."""
    run.cache.mkdir(parents=True, exist_ok=True)
    paths = {name: run.cache / f"{name}.pickle" for name in run.each(SYSTEMS)}
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = [pool.submit(_store, *each) for each in paths.items() if not each[1].exists()]
    for job in jobs:
        job.result()
    return ((name, pickle.loads(path.read_bytes())) for name, path in paths.items())


def check_solution(case: str, system: System, x: Any) -> None:
    residual = np.linalg.norm(system.rhs - system.matrix @ x) / np.linalg.norm(system.rhs)
    if not residual <= 2 * RTOL:
        raise AssertionError(f"{case}: the relative residual is {residual:.1e}")


def pyamg_solver(system: System) -> Callable[[], tuple[Any, int]]:
    """Sets up smoothed aggregation. The result solves, and also gives the number of iterations."""
    a = sp.csr_matrix(system.matrix)
    if system.block_size > 1:
        a = a.tobsr((system.block_size,) * 2)
    levels = import_module("pyamg").smoothed_aggregation_solver(
        a, system.near_null_space, symmetry="hermitian" if system.symmetric else "nonsymmetric"
    )

    def solve() -> tuple[Any, int]:
        residuals: list[float] = []
        method = "cg" if system.symmetric else "bicgstab"
        x = levels.solve(system.rhs, tol=RTOL, maxiter=500, accel=method, residuals=residuals)
        return x, len(residuals) - 1

    return solve


class _Problem:
    """A system that is already on the device."""

    def __init__(self, run: Run, system: System) -> None:
        self.run = run
        self.a = sn.csr(system.matrix, device=run.device)
        self.b = sn.asarray(system.rhs, device=run.device)
        # A shorter time step, as it were: the diagonal grows by a hundredth.
        row, column = self.a.to_coo()[1]
        self.stiffer = self.a.data * sn.where(row == column, 1.01, 1.0)
        modes = system.near_null_space
        self.multigrid = sn.Multigrid(
            system.block_size, None if modes is None else sn.asarray(modes, device=run.device)
        )
        self.method = "cg" if system.symmetric else "bicgstab"

    def set_up(self) -> sn.Solver:
        """Wrapping the arrays anew leaves nothing of an earlier analysis."""
        a = sn.csr(self.a.to_csr(), self.a.shape)
        return sn.Solver(a, method=self.method, preconditioner=self.multigrid, rtol=RTOL)

    def milliseconds(self, call: Callable[[], object]) -> float:
        return 1e3 * self.run.watch.work(call).seconds(1)

    def time_each_step(self) -> dict[str, float]:
        solvers = []
        times = {"set-up": self.milliseconds(lambda: solvers.append(self.set_up()))}
        times["solve"] = self.milliseconds(lambda: solvers[0].solve(self.b))
        times["solve again"] = self.milliseconds(lambda: solvers[0].solve(self.b))
        times["update_values"] = self.milliseconds(lambda: solvers[0].update_values(self.stiffer))
        return times


def multigrid(run: Run) -> Iterator[Table]:
    steps = Table("multigrid_steps", "milliseconds", higher_is_better=False)
    totals = Table("multigrid", "milliseconds to set up and solve", higher_is_better=False)
    sizes = Table("multigrid_sizes", "iterations, and bytes over the matrix's", False)
    for name, system in large_systems(run):
        problem = _Problem(run, system)
        _core._restart_peak(run.device)
        held = _core._restart_peak(run.device)
        solver = problem.set_up()
        peak = _core._restart_peak(run.device) - held
        solution = solver.solve(problem.b)
        check_solution(name, system, solution.x.numpy())
        sizes.add(name, "iterations", solution.iterations)
        cycle_bytes = int(re.findall(r"reads (\d+) bytes", solver.describe())[0])
        sizes.add(name, "cycle", cycle_bytes / problem.a.nbytes)
        if not run.watch.on_cpu:
            sizes.add(name, "peak of the set-up", peak / problem.a.nbytes)
        solver.update_values(problem.stiffer)
        del solver

        rounds = [problem.time_each_step() for _ in range(run.watch.rounds)]
        for step in rounds[0]:
            steps.add(name, step, statistics.median(each[step] for each in rounds))
        totals.add(name, "Sennit", steps.rows[name]["set-up"] + steps.rows[name]["solve"])
        if run.watch.on_cpu and run.wants("PyAMG") and find_spec("pyamg"):
            _add_pyamg(totals, name, system)
    yield from (steps, sizes, totals, totals.relative_to("PyAMG"))


def small_multigrid(run: Run) -> Iterator[Table]:
    """The systems' small size, which PyAMG solves in seconds."""
    table = Table("small_multigrid", "milliseconds to set up and solve", higher_is_better=False)
    for name in run.each(SYSTEMS):
        system = SYSTEMS[name]("small")
        problem = _Problem(run, system)
        check_solution(name, system, problem.set_up().solve(problem.b).x.numpy())
        rounds = [problem.time_each_step() for _ in range(run.watch.rounds)]
        table.add(name, "Sennit", statistics.median(r["set-up"] + r["solve"] for r in rounds))
        if run.watch.on_cpu and run.wants("PyAMG") and find_spec("pyamg"):
            _add_pyamg(table, name, system)
    yield from (table, table.relative_to("PyAMG"))


def _add_pyamg(table: Table, name: str, system: System) -> None:
    solutions = []
    seconds = Work(lambda: solutions.append(pyamg_solver(system)()[0])).seconds(1)
    try:
        check_solution(name, system, solutions[0])
        table.add(name, "PyAMG", 1e3 * seconds)
    except AssertionError as error:
        print(f"PyAMG failed: {error}")


def right_sides(run: Run) -> Iterator[Table]:
    table = Table("right_sides", f"milliseconds for {_COLUMNS}", higher_is_better=False)
    for name, system in large_systems(run):
        solver = _Problem(run, system).set_up()
        b = sn.random.uniform((len(system.rhs), _COLUMNS), 0, device=run.device) * 2 - 1
        columns = [sn.copy(b[:, j]) for j in range(_COLUMNS)]
        for contender, sides in {"Sennit": [b], "apart": columns}.items():
            if not solver.solve(sides[0]):
                raise AssertionError(f"{name}: no convergence")
            work = run.watch.work(lambda s=solver, each=sides: [s.solve(b).status for b in each])  # type: ignore[misc]
            seconds = statistics.median(work.seconds(1) for _ in range(run.watch.rounds))
            table.add(name, contender, 1e3 * seconds)
    yield from (table, table.relative_to("apart"))
