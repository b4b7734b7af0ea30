"""What copies cost beside moving bytes: calls, allocations, the link and compiling."""

from __future__ import annotations

import itertools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import sennit as sn
from bench.moves import check_same, random_array
from bench.report import Table
from bench.run import Run
from bench.timing import Work

_VIEWS: dict[str, Callable[[Any], Any]] = {
    "contiguous": lambda a: a,
    "cropped": lambda a: a[1:, 1:],
    "transposed": lambda a: a.T,
}


def _libraries(run: Run) -> dict[str, Any]:
    names = {
        "cpu": {"NumPy": "numpy", "PyTorch": "torch"},
        "cuda": {"CuPy": "cupy", "PyTorch": "torch"},
    }
    present = run.chosen(names.get(run.device.backend, {}))
    return {name: import_module(module) for name, module in present.items() if find_spec(module)}


def calls(run: Run) -> Iterator[Table]:
    """Arrays that fit in cache. Sennit is called on each peer's own arrays."""
    table = Table("calls", "microseconds a call", higher_is_better=False)
    cases = [(side, kind, "float32") for side in (16, 32, 128, 512) for kind in _VIEWS]
    cases += [(side, "contiguous", "float16") for side in (16, 512)]
    for side, kind, target in run.each(cases):
        name = f"{side} x {side} {kind} to {target}"
        source = random_array((side, side), "float32").to(run.device)
        out = sn.empty(_VIEWS[kind](source).shape, target, run.device)

        def add(contender: str, call: Callable[[], object], name: str = name) -> None:
            table.add(name, contender, 1e6 * run.watch.seconds(run.watch.work(call)))

        add("Sennit", partial(sn.copy, _VIEWS[kind](source), out))
        for peer, xp in _libraries(run).items():
            a, b = _VIEWS[kind](xp.from_dlpack(source)), xp.from_dlpack(out)
            add(f"Sennit on {peer}", partial(sn.copy, a, b))
            check_same(name, out, sn.copy(_VIEWS[kind](source.to("cpu")), dtype=target))
            add(peer, partial(b.copy_, a) if peer == "PyTorch" else partial(xp.copyto, b, a))
    yield table


def small_calls(run: Run) -> Iterator[Table]:
    """Operators, sums and copies of float64, as people write them."""
    table = Table("small_calls", "microseconds a call", higher_is_better=False)
    statements = ("a + b", "a * 2.5", "a.__iadd__(b)", "xp.add(a, b, out=b)", "a.sum()", "a.copy()")
    for length, statement in run.each(itertools.product((50, 1000), statements)):
        libraries = {"Sennit": sn, **_libraries(run)}
        contenders = {name: (xp, xp) for name, xp in libraries.items()}
        if "xp" in statement and "NumPy" in libraries:
            contenders["Sennit on NumPy"] = (sn, libraries["NumPy"])
        timers = {}
        for name, (xp, owner) in contenders.items():
            a, b = (owner.from_dlpack(sn.zeros(length, device=run.device)) for _ in range(2))
            text = statement.replace("copy", "clone") if name == "PyTorch" else statement
            timers[name] = timeit.Timer(text, globals={"xp": xp, "a": a, "b": b})
        # The contenders take turns, since a shared host's speed drifts.
        rounds = [
            [each.timeit(2000) for each in timers.values()] for _ in range(5 * run.watch.rounds)
        ]
        for name, seconds in zip(timers, zip(*rounds, strict=True), strict=True):
            table.add(f"{statement} of {length}", name, 1e6 * statistics.median(seconds) / 2000)
    yield table
    yield from (table.relative_to(peer) for peer in _libraries(run))


