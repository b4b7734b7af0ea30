"""What every suite is given."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import sennit as sn
from bench.timing import Stopwatch

T = TypeVar("T")


@dataclass
class Run:
    watch: Stopwatch
    #: Patterns that the names of cases and of peers must contain.
    cases: str
    peers: str
    #: Where generated inputs are kept between runs.
    cache: Path
    #: For the suites that draw their shapes at random.
    seed: int = 0

    @property
    def device(self) -> sn.Device:
        return self.watch.device

    def each(self, cases: Iterable[T], name: Callable[[T], str] = str) -> Iterator[T]:
        for case in cases:
            if re.search(self.cases, name(case)):
                if sys.stderr.isatty():
                    print(f"\r\033[K{name(case)}\r", end="", file=sys.stderr)
                yield case

    def wants(self, peer: str) -> bool:
        return re.search(self.peers, peer) is not None

    def chosen(self, peers: dict[str, T]) -> dict[str, T]:
        return {name: peer for name, peer in peers.items() if self.wants(name)}
