"""Memory-bound array computing at the speed of memory, on CUDA, OpenCL and the CPU."""

import sys as _sys
import typing as _typing

from sennit import _core, _hints
from sennit import _methods as _methods
from sennit import distributed as distributed
from sennit import random as random
from sennit import sparse as sparse
from sennit._core import *
from sennit._eigsh import Eigenpairs as Eigenpairs
from sennit._eigsh import eigsh as eigsh
from sennit._fusion import fuse as fuse
from sennit._grids import *
from sennit._lstsq import lstsq as lstsq
from sennit._numerical import *
from sennit._operators import BlockJacobi as BlockJacobi
from sennit._operators import Chebyshev as Chebyshev
from sennit._operators import Ilu as Ilu
from sennit._operators import Multigrid as Multigrid
from sennit._shapes import *
from sennit._solve import Solution as Solution
from sennit._solve import Solver as Solver
from sennit._solve import solve as solve
from sennit._sorting import *
from sennit._sparse import csr as csr
from sennit._standard import *
from sennit._standard import __array_api_version__ as __array_api_version__
from sennit._standard import __array_namespace_info__ as __array_namespace_info__
from sennit._statistics import *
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

# NumPy's other names.
ndarray = _core.Array
dtype = DType
bool_ = DType.bool
int_ = intp = DType.int64
amax = _core.max
amin = _core.min

if not _typing.TYPE_CHECKING:
    # A type checker would take this to supply every name.
    __getattr__ = _hints.missing_function

# NVIDIA's pip packages may hold the CUDA compiler.
for _folder in _sys.path:
    _core._add_package_folder(_folder)

# Every name here has a docstring, which None cannot.
__all__ = [_name for _name in dir() if not _name.startswith("_") and _name != "newaxis"]
