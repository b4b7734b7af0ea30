"""What each rank of a job in the `ranks` suites does. The first prints the figures as JSON."""

from __future__ import annotations

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

import sennit as sn
from bench import hypre

RTOL = 1e-8
CG_ITERATIONS = 50
#: Each measure's timings in a round, and its calls in a timing. Brief work needs more of both.
TIMINGS = {"product": (9, 10), "CG": (3, 1), "multigrid": (1, 1)}

comm = sn.distributed.Communicator()


def seconds_for(call: Callable[[], object], calls: int) -> float:
    comm.sum(0)
    start = time.perf_counter()
    for _ in range(calls):
        call()
    sn.synchronize(sn.default_device())
    return float(comm.max(time.perf_counter() - start)) / calls


def median_seconds(contenders: list[Callable[[], object]], rounds: int, calls: int) -> list[float]:
    """The contenders take turns, since a shared host's speed drifts."""
    for call in contenders:
        call()
    times = [[seconds_for(call, calls) for call in contenders] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*times, strict=True)]


def own_part(folder: Path, block_size: int) -> tuple[sp.csr_array, slice]:
    data, indices, indptr = (
        np.load(folder / f"{name}.npy", "r") for name in ("data", "indices", "indptr")
    )
    n = len(indptr) - 1
    first, end = (
        n // block_size * rank // comm.size * block_size for rank in (comm.rank, comm.rank + 1)
    )
    entries = slice(indptr[first], indptr[end])
    arrays = (
        np.array(data[entries]),
        np.array(indices[entries]),
        indptr[first : end + 1] - indptr[first],
    )
    return sp.csr_array(arrays, (end - first, n)), slice(first, end)


def time_system(
    folder: str, rounds: int, symmetric: bool, block_size: int, with_hypre: bool
) -> dict[str, float]:
    rows, own = own_part(Path(folder), block_size)
    a = sn.distributed.csr(rows, comm, sn.default_device())
    b, *modes = (
        sn.asarray(np.load(path, "r")[own].copy(), device=a.device)
        for path in sorted(Path(folder).glob("vector*.npy"))
    )
    multigrid = sn.Multigrid(block_size, *modes)
    method = "cg" if symmetric else "bicgstab"

    def check(x: Any) -> None:
        squares = comm.sum(
            sn.stack([sn.sum(each * each) for each in (b - a @ sn.asarray(x, device=a.device), b)])
        ).numpy()
        if not squares[0] <= (2 * RTOL) ** 2 * squares[1]:
            raise AssertionError(f"{folder}: the residual is too large")

    def prepare(matrix: Any) -> dict[str, Callable[[], object]]:
        fast, out = matrix.optimize(), sn.copy(b)
        solver = sn.Solver(fast, method=method, maxiter=CG_ITERATIONS, rtol=0)
        return {
            "product": lambda: sn.matmul(fast, b, out),
            "CG": lambda: solver.solve(b),
            "multigrid": lambda: sn.solve(matrix, b, method=method, preconditioner=multigrid),
        }

    solution = sn.solve(a, b, method=method, preconditioner=multigrid, rtol=RTOL)
    check(solution.x)
    figures = {"iterations": float(solution.iterations)}
    contenders = {"": prepare(a)}
    if comm.size == 1:
        contenders["serial "] = prepare(sn.csr(rows, device=a.device))
    for measure, (timings, calls) in TIMINGS.items():
        works = [each[measure] for each in contenders.values()]
        medians = median_seconds(works, timings * rounds, calls)
        figures |= {kind + measure: each for kind, each in zip(contenders, medians, strict=True)}
    if with_hypre:
        peer = hypre.Hypre(rows, b.numpy(), own.start)
        runs = [peer.solve(symmetric, block_size, levels, RTOL) for levels in (0, 1)]
        for x, _, _ in runs:
            check(x)
        figures["hypre"] = min(comm.max(seconds) for _, seconds, _ in runs)
    return figures


def measure_growth(side: int) -> dict[str, Any]:
    """Each rank has a cube of a 7-point Laplacian, and the cubes are stacked."""
    line = sp.diags([-1.0, 2, -1], [-1, 0, 1], (side, side))
    stack = sp.diags([-1.0, 2, -1], [-1, 0, 1], (side * comm.size,) * 2, format="csr")
    own = slice(side * comm.rank, side * (comm.rank + 1))
    layer = sp.kronsum(line, line)
    rows = sp.csr_array(
        sp.kron(stack[own], sp.eye(side**2))
        + sp.kron(sp.eye(stack.shape[0], format="csr")[own], layer)
    )
    a = sn.distributed.csr(rows, comm, sn.default_device())
    solver = sn.Solver(a, preconditioner="multigrid")
    solution = solver.solve(sn.random.uniform(side**3, comm.rank, device=a.device))
    peak = comm.max(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return {"peak MiB": peak, "iterations": solution.iterations, "levels": solver.describe()}


if __name__ == "__main__":
    tasks: dict[str, Callable[..., dict[str, Any]]] = {
        "system": time_system,
        "growth": measure_growth,
    }
    answer = tasks[sys.argv[1]](*json.loads(sys.argv[2]))
    if comm.rank == 0:
        print(json.dumps(answer))
