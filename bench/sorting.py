"""Scans and compactions beside the roof, and sorts beside PyTorch, CuPy and NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

import sennit as sn
from bench.report import Table
from bench.run import Run
from bench.timing import Work

#: Each takes values that are uniform in [0, 1), and gives the data in float64.
_DATA: dict[str, Callable[[sn.Array], sn.Array]] = {
    "uniform": lambda u: u,
    "centred": lambda u: u - 0.5,
    "wide": lambda u: (u - 0.5) * 2.0**32,
    "widest": lambda u: (u - 0.5) * 2.0**63,
    "to 10^6": lambda u: sn.floor(u * 1e6),
    "to 100": lambda u: sn.floor(u * 100),
    "skewed": lambda u: sn.floor(sn.minimum(u**-2.0, 1e9)),
    "presorted": lambda u: sn.sort(u),
    "reversed": lambda u: sn.sort(u, descending=True),
    "near 1": lambda u: sn.exp((u - 0.5) * 1e-3),
    "1%": lambda u: u < 0.01,
    "50%": lambda u: u < 0.5,
    "99%": lambda u: u < 0.99,
}


@dataclass(frozen=True)
class Case:
    operation: str
    #: The length -1 takes up the rest of the elements.
    shape: tuple[int, ...]
    dtype: str
    data: str
    #: The axis, or top_k's k.
    option: int = -1
    #: The fraction of the suite's size.
    scale: float = 1

    def __str__(self) -> str:
        shape = "x".join("n" if length < 0 else str(length) for length in self.shape)
        word = "k" if self.operation == "top_k" else "axis"
        option = f", {word} {self.option}" if self.option != -1 else ""
        scale = f", {self.scale:g} size" if self.scale != 1 else ""
        return f"{self.operation} {self.dtype} {shape}, {self.data}{option}{scale}"

    def operands(self, size: int, device: sn.Device) -> list[sn.Array]:
        rest = int(size * self.scale) // -math.prod(self.shape)
        shape = tuple(rest if length < 0 else length for length in self.shape)
        uniform = sn.random.uniform(shape, 1, "float64", device)
        if self.operation == "mask":
            return [sn.astype(uniform * 100, self.dtype), _DATA[self.data](uniform)]
        return [sn.astype(_DATA[self.data](uniform), self.dtype)]


_SCANS = [
    Case("cumsum", (-1,), "float32", "uniform"),
    Case("cumsum", (-1,), "float32", "uniform", scale=0.1),
    Case("cumsum", (-1,), "float64", "uniform"),
    Case("cumsum", (-1,), "int64", "to 100"),
    Case("cumsum", (-1,), "int32", "to 100"),
    Case("cumsum", (-1,), "bool", "50%"),
    Case("cumsum", (-1, 7), "float32", "uniform"),
    Case("cumsum", (-1, 1000), "float32", "uniform"),
    Case("cumsum", (-1, 50_000), "float64", "uniform"),
    Case("cumsum", (-1, 10_000), "float32", "uniform", 0),
    Case("cumsum", (-1, 3), "float32", "uniform", 0),
    Case("cumsum", (-1, 100, 256), "float32", "uniform", 1),
    Case("cumprod", (-1, 1000), "float32", "near 1"),
    Case("mask", (-1,), "float32", "50%"),
    Case("mask", (-1,), "float32", "50%", scale=0.1),
    Case("mask", (-1,), "float32", "99%"),
    Case("mask", (-1,), "float32", "1%"),
    Case("mask", (-1,), "float64", "50%"),
    Case("nonzero", (-1,), "bool", "50%"),
    Case("nonzero", (-1,), "bool", "1%"),
    Case("nonzero", (-1,), "float32", "50%"),
    Case("nonzero", (-1, 1000), "bool", "50%"),
]

_SORTS = [
    *(
        Case(operation, *details)
        for operation in ("sort", "argsort")
        for details in [
            ((-1,), "float32", "centred"),
            ((-1,), "float64", "centred"),
            ((-1,), "float16", "centred"),
            ((-1,), "int32", "wide"),
            ((-1,), "int64", "widest"),
            ((-1,), "int64", "to 10^6"),
            ((-1,), "int32", "skewed"),
            ((-1,), "float32", "presorted"),
            ((-1,), "float32", "reversed"),
            ((-1, 8), "float32", "centred"),
            ((-1, 100), "float32", "centred"),
            ((-1, 1024), "float32", "centred"),
            ((-1, 4096), "float32", "centred"),
            ((-1, 5000), "float64", "centred"),
            ((-1, 100_000), "float32", "centred"),
        ]
    ),
    Case("sort", (-1,), "int32", "wide", scale=0.1),
    Case("argsort", (-1,), "float32", "centred", scale=0.1),
    Case("sort", (1000, -1), "float32", "centred", 0),
    Case("unique", (-1,), "int32", "to 10^6"),
    Case("unique", (-1,), "int64", "skewed"),
    Case("unique", (-1,), "float32", "centred"),
    Case("unique_counts", (-1,), "int64", "to 100"),
    Case("unique_inverse", (-1,), "int64", "to 10^6"),
    Case("top_k", (-1,), "float32", "centred", 100),
    Case("top_k", (-1,), "float32", "centred", 100, 0.1),
    Case("top_k", (-1,), "float32", "presorted", 1000),
    Case("top_k", (-1,), "int64", "skewed", 1000),
    Case("top_k", (-1,), "float32", "centred", 1_000_000),
    Case("top_k", (-1, 50_000), "float32", "centred", 50),
    Case("top_k", (-1, 1000), "float32", "centred", 10),
    Case("top_k", (-1, 64), "float32", "centred", 4),
]


def _partitioned_top_k(xp: Any, x: Any, k: int) -> tuple[Any, Any]:
    places = xp.argpartition(x, -k)[..., -k:]
    places = xp.take_along_axis(places, xp.argsort(xp.take_along_axis(x, places, -1)), -1)
    return xp.take_along_axis(x, places[..., ::-1], -1), places[..., ::-1]


def _like_numpy(xp: Any, case: Case) -> Callable[..., Any]:
    """Each library's fastest spelling: its default sort, which need not be stable."""
    calls: dict[str, Callable[..., Any]] = {
        "mask": (lambda x, mask: sn.extract(mask, x)) if xp is sn else lambda x, mask: x[mask],
        "nonzero": xp.nonzero,
        "unique": xp.unique,
        "unique_counts": partial(xp.unique, return_counts=True),
        "unique_inverse": partial(xp.unique, return_inverse=True),
        "top_k": partial(sn.top_k if xp is sn else partial(_partitioned_top_k, xp), k=case.option),
    }
    return calls.get(case.operation) or partial(getattr(xp, case.operation), axis=case.option)


