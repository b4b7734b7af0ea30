"""Operations from machine learning, imaging and simulation, on shapes that a seed chooses."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import sennit as sn

#: A shape, and a type or else the number below which random indices are drawn.
Operand = tuple[tuple[int, ...], str | int]


@dataclass(frozen=True)
class Case:
    name: str
    operands: list[Operand]
    ours: Callable[..., Any]
    #: It takes the module `torch` first.
    theirs: Callable[..., Any]
    is_fused: bool = True
    #: Whether the two must agree, which random numbers do not.
    is_checked: bool = True


def _softmax(x: Any, axis: int = -1) -> Any:
    e = sn.exp(x - x.max(axis=axis, keepdims=True))
    return e / e.sum(axis=axis, keepdims=True)


def _log_sum_exp(x: Any) -> Any:
    top = x.max(axis=-1, keepdims=True)
    return sn.log(sn.exp(x - top).sum(axis=-1, keepdims=True)) + top


def _standardized(x: Any, axis: Any = -1) -> Any:
    spread = sn.sqrt(x.var(axis=axis, keepdims=True) + 1e-5)
    return (x - x.mean(axis=axis, keepdims=True)) * (1 / spread)


def _rms_norm(x: Any, gain: Any) -> Any:
    return x * (1 / sn.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-5)) * gain


def _rotary(xp: Any, x: Any, cosine: Any, sine: Any) -> Any:
    half = x.shape[-1] // 2
    return x * cosine + xp.concat([-x[..., half:], x[..., :half]], -1) * sine


def _adam(xp: Any, weight: Any, slope: Any, mean: Any, square: Any) -> Any:
    mean, square = 0.9 * mean + 0.1 * slope, 0.99 * abs(square) + 0.01 * slope * slope
    return weight - 1e-3 * mean / (xp.sqrt(square) + 1e-8), mean, square


def _periodic_heat(xp: Any, u: Any) -> Any:
    around = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
    return u + 0.1 * (around - 4 * u)


def _edges(xp: Any, p: Any) -> Any:
    across, down = p[1:-1, 2:] - p[1:-1, :-2], p[2:, 1:-1] - p[:-2, 1:-1]
    return xp.sqrt(across * across + down * down)


def _pooled(x: Any) -> Any:
    return x.reshape(x.shape[0], x.shape[1] // 2, 2, x.shape[2] // 2, 2)


def _alike(name: str, operands: list[Operand], function: Callable[..., Any]) -> Case:
    """For a function that takes either library's module."""
    return Case(name, operands, lambda *arrays: function(sn, *arrays), function)


class _Sizes:
    """Shapes of 25 to 75 million elements."""

    def __init__(self, seed: int, scale: float) -> None:
        self.random, self.scale = Random(seed), scale

    def rows(self, *rest: int) -> tuple[int, ...]:
        count = self.random.uniform(25e6, 75e6) * self.scale
        for length in rest:
            count /= length
        return (max(round(count), 2), *rest)

    def pick(self, *lengths: int) -> int:
        return self.random.choice(lengths)

    def image(self) -> tuple[int, ...]:
        return self.rows(8 * self.random.randint(500, 1000))


def _normalizations(size: _Sizes) -> Iterator[Case]:
    for name, lengths, dtype in [
        ("short", (10, 16, 21, 40), "float32"),
        ("middling", (512, 1000, 2048), "float32"),
        ("middling bfloat16", (1024, 4096), "bfloat16"),
        ("long", (32_000, 50_257, 100_000), "float32"),
    ]:
        x = size.rows(size.pick(*lengths))
        yield Case(f"softmax, {name} rows", [(x, dtype)], _softmax, lambda t, x: x.softmax(-1))
    x = size.rows(size.pick(19, 21), 128, 128)
    yield Case(
        "softmax over channels",
        [(x, "float32")],
        lambda x: _softmax(x, 1),
        lambda t, x: x.softmax(1),
    )
    x = size.rows(size.pick(1000, 8192))
    yield Case("log-sum-exp", [(x, "float32")], _log_sum_exp, lambda t, x: x.logsumexp(-1, True))
    yield Case(
        "cross-entropy",
        [(x, "float32"), ((x[0], 1), x[1])],
        lambda x, i: _log_sum_exp(x) - sn.take_along_axis(x, i, mode="clip"),
        lambda t, x, i: t.nn.functional.cross_entropy(x, i[:, 0], reduction="none"),
    )
    for dtype in ("float32", "bfloat16"):
        x = size.rows(size.pick(768, 1024, 4096, 5120))
        operands: list[Operand] = [(x, dtype), (x[1:], dtype), (x[1:], dtype)]
        yield Case(
            f"layer norm, {dtype}",
            operands,
            lambda x, gain, bias: _standardized(x) * gain + bias,
            lambda t, x, gain, bias: t.layer_norm(x, gain.shape, gain, bias),
        )
        yield Case(
            f"RMS norm, {dtype}",
            operands[:2],
            _rms_norm,
            lambda t, x, gain: t.rms_norm(x, gain.shape, gain, 1e-5),
        )
    x = size.rows(32, size.pick(28, 56), 56)
    yield Case(
        "instance norm",
        [(x, "float32")],
        lambda x: _standardized(x, (2, 3)),
        lambda t, x: t.nn.functional.instance_norm(x),
    )
    x = size.rows(size.pick(3, 128, 384))
    yield Case(
        "unit vectors",
        [(x, "float32")],
        lambda x: x / sn.vector_norm(x, axis=-1, keepdims=True),
        lambda t, x: x / t.linalg.vector_norm(x, dim=-1, keepdim=True),
    )


