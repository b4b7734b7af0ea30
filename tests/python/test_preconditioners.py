"""Multigrid, ILU and block Jacobi: what they gain, and what they do with unsuitable matrices."""

import re

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import skfem
from helpers import assert_same, is_simulated
from skfem.models.elasticity import linear_elasticity
from skfem.models.poisson import laplace
from systems import TYPES, grid_matrix, laplacian, noise, sample_types, solve

import sennit as sn

pytestmark = pytest.mark.filterwarnings("error:solve")
MULTIGRID = {"preconditioner": "multigrid"}


def levels(solver):
    """The rows and entries of each."""
    return re.findall(r"^ +\d+ +(\d+) +(\d+)", solver.describe(), re.MULTILINE)


@pytest.mark.parametrize("dtype", TYPES)
def test_multigrid_iterations_hardly_grow(device, dtype):
    sample_types(device, dtype, ("float64", "complex64"))
    for side in (30, 150):
        a = laplacian(side).astype(dtype)
        result = solve(device, a, noise(side**2, dtype=dtype), **MULTIGRID)
        assert result.converged and result.iterations <= 16 and result.x.dtype == dtype


@pytest.mark.parametrize("method", ["gmres", "bicgstab"])
def test_multigrid_on_matrices_that_are_not_hermitian(device, method):
    windy = laplacian(80, wind=0.7)
    assert solve(device, windy, noise(6400), method=method, maxiter=30, **MULTIGRID)
    if not is_simulated(device):
        damped = sp.csr_array(laplacian(80) + 0.05j * sp.eye(6400))
        assert solve(device, damped, noise(6400), method=method, maxiter=30, **MULTIGRID)


def test_multigrid_with_rigid_body_modes(device):
    basis = skfem.Basis(skfem.MeshTri().refined(5), skfem.ElementVector(skfem.ElementTriP1()))
    free = np.repeat(basis.mesh.p[0] > 0, 2)
    a = sp.csr_array(linear_elasticity(1.0, 1.0).assemble(basis))[free][:, free]
    x, y = basis.mesh.p
    modes = np.stack([[x * 0 + 1, x * 0], [x * 0, x * 0 + 1], [-y, x]]).T.reshape(-1, 3)[free]
    b = noise(a.shape[0])
    with_modes = solve(device, a, b, preconditioner=sn.Multigrid(2, modes))
    assert with_modes.converged and with_modes.iterations <= 25
    assert solve(device, a, b, preconditioner=sn.Multigrid(2)).iterations > with_modes.iterations
    repeated = sn.Multigrid(2, np.hstack([modes, modes[:, :1]]))
    assert solve(device, a, b, preconditioner=repeated, maxiter=30)


def test_multigrid_on_a_higher_order_mesh():
    basis = skfem.Basis(skfem.MeshTri.init_circle(5), skfem.ElementTriP2())
    a, b, *_ = skfem.condense(laplace.assemble(basis), np.ones(basis.N), D=basis.get_dofs())
    assert solve("cpu", sp.csr_array(a), b, maxiter=30, **MULTIGRID)


def test_multigrid_with_nothing_to_coarsen(device):
    diagonal = np.arange(1.0, 2001)
    solver = sn.Solver(sn.csr(sp.diags(diagonal), device=device), **MULTIGRID)
    np.testing.assert_allclose(solver.solve(sn.asarray(diagonal, device=device)).x.numpy(), 1, 1e-6)
    assert len(levels(solver)) == 1 and "dense" not in solver.describe()


def test_multigrid_on_singular_matrices(device):
    pair = sp.csr_array([[1.0, -1], [-1, 1]])
    grid = laplacian(30, neumann=True)
    for a in (grid, sp.block_diag([grid / 3, *[pair * 0.7] * 200, grid], format="csr")):
        expected = np.sin(np.arange(a.shape[0]))
        result = solve(device, a, a @ expected, maxiter=20, **MULTIGRID)
        assert result.converged and np.ptp((result.x.numpy() - expected)[:900]) < 1e-5
        assert abs(result.x.numpy()).max() < 1e3


@pytest.mark.parametrize("scale", [1, -1, 1e6, 1e-100])
def test_multigrid_with_boundary_rows_of_any_sign_and_size(device, scale):
    inside = np.pad(np.ones((58, 58)), 1).ravel()
    plain = solve(device, laplacian(58), noise(58**2), method="gmres", **MULTIGRID)
    a = sp.csr_array(sp.diags(inside) @ laplacian(60) * scale + sp.diags(1 - inside))
    b = noise(3600) * np.where(inside, scale, 1 if abs(scale) >= 1 else 0)
    result = solve(device, a, b, method="gmres", **MULTIGRID)
    assert result.converged and result.iterations <= plain.iterations + 4


def test_multigrid_keeps_double_precision_for_a_wide_diagonal():
    penalty = np.zeros(1600)
    penalty[:40] = 1e40
    solver = sn.Solver(laplacian(40) + sp.diags(penalty), **MULTIGRID)
    assert solver.solve(noise(1600)).iterations <= 16 and "bytes of float64" in solver.describe()


