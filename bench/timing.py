"""Timing calls, and comparing them with the roof."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import sennit as sn
from sennit import _core


@dataclass(frozen=True)
class Work:
    """A prepared call, and how to wait for those that have been made."""

    call: Callable[[], object]
    wait: Callable[[], object] = lambda: None

    def seconds(self, calls: int) -> float:
        call = self.call
        self.wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        self.wait()
        return (time.perf_counter() - start) / calls


class Stopwatch:
    """Times work on one device."""

    def __init__(self, device: sn.Device, rounds: int) -> None:
        self.device = device
        self.rounds = rounds
        self.on_cpu = device == "cpu"
        self.roofs: list[float] = []
        self.reading_roofs: list[float] = []
        self._roof = _core._Roof(device)

    def work(self, call: Callable[[], object]) -> Work:
        return Work(call, lambda: sn.synchronize(self.device))

    def seconds(self, work: Work, budget: float = 0.01) -> float:
        """The median, over rounds, of the mean of many calls after a warm-up."""
        work.seconds(1)
        calls = max(1, min(20_000, int(budget / work.seconds(2))))
        return statistics.median(work.seconds(calls) for _ in range(self.rounds))

    def fraction(self, work: Work, traffic: int, mostly_reads: bool = False) -> float:
        """The rate at which the work moves `traffic` bytes, over the roof's.

        A shared CPU's bandwidth drifts, so there each round is paired with a roof of its own.
        Its cores read more slowly than they copy, so work that mostly reads has a read-only roof.
        """
        if not self.on_cpu:
            if len(self.roofs) < 5:
                self.roofs.append(self._roof.measure())
            return traffic / self.seconds(work) / statistics.median(self.roofs)
        calls = max(1, int(0.03 / work.seconds(1)))
        ratios = []
        for _ in range(self.rounds):
            roofs = self.reading_roofs if mostly_reads else self.roofs
            roofs.append(self._roof.measure_reading() if mostly_reads else self._roof.measure())
            ratios.append(traffic / work.seconds(calls) / roofs[-1])
        return statistics.median(ratios)