def _reductions(size: _Sizes) -> Iterator[Case]:
    x = size.rows(size.pick(100, 1000, 4000))
    for name, axis in {"all": None, "rows": 1, "columns": 0}.items():
        yield Case(
            f"var of {name}",
            [(x, "float32")],
            lambda x, axis=axis: sn.var(x, axis=axis),
            lambda t, x, axis=axis: x.var(axis, correction=0),
            is_fused=False,
        )
        yield Case(
            f"argmax of {name}",
            [(x, "float32")],
            lambda x, axis=axis: sn.argmax(x, axis=axis),
            lambda t, x, axis=axis: x.argmax(axis),
            is_fused=False,
        )
    yield Case(
        "nearest centre",
        [((size.rows(8)[0], 3), "float32"), ((size.pick(8, 16, 20), 3), "float32")],
        lambda p, c: ((p[:, None] - c) ** 2).sum(axis=-1).min(axis=1),
        lambda t, p, c: ((p[:, None] - c) ** 2).sum(-1).amin(1),
    )
    yield _alike("mean squared error", [(x, "float32")] * 2, lambda xp, a, b: ((a - b) ** 2).mean())
    x = size.rows(112, size.pick(112, 224))
    yield Case(
        "max pooling",
        [(x, "float32")],
        lambda x: _pooled(x).max(axis=(2, 4)),
        lambda t, x: t.max_pool2d(x, 2),
    )


def _elementwise(size: _Sizes) -> Iterator[Case]:
    x = size.rows(size.pick(3072, 11_008))
    yield Case(
        "GELU with a bias",
        [(x, "float32"), (x[1:], "float32")],
        lambda x, b: (x + b) * 0.5 * (1 + sn.erf((x + b) * 0.5**0.5)),
        lambda t, x, b: t.nn.functional.gelu(x + b),
    )
    yield _alike("gated SiLU", [(x, "bfloat16")] * 2, lambda xp, a, b: a / (1 + xp.exp(-a)) * b)
    yield _alike("Adam's step", [(size.rows(2)[:1], "float32")] * 4, _adam)
    x = size.rows(1024, size.pick(64, 128))
    yield _alike(
        "rotary embedding", [(x, "float32"), (x[1:], "float32"), (x[1:], "float32")], _rotary
    )
    yield _alike("periodic heat step", [(size.image(), "float32")], _periodic_heat)
    yield Case(
        "edges of a padded image",
        [(size.image(), "float32")],
        lambda u: _edges(sn, sn.pad(u, 1, mode="edge")),
        lambda t, u: _edges(t, t.nn.functional.pad(u[None], (1, 1, 1, 1), "replicate")[0]),
    )
    yield Case(
        "dropout",
        [(size.image(), "float32")],
        lambda x: sn.where(
            sn.random.uniform(x.shape, 1, x.dtype, x.device) < 0.1, 0, x * (1 / 0.9)
        ),
        lambda t, x: t.dropout(x, 0.1, True),
        is_checked=False,
    )
    yield Case(
        "normal numbers",
        [(size.image(), "float32")],
        lambda x: sn.random.default_rng(1, x.device).standard_normal(x.shape, x.dtype),
        lambda t, x: t.randn_like(x),
        is_fused=False,
        is_checked=False,
    )


def _moves(size: _Sizes) -> Iterator[Case]:
    count, width = size.rows(size.pick(256, 768))
    table: list[Operand] = [((50_000, width), "float32"), ((count,), 50_000)]
    yield Case("rows of a table", table, lambda x, i: x[i], lambda t, x, i: x[i], is_fused=False)
    yield Case(
        "embedding with positions",
        [*table, ((width,), "float32")],
        lambda x, i, p: sn.take(x, i, axis=0, mode="clip") * 8 + p,
        lambda t, x, i, p: x[i] * 8 + p,
    )
    (length,) = size.rows()
    places: list[Operand] = [((length,), "float32"), ((length // 4,), length)]
    yield Case("take of elements", places, sn.take, lambda t, x, i: x[i], is_fused=False)
    yield Case(
        "put of elements",
        [*places, ((length // 4,), "float32")],
        sn.put,
        lambda t, x, i, v: x.index_put_((i,), v),
        is_fused=False,
        is_checked=False,
    )
    parts: list[Operand] = [((size.pick(32, 64), 100), "float32")] * size.pick(200, 500)
    yield Case(
        "stack of small arrays",
        parts,
        lambda *x: sn.stack(x),
        lambda t, *x: t.stack(x),
        is_fused=False,
    )


def cases(seed: int, scale: float) -> Iterator[Case]:
    size = _Sizes(seed, scale)
    for family in (_normalizations, _reductions, _elementwise, _moves):
        yield from family(size)
