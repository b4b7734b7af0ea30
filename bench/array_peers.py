"""What the suites of indexing and dense products compare with: PyTorch on a GPU, else NumPy."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import sennit as sn
from bench.run import Run
from bench.timing import Work


@dataclass(frozen=True)
class Peer:
    name: str
    #: Where Sennit makes the peer's data. Random streams are the same on every device.
    device: str
    adopt: Callable[[sn.Array], Any]
    wait: Callable[[], object] = lambda: None

    def work(self, call: Callable[[], object]) -> Work:
        return Work(call, self.wait)


def peer_for(run: Run) -> Peer | None:
    if run.watch.on_cpu:
        peer = Peer("NumPy", "cpu", lambda array: np.array(array.numpy(), order="K"))
    elif importlib.util.find_spec("torch") and not sn.unavailable_reason("cuda"):
        import torch

        peer = Peer("PyTorch", "cuda:0", torch.from_dlpack, torch.cuda.synchronize)
    else:
        return None
    return peer if run.wants(peer.name) else None


def check_close(name: str, result: Any, expected: Any, tolerance: float) -> None:
    """Compares about 100,000 evenly spread elements, relative to the largest of them."""

    def sample(array: Any) -> Any:
        flat = sn.asarray(array).reshape(-1)
        return sn.copy(flat[:: flat.size // 100_000 | 1], dtype="complex128").numpy()

    ours, theirs = sample(result), sample(expected)
    if not np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max():
        raise AssertionError(f"{name}: the result is wrong")
