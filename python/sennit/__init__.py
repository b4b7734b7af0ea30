"""Strided copies and sparse products at the speed of memory, on CUDA, OpenCL and the CPU."""

import sys as _sys

from sennit import _core
from sennit._core import (
    Array,
    Device,
    SparseMatrix,
    arange,
    asarray,
    broadcast_to,
    concat,
    copy,
    default_device,
    device,
    devices,
    empty,
    expand_dims,
    flip,
    full,
    imag,
    load,
    load_sparse,
    matmul,
    matrix_transpose,
    moveaxis,
    ones,
    pad,
    permute_dims,
    real,
    release_memory,
    reshape,
    result_type,
    save,
    squeeze,
    stack,
    synchronize,
    unavailable_reason,
    zeros,
)
from sennit._sparse import csr
from sennit._streams import stream
from sennit._types import DeviceError, DType

__version__ = _core.version

bool = DType.bool
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
uint8 = DType.uint8
uint16 = DType.uint16
uint32 = DType.uint32
uint64 = DType.uint64
float8_e4m3fn = DType.float8_e4m3fn
float8_e5m2 = DType.float8_e5m2
float16 = DType.float16
bfloat16 = DType.bfloat16
float32 = DType.float32
float64 = DType.float64
complex64 = DType.complex64
complex128 = DType.complex128

# NVIDIA's pip packages may hold the CUDA compiler.
for _folder in _sys.path:
    _core._add_package_folder(_folder)

__all__ = [
    "Array",
    "DType",
    "Device",
    "DeviceError",
    "SparseMatrix",
    "arange",
    "asarray",
    "bfloat16",
    "bool",
    "broadcast_to",
    "complex64",
    "complex128",
    "concat",
    "copy",
    "csr",
    "default_device",
    "device",
    "devices",
    "empty",
    "expand_dims",
    "flip",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "full",
    "imag",
    "int8",
    "int16",
    "int32",
    "int64",
    "load",
    "load_sparse",
    "matmul",
    "matrix_transpose",
    "moveaxis",
    "ones",
    "pad",
    "permute_dims",
    "real",
    "release_memory",
    "reshape",
    "result_type",
    "save",
    "squeeze",
    "stack",
    "stream",
    "synchronize",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unavailable_reason",
    "zeros",
]