def _in_torch(torch: Any, case: Case) -> Callable[..., Any]:
    if case.operation == "top_k":
        return partial(torch.topk, k=case.option)
    if case.operation == "nonzero":
        return partial(torch.nonzero, as_tuple=True)
    return _like_numpy(torch, case)


def _parts(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _peers(run: Run, case: Case, size: int, operands: list[sn.Array]) -> Iterator[tuple[str, Work]]:
    """An OpenCL device is set beside the libraries of the first CUDA device, if there is one."""
    if run.watch.on_cpu:
        if run.wants("NumPy"):
            yield "NumPy", Work(partial(_like_numpy(np, case), *(x.numpy() for x in operands)))
        return
    if sn.unavailable_reason("cuda"):
        return
    if run.device.backend != "cuda":
        operands = case.operands(size, sn.device("cuda"))
    if run.wants("PyTorch") and find_spec("torch"):
        torch = import_module("torch")
        call = partial(_in_torch(torch, case), *map(torch.from_dlpack, operands))
        yield "PyTorch", Work(call, torch.cuda.synchronize)
    # CuPy has no top_k.
    if run.wants("CuPy") and find_spec("cupy") and case.operation != "top_k":
        cupy = import_module("cupy")
        call = partial(_like_numpy(cupy, case), *map(cupy.from_dlpack, operands))
        yield "CuPy", Work(call, cupy.cuda.runtime.deviceSynchronize)


def _check(case: Case, operands: list[sn.Array], ours: Any, theirs: Any) -> None:
    """Compares what does not depend on how ties are broken."""
    x, first = operands[0], _parts(ours)[0]
    expected = sn.asarray(_parts(theirs)[0]).to(x.device)
    if case.operation == "sort" and case.dtype == "float16" and x.device == "cpu":
        # With AVX-512, NumPy 2.5 misplaces a few of many millions of float16 numbers.
        expected = sn.asarray(np.sort(x.numpy().astype(np.float32)))
    if case.operation == "argsort":
        starts = sn.arange(0, x.size, x.shape[-1], device=x.device).reshape((*x.shape[:-1], 1))
        first, expected = (sn.take(x.reshape(-1), each + starts) for each in (first, expected))
    # A serial float32 sum stalls at 2^24, so only its start is compared.
    if case.operation.startswith("cum") and case.dtype.startswith("float"):
        first, expected = first[:100_000], expected[:100_000]
        agrees = sn.all(abs(first - expected) <= 1e-3 * abs(expected))
    else:
        agrees = sn.all(first == expected)
    if not agrees:
        raise AssertionError(f"{case}: the result is wrong")


def _traffic(case: Case, operands: list[sn.Array], result: Any) -> int:
    """The least that must move. A mask reads only the 64-byte lines that hold a chosen element."""
    read = sum(x.nbytes for x in operands)
    if case.operation == "mask":
        x, chosen = operands[0], result.size / operands[0].size
        read -= int(x.nbytes * (1 - chosen) ** (64 * x.size // x.nbytes))
    return read + sum(part.nbytes for part in _parts(result))


def scans(run: Run) -> Iterator[Table]:
    table = Table("scans", "fraction of the roof")
    size = 10**8 if not run.watch.on_cpu else 5 * 10**7
    for case in run.each(_SCANS):
        operands = case.operands(size, run.device)
        call = partial(_like_numpy(sn, case), *operands)
        traffic = _traffic(case, operands, call())
        table.add(str(case), "Sennit", run.watch.fraction(run.watch.work(call), traffic))
        for peer, work in _peers(run, case, size, operands):
            _check(case, operands, call(), work.call())
            table.add(str(case), peer, run.watch.fraction(work, traffic))
    yield table


def sorts(run: Run) -> Iterator[Table]:
    table = Table("sorts", "milliseconds", higher_is_better=False)
    ratios = Table("sorts_over_peers", "speed over the fastest peer's")
    size = 10**8 if not run.watch.on_cpu else 10**7
    for case in run.each(_SORTS):
        operands = case.operands(size, run.device)
        call = partial(_like_numpy(sn, case), *operands)
        table.add(str(case), "Sennit", 1e3 * run.watch.seconds(run.watch.work(call)))
        for peer, work in _peers(run, case, size, operands):
            _check(case, operands, call(), work.call())
            table.add(str(case), peer, 1e3 * run.watch.seconds(work))
        ours, *theirs = table.rows[str(case)].values()
        if theirs:
            ratios.add(str(case), "Sennit", min(theirs) / ours)
    yield from (table, ratios)
