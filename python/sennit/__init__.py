"""Memory-bound array computing at the speed of memory, on CUDA, OpenCL and the CPU."""

import sys as _sys

from sennit import _core
from sennit import _methods as _methods
from sennit import random as random
from sennit._core import *
from sennit._fusion import fuse as fuse
from sennit._solve import Solution as Solution
from sennit._solve import Solver as Solver
from sennit._solve import solve as solve
from sennit._sorting import *
from sennit._sparse import csr as csr
from sennit._streams import stream as stream
from sennit._types import DeviceError as DeviceError
from sennit._types import DType as DType

__version__ = _core._version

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

__all__ = [_name for _name in dir() if not _name.startswith("_")]
