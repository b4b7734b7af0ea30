"""Building, combining and indexing sparse matrices, against SciPy."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from helpers import assert_same, for_all, is_simulated
from hypothesis import strategies as st
from matrices import FORMS, assert_matrix, in_form, random_entries, scrambled, stored

import sennit as sn

seeds = st.integers(0, 2**32)


def draw(seed, device, axes=2):
    """A generator, some lengths, and a type. A simulated GPU compiles slowly, so it gets one."""
    rng = np.random.default_rng(seed)
    lengths = rng.choice([0, 1, 2, 9, 40, 150], axes, p=[0.05, 0.1, 0.1, 0.25, 0.3, 0.2]).tolist()
    types = ["complex64"] + ([] if is_simulated(device) else ["float32", "float64", "complex128"])
    return rng, tuple(lengths), str(rng.choice(types))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_matrix(device, form):
    rng = np.random.default_rng(0)
    a = random_entries(rng, (30, 50), "complex64", 0.2)
    m = in_form(rng, a, device, form)
    assert_matrix(m.canonical(), a)
    assert_matrix(m.copy(), a)
    assert_matrix(m.T.canonical(), a.T.tocsr())
    assert_same(m.toarray() + 0, a.toarray() + 0)
    parts = (m.data, m.indices, m.indptr)
    assert all(part.read_only and part.device == m.device for part in parts)
    assert_matrix(sn.csr(parts, m.shape, sum_duplicates=True), a)
    assert_matrix(m.with_values(m.data * 2).canonical(), 2 * a)


def test_assembly_and_reassembly(device):
    def check(seed):
        rng, shape, dtype = draw(seed, device)
        a = random_entries(rng, shape, dtype)
        values, (row, col) = scrambled(rng, a)
        m = sn.csr((sn.array(values, device=device), (row, col)), shape, sum_duplicates=True)
        assert_matrix(m, a)
        m = m.optimize() if seed % 2 else m
        values = rng.integers(-5, 5, len(values)).astype(dtype)
        m.update_values(sn.array(values, device=device))
        assert_matrix(m.canonical(), sp.csr_array((values, (row, col)), shape=shape))

    for_all(device, seeds)(check)


def test_an_assembled_matrix_keeps_its_order_when_it_moves(device):
    m = sn.csr(([1.0, 2, 4], ([1, 0, 1], [0, 1, 0])), sum_duplicates=True).to(device)
    m.update_values(sn.array([10, 20, 40], device=device))
    assert m.data.tolist() == [20, 50]
    assert pickle.loads(pickle.dumps(m)).toarray().tolist() == [[0, 20], [50, 0]]
    with pytest.raises(ValueError, match="assembled from 3 entries"):
        m.update_values(m.data)


def test_sums_and_elementwise_products(device):
    def check(seed):
        rng, shape, dtype = draw(seed, device)
        a, b = random_entries(rng, shape, dtype), random_entries(rng, shape, "float32")
        m, n = in_form(rng, a, device), in_form(rng, b, device)
        assert_matrix(m + n, a + b, stored(a) + stored(b))
        assert_matrix(n - m, b - a, stored(a) + stored(b))
        assert_matrix(m * n, a * b, stored(a) * stored(b))
        assert_matrix(m - m, a - a, a)
        assert_matrix(m * m, a * a, a)
        assert_matrix(sum([m, b]), a + b, stored(a) + stored(b))
        assert_same(m + np.ones(shape, dtype), a + np.ones(shape, dtype))

    for_all(device, seeds)(check)


def test_scaling_and_functions(device):
    def check(seed):
        rng, shape, dtype = draw(seed, device)
        a = random_entries(rng, shape, dtype)
        m = in_form(rng, a, device)
        for function in (lambda x: -x, lambda x: 2 * x, lambda x: x.conj()):
            assert_matrix(function(m), function(a), a)
        assert_matrix(m / 2, a * 0.5, a)
        assert_matrix(abs(m), abs(a), a, 1e-6)
        assert_matrix(m**2, a**2, a, 1e-6)
        assert_matrix(m.astype("complex128"), a.astype("complex128"), a)
        for each in [(shape[0], 1), shape[1:], (1, shape[1]), shape, ()]:
            dense = (2.0 ** rng.integers(-2, 3, each)).astype("float32")
            assert_matrix(m * dense, sp.csr_array(a.toarray() * dense), a)
            assert_matrix(sn.array(dense, device=device) * m, sp.csr_array(a.toarray() * dense), a)
            assert_matrix(m / dense, sp.csr_array(a.toarray() / dense), a)
        assert_matrix(m.without_zeros(), sp.csr_array(a.toarray()))

    for_all(device, seeds)(check)


def test_diagonals_sums_and_triangles(device):
    def check(seed):
        rng, shape, dtype = draw(seed, device)
        a = random_entries(rng, shape, dtype)
        m = in_form(rng, a, device)
        for k in (0, 1, -2, int(rng.integers(-200, 200))):
            assert m.diagonal(k).tolist() == a.diagonal(k).tolist()
            assert_matrix(sn.sparse.tril(m, k), sp.tril(a, k).tocsr())
            assert_matrix(sn.sparse.triu(m, k), sp.triu(a, k).tocsr())
        for axis in (None, 0, 1, -1):
            assert m.sum(axis).dtype == dtype
            assert m.sum(axis).tolist() == a.toarray().sum(axis).tolist()

    for_all(device, seeds)(check)


def test_products(device):
    def check(seed):
        rng, (rows, depth, columns), dtype = draw(seed, device, 3)
        a, b = random_entries(rng, (rows, depth), dtype), random_entries(rng, (depth, columns), "f")
        m, n = in_form(rng, a, device), in_form(rng, b, device)
        product = m @ n
        assert_matrix(product, a @ b, stored(a) @ stored(b))
        assert sn.matmul(3 * m, n, out=product) is product
        assert_matrix(product, 3 * a @ b, stored(a) @ stored(b))
        x = sn.ones((2, rows), dtype, device)
        assert (x @ m).tolist() == sn.matmul(x, m).tolist() == (np.ones((2, rows)) @ a).tolist()

    for_all(device, seeds)(check)


def random_index(rng, length):
    kind = rng.integers(6) if length else 0
    if kind < 2:
        ends = [
            None if rng.random() < 0.4 else int(rng.integers(-length - 2, length + 3)) for _ in "ab"
        ]
        return slice(*ends, int(rng.choice([1, 1, 2, 7, -1, -3])))
    if kind == 2:
        return rng.random(length) < 0.6
    if kind == 3:
        return rng.permutation(length)[: rng.choice([length, length // 2])]
    return rng.integers(-length, length, rng.integers(2 * length))


def test_indexing(device):
    def check(seed):
        rng, shape, dtype = draw(seed, device)
        a = random_entries(rng, shape, dtype)
        m = in_form(rng, a, device)
        rows, columns = (random_index(rng, length) for length in shape)
        i, j = np.arange(shape[0])[rows], np.arange(shape[1])[columns]
        expected = sp.csr_array(a.toarray()[i][:, j]), stored(a).toarray()[i][:, j]
        assert_matrix(m[rows][:, columns], *expected)
        assert_matrix(m[np.ix_(i, j)], *expected)
        if isinstance(rows, slice) or isinstance(columns, slice):
            assert_matrix(m[rows, columns], *expected)
        if 0 not in shape:
            i, j = (rng.integers(-length, length, 20) for length in shape)
            assert m[i, j].tolist() == a.toarray()[i, j].tolist()
            assert m[int(i[0]), int(j[0])].item() == a[i[0], j[0]]
            assert_matrix(m[int(i[0])], a[[i[0]]])
            assert_matrix(m[..., int(j[0])], a[:, [j[0]]])

    for_all(device, seeds)(check)


def test_joining_and_kronecker_products(device):
    def check(seed):
        rng, (top, bottom, left, right), dtype = draw(seed, device, 4)
        a, b, c = (
            random_entries(rng, shape, kind)
            for shape, kind in [((top, left), dtype), ((top, right), "f"), ((bottom, left), "f")]
        )
        m, n, o = (in_form(rng, each, device) for each in (a, b, c))
        for join, ours, theirs in [
            (sn.sparse.hstack, [m, n], lambda f: np.hstack([f(a), f(b)])),
            (sn.sparse.vstack, [m, c], lambda f: np.vstack([f(a), f(c)])),
            (
                sn.sparse.block,
                [[m, n], [o, None]],
                lambda f: np.block([[f(a), f(b)], [f(c), np.zeros((bottom, right), "f")]]),
            ),
        ]:
            values, places = theirs(lambda x: x.toarray()), theirs(lambda x: stored(x).toarray())
            assert_matrix(join(ours), sp.csr_array(values), places)
        small = random_entries(rng, (3, 2), "f")
        values = sp.csr_array(np.kron(a.toarray(), small.toarray()))
        places = np.kron(stored(a).toarray(), stored(small).toarray())
        assert_matrix(sn.sparse.kron(m, small), values, places)

    for_all(device, seeds)(check)


def test_eye_and_diags(device):
    for shape, k in [((4, 4), 0), ((3, 7), 2), ((7, 3), -5), ((2, 2), 9), ((0, 3), 0)]:
        expected = sp.csr_array(np.eye(*shape, k, "float32"))
        assert_matrix(sn.sparse.eye(*shape, k, "float32", device), expected)
    for diagonals, offsets, shape in [
        ([-1.0, 2.0, -1.0], [-1, 0, 1], (5, 5)),
        ([[1.0, 0, 3], [4.0, 5]], [1, -2], None),
        (np.arange(1.0, 4), -1, None),
        (np.arange(12.0).reshape(2, 6), np.array([3, -1]), (4, 8)),
        ([2j, np.ones(3)], (0, 1), (3, 4)),
    ]:
        expected = sp.csr_array(sp.diags_array(diagonals, offsets=offsets, shape=shape).toarray())
        assert_matrix(sn.sparse.diags(diagonals, offsets, shape, device=device), expected)
    ours = sn.sparse.diags([-1, sn.ones(3, "float32", device)], [1, 0], (3, 3))
    assert (ours.dtype, ours.device) == ("float32", device)
    assert sn.sparse.diags([1, 2]).device == sn.sparse.eye(2).device == sn.default_device()


def test_narrow_floats_are_summed_in_float32(device):
    n = 6000
    row = sn.csr((0.5, ([0] * n, range(n))), dtype="float16", device=device)
    for result in (
        row.sum(1),
        row.T.sum(0),
        (row @ row.T * 2).data,
        (row + row[:, ::-1]).sum() / 2,
    ):
        assert (result.dtype, result.item()) == ("float16", 3000)
    same = sn.csr((0.5, ([0] * n, [0] * n)), dtype="float16", device=device, sum_duplicates=True)
    assert same.data.tolist() == [3000]


def test_columns_past_32_bits(device):
    far = 2**40
    a = sn.csr(([1.0, 2, 3, 4], ([0, 0, 1, 0], [far - 1, 5, 2**33, 5])), (2, far), device=device)
    b = sn.csr(([10.0], ([1], [2**33 + 1])), (2, far), device=device)
    assert (a + b).indices.tolist() == [5, far - 1, 2**33, 2**33 + 1]
    assert a[:, [far - 1, 5, 5]].toarray().tolist() == [[1, 6, 6], [0, 0, 0]]
    assert a[:, :: -(far // 2)].toarray().tolist() == [[1, 0], [0, 0]]
    assert a[:, 2**33 :].indices.tolist() == [far - 1 - 2**33, 0]
    assert a[1, 2**33].item() == 3 and a.diagonal(5).tolist() == [6, 0]
    product = sn.csr(np.array([[1.0, 2.0]]), device=device) @ a
    assert (product.indices.tolist(), product.data.tolist()) == ([5, 2**33, far - 1], [6, 6, 1])
    narrow = sn.csr((np.ones(1), np.int32([7]), np.int32([0, 1])), (1, far), device=device)
    assert narrow[0, 2**32 + 7].item() == 0
    wide = sn.sparse.kron(sn.sparse.eye(1, 2**20, 2**19, device=device), a[:1, :4097])
    assert wide.indices.tolist() == [2**19 * 4097 + 5]


def test_known_pitfalls(device):
    a = sn.csr(([1.0, 2, 3, 4], [2, 0, 2, 1], [0, 3, 3, 4]), device=device)
    total = a + sn.sparse.diags([10, 20, 30], device=device)
    assert total.toarray().tolist() == [[12, 0, 4], [0, 20, 0], [0, 4, 30]]
    left = sn.csr([[1, 0, 2], [0, 3, 0]], device=device)
    right = sn.csr([[0, 0, 4], [0, 5, 0], [6, 0, 7]], device=device)
    assert (left @ right)[:, 1:].toarray().tolist() == [[0, 18], [15, 0]]
    grid = sn.csr(sn.arange(1, 13, device=device).reshape(3, 4))
    assert grid[[2, 0], ::2].toarray().tolist() == [[9, 11], [1, 3]]


def test_a_result_that_cannot_fit_is_counted_and_refused(device):
    n = 10**6
    line, zeros = np.arange(n), np.zeros(n, int)
    places = np.concatenate([line, line, zeros]), np.concatenate([line, zeros, line])
    arrow = sn.csr((1.0, places), device=device)
    with pytest.raises(MemoryError, match=f"has {n * n} entries"):
        arrow @ arrow
    with pytest.raises(MemoryError, match=f"has {n * n} entries"):
        arrow[zeros]
    with pytest.raises(MemoryError, match=f"has {(3 * n - 2) ** 2} entries"):
        sn.sparse.kron(arrow, arrow)


def test_results_have_values_of_their_own(device):
    a = sn.sparse.eye(3, device=device)
    empty = sn.csr((3, 3), device=device)
    results = [a.canonical(), a.copy(), a.conj(), a.astype("float64"), a[:], a[:, [0, 1, 2]], +a]
    results += [a + empty, empty + a, a.with_values(a.data), a.T.canonical(), a.without_zeros()]
    results += [sn.sparse.vstack([a]), sn.csr((a.data, a.to_coo()[1]), sum_duplicates=True)]
    a.update_values(sn.zeros(3, device=device))
    assert [each.data.tolist() for each in results] == [[1, 1, 1]] * len(results)


def test_a_product_s_output_must_have_its_structure(device):
    a, b = sn.sparse.eye(3, device=device), sn.sparse.eye(3, k=1, device=device)
    product = a @ b
    sn.matmul(b * 5, sn.sparse.eye(3, device=device), out=product)
    assert product.data.tolist() == [5, 5]
    with pytest.raises(ValueError, match="not in the places"):
        sn.matmul(a, b.T, out=product)
    with pytest.raises(ValueError, match="transposed"):
        sn.matmul(a, b, out=product.T)
    assert product.data.tolist() == [5, 5]


A = sn.csr(np.ones((2, 3)))


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: A + A.T, ValueError, r"shapes \(2, 3\) and \(3, 2\)"),
        (lambda: A + 1, TypeError, "would fill it"),
        (lambda: A / A, TypeError, "its zeros"),
        (lambda: A * np.ones(2), ValueError, "cannot broadcast shape"),
        (lambda: A**0, ValueError, "must be positive"),
        (lambda: A @ A, ValueError, "3 columns meet 2 rows"),
        (lambda: sn.matmul(A, A.T, alpha=2), ValueError, "no alpha"),
        (lambda: sn.matmul(A, A.T, np.ones((2, 2))), TypeError, "earlier product"),
        (lambda: A.astype("int32"), TypeError, "a matrix holds"),
        (lambda: A.with_values([1.0]), ValueError, "has 6 entries"),
        (lambda: A.sum(2), ValueError, "axis"),
        (lambda: A[2], IndexError, "index 2 is outside axis 0"),
        (lambda: A[0, -4], IndexError, "outside axis 1"),
        (lambda: A[:, [0, 3]], IndexError, "index 3, at position 1"),
        (lambda: A[[True]], IndexError, "the mask has shape"),
        (lambda: A[[0.5]], TypeError, "must be integers"),
        (lambda: A[0, 0, 0], IndexError, "2 axes"),
        (lambda: A[None], IndexError, "new axis"),
        (lambda: A.__setitem__((0, 0), 1), TypeError, "cannot be assigned"),
        (lambda: A.data.fill(0), ValueError, "read-only"),
        (lambda: A.eliminate_zeros(), AttributeError, "without_zeros"),
        (lambda: sn.sparse.bmat, AttributeError, "use block"),
        (lambda: sn.sparse.vstack([A, A.T]), ValueError, "has 3 columns"),
        (lambda: sn.sparse.vstack([]), ValueError, "at least one"),
        (lambda: sn.sparse.block([[A, None]]), ValueError, "no matrix to give its size"),
        (lambda: sn.sparse.block([[A], [A, A]]), ValueError, "one row has 1 blocks"),
        (lambda: sn.sparse.block([A, A]), TypeError, "list of rows"),
        (lambda: sn.sparse.eye(-1), ValueError, "two lengths"),
        (lambda: sn.sparse.diags([1, 2], [0, 0], (2, 2)), ValueError, "given twice"),
        (lambda: sn.sparse.diags([1, 2], [0, 1]), ValueError, "shape must be given"),
        (lambda: sn.sparse.diags([1, 2], 0, (3, 3)), ValueError, "vector of 3 elements"),
        (lambda: sn.sparse.diags([1], [5], (3, 3)), ValueError, "outside shape"),
    ],
)
def test_bad_arguments_are_named(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_operands_on_two_devices_are_refused(device):
    if device == "cpu":
        pytest.skip("this needs a second device")
    there = A.to(device)
    for call in (lambda: there + A, lambda: there @ A.T, lambda: sn.sparse.hstack([A, there])):
        with pytest.raises(ValueError, match="another is on"):
            call()


def test_real_matrices(device):
    if "SENNIT_TEST_DATA" not in os.environ:
        pytest.skip("SENNIT_TEST_DATA is not set")
    paths = sorted(Path(os.environ["SENNIT_TEST_DATA"], "matrices").glob("*.mtx.gz"))
    assert paths
    rng = np.random.default_rng(0)
    for path in paths:
        a = sp.csr_array(scipy.io.mmread(path, spmatrix=False))
        a = a.astype(np.result_type(a.dtype, float))
        if is_simulated(device) and a.nnz > 30_000:
            continue
        m = sn.load_sparse(path).to(device)
        assert_matrix(m.optimize().T.canonical(), a.T.tocsr())
        assert_matrix(m @ m.H, a @ a.conj().T, stored(a) @ stored(a).T, 1e-13)
        order = rng.permutation(a.shape[1])
        shuffled = a[:, order].sorted_indices()
        assert_matrix(m - m[:, order], a - shuffled, stored(a) + stored(shuffled))
        assert_matrix(m[::-2], a[::-2])
        assert m.diagonal().tolist() == a.diagonal().tolist()
