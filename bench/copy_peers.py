"""The peers' fastest ways to do a Move. Each returns None for one that it cannot do."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import sennit as sn
from bench.moves import Move
from bench.timing import Work

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

Peer = Callable[[Move, sn.Array, sn.Array], Work | None]


def _ndarray_work(move: Move, xp: Any, source: Any, out: Any) -> Callable[[], None]:
    view = move.view(source)
    inside = out[tuple(map(slice, view.shape))]
    borders = [
        out[(*map(slice, view.shape[:axis]), slice(n, None))] for axis, n in enumerate(view.shape)
    ]
    borders = [border for border in borders if border.size]
    scale = xp.float32(move.scale)

    def call() -> None:
        if move.scale == 1:
            xp.copyto(inside, view, casting="unsafe")
        else:
            xp.multiply(view, scale, out=inside, casting="unsafe")
        for border in borders:
            border.fill(0)

    return call


def numpy(move: Move, source: sn.Array, out: sn.Array) -> Work:
    return Work(_ndarray_work(move, importlib.import_module("numpy"), source.numpy(), out.numpy()))


def cupy(move: Move, source: sn.Array, out: sn.Array) -> Work | None:
    import cupy as cp

    arrays = (source, out)
    if move.source == move.target == "bfloat16":
        arrays = (source.view("uint16"), out.view("uint16"))
    elif "bfloat16" in (move.source, move.target):
        return None
    return Work(_ndarray_work(move, cp, *map(cp.from_dlpack, arrays)), cp.cuda.Device().synchronize)


def _torch_function(move: Move) -> Callable[[Any, Any], None]:
    import torch

    flipped = [axis for axis, part in enumerate(move.index) if part.step == -1]
    index = tuple(slice(None) if part.step == -1 else part for part in move.index)

    def function(source: Any, out: Any) -> None:
        view = source[index].flip(flipped) if flipped else source[index]
        view = view if move.axes is None else view.permute(move.axes)
        if move.pad_to is not None and torch.compiler.is_compiling():
            widths = [
                n
                for have, want in zip(view.shape[::-1], move.pad_to[::-1], strict=True)
                for n in (0, want - have)
            ]
            view = torch.nn.functional.pad(view, widths)
        elif move.pad_to is not None:
            for axis, length in enumerate(view.shape):
                out.narrow(axis, length, out.shape[axis] - length).zero_()
                out = out.narrow(axis, 0, length)
        if move.scale == 1:
            out.copy_(view)
        elif torch.compiler.is_compiling():
            out.copy_(view * move.scale)
        else:
            torch.mul(view, move.scale, out=out)

    return function


def torch_work(function: Callable[..., object], *arrays: sn.Array) -> Work:
    import torch

    tensors = [torch.from_dlpack(array) for array in arrays]
    return Work(
        lambda: function(*tensors), torch.cuda.synchronize if tensors[0].is_cuda else lambda: None
    )


def pytorch(move: Move, source: sn.Array, out: sn.Array) -> Work:
    return torch_work(_torch_function(move), source, out)


def torch_compile(move: Move, source: sn.Array, out: sn.Array) -> Work:
    import torch

    torch.compiler.reset()
    return torch_work(torch.compile(_torch_function(move), dynamic=False), source, out)


def jax(move: Move, source: sn.Array, out: sn.Array) -> Work:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)

    def function(x: Any, _donated: Any) -> Any:
        view = move.view(x)
        view = (view if move.scale == 1 else view * jax.numpy.float32(move.scale)).astype(
            move.target
        )
        return jax.numpy.pad(
            view, [(0, want - have) for have, want in zip(view.shape, out.shape, strict=True)]
        )

    compiled = jax.jit(function, donate_argnums=1, keep_unused=True)
    x = jax.numpy.from_dlpack(source)
    result = [jax.numpy.zeros(out.shape, move.target, device=x.device)]
    return Work(
        lambda: result.append(compiled(x, result.pop())), lambda: result[0].block_until_ready()
    )


def installed(device: sn.Device) -> dict[str, Peer]:
    peers: dict[str, list[tuple[str, str, Peer]]] = {
        "cpu": [("NumPy", "numpy", numpy), ("PyTorch", "torch", pytorch)],
        "cuda": [
            ("CuPy", "cupy", cupy),
            ("PyTorch", "torch", pytorch),
            ("JAX", "jax", jax),
            ("torch.compile", "torch", torch_compile),
        ],
    }
    return {name: peer for name, module, peer in peers.get(device.backend, []) if find_spec(module)}
