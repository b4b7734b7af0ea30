"""The solvers: right answers, honest failures, and SciPy's iteration counts."""

import csv
import gc
import os
import re
import signal
import subprocess
import weakref
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from helpers import is_simulated, run_python, start_python
from systems import TYPES, grid_matrix, laplacian, noise, sample_types, solve

import sennit as sn

METHODS = ["cg", "bicgstab", "gmres", "minres"]
PRECONDITIONERS = ["none", "jacobi", "block_jacobi", "chebyshev"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", TYPES)
def test_every_method_type_and_preconditioner(device, method, dtype):
    sample_types(device, dtype)
    a = grid_matrix(dtype, hermitian=method in ("cg", "minres"))
    b = np.random.default_rng(0).standard_normal(a.shape[0]).astype(dtype)
    counts = {}
    for name in PRECONDITIONERS:
        result = solve(device, a, b, method=method, preconditioner=name)
        assert result.converged and result.x.dtype == dtype, name
        assert result.residual <= (1e-5 if np.finfo(dtype).bits == 32 else 1e-8)
        counts[name] = result.iterations
    assert counts["chebyshev"] < counts["block_jacobi"] < counts["jacobi"] < counts["none"]


def manifest():
    folder = Path(os.environ.get("SENNIT_TEST_DATA", "")) / "matrices"
    if not folder.is_dir():
        return [pytest.param(None, None, marks=pytest.mark.skip("SENNIT_TEST_DATA is not set"))]
    rows = csv.DictReader((folder / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t")
    outcomes = {row["file"]: row["scipy_to_1e-8_with_b=A*1"] for row in rows}
    return [
        pytest.param(folder / name, text, id=name) for name, text in outcomes.items() if text != "-"
    ]


@pytest.mark.parametrize(("path", "scipys"), manifest())
def test_real_matrices_take_about_scipys_iterations(device, path, scipys):
    a = sn.load_sparse(path).to_scipy()
    count = int(re.search(r"(\d+)it", scipys)[1])
    result = solve(
        device,
        a,
        a @ np.ones(a.shape[0]),
        method="cg" if "CG" in scipys else "gmres",
        preconditioner="jacobi" if "Jacobi" in scipys else "none",
        maxiter=int(1.15 * count) if "ok" in scipys else 300,
    )
    assert result.converged == (result.residual <= 1e-8)
    assert result.converged or "NOT" in scipys


@pytest.mark.parametrize("method", METHODS)
def test_failures_say_why(device, method):
    a, b = grid_matrix(), np.ones(121)
    result = solve(device, a, b, method=method, maxiter=5)
    assert (result.status, result.iterations) == ("iteration_limit", 5)
    assert solve(device, a, b, method=method, rtol=1e-30).status == "stagnated"
    assert solve(device, a, b, method=method, callback=lambda i, _: i == 3).status == "stopped"
    assert solve(device, a, np.r_[np.nan, b[1:]], method=method).status == "not_finite"
    spoiled = a.copy()
    spoiled.data[1] = np.nan
    result = sn.solve(sn.csr(spoiled, device=device), sn.asarray(b, device=device), method=method)
    assert result.status == "not_finite" and np.isfinite(result.x.numpy()).all()
    singular = sp.diags([np.r_[0.0, np.ones(120)]], [0]).tocsr()
    assert not solve(device, singular, b, method=method, preconditioner="none").converged


@pytest.mark.filterwarnings("ignore:solve. CG needs")
def test_an_indefinite_matrix_and_a_breakdown():
    swap, b = sp.csr_array([[0.0, 1], [-1, 0]]), np.array([1.0, 0])
    statuses = [
        solve("cpu", swap, b, method=method, preconditioner=None).status for method in METHODS[:3]
    ]
    assert statuses == ["not_positive_definite", "breakdown", "converged"]
    assert solve("cpu", swap, b, method="gmres", preconditioner="block_jacobi").iterations == 1


@pytest.mark.parametrize("method", METHODS)
def test_right_hand_sides_of_any_size(method):
    a = grid_matrix("float32")
    for scale in (1e-30, 1e30):
        assert solve("cpu", a, np.full(121, scale, "float32"), method=method).converged
    result = solve("cpu", a, np.zeros(121, "float32"), method=method, x0=np.ones(121))
    assert (result.converged, result.iterations, result.residual) == (True, 0, 0)
    assert not result.x.numpy().any()
    assert solve("cpu", a, np.ones(121) * 1j, method=method).x.dtype == "complex128"
    assert solve("cpu", a, np.ones(121), method=method, atol=11).iterations == 0


def test_bad_problems_say_what_to_do():
    a = grid_matrix()
    for message, arguments in {
        "diagonal is zero in row 1.*use block_jacobi or none": (sp.diags([1.0, 0]), np.ones(2)),
        r"shape \(2, 3\), and must be square": (sp.csr_array(np.ones((2, 3))), np.ones(2)),
        "121 rows, but b has 3 elements": (a, np.ones(3)),
    }.items():
        with pytest.raises(ValueError, match=message):
            sn.solve(*arguments)
    with pytest.raises(ValueError, match="jacobi needs the matrix's entries"):
        sn.solve(lambda x: x, np.ones(3), preconditioner="jacobi")
    with pytest.raises(TypeError, match="an output of float32 cannot hold"):
        sn.Solver(a).solve(np.ones(121), np.ones(121, "float32"))


def test_functions_as_matrix_and_preconditioner(device):
    a = grid_matrix()
    m, diagonal = sn.csr(a, device=device), sn.asarray(a.diagonal(), device=device)
    b = sn.ones(121, device=device)
    result = sn.solve(lambda x: m @ x, b, preconditioner=lambda r: r / diagonal)
    assert result.converged and result.iterations == sn.solve(m, b).iterations
    with pytest.raises(ZeroDivisionError):
        sn.solve(lambda x: 1 / 0, b)
    assert sn.solve(lambda x: m @ x, b, callback=lambda i, _: len("logged"))
    assert not sn.solve(m, b, maxiter=1)


def test_a_solver_is_reused(device):
    a = grid_matrix().tocoo()
    m = sn.csr(a, device=device)
    solver = sn.Solver(m)
    b, out = sn.ones(121, device=device), sn.empty(121, device=device)
    first = solver.solve(b).x.numpy()
    assert solver.solve(b, out, x0=sn.asarray(first, device=device)).iterations == 0
    solver.update_values(sn.asarray(2 * a.data, device=device))
    assert solver.solve(b, out).x is out
    np.testing.assert_allclose(out.numpy(), first / 2, rtol=1e-6)
    assert (m.to_scipy() != a).nnz == 0


def test_ctrl_c_stops_a_solve():
    process = start_python("""
        import numpy as np, scipy.sparse as sp, sennit as sn
        line = sp.diags([-1.0, 2, -1], [-1, 0, 1], (2_000_000,) * 2)
        solver, b = sn.Solver(line), np.ones(2_000_000)
        try:
            print("solving", flush=True)
            solver.solve(b)
        except KeyboardInterrupt:
            print("interrupted")""")
    assert process.stdout.readline() == "solving\n"
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=120)[0] == "interrupted\n"


@pytest.mark.parametrize(("side", "wind"), [(128, 0.5), (100, 0.9)])
def test_bicgstab_starts_afresh_from_a_worse_iterate(side, wind):
    line = sp.diags([-1 - wind, 2, wind - 1], [-1, 0, 1], (side, side))
    assert solve("cpu", sp.kronsum(line, line).tocsr(), np.ones(side**2), method="bicgstab")


def test_cg_that_is_cut_short_keeps_its_work():
    line = sp.diags([-1.0, 2, -1], [-1, 0, 1], (64, 64))
    a, b = sp.kronsum(line, line).tocsr(), np.ones(64 * 64)
    early, exact = solve("cpu", a, b, maxiter=20), solve("cpu", a, b).x.numpy()
    assert early.residual > 1
    assert np.linalg.norm(early.x.numpy() - exact) < 0.3 * np.linalg.norm(exact)


def test_a_solver_in_a_cycle_is_collected():
    def make():
        solver = sn.Solver(grid_matrix(), callback=lambda *_: solver is None)
        return weakref.ref(solver)

    reference = make()
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("method", ["cg", "bicgstab"])
def test_every_tolerance_is_met(device, method):
    m, b = sn.csr(laplacian(40), device=device), sn.ones(1600, device=device)
    for rtol in [3.292971255097148e-05, *np.logspace(-1, -11, 30 if is_simulated(device) else 200)]:
        result = sn.solve(m, b, method=method, rtol=rtol)
        assert result.converged and result.residual <= rtol


@pytest.mark.parametrize("method", METHODS)
def test_a_failed_solve_keeps_its_best_iterate(device, method):
    for seed in range(60 if device == "cpu" else 6):
        b = np.random.default_rng(seed).random(144)
        b += 1e-7 - b.mean()
        result = solve(device, laplacian(12, neumann=True), b, method=method)
        floor = 12e-7 / np.linalg.norm(b)
        assert not result.converged and result.residual < 10 * floor
    for maxiter in (None, 7, 8, 20):
        a = laplacian(8, dimensions=1, neumann=True)
        result = solve(device, a, np.arange(8.0), method=method, maxiter=maxiter)
        assert not result.converged and result.residual <= (1 if maxiter != 7 else 30)


@pytest.mark.parametrize(
    ("dtype", "decades"), [("float64", 10), ("complex128", 10), ("float32", 4)]
)
def test_gmres_keeps_its_basis_orthogonal(device, dtype, decades):
    sample_types(device, dtype)
    a = sp.diags(np.logspace(0, decades, 100)).astype(dtype).tocsr()
    result = solve(device, a, np.ones(100, dtype), method="gmres", restart=100, preconditioner=None)
    assert result.converged and result.iterations <= 125


def test_a_solver_has_its_own_copy_of_an_optimised_matrix(device):
    a, b = grid_matrix("complex128", hermitian=False), np.ones(121)
    m = sn.csr(a, device=device).optimize()
    solvers = {"plain": sn.Solver(m, method="gmres"), "adjoint": sn.Solver(m.H, method="gmres")}
    m.update_values(sn.asarray(3 * a.data, device=device))
    solvers["plain"].update_values(sn.asarray(2 * a.data, device=device))
    for solver, matrix in zip(solvers.values(), (2 * a, a.conj().T), strict=True):
        result = solver.solve(sn.asarray(b, device=device))
        np.testing.assert_allclose(matrix @ result.x.numpy(), b, atol=1e-6)
        assert abs(result.iterations - solve(device, matrix, b, method="gmres").iterations) <= 1
    assert (m.to_scipy() != 3 * a).nnz == 0


def test_jacobi_adds_up_an_optimised_matrixs_duplicates(device):
    m = sn.csr(([1.0, 3, 2], [0, 0, 1], [0, 2, 3]), device=device).optimize()
    assert sn.solve(m, sn.ones(2, device=device)).iterations == 1


def test_cg_warns_when_it_fails_on_a_matrix_that_is_not_hermitian(device, recwarn):
    b = np.ones(121)
    assert not solve(device, grid_matrix("complex128"), b, maxiter=3)
    assert len(recwarn) == 0
    with pytest.warns(RuntimeWarning, match='Hermitian matrix; use method="gmres"'):
        assert not solve(device, grid_matrix(hermitian=False), b, maxiter=50)


def test_scipys_functions_serve_and_are_served(device):
    a = grid_matrix(hermitian=False)
    factors = scipy.sparse.linalg.spilu(a.tocsc())
    result = solve(device, a, np.ones(121), method="gmres", preconditioner=factors.solve)
    assert result.converged and result.iterations < 5
    a, start = laplacian(12), np.random.default_rng(0).random((144, 2))
    values, _ = scipy.sparse.linalg.lobpcg(sn.csr(a, device=device), start, tol=1e-3, maxiter=300)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(a.toarray())[:-3:-1], rtol=1e-4)


def test_new_values_are_not_a_matrix():
    a = grid_matrix()
    for holder in (sn.csr(a), sn.Solver(a)):
        with pytest.raises(TypeError, match=r"the values alone, such as matrix\.data"):
            holder.update_values(a)


@pytest.mark.parametrize("method", METHODS)
def test_columns_that_finish_apart(device, method):
    a = laplacian(20)
    wave = np.sin(np.arange(1, 21) * np.pi / 21)
    b = np.column_stack(
        [np.zeros(400), np.outer(wave, wave).ravel(), noise(400), 1e-200 * noise(400)]
    )
    for name in ["jacobi", "chebyshev", "ilu", "multigrid", lambda r: r / 4]:
        together = solve(device, a, b[:, :3], method=method, preconditioner=name)
        alone = solve(device, a, b[:, 2].copy(), method=method, preconditioner=name)
        assert together.converged and together.x.shape == (400, 3)
        # BiCGStab's residual is erratic, so rounding alone moves its count.
        slack = 0.2 if method == "bicgstab" else 0.1
        assert together.iterations == pytest.approx(alone.iterations, rel=slack, abs=1)
        assert not together.x.numpy()[:, 0].any()
    x = sn.solve(sn.csr(a, device=device), sn.asarray(b, device=device), method=method).x.numpy()
    np.testing.assert_allclose(x[:, 3] * 1e200, x[:, 2], atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_a_column_that_fails_spoils_no_other(device, method):
    a, b = laplacian(12, neumann=True), noise(144, 3)
    b -= b.mean(axis=0)
    b[:, 1] += 1e-5
    b[5, 2] = np.nan
    result = sn.solve(sn.csr(a, device=device), sn.asarray(b, device=device), method=method)
    rest = np.linalg.norm(b - a @ result.x.numpy(), axis=0) / np.linalg.norm(b, axis=0)
    assert not result.converged and np.isnan(result.residual)
    assert rest[0] <= 1e-8 and rest[1] < 1e-4 and np.isfinite(result.x.numpy()).all()


def test_blocks_take_guesses_and_outputs_in_any_layout():
    a, b = grid_matrix(), np.asfortranarray(noise(121, 3))
    out = np.zeros((3, 121)).T
    solver = sn.Solver(a)
    assert solver.solve(b, out).x is out
    assert solver.solve(b, x0=out).iterations == 0
    assert solver.solve(b[:, 0]).x.shape == (121,) and solver.solve(b[:, :0]).x.shape == (121, 0)
    with pytest.raises(ValueError, match=r"shape \(121, 3\), but x0 has \(121,\)"):
        solver.solve(b, x0=b[:, 0])
    with pytest.raises(ValueError, match=r"each column, not of shape \(121, 3, 1\)"):
        solver.solve(b[..., None])


def test_minres_solves_indefinite_systems_and_is_not_fooled(device):
    shifted = sp.csr_array(laplacian(20) - 0.9 * sp.eye(400))
    assert solve(device, shifted, noise(400), method="minres")
    assert solve(device, -laplacian(20), noise(400), method="minres", preconditioner="ilu")
    diagonal = np.r_[1e-7, np.linspace(1, 2, 20), -np.linspace(1, 2, 20)]
    a = sp.diags(diagonal).tocsr()
    result = solve(device, a, np.ones(41), method="minres", preconditioner=None, rtol=1e-6)
    assert result.converged
    np.testing.assert_allclose(result.x.numpy(), 1 / diagonal, rtol=1e-5)
    negative = solve(device, shifted, noise(400), method="minres", preconditioner=lambda r: -r)
    assert negative.status == "not_positive_definite"


def test_a_name_stands_for_its_class():
    a, b = grid_matrix(), np.ones(121)
    for given, same in [
        ({"preconditioner": "block_jacobi", "block_size": 11}, sn.BlockJacobi(11)),
        ({"preconditioner": "chebyshev", "degree": 5}, sn.Chebyshev(degree=5)),
        ({"preconditioner": "ilu"}, sn.Ilu()),
        ({"preconditioner": "multigrid"}, sn.Multigrid()),
    ]:
        assert sn.Solver(a, **given).describe() == sn.Solver(a, preconditioner=same).describe()
    operator = scipy.sparse.linalg.aslinearoperator
    assert sn.solve(operator(a), b, preconditioner=operator(sp.diags(1 / a.diagonal())))


@pytest.mark.parametrize("size", [1, 1e200])
def test_jacobi_on_a_large_system_of_any_scale(device, size):
    if is_simulated(device):
        pytest.skip("it is slow where a GPU is simulated")
    diagonal = sn.linspace(1, 9, 1 << 20, device=device) * size
    result = sn.solve(sn.sparse.diags(diagonal, device=device), diagonal, rtol=1e-13)
    assert result.converged and result.iterations <= 3 and float(abs(result.x - 1).max()) < 1e-12


def test_a_long_solve_shows_its_progress():
    code = """
        import time, numpy as np, sennit as sn
        slow = lambda x: time.sleep(0.8) or np.arange(1.0, 5) * np.asarray(x)
        sn.solve(slow, np.ones(4))
    """
    assert "sennit: iteration" in run_python(code, SENNIT_PROGRESS=1)
    assert run_python(code.replace("0.8", "0.6"), SENNIT_PROGRESS="") == ""
