"""Eigenpairs, against dense solutions."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg
from systems import TYPES, grid_matrix, laplacian, noise, sample_types

import sennit as sn


def check(result, a, k, mass=None, which="SA"):
    values, vectors = (each.numpy() for each in result)
    mass = sp.eye(a.shape[0]) if mass is None else mass
    spectrum = scipy.linalg.eigvalsh(a.toarray().astype(complex), mass.toarray())
    error = 2e-4 if values.dtype == "float32" else 1e-9
    assert result.converged and result.status == "converged"
    np.testing.assert_allclose(
        values, spectrum[:k] if which == "SA" else spectrum[-k:], error, error
    )
    np.testing.assert_allclose(vectors.conj().T @ mass @ vectors, np.eye(k), atol=error)
    rest = np.linalg.norm(a @ vectors - mass @ vectors * values, axis=0)
    assert np.all(rest <= 20 * error * np.maximum(abs(values), 1))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("which", ["SA", "LA"])
def test_both_ends_in_every_type(device, dtype, which):
    sample_types(device, dtype)
    a = grid_matrix(dtype)
    result = sn.eigsh(sn.csr(a, device=device), 3, which=which)
    check(result, a, 3, which=which)
    assert result.vectors.dtype == dtype


def test_preconditioners_and_a_mass_matrix(device):
    a, mass = laplacian(25), sp.csr_array(abs(laplacian(25)) + 2 * sp.eye(625))
    counts = []
    for name in [None, "ilu", "multigrid"]:
        result = sn.eigsh(sn.csr(a, device=device), 3, M=mass, preconditioner=name)
        check(result, a, 3, mass)
        counts.append(result.iterations)
    assert counts[0] > 1.5 * counts[1] > 1.5 * counts[2]


def test_repeated_zero_and_negative_eigenvalues():
    grid = laplacian(15, neumann=True)
    two = sp.block_diag([grid, grid], format="csr")
    check(sn.eigsh(two, 6, preconditioner="multigrid"), two, 6)
    for a in (sp.csr_array(grid - sp.eye(225)), sp.csr_array(sp.eye(50)), sp.csr_array((9, 9))):
        check(sn.eigsh(a, 4), a, 4)
    check(sn.eigsh(laplacian(20), 40), laplacian(20), 40)


@pytest.mark.parametrize(("n", "k"), [(5, 3), (5, 5), (1, 1), (12, 3)])
def test_a_block_too_large_for_the_matrix(n, k):
    a = laplacian(n, dimensions=1)
    check(sn.eigsh(a, k), a, k)


def test_functions_and_guesses(device):
    a = grid_matrix()
    m, guess = sn.csr(a, device=device), sn.ones((121, 3), device=device)
    first = sn.eigsh(m.__matmul__, 3, M=lambda x: 2 * x, x0=guess)
    check(first, a, 3, 2 * sp.eye(121))
    assert sn.eigsh(m, 3, x0=first.vectors, rtol=1e-6).iterations == 0
    check(sn.eigsh(scipy.sparse.linalg.aslinearoperator(a), 2), a, 2)


def test_a_huge_penalty_does_not_hide_a_large_residual():
    a = sp.csr_array(laplacian(20) + sp.diags(np.r_[np.full(20, 1e12), np.zeros(380)]))
    expected = np.linalg.eigvalsh(laplacian(20)[20:, 20:].toarray())[:2]
    for name in (None, "multigrid"):
        result = sn.eigsh(a, 2, preconditioner=name, maxiter=200)
        assert result.converged or name is None
        assert not result.converged or np.allclose(result.values.numpy(), expected)


def test_failures_say_why():
    a = grid_matrix()
    assert sn.eigsh(a, 2, maxiter=2).status == "iteration_limit"
    # Rounding noise may pass for progress a few times, which outlasts the default limit.
    assert sn.eigsh(a, 2, rtol=1e-30, maxiter=100_000).status == "stagnated"
    assert sn.eigsh(a, 2, callback=lambda i, _: i == 2).iterations == 2
    for message, options in {
        "k must be from 1 to 121": {"k": 122},
        "must be symmetric or Hermitian": {"a": grid_matrix(hermitian=False)},
        "M must be positive definite": {"M": -a},
        r"M has shape \(2, 2\)": {"M": sp.eye(2)},
        "helps only with its smallest": {"which": "LA", "preconditioner": "ilu"},
        "a function needs a first guess": {"a": lambda x: x},
        "NaN": {"x0": noise(121) * np.nan},
        "which": {"which": "LM"},
    }.items():
        with pytest.raises(ValueError, match=message):
            sn.eigsh(**{"a": a, "k": 2, **options})


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [("float32", 1e-23), ("float32", 9e18), ("float64", 1e-170), ("float64", 1e170)],
)
def test_a_matrix_whose_squares_are_out_of_range(dtype, scale):
    a = laplacian(8)
    result = sn.eigsh((a * scale).astype(dtype), 2)
    assert result.converged
    np.testing.assert_allclose(
        result.values.numpy() / scale, np.linalg.eigvalsh(a.toarray())[:2], 1e-4
    )


def test_a_mass_matrix_with_a_negative_diagonal_entry():
    with pytest.raises(ValueError, match="diagonal is not positive"):
        sn.eigsh(laplacian(5), 1, sp.diags([1.0] * 24 + [-1e-3]))
