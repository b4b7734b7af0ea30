"""Whether threads pay, on arrays from the first cache's size to memory's."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import sennit as sn
from bench import matrices
from bench.report import Table
from bench.run import Run
from bench.timing import Work
from sennit import _core


def _calls(elements: int) -> dict[str, Callable[[], object]]:
    x, y = (sn.random.uniform(elements, seed, "float32", "cpu") for seed in (0, 1))
    out, square = sn.copy(x), x.reshape(64, -1)
    a = sn.csr(matrices.mesh3d(elements, np.random.default_rng(0)))
    v = sn.ones(a.shape[0], a.dtype, "cpu")
    return {
        "copy": partial(sn.copy, x, out),
        "transposition": partial(sn.copy, square.T, out.reshape(-1, 64)),
        "sum of two": partial(sn.add, x, y, out),
        "exp": partial(sn.exp, x, out),
        "total": partial(sn.sum, x),
        "sparse product": partial(sn.matmul, a, v, sn.copy(v)),
    }


def _after_a_pause(work: Work) -> float:
    """By then the other threads are asleep."""
    times = []
    for _ in range(7):
        end = time.perf_counter() + 0.001
        while time.perf_counter() < end:
            pass
        times.append(work.seconds(1))
    return statistics.median(times)


def threads(run: Run) -> Iterator[Table]:
    if not run.watch.on_cpu:
        return
    table = Table("threads", "speed over one thread's")
    most = _core._set_threads(1)
    counts = sorted({min(count, most) for count in (2, 4, 8, 16, most)})
    ways: dict[str, Callable[[Work], float]] = {
        "in a loop": partial(run.watch.seconds, budget=0.002),
        "after a pause": _after_a_pause,
    }

    def seconds(count: int, way: str, work: Work) -> float:
        _core._set_threads(count)
        return ways[way](work)

    for elements in (4**power for power in range(7, 12)):
        for name, call in run.each(_calls(elements).items(), lambda item: item[0]):
            for count, way in ((count, way) for count in counts for way in ways):
                ratios = [
                    seconds(1, way, Work(call)) / seconds(count, way, Work(call))
                    for _ in range(run.watch.rounds)
                ]
                table.add(f"{name} of {elements}", f"{count} {way}", statistics.median(ratios))
    _core._set_threads(most)
    yield table
