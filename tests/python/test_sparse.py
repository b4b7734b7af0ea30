"""Sparse matrices against SciPy."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg
from helpers import assert_same, for_all, small_numbers
from hypothesis import strategies as st

import sennit as sn


def random_matrix(rows, columns, dtype="float64", seed=0):
    """Small whole numbers, so that products are exact."""
    values = small_numbers((rows, columns), dtype, seed) * (
        small_numbers((rows, columns), int, seed + 1) < 2
    )
    return sp.csr_array((values * (1 + 2j) if "complex" in dtype else values).astype(dtype))


def test_products_match_scipy(device):
    sizes = st.integers(0, 60)
    types = st.sampled_from(["float32", "float64", "complex64", "complex128"])

    @for_all(
        device,
        sizes,
        sizes,
        st.sampled_from([(), (1,), (5,)]),
        types,
        types,
        st.sampled_from("NTH"),
    )
    def check(rows, columns, width, dtype, x_type, op):
        a = random_matrix(rows, columns, dtype)
        m = sn.csr(a, device=device)
        a, m = {"N": (a, m), "T": (a.T, m.T), "H": (a.T.conj(), m.H)}[op]
        x = small_numbers((a.shape[1], *width), x_type)
        on_device = sn.asarray(x, device=device)
        y = m @ on_device
        assert y.dtype == (a @ x).dtype
        np.testing.assert_array_equal(y.numpy(), a @ x)
        assert sn.matmul(m, on_device, y, alpha=2, beta=-0.5) is y
        np.testing.assert_array_equal(y.numpy(), 1.5 * (a @ x))


def test_csr_takes_what_scipy_takes(device):
    a = random_matrix(5, 4)
    coo = a.tocoo()
    sources = [
        *(a.asformat(name) for name in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")),
        sp.csr_matrix(a),
        a.toarray(),
        a.toarray().tolist(),
        (a.data, a.indices, a.indptr),
        (coo.data.tolist(), (coo.row, coo.col)),
        sn.csr(a),
    ]
    for source in sources:
        m = sn.csr(source, a.shape, device=device)
        assert m.device == device
        assert_same(m.to_dense(), a.toarray())
    assert sn.csr((2, 3), dtype="float32", device=device).to_dense().tolist() == [[0] * 3] * 2
    assert sn.csr(([1], ([2], [4]))).shape == (3, 5)
    restored = pickle.loads(pickle.dumps(m.T))
    assert restored.device == device and (restored.to_scipy() != a.T).nnz == 0


def test_values_are_shared_and_updated_in_their_own_order():
    for form in ("csr", "csc"):
        a = random_matrix(6, 6).asformat(form)
        shared, own = sn.csr(a, copy=False), sn.csr(a, copy=True)
        a.data[:] = np.arange(a.nnz)
        own.update_values(a.data)
        for m in (shared, own):
            assert_same(m @ np.ones(6), a @ np.ones(6))
            assert_same(np.ones((2, 6)) @ m, np.ones((2, 6)) @ a)


def test_scipy_may_sort_its_matrix_afterwards():
    a = sp.csr_array(([1.0, 2.0, 3.0], [2, 0, 2], [0, 3]), shape=(1, 3))
    m = sn.csr(a)
    a.sum_duplicates()
    assert (m @ [1.0, 10, 100]).tolist() == [402]


def test_scipys_solvers_take_a_matrix(device):
    a = sp.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(30, 30))
    m = sn.csr(a, device=device)
    for solve in (scipy.sparse.linalg.cg, scipy.sparse.linalg.gmres, scipy.sparse.linalg.lsqr):
        np.testing.assert_allclose(solve(m, a @ np.ones(30))[0], 1, rtol=1e-3)


def test_optimized_matrices_keep_everything(device):
    a = sp.random(300, 200, 0.05, "coo", random_state=0)
    packed = sn.csr(a, device=device).optimize()
    assert packed.is_optimized and "bytes an entry" in packed.describe()
    packed.update_values(sn.asarray(2 * a.data, device=device))
    restored = pickle.loads(pickle.dumps(packed))
    assert restored.is_optimized and (restored.to_scipy() != 2 * a).nnz == 0
    np.testing.assert_allclose(packed.T.matvec(np.arange(300.0)), 2 * a.T @ np.arange(300.0))


def test_bad_matrices_are_refused():
    with pytest.raises(ValueError, match="entry 0 has column 5"):
        sn.csr(([1.0], [5], [0, 1]), (1, 2))
    with pytest.raises(ValueError, match=r"has shape \(2, 2\), not \(3, 3\)"):
        sn.csr(np.eye(2), (3, 3))
    with pytest.raises(ValueError, match="in place"):
        sn.csr(sp.coo_array(np.eye(2)), copy=False)


def test_files_go_both_ways_with_scipy(tmp_path):
    a = random_matrix(4, 5, "complex128") / 3
    sn.save(tmp_path / "a.mtx", a)
    assert (scipy.io.mmread(tmp_path / "a.mtx") != a).nnz == 0
    scipy.io.mmwrite(tmp_path / "b.mtx", a @ a.T)
    assert (sn.load_sparse(tmp_path / "b.mtx").to_scipy() != a @ a.T).nnz == 0


def test_real_matrices_read_as_in_scipy():
    folder = Path(os.environ.get("SENNIT_TEST_DATA", "")) / "matrices"
    if not folder.is_dir():
        pytest.skip("SENNIT_TEST_DATA is not set")
    paths = sorted(folder.glob("*.mtx.gz"))
    assert paths
    for path in paths:
        assert (sn.load_sparse(path).to_scipy() != scipy.io.mmread(path)).nnz == 0, path


@pytest.mark.parametrize("value", [1, 2.5, np.float32(2)])
def test_one_value_for_all_coordinates(device, value):
    row, col = (sn.asarray(each, device=device) for each in ([0, 1, 1], [1, 0, 0]))
    matrix = sn.csr((value, (row, col)))
    assert matrix.device == device
    assert matrix.to_dense().tolist() == [[0, value], [2 * value, 0]]