def test_multigrid_does_not_fill_in_on_a_graph_without_geometry():
    n, rng = 30_000, np.random.default_rng(0)
    links = sp.csr_array((np.ones(6 * n), tuple(rng.integers(0, n, (2, 6 * n)))), shape=(n, n))
    a = sp.csr_array(sp.csgraph.laplacian(links + links.T) + 1e-3 * sp.eye(n))
    solver = sn.Solver(a, maxiter=30, **MULTIGRID)
    assert solver.solve(noise(n)) and sum(int(each[1]) for each in levels(solver)) < 2 * a.nnz


def test_multigrid_says_when_it_does_not_suit(device):
    line = sp.diags([1.0, 0, 1], [-1, 0, 1], (200, 200))
    for reason, a in {
        "its diagonal has a zero": line,
        "too few strong links": line + 3 * sp.eye(200),
        "not definite": laplacian(20) - 1.5 * sp.eye(400),
    }.items():
        with pytest.warns(RuntimeWarning, match=f"multigrid does not suit.*{reason}"):
            b = noise(a.shape[0])
            assert solve(device, sp.csr_array(a), b, method="gmres", restart=400, **MULTIGRID)
    shifted = sp.csr_array(laplacian(20) - 0.1 * sp.eye(400))
    assert solve(device, shifted, noise(400), method="gmres", maxiter=30, **MULTIGRID)
    with pytest.warns(RuntimeWarning, match="it is not definite"):
        assert solve(device, shifted, noise(400), method="minres", **MULTIGRID)


@pytest.mark.parametrize("name", ["multigrid", "ilu", "block_jacobi"])
def test_new_values_and_repeated_bits(device, name):
    a = laplacian(50).tocoo()
    weights = np.exp(np.sin(np.arange(2500) / 300))
    changed = a.data * 1e3 * weights[a.row] * weights[a.col]
    b = sn.asarray(noise(2500), device=device)
    solver = sn.Solver(sn.csr(a, device=device), preconditioner=name)
    first, before = solver.solve(b), levels(solver)
    solver.update_values(sn.asarray(changed, device=device))
    second = solver.solve(b)
    assert second.converged and second.iterations <= 1.5 * first.iterations
    matrix = sp.csr_array((changed, (a.row, a.col)))
    np.testing.assert_allclose(matrix @ second.x.numpy(), b.numpy(), atol=1e-6)
    assert levels(solver) == before
    if name != "block_jacobi":
        solver.update_values(sn.asarray(a.data, device=device))
        for _ in range(3):
            assert_same(solver.solve(b).x, first.x.numpy())


def test_bad_options_are_refused():
    for message, options in {
        "block_size must be from 1 to 32, not 0": sn.Multigrid(0),
        "121 rows, which is no multiple of the block_size, 2": sn.Multigrid(2),
        r"must have 121 rows and from 1 to 32 columns, not shape \(3, 121\)": sn.Multigrid(
            1, np.ones((3, 121))
        ),
        "near_null_space has a NaN": sn.Multigrid(1, np.full(121, np.nan)),
        "block_size must be from 1 to 32, not 33": sn.BlockJacobi(33),
    }.items():
        with pytest.raises(ValueError, match=message):
            sn.Solver(grid_matrix(), preconditioner=options)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", ["cg", "gmres"])
def test_ilu_beats_jacobi(device, method, dtype):
    sample_types(device, dtype)
    a, b = grid_matrix(dtype, method == "cg", side=30), noise(900, dtype=dtype)
    result = solve(device, a, b, method=method, preconditioner="ilu")
    assert (
        result.converged and result.iterations < 0.5 * solve(device, a, b, method=method).iterations
    )


def test_ilu_is_exact_on_the_cpu_where_nothing_fills_in():
    n = 100_000
    arrow = sp.eye(n, format="lil") * 4
    arrow[-1, :-1] = arrow[:-1, -1] = 1e-3
    for a in (laplacian(500, dimensions=1, wind=0.3), arrow.tocsr()):
        assert (
            solve("cpu", a, noise(a.shape[0]), method="gmres", preconditioner="ilu").iterations == 1
        )


def test_ilu_with_a_missing_diagonal_and_a_negative_pivot(device):
    a = sp.csr_array([[2.0, 0, 1], [0, 4, 2], [1, 2, 0]])
    result = solve(device, a, np.array([5.0, 14, 5]), method="gmres", preconditioner="ilu")
    np.testing.assert_allclose(result.x.numpy(), [1, 2, 3])
    kershaw = [[3.0, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]]
    solver = sn.Solver(sn.csr(sp.csr_array(kershaw), device=device), preconditioner="ilu")
    np.testing.assert_allclose(solver.solve(sn.asarray([3, -1, -1, 3], device=device)).x.numpy(), 1)
    assert "shifted" in solver.describe()


@pytest.mark.parametrize("size", [1, 3, 7, 32])
def test_block_jacobi_inverts_its_blocks(device, size):
    blocks = [noise(n, n, seed=i) for i, n in enumerate([size] * 9 + [size // 2 + 1])]
    a = sp.csr_array(scipy.linalg.block_diag(*blocks))
    options = {"method": "gmres", "preconditioner": sn.BlockJacobi(size)}
    assert solve(device, a, noise(a.shape[0]), **options).iterations == 1
    blocks[4][-1] = 0
    with pytest.raises(ValueError, match=f"block at row {4 * size} is singular"):
        solve(device, scipy.linalg.block_diag(*blocks), noise(a.shape[0]), **options)