def allocating(run: Run) -> Iterator[Table]:
    table = Table("allocating", "microseconds a call", higher_is_better=False)
    for side, kind in run.each(
        (side, kind) for side in (32, 512, 8192) for kind in ("contiguous", "transposed")
    ):
        source = random_array((side, side), "float32").to(run.device)
        contenders: dict[str, Callable[[], object]] = {
            "Sennit": partial(sn.copy, _VIEWS[kind](source))
        }
        for peer, xp in _libraries(run).items():
            a = _VIEWS[kind](xp.from_dlpack(source))
            contenders[peer] = (
                partial(a.clone, memory_format=xp.contiguous_format)
                if peer == "PyTorch"
                else partial(a.copy, "C")
            )
        for contender, call in contenders.items():
            table.add(
                f"{side} x {side} {kind}", contender, 1e6 * run.watch.seconds(run.watch.work(call))
            )
    yield table


def transfers(run: Run) -> Iterator[Table]:
    """Between ordinary host memory and a GPU. PyTorch measures the link, from pinned memory."""
    if run.watch.on_cpu or not find_spec("torch"):
        return
    import numpy as np
    import torch

    table = Table("transfers", "fraction of the link's pinned rate")
    side = 8192
    pinned, remote = (
        torch.empty(side, side, pin_memory=True),
        torch.empty(side, side, device="cuda"),
    )
    link = {
        way: pinned.nbytes
        / run.watch.seconds(Work(partial(to.copy_, source, True), torch.cuda.synchronize))
        for way, (source, to) in {"upload": (pinned, remote), "download": (remote, pinned)}.items()
    }
    cases = [
        ("contiguous", "float32"),
        ("cropped", "float32"),
        ("cropped", "float16"),
        ("contiguous", "float64"),
    ]
    for kind, dtype in run.each(cases):
        host = _VIEWS[kind](np.array(random_array((side, side), "float32")))
        on_gpu = sn.empty(host.shape, dtype, run.device)
        crossing = math.prod(host.shape) * min(4, on_gpu.dtype.itemsize)
        expected = sn.copy(host, dtype=dtype)
        for way, (source, out) in {"upload": (host, on_gpu), "download": (on_gpu, host)}.items():
            seconds = run.watch.seconds(run.watch.work(partial(sn.copy, source, out)))
            check_same(way, sn.copy(out, dtype=dtype), expected)
            table.add(
                f"{way}, host {kind} float32, GPU {dtype}", "Sennit", crossing / seconds / link[way]
            )
    yield table


_FIRST_CALLS = """
import sys, time, sennit as sn
a = sn.empty((2048, 2048), "uint8", sys.argv[1])
wide = sn.empty((2048, 2048), "float32", a.device)
sn.copy(wide, wide, scale=2)
for name, call in {
    "crop": lambda: sn.copy(a[1:, 3:]),
    "transpose": lambda: sn.copy(a[1:, 3:].T),
    "convert": lambda: sn.copy(wide.T, dtype="bfloat16", scale=2),
    "pad": lambda: sn.pad(a, 3, mode="reflect"),
    "expression": lambda: sn.fuse(lambda x: 0.5 * x * (1 + sn.erf(x)) + sn.exp(x))(wide),
    "reduction": lambda: sn.max(wide, axis=1),
}.items():
    sn.synchronize(a.device)
    start = time.perf_counter()
    call()
    sn.synchronize(a.device)
    print(name, 1e3 * (time.perf_counter() - start))
"""


def first_calls(run: Run) -> Iterator[Table]:
    """In a new process whose device has started, with an empty kernel cache and then a full one."""
    if run.watch.on_cpu:
        return
    table = Table("first_calls", "milliseconds", higher_is_better=False)
    with tempfile.TemporaryDirectory() as cache:
        for contender in ("Sennit, compiling", "Sennit, from disk"):
            environment = os.environ | {
                "SENNIT_CACHE_DIR": cache,
                "CUDA_CACHE_PATH": f"{cache}/driver",
            }
            output = subprocess.check_output(
                [sys.executable, "-c", _FIRST_CALLS, str(run.device)], env=environment, text=True
            )
            for name, milliseconds in map(str.split, output.splitlines()):
                table.add(name, contender, float(milliseconds))
    yield table
