"""Least squares, against dense solutions."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from systems import TYPES, noise, sample_types

import sennit as sn

G = sp.csr_array([[1.0, 0], [0, 2], [1, 1]])


def lstsq(device, a, b, x0=None, **options):
    guess = None if x0 is None else sn.asarray(x0, device=device)
    return sn.lstsq(sn.csr(a, device=device), sn.asarray(b, device=device), x0=guess, **options)


def scattered(rows, columns, dtype="float64"):
    return noise(rows, columns, dtype=dtype) * (noise(rows, columns, seed=1) > 1)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("damp", [0, 0.7])
def test_tall_and_wide_matrices(device, dtype, damp):
    sample_types(device, dtype)
    for rows, columns in [(200, 50), (50, 200)]:
        a, b = scattered(rows, columns, dtype), noise(rows, 2, dtype=dtype, seed=2)
        stacked = np.vstack([a, damp * np.eye(columns)])
        expected = np.linalg.lstsq(stacked, np.vstack([b, np.zeros((columns, 2))]), rcond=None)[0]
        result = lstsq(device, a, b, damp=damp)
        x = result.x.numpy()
        assert result.converged and x.dtype == dtype
        np.testing.assert_allclose(x, expected, atol=1e-4 if np.finfo(dtype).bits == 32 else 1e-7)
        true = np.linalg.norm(b - a @ x, axis=0) / np.linalg.norm(b, axis=0)
        assert result.residual == pytest.approx(true.max(), abs=1e-6)


def test_the_sizes_of_columns_and_of_b_do_not_matter(device):
    a, b, scales = scattered(200, 50), noise(200), np.logspace(-60, 60, 50)
    plain = lstsq(device, a, b)
    result = lstsq(device, a * scales, 1e200 * b)
    assert result.converged and abs(result.iterations - plain.iterations) <= 2
    np.testing.assert_allclose(result.x.numpy() / 1e200 * scales, plain.x.numpy(), atol=1e-7)


def test_edges(device):
    for b, residual in [([0.0, 0, 0], 0), ([2.0, 1, -2], 1)]:
        result = lstsq(device, G, b)
        assert result.converged and result.residual == pytest.approx(residual)
        np.testing.assert_allclose(result.x.numpy(), 0, atol=1e-15)
    np.testing.assert_allclose(lstsq(device, G, [1.0, 2, 3], [5.0, 5], damp=1).x.numpy(), 1)
    assert not lstsq(device, sp.csr_array((3, 2)), [1.0, 2, 3]).x.numpy().any()
    assert lstsq(device, sp.csr_array((3, 0)), [1.0, 2, 3]).x.shape == (0,)


def test_failures_say_why(device):
    a, b = scattered(200, 50), noise(200)
    assert lstsq(device, a, b, maxiter=3).status == "iteration_limit"
    assert lstsq(device, a, b, rtol=1e-30).status == "stagnated"
    assert lstsq(device, a, b, callback=lambda i, _: i == 2).status == "stopped"
    assert lstsq(device, a, np.r_[np.nan, b[1:]]).status == "not_finite"
    a[3, 4] = np.inf
    assert lstsq(device, a, b).status == "not_finite"


def test_functions(device):
    a, b = scattered(60, 20, "complex128"), noise(60)
    m, on_device = sn.csr(a, device=device), sn.asarray(b, device=device)
    for given in [(m.__matmul__, m.H.__matmul__), scipy.sparse.linalg.aslinearoperator(a)]:
        x = sn.lstsq(given, on_device).x.numpy()
        np.testing.assert_allclose(x, np.linalg.lstsq(a, b, rcond=None)[0], atol=1e-7)


def test_bad_problems():
    for message, options in {
        "3 rows, but b has 2 elements": {"b": np.ones(2)},
        "damp must be finite, and zero or more, not -1": {"b": np.ones(3), "damp": -1},
        r"shape \(2,\), but x0 has \(3,\)": {"b": np.ones(3), "x0": np.ones(3)},
    }.items():
        with pytest.raises(ValueError, match=message):
            sn.lstsq(G, **options)
    with pytest.raises(TypeError, match="needs its adjoint"):
        sn.lstsq(lambda x: x, np.ones(3))


@pytest.mark.parametrize(
    ("entry", "b", "status"), [(1e-20, 1e25, "not_finite"), (1e25, 1e-25, "stagnated")]
)
def test_a_solution_that_its_type_cannot_hold(entry, b, status):
    result = sn.lstsq(sp.csr_array(np.float32([[entry]])), np.float32([b]))
    assert not result.converged and result.status == status


@pytest.mark.parametrize(
    ("dtype", "scale"), [("float32", 1e-23), ("float32", 1e23), ("float64", 1e-170)]
)
def test_a_function_whose_squares_are_out_of_range(dtype, scale):
    a = scipy.sparse.linalg.aslinearoperator((G * scale).astype(dtype))
    result = sn.lstsq(a, np.array([1, 4, 3], dtype))
    assert result.converged
    np.testing.assert_allclose(result.x.numpy() * scale, [1, 2], 1e-4)
