"""Random arrays. An element depends only on the seed, the draw and its row-major position."""

from __future__ import annotations

import operator
import typing
from collections.abc import Sequence

from sennit import _core, _hints
from sennit._arrays import axis_of
from sennit._core import Array, Device
from sennit._core import _normal as normal
from sennit._core import _uniform as uniform
from sennit._types import ArrayLike, DTypeLike

__all__ = ["Generator", "default_rng", "normal", "uniform"]

_Size: typing.TypeAlias = int | Sequence[int] | None
_SEEDS = 2**64


class Generator:
    """NumPy's Generator, with other numbers, on one device. `default_rng` makes one.

    A parameter is a number or an array. Without a size, a result has the parameters' shape.
    """

    def __init__(self, seed: int, device: Device | str | None = None, draws: int = 0) -> None:
        self._source = _core._Generator(seed, device, draws)

    @property
    def device(self) -> Device:
        """Where the numbers are made."""
        return self._source.device

    def random(self, size: _Size = None, dtype: DTypeLike = None) -> Array:
        """In [0, 1), and the same bits on every device."""
        return self._source.uniform(0, 1, size, dtype)

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: _Size = None,
        dtype: DTypeLike = None,
    ) -> Array:
        """From low to high, which rounding may reach."""
        return self._source.uniform(low, high, size, dtype)

    def standard_normal(self, size: _Size = None, dtype: DTypeLike = None) -> Array:
        """Normal numbers with a mean of 0 and a standard deviation of 1."""
        return self._source.normal(0, 1, size, dtype)

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: _Size = None,
        dtype: DTypeLike = None,
    ) -> Array:
        """Normal numbers with a mean of `loc` and a standard deviation of `scale`."""
        return self._source.normal(loc, scale, size, dtype)

    def lognormal(
        self,
        mean: ArrayLike = 0.0,
        sigma: ArrayLike = 1.0,
        size: _Size = None,
        dtype: DTypeLike = None,
    ) -> Array:
        """The exponential of a normal variable with this mean and deviation."""
        return self._source.lognormal(mean, sigma, size, dtype)

    def exponential(
        self, scale: ArrayLike = 1.0, size: _Size = None, dtype: DTypeLike = None
    ) -> Array:
        """Exponential numbers with a mean of `scale`."""
        return self._source.exponential(scale, size, dtype)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: _Size = None,
        dtype: DTypeLike = None,
        endpoint: bool = False,
    ) -> Array:
        """From low, short of high or with `endpoint` up to it. Given one bound, from 0."""
        if high is None:
            low, high = 0, low
        if isinstance(high, int) and high == 2**64 and not endpoint:  # no type holds this bound
            high, endpoint = high - 1, True
        return self._source.integers(low, high, size, dtype, endpoint)

    def permutation(self, x: int | ArrayLike, axis: int = 0) -> Array:
        """The numbers below x, or an array's slices along an axis, in a random order."""
        return self._source.permutation(x, axis)

    def shuffle(self, x: ArrayLike, axis: int = 0) -> None:
        """Permutes an array or a list in place."""
        if isinstance(x, list) and axis == 0:
            x[:] = [x[i] for i in self.permutation(len(x)).tolist()]
            return
        target = _core.asarray(x, copy=False)
        order = self.permutation(target.shape[axis_of(target, axis)]).to(target.device)
        _core.copy(_core.take(target, order, axis=axis, mode="clip"), target)

    def choice(
        self,
        a: int | ArrayLike,
        size: _Size = None,
        replace: bool = True,
        p: ArrayLike = None,
        axis: int = 0,
    ) -> Array:
        """A sample of the numbers below a, or of an array's slices, with probabilities p."""
        return self._source.choice(a, size, replace, p, axis)

    def __reduce__(self) -> tuple[object, ...]:
        return Generator, (self._source.seed, self.device, self._source.draws)

    def __repr__(self) -> str:
        state = self._source
        return f"sennit.random.Generator({state.seed}, '{state.device}', draws={state.draws})"

    def __getattr__(self, name: str) -> object:
        _hints.missing_distribution(name)


def default_rng(
    seed: int | Sequence[int] | Generator | None = None, device: Device | str | None = None
) -> Generator:
    """A generator on the device, by default the default one. With no seed, the system gives one."""
    import numpy as np

    if isinstance(seed, Generator):
        if device is not None and _core.device(device) != seed.device:
            raise ValueError(f"the generator is on {seed.device}, not {device}")
        return seed
    if isinstance(seed, Array):
        seed = seed.tolist()
    if isinstance(seed, int | np.integer) and 0 <= operator.index(seed) < _SEEDS:
        return Generator(operator.index(seed), device)
    return Generator(int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]), device)


if not typing.TYPE_CHECKING:  # a type checker would take it to supply every name
    __getattr__ = _hints.missing_random_function
