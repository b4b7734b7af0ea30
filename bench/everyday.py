"""Everyday operations beside the fastest of PyTorch, torch.compile and, on the CPU, Numba."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import sennit as sn
from bench.array_peers import check_close
from bench.everyday_cases import Case, cases
from bench.report import Table
from bench.run import Run
from bench.timing import Work


def _operands(case: Case, device: sn.Device | str) -> list[sn.Array]:
    rng = sn.random.default_rng(0, device)
    return [
        rng.integers(0, kind, shape) if isinstance(kind, int) else rng.standard_normal(shape, kind)
        for shape, kind in case.operands
    ]


def _add_peers(run: Run, table: Table, case: Case, result: Any) -> None:
    torch = import_module("torch")
    arrays = [
        torch.from_dlpack(each) for each in _operands(case, "cpu" if run.watch.on_cpu else "cuda:0")
    ]
    wait = (lambda: None) if run.watch.on_cpu else torch.cuda.synchronize
    torch.compiler.reset()
    plain = partial(case.theirs, torch)
    peers = {
        "PyTorch": plain,
        "torch.compile": torch.compile(lambda *given: plain(*given), dynamic=False),
    }
    for name, function in run.chosen(peers).items():
        expected = function(*arrays)
        if case.is_checked:
            ours, theirs = (
                each[0] if isinstance(each, tuple) else each for each in (result, expected)
            )
            check_close(case.name, ours, theirs, 0.03 if ours.itemsize == 2 else 1e-4)
        milliseconds = 1e3 * run.watch.seconds(Work(partial(function, *arrays), wait))
        table.add(case.name, name, milliseconds)
        table.add_best(case.name, "best", milliseconds)


def _add_numba(run: Run, table: Table, case: Case, result: Any) -> None:
    if loop := import_module("bench.everyday_loops").LOOPS.get(case.name):
        call = partial(loop, *(each.numpy() for each in _operands(case, "cpu")))
        check_close(case.name, result, call(), 1e-4)
        milliseconds = 1e3 * run.watch.seconds(Work(call))
        table.add(case.name, "Numba", milliseconds)
        table.add_best(case.name, "best", milliseconds)


def _let_threads_sleep(run: Run) -> None:
    """OpenMP's idle threads spin for 200 ms, on the cores that the next contender needs."""
    if run.watch.on_cpu:
        time.sleep(0.25)


def everyday(run: Run) -> Iterator[Table]:
    table = Table("everyday", "milliseconds", higher_is_better=False)
    for case in run.each(cases(run.seed, 0.25 if run.watch.on_cpu else 1), lambda each: each.name):
        call = partial(
            sn.fuse(case.ours) if case.is_fused else case.ours, *_operands(case, run.device)
        )
        _let_threads_sleep(run)
        table.add(case.name, "Sennit", 1e3 * run.watch.seconds(run.watch.work(call)))
        if find_spec("torch") and (run.wants("PyTorch") or run.wants("torch.compile")):
            _add_peers(run, table, case, call())
        if run.watch.on_cpu and run.wants("Numba") and find_spec("numba"):
            _let_threads_sleep(run)
            _add_numba(run, table, case, call())
    yield from (table, table.relative_to("best"))
