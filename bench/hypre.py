"""The distribution's hypre as a peer: BoomerAMG under CG or BiCGStab, on the ranks of a job."""

from __future__ import annotations

import ctypes
import ctypes.util
import os
import time
from ctypes import byref, c_double, c_int, c_void_p
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.systems import Floats

LIBRARY = os.environ.get("HYPRE_LIBRARY") or ctypes.util.find_library("HYPRE")
_PARCSR = 5555


class Hypre:
    """Holds a rank's rows and its right-hand side in hypre's own form. It needs Open MPI."""

    def __init__(self, rows: sp.csr_array, b: Floats, first_row: int) -> None:
        from mpi4py import MPI

        self._world = MPI.COMM_WORLD
        self._handle = c_void_p(MPI._handleof(self._world))
        self._library = ctypes.CDLL(LIBRARY)
        self._call("Init")
        self._own = np.arange(first_row, first_row + len(b), dtype=np.int32)
        self._range = (first_row, first_row + len(b) - 1)
        lengths = np.diff(rows.indptr).astype(np.int32)
        self._a = self._assemble(
            "IJMatrix",
            self._range * 2,
            lengths,
            self._own,
            rows.indices.astype(np.int32),
            rows.data,
        )[1]
        self._b = self._assemble("IJVector", self._range, self._own, b)[1]

    def _call(self, name: str, *arguments: Any) -> None:
        pointers = (c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else a for a in arguments)
        getattr(self._library, f"HYPRE_{name}")(*pointers)

    def _assemble(
        self, kind: str, bounds: tuple[int, ...], *arrays: Any
    ) -> tuple[c_void_p, c_void_p]:
        builder, built = c_void_p(), c_void_p()
        self._call(f"{kind}Create", self._handle, *bounds, byref(builder))
        self._call(f"{kind}SetObjectType", builder, _PARCSR)
        self._call(f"{kind}Initialize", builder)
        self._call(f"{kind}SetValues", builder, len(self._own), *arrays)
        self._call(f"{kind}Assemble", builder)
        self._call(f"{kind}GetObject", builder, byref(built))
        return builder, built

    def solve(
        self, symmetric: bool, block_size: int, aggressive_levels: int, rtol: float
    ) -> tuple[Floats, float, int]:
        """This rank's part of the solution, the seconds to set up and solve, and the iterations."""
        method = "ParCSRPCG" if symmetric else "ParCSRBiCGSTAB"
        solution = np.zeros(len(self._own))
        builder, x = self._assemble("IJVector", self._range, self._own, solution)
        solver, multigrid, iterations = c_void_p(), c_void_p(), c_int()
        self._call("BoomerAMGCreate", byref(multigrid))
        self._call("BoomerAMGSetMaxIter", multigrid, 1)
        self._call("BoomerAMGSetTol", multigrid, c_double(0))
        self._call("BoomerAMGSetNumFunctions", multigrid, block_size)
        self._call("BoomerAMGSetAggNumLevels", multigrid, aggressive_levels)
        self._call(f"{method}Create", self._handle, byref(solver))
        self._call(f"{method}SetTol", solver, c_double(rtol))
        self._call(f"{method}SetMaxIter", solver, 500)
        if symmetric:
            self._call(f"{method}SetTwoNorm", solver, 1)
        steps = (self._library.HYPRE_BoomerAMGSolve, self._library.HYPRE_BoomerAMGSetup)
        self._call(f"{method}SetPrecond", solver, *steps, multigrid)

        self._world.Barrier()
        start = time.perf_counter()
        self._call(f"{method}Setup", solver, self._a, self._b, x)
        self._call(f"{method}Solve", solver, self._a, self._b, x)
        self._world.Barrier()
        seconds = time.perf_counter() - start

        self._call(f"{method}GetNumIterations", solver, byref(iterations))
        self._call("IJVectorGetValues", builder, len(solution), self._own, solution)
        self._call(f"{method}Destroy", solver)
        self._call("BoomerAMGDestroy", multigrid)
        self._call("IJVectorDestroy", builder)
        return solution, seconds, iterations.value
