"""Importing the arrays that the extension has no fast path for.

No library is imported here to recognise its arrays: whoever has one has imported it already.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable
from typing import Any

from sennit import _core
from sennit._types import DType, DTypeLike, dtype_name

# How the array will be used, as the extension's `Use` counts.
INPUT, SHARED_INPUT, OUTPUT = range(3)

_DLPACK_CUDA_DEVICES = (2, 13)
_NO_SYNCHRONISATION = -1
_LEGACY_DEFAULT_STREAM = 1
_IMMUTABLE_LIBRARIES = ("jax", "jaxlib", "tensorflow")
_NUMBERS = {bool, int, float, complex}
NARROW_TYPES = (DType.bfloat16, DType.float8_e4m3fn, DType.float8_e5m2)


def is_instance(value: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def is_host_sequence(value: object) -> bool:
    """Whether Python can read the items by itself, as it still can while a function is traced."""
    return isinstance(value, list | tuple | range) or is_instance(value, "numpy", "ndarray")


def torch_exchange_api(kind: type) -> object:
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    is_tensor = tensor is not None and issubclass(kind, tensor)
    return getattr(kind, "__dlpack_c_exchange_api__", None) if is_tensor else None


def torch_version_counter() -> object:
    return sys.modules["torch"].autograd.graph.increment_version


def _refuse_copy(use: int, reason: str) -> None:
    if use != INPUT:
        role = "output" if use == OUTPUT else "array"
        raise ValueError(f"the {role} cannot be used in place: {reason}")


def _capsule(obj: Any, stream: int | None) -> object:
    options = {} if stream is None else {"stream": stream}
    try:
        return obj.__dlpack__(max_version=(1, 3), **options)
    except TypeError:
        return obj.__dlpack__(**options)


def _from_torch(tensor: Any, use: int) -> _core.Array:
    torch = sys.modules["torch"]
    if tensor.requires_grad:
        raise ValueError(
            "the tensor requires grad, and autograd cannot follow Sennit; pass tensor.detach()"
        )
    if tensor.layout != torch.strided:
        raise TypeError("a sparse tensor is not an array; pass it to sennit.csr")
    if tensor.is_conj() or tensor.is_neg():
        _refuse_copy(use, "it is lazily conjugated or negated; call resolve_conj().resolve_neg()")
        tensor = tensor.resolve_conj().resolve_neg()
    stream: Callable[[], int] | None = None
    if tensor.is_cuda:
        stream = lambda: torch.cuda.current_stream(tensor.device).cuda_stream  # noqa: E731
    return _core._from_dlpack(torch.utils.dlpack.to_dlpack(tensor), use, False, stream, tensor)


def _from_cupy(array: Any, use: int) -> _core.Array:
    current = sys.modules["cupy"].cuda.get_current_stream
    device = array.device.id
    capsule = _capsule(array, _NO_SYNCHRONISATION)
    return _core._from_dlpack(capsule, use, False, lambda: current(device).ptr)


def _from_dlpack(obj: Any, use: int) -> _core.Array:
    on_cuda = obj.__dlpack_device__()[0] in _DLPACK_CUDA_DEVICES
    immutable = type(obj).__module__.partition(".")[0] in _IMMUTABLE_LIBRARIES
    capsule = _capsule(obj, _LEGACY_DEFAULT_STREAM if on_cuda else None)
    return _core._from_dlpack(capsule, use, immutable)


def _from_cuda_interface(obj: Any, use: int) -> _core.Array:
    import numpy as np

    interface = obj.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError("Sennit has no masked arrays")
    dtype = np.dtype(interface["typestr"])
    pointer, read_only = interface["data"]
    layout = (interface["shape"], interface.get("strides"), read_only, not dtype.isnative)
    stream = interface.get("stream") or 0
    # The interface does not say which device it means. An empty array's pointer means nothing.
    device = _core._cuda_device_of_pointer(0 if 0 in interface["shape"] else pointer)
    return _core._from_pointer(obj, use, pointer, dtype, device, *layout, lambda: stream)


def _from_numpy(array: Any, use: int) -> _core.Array:
    dtype = array.dtype
    if dtype.names is not None and len(dtype.names) == 1 and dtype.names[0] in NARROW_TYPES:
        name, dtype = dtype.names[0], dtype[0]
        if dtype.itemsize != DType[name].itemsize:
            raise TypeError(f"the field {name} has {dtype.itemsize} bytes")
    else:
        name = dtype.name
    pointer, read_only = array.__array_interface__["data"]
    return _core._from_pointer(
        array, use, pointer, name, "cpu", array.shape, array.strides, read_only, not dtype.isnative
    )


def types_within(obj: Any) -> set[type]:
    """The types of the items of nested lists and tuples."""
    types: set[type] = set()
    rows = [[obj]]
    for _ in range(_core._max_rank + 1):
        found = set(map(type, itertools.chain.from_iterable(rows)))
        leaves = {kind for kind in found if not issubclass(kind, list | tuple)}
        types |= leaves
        if leaves == found:
            return types
        # A list that holds itself twice would otherwise double the rows at each level.
        rows = list(
            {id(item): item for row in rows for item in row if type(item) not in leaves}.values()
        )
    raise ValueError(f"an array may have at most {_core._max_rank} axes")


def _refuse_masks(obj: Any) -> None:
    masked = getattr(sys.modules.get("numpy.ma"), "MaskedArray", None)
    if masked is not None and any(issubclass(kind, masked) for kind in types_within(obj)):
        raise TypeError("Sennit has no masked arrays; pass array.filled(value) or array.data")


def from_literal(obj: Any, dtype: DTypeLike | None) -> Any:
    import numpy as np

    _refuse_masks(obj)
    name = None if dtype is None else dtype_name(dtype)
    try:
        array = np.asarray(obj, name if name is not None and "int" in name else None)
        # NumPy keeps an integer of over 64 bits as an object, but a float can take it.
        if array.dtype == object and name is not None and types_within(obj) <= _NUMBERS:
            return array.astype(complex if "complex" in name else float)
        return array
    except OverflowError as error:
        raise ValueError(str(error)) from None


def _advice_for(obj: object) -> str:
    """The end of the error message for an object that is often mistaken for an array."""
    if is_instance(obj, "sennit", "Solution"):
        return "; the solution itself is its x"
    is_scipys = any(is_instance(obj, "scipy.sparse", kind) for kind in ("sparray", "spmatrix"))
    if is_scipys or isinstance(obj, _core.SparseMatrix):
        return "; use a sparse matrix's own methods and operators, or its toarray()"
    return ""


def as_array(obj: Any, use: int) -> _core.Array:
    if is_instance(obj, "torch", "Tensor"):
        return _from_torch(obj, use)
    if is_instance(obj, "cupy", "ndarray"):
        return _from_cupy(obj, use)
    _refuse_masks(obj)
    if is_instance(obj, "numpy", "ndarray"):
        return _from_numpy(obj, use)
    if hasattr(obj, "__dlpack__"):
        return _from_dlpack(obj, use)
    if hasattr(obj, "__cuda_array_interface__"):
        return _from_cuda_interface(obj, use)

    import numpy as np

    interface = getattr(obj, "__array_interface__", None)
    if interface is not None and interface.get("mask") is not None:
        raise TypeError("Sennit has no masked arrays")
    if interface is None and use != INPUT:
        if not hasattr(obj, "__array__"):
            if use == OUTPUT:
                raise TypeError(f"the output must be an array, not {type(obj).__name__}")
            _refuse_copy(use, f"a {type(obj).__name__} has no memory to share")
        # Two calls give the same memory only if neither made a copy.
        if not np.may_share_memory(np.asarray(obj), np.asarray(obj)):
            _refuse_copy(use, "its __array__ makes a copy")
    array = np.asanyarray(obj)
    _refuse_masks(array)
    if isinstance(obj, np.generic):
        array.flags.writeable = False
    if array.dtype.kind in "OUSMm":
        raise TypeError(
            f"cannot make an array of numbers from this {type(obj).__name__}{_advice_for(obj)}"
        )
    return _from_numpy(array, use)
