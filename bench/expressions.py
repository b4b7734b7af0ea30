"""Fused expressions and reductions, beside torch.compile, NumPy and numexpr."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.special

import sennit as sn
from bench.copy_peers import torch_work
from bench.report import Table
from bench.run import Run
from bench.timing import Work

_SIDE = 8192
_SQUARE = ((_SIDE, _SIDE), "float32")


@dataclass(frozen=True)
class Case:
    name: str
    #: Takes a namespace of functions, and the arrays.
    function: Callable[..., Any]
    operands: tuple[tuple[tuple[int, ...], str], ...]
    #: The same for numexpr, over a, b and c, or the views that `names` gives.
    formula: str | None
    names: Callable[..., dict[str, Any]] = lambda *arrays: dict(zip("abc", arrays, strict=False))
    memory_bound: bool = True


def _neighbours(u: Any) -> dict[str, Any]:
    return {
        "c": u[1:-1, 1:-1],
        "n": u[:-2, 1:-1],
        "s": u[2:, 1:-1],
        "w": u[1:-1, :-2],
        "e": u[1:-1, 2:],
    }


def _stencil(xp: Any, u: Any) -> Any:
    c, n, s, w, e = _neighbours(u).values()
    return c + 0.1 * (n + s + w + e - 4 * c)


def _black_scholes(xp: Any, spot: Any, strike: Any, years: Any) -> Any:
    spread = 0.3 * xp.sqrt(years)
    d = (xp.log(spot / strike) + 0.065 * years) / spread
    chances = [0.5 + 0.5 * xp.erf(each * math.sqrt(0.5)) for each in (d, d - spread)]
    return spot * chances[0] - strike * xp.exp(-0.02 * years) * chances[1]


_CASES = [
    Case("triad", lambda xp, a, b: a + 3 * b, (_SQUARE,) * 2, "a + 3 * b"),
    Case(
        "broadcast",
        lambda xp, a, b, c: a * b + c,
        (_SQUARE, ((_SIDE,), "float32"), ((_SIDE, 1), "float32")),
        "a * b + c",
    ),
    Case(
        "channels",
        lambda xp, a, b, c: (a - b) * c,
        (((512, 224, 224, 3), "float32"), *[((3,), "float32")] * 2),
        "(a - b) * c",
    ),
    Case(
        "transposed",
        lambda xp, a, b: a + b.T,
        (_SQUARE,) * 2,
        "a + b",
        lambda a, b: {"a": a, "b": b.T},
    ),
    Case(
        "mixed types",
        lambda xp, a, b, c: a * b + c,
        (_SQUARE, ((_SIDE, _SIDE), "uint8"), ((_SIDE, _SIDE), "float16")),
        None,
    ),
    Case("stencil", _stencil, (_SQUARE,), "c + 0.1 * (n + s + w + e - 4 * c)", _neighbours),
    Case(
        "GELU",
        lambda xp, a: 0.5 * a * (1 + xp.erf(a * math.sqrt(0.5))),
        (_SQUARE,),
        None,
        memory_bound=False,
    ),
    Case(
        "GELU by tanh",
        lambda xp, a: 0.5 * a * (1 + xp.tanh(0.7978846 * (a + 0.044715 * a * a * a))),
        (_SQUARE,),
        "0.5 * a * (1 + tanh(0.7978846 * (a + 0.044715 * a * a * a)))",
        memory_bound=False,
    ),
    Case(
        "Black-Scholes",
        _black_scholes,
        (((_SIDE * _SIDE // 2,), "float32"),) * 3,
        None,
        memory_bound=False,
    ),
    Case("sum of all", lambda xp, a: xp.sum(a), (_SQUARE,), "sum(a)"),
    Case("distance", lambda xp, a, b: xp.sum((a - b) ** 2), (_SQUARE,) * 2, "sum((a - b) ** 2)"),
    Case("sum of the first axis", lambda xp, a: xp.sum(a, axis=0), (_SQUARE,), "sum(a, 0)"),
    Case("sum of the last axis", lambda xp, a: xp.sum(a, axis=1), (_SQUARE,), "sum(a, 1)"),
    Case(
        "sum of a middle axis",
        lambda xp, a: xp.sum(a, axis=1),
        (((400, 420, 400), "float32"),),
        "sum(a, 1)",
    ),
    Case(
        "sum of a length-3 axis",
        lambda xp, a: xp.sum(a, axis=1),
        (((_SIDE * _SIDE // 3 + 1, 3), "float32"),),
        "sum(a, 1)",
    ),
]

_NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in ("sum", "sqrt", "log", "exp", "tanh")},
    erf=scipy.special.erf,
)


def _operand(shape: tuple[int, ...], dtype: str, seed: int, device: sn.Device) -> sn.Array:
    return sn.astype(sn.random.uniform(shape, seed, "float32", device) * 2 + 1, dtype)


def _peers(
    run: Run, case: Case, arrays: list[sn.Array], out: sn.Array
) -> Iterator[tuple[str, Work]]:
    if run.watch.on_cpu:
        hosts = [array.numpy() for array in arrays]
        if run.wants("NumPy"):
            yield "NumPy", Work(partial(case.function, _NUMPY, *hosts))
        if run.wants("numexpr") and case.formula and find_spec("numexpr"):
            into = None if case.formula.startswith("sum") else out.numpy()
            evaluate = import_module("numexpr").evaluate
            yield (
                "numexpr",
                Work(
                    partial(evaluate, case.formula, case.names(*hosts), out=into, casting="unsafe")
                ),
            )
    elif run.device.backend == "cuda" and run.wants("torch.compile") and find_spec("torch"):
        torch = import_module("torch")
        yield (
            "torch.compile",
            torch_work(partial(torch.compile(case.function, dynamic=False), torch), *arrays),
        )


def expressions(run: Run) -> Iterator[Table]:
    table = Table("expressions", "fraction of the roof")
    bound = Table("expressions_memory_bound", table.unit)
    for case in run.each(_CASES, lambda case: case.name):
        arrays = [
            _operand(*operand, seed, run.device) for seed, operand in enumerate(case.operands)
        ]
        fused = sn.fuse(partial(case.function, sn))
        out = fused(*arrays)
        # A GPU is checked against the CPU, which is far quicker than NumPy on these.
        hosts = [array.to("cpu") for array in arrays]
        expected = (
            case.function(_NUMPY, *(h.numpy() for h in hosts))
            if run.watch.on_cpu
            else fused(*hosts)
        )
        if not sn.all(abs(out.to("cpu") - expected) <= 1e-4 * (1 + abs(sn.asarray(expected)))):
            raise AssertionError(f"{case.name}: the result is wrong")

        traffic = sum(array.nbytes for array in arrays) + out.nbytes
        fraction = partial(
            run.watch.fraction, traffic=traffic, mostly_reads=10 * out.nbytes < traffic
        )
        ours = fraction(run.watch.work(partial(fused, *arrays, out=out)))
        for each in (table, bound) if case.memory_bound else (table,):
            each.add(case.name, "Sennit", ours)
        for peer, work in _peers(run, case, arrays, out):
            table.add(case.name, peer, fraction(work))
    yield from (table, bound)
    yield from (table.relative_to(peer) for peer in table.columns() if peer != "Sennit")

    calls = Table("expression_calls", "microseconds a call", higher_is_better=False)
    x, y = (sn.ones(1024, "float32", run.device) for _ in range(2))
    for name, call in {
        "copy": partial(sn.copy, x, y),
        "fused": partial(sn.fuse(lambda x, y, dt: x + dt * y), x, y, 0.5, out=y),
        "operator": partial(sn.add, x, y, y),
    }.items():
        calls.add(name, "Sennit", 1e6 * run.watch.seconds(run.watch.work(call)))
    yield calls
