"""Small systems for the solvers' tests, and a solve that checks what it is told."""

import numpy as np
import pytest
import scipy.sparse as sp
from helpers import is_simulated

import sennit as sn

TYPES = ["float64", "float32", "complex64", "complex128"]


def sample_types(device, dtype, sample=("float64",)):
    if is_simulated(device) and dtype not in sample:
        pytest.skip("a sample of the types is enough where kernels compile slowly")


def grid_matrix(dtype="float64", hermitian=True, side=11):
    """Unevenly scaled, so that preconditioners matter."""
    coupling = -1 + 0.2j if "complex" in dtype else -1
    below = np.conj(coupling) * (1 if hermitian else 0.6)
    line = sp.diags([below, 2.1, coupling], [-1, 0, 1], (side, side), dtype=dtype)
    scales = sp.diags(np.linspace(1, 6, side * side))
    return sp.csr_array(scales @ sp.kronsum(line, line) @ scales).astype(dtype)


def laplacian(side, dimensions=2, neumann=False, wind=0.0):
    line = sp.diags([-1.0 - wind, 2 + wind, -1], [-1, 0, 1], (side, side)).tolil()
    if neumann:
        line[0, 0] = line[-1, -1] = 1
    return sp.csr_array(sp.kronsum(line, line) if dimensions == 2 else line)


def noise(*shape, dtype="float64", seed=0):
    values = np.random.default_rng(seed).standard_normal((2, *shape))
    return (values[0] + 1j * values[1] if "complex" in dtype else values[0]).astype(dtype)


def solve(device, a, b, **options):
    result = sn.solve(sn.csr(a, device=device), sn.asarray(b, device=device), **options)
    x = result.x.numpy()
    if np.isfinite(result.residual) and np.any(b):
        scale = abs(b).max()
        rest = (b - a @ x.astype(np.result_type(x, float))) / scale
        sizes = np.linalg.norm(b / scale, axis=0)
        true = np.max(np.linalg.norm(rest, axis=0) / np.where(sizes > 0, sizes, 1))
        rounding = 50 * float(np.finfo(x.dtype).eps)
        if not result.converged:  # x may have grown along a null vector, and its product is rounded
            rounding *= max(1, np.linalg.norm(abs(a) @ abs(x / scale)) / sizes.max() / 50)
        assert result.residual == pytest.approx(float(true), rel=0.02, abs=rounding)
        assert np.isfinite(x).all()
    assert result.converged == (result.status == "converged")
    return result
