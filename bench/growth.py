"""How the time and the memory of whole jobs grow when their input grows tenfold."""

from __future__ import annotations

import re
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

import sennit as sn
from bench.report import Table
from bench.run import Run
from sennit import _core

_Job = Callable[[], object]


def _laplacian(layers: int, device: sn.Device) -> sn.SparseMatrix:
    across, along = (
        sn.sparse.diags([-1.0, 2, -1], [-1, 0, 1], (n, n), device=device) for n in (100, layers)
    )
    return sn.sparse.kronsum(sn.sparse.kronsum(across, across), along)


def _jobs(factor: int, device: sn.Device) -> dict[str, _Job]:
    keys = sn.random.default_rng(0, device).random(factor * 10_000_000)
    a = _laplacian(factor * 100, device)
    b = keys[: a.shape[0]]
    return {
        "sort": lambda: sn.sort(keys),
        "argsort": lambda: sn.argsort(keys),
        "unique": lambda: sn.unique(keys),
        "A @ A": lambda: a @ a,
        "multigrid": lambda: sn.solve(a, b, preconditioner="multigrid"),
    }


def _restart_peak(run: Run) -> int:
    """Returns the most bytes that were in use since the last call."""
    if not run.watch.on_cpu:
        return _core._restart_peak(run.device)
    kibibytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    Path("/proc/self/clear_refs").write_text("5")
    return 1024 * int(kibibytes)


def _costs(run: Run, job: _Job) -> tuple[float, float]:
    """The median seconds and peak bytes. Each round starts with an empty pool."""
    seconds, peaks = [], []
    for _ in range(run.watch.rounds):
        sn.release_memory(run.device)
        _restart_peak(run)
        held = _restart_peak(run)
        seconds.append(run.watch.work(job).seconds(1))
        peaks.append(_restart_peak(run) - held)
    return statistics.median(seconds), statistics.median(peaks)


def growth(run: Run) -> Iterator[Table]:
    """From 10 to 100 million keys, and from 1 to 10 million unknowns of a 7-point Laplacian."""
    table = Table("growth", "cost at ten times the size, over the cost", higher_is_better=False)
    small, large = _jobs(1, run.device), _jobs(10, run.device)
    for name in run.each(small):
        before, after = _costs(run, small[name]), _costs(run, large[name])
        for cost, first, second in zip(("time", "memory"), before, after, strict=True):
            table.add(name, cost, second / first)
    yield table
