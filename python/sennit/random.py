"""Random arrays. An element depends only on the seed and its row-major position."""

from sennit._core import _normal as normal
from sennit._core import _uniform as uniform

__all__ = ["normal", "uniform"]
