"""Element types, exceptions, and the names that signatures use."""

from __future__ import annotations

import builtins
import numbers
from collections.abc import Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeAlias, cast

if TYPE_CHECKING:
    from sennit._core import Device

#: An Array, or any object that has DLPack, the buffer protocol or an array interface.
ArrayLike: TypeAlias = Any
#: A DType, its name, or a NumPy, PyTorch or Python type.
DTypeLike: TypeAlias = Any
#: One axis, several, or None for all.
AxesLike: TypeAlias = int | Sequence[int] | None


class DeviceError(RuntimeError):
    """A failure of a GPU's driver or compiler, or a call that its state forbids."""


class OutOfRange(IndexError, ValueError):
    """An index outside an array."""


_PYTHON_TYPES = {"int": "int64", "float": "float64", "complex": "complex128", "bool_": "bool"}


def dtype_name(value: DTypeLike) -> str:
    if isinstance(value, str):
        return str(value)
    name = value.__name__ if isinstance(value, type) else getattr(value, "name", str(value))
    return _PYTHON_TYPES.get(name, str(name).removeprefix("torch."))


def spelled_out(code: str) -> str:
    """The name of the type that NumPy means by a code such as 'f4' or 'int'; else the code."""
    import numpy as np

    try:
        dtype = np.dtype(code)
    except (TypeError, ValueError, SyntaxError):
        return code
    return dtype.name if dtype.isnative and dtype.name in DType.__members__ else code


class DType(str, Enum):
    """An element type. It is its name too, so NumPy takes it as a type."""

    bool = "bool"
    int8 = "int8"
    int16 = "int16"
    int32 = "int32"
    int64 = "int64"
    uint8 = "uint8"
    uint16 = "uint16"
    uint32 = "uint32"
    uint64 = "uint64"
    float8_e4m3fn = "float8_e4m3fn"
    float8_e5m2 = "float8_e5m2"
    float16 = "float16"
    bfloat16 = "bfloat16"
    float32 = "float32"
    float64 = "float64"
    complex64 = "complex64"
    complex128 = "complex128"

    @property
    def itemsize(self) -> int:
        """The size of one element in bytes."""
        bits = self.name.partition("_")[0].lstrip("abcdefghijklmnopqrstuvwxyz")
        return int(bits or 8) // 8

    @property
    def kind(self) -> str:
        """NumPy's letter: 'b'ool, signed 'i'nteger, 'u'nsigned integer, 'f'loat or 'c'omplex."""
        return "f" if self is DType.bfloat16 else self.name[0]

    @classmethod
    def _missing_(cls, value: object) -> DType | None:
        return cls.__members__.get(spelled_out(dtype_name(value)))

    def __call__(self, value: Any = 0, /) -> Any:
        """A number as a NumPy scalar of this type, which is not weak; or an array converted."""
        from sennit import _core

        if isinstance(value, _core._Traced):
            return _core.astype(value, self)
        if isinstance(value, numbers.Number):
            return _core.full((), cast(complex, value), self, "cpu").numpy()[()]
        return _core.asarray(value, self)

    def __eq__(self, other: object) -> builtins.bool:
        return self.name == dtype_name(other)

    def __ne__(self, other: object) -> builtins.bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"sennit.{self.name}"


def restore_device(name: str) -> Device:
    """For pickle, which cannot name the extension's functions."""
    from sennit import _core

    return _core.device(name)
