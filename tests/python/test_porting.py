"""What programs written for NumPy, SciPy and PyAMG reach for, against NumPy and SciPy."""

import math

import numpy as np
import pytest
import scipy.sparse
from helpers import assert_same, for_all, small_numbers
from hypothesis import strategies as st

import sennit as sn

LINE = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(6, 6)).tocsr()
SQUARE = np.array([[1.0, 2.0], [0.0, 3.0]])

small_shapes = st.lists(st.integers(0, 3), max_size=3).map(tuple)
some_types = st.sampled_from(["bool", "int8", "int64", "float32", "complex128"])


def assert_all_same(actual, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert_same(actual, expected)


def assert_matrix(actual, expected, device):
    assert actual.device == device and actual.has_canonical_format
    np.testing.assert_array_equal(actual.toarray().numpy(), expected.toarray(), strict=True)


def test_dense_products(device):
    @for_all(device, small_shapes, small_shapes, some_types, some_types)
    def _(first_shape, second_shape, first_type, second_type):
        a, b = small_numbers(first_shape, first_type), small_numbers(second_shape, second_type, 1)
        if a.dtype.kind == "c":
            a = a + 1j
        cases = [("kron", a, b), ("vdot", a, a.T.astype(a.dtype)), ("inner", a, a)]
        if not (a.ndim and b.ndim) or a.shape[-1] == b.shape[-1]:
            cases.append(("inner", a, b))
        for name, *operands in cases:
            result = getattr(sn, name)(*(sn.asarray(each, device=device) for each in operands))
            assert result.device == device
            np.testing.assert_array_equal(result.numpy(), getattr(np, name)(*operands), strict=True)


def test_dense_products_fuse(device):
    def products(xp, a):
        return xp.kron(a, a) + 1, xp.inner(a, a), xp.vdot(a, a)

    results = sn.fuse(lambda a: products(sn, a))(sn.asarray(SQUARE, device=device))
    assert_all_same(results, products(np, SQUARE))


@pytest.mark.parametrize(
    "key",
    [
        np.s_[:4],
        np.s_[0:1:5j],
        np.s_[:3,],
        np.s_[:2, :3],
        np.s_[:0, :3],
        np.s_[-1:1:5j, 1:4],
        np.s_[2:3:1j, 0:1:0.25, 5:0:-2],
    ],
)
def test_grids_from_slices(key):
    assert_all_same(sn.mgrid[key], np.mgrid[key])
    assert_all_same(sn.ogrid[key], np.ogrid[key])


def test_the_parts_of_a_grid_can_be_written():
    x, y = sn.mgrid[:2, :3]
    x[0, 0] = 7
    assert (x.tolist(), y.tolist()) == ([[7, 0, 0], [1, 1, 1]], [[0, 1, 2], [0, 1, 2]])


def test_arrays_of_indices(device):
    for shape in ((), (3,), (2, 0), (2, 3, 4)):
        assert_all_same(sn.indices(shape, device=device), np.indices(shape))
        ours = sn.indices(shape, "float32", True, device=device)
        assert_all_same(ours, np.indices(shape, "float32", True))
    for arguments in ((0,), (4,), (4, 1), (3, -1, 5), (3, 9)):
        for name in ("tril_indices", "triu_indices"):
            ours = getattr(sn, name)(*arguments, device=device)
            assert_all_same(ours, getattr(np, name)(*arguments))


def test_ix_selects_a_submatrix(device):
    dense = LINE.toarray()
    for rows, columns in (([4, 0], [1, 1, 5]), (np.arange(6) > 2, range(4)), ([2], [])):
        key = sn.ix_(sn.asarray(rows, device=device), columns)
        expected = dense[np.ix_(rows, columns)]
        assert_same(sn.asarray(dense, device=device)[key], expected)
        assert_same(sn.csr(LINE, device=device)[key].toarray(), expected)


def test_spdiags_aligns_by_column(device):
    lengths = st.integers(1, 5)
    offsets = st.lists(st.integers(-6, 6), min_size=1, max_size=4, unique=True)

    @for_all(device, offsets, lengths, lengths, lengths, st.sampled_from(["f4", "f8", "c16"]))
    def _(offsets, length, m, n, dtype):
        data = small_numbers((len(offsets), length), dtype)
        for shape in ((m, n), ((m, n),), ()):
            ours = sn.sparse.spdiags(data, offsets, *shape, device=device)
            assert_matrix(ours, scipy.sparse.spdiags(data, offsets, *shape), device)

    ones = sn.ones(6, device=device)
    assert_matrix(sn.sparse.spdiags([-ones, 2 * ones, -ones], [-1, 0, 1], 6, 6), LINE, device)
    assert sn.sparse.spdiags([1, 2], 1, 2, 2).toarray().tolist() == [[0, 2], [0, 0]]


def test_sparse_constructors_take_scipys_arguments(device):
    for call in (
        lambda sparse, a: sparse.kronsum(a, SQUARE),
        lambda sparse, a: sparse.kronsum(SQUARE * 1j, a, "csr"),
        lambda sparse, a: sparse.block_diag([a[:2], SQUARE, LINE[:0], a.T], "csr"),
        lambda sparse, a: sparse.kron(a, a, format="csr"),
        lambda sparse, a: sparse.vstack([a, a], "csr"),
        lambda sparse, a: sparse.hstack([a, a], "csr"),
        lambda sparse, a: sparse.tril(a, -1, "csr"),
        lambda sparse, a: sparse.triu(a, 1, "csr"),
        lambda sparse, a: sparse.diags(a.diagonal(), 1, (6, 7), "csr", "float32"),
    ):
        ours = call(sn.sparse, sn.csr(LINE, device=device))
        assert_matrix(ours, call(scipy.sparse, LINE), device)
    ours = sn.sparse.identity(3, "float32", "csr", device=device)
    assert_matrix(ours, scipy.sparse.identity(3, "float32", "csr"), device)
    assert sn.sparse.issparse(ours) and sn.sparse.issparse(LINE) and not sn.sparse.issparse(SQUARE)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: sn.kron(LINE, SQUARE), TypeError, "sparse.kron"),
        (lambda: sn.inner(SQUARE, [1]), ValueError, "last axes"),
        (lambda: sn.vdot(SQUARE, [1]), ValueError, "4 and 1 elements"),
        (lambda: sn.mgrid[1:], TypeError, "slice with a stop"),
        (lambda: sn.ogrid[:2, 3], TypeError, "slice with a stop"),
        (lambda: sn.ix_(SQUARE), ValueError, "must be a vector"),
        (lambda: sn.sparse.eye(2, format="csc"), ValueError, "always CSR"),
        (lambda: sn.sparse.kronsum(LINE[:2], LINE), ValueError, "must be square"),
        (lambda: sn.sparse.block_diag([]), ValueError, "at least one"),
        (lambda: sn.sparse.spdiags(SQUARE, 0), ValueError, "a row for each"),
        (lambda: sn.sparse.spdiags(SQUARE, [0, 1], 2), TypeError, "both m and n"),
        (lambda: sn.sparse.spdiags(SQUARE, [0, 0]), ValueError, "given twice"),
    ],
)
def test_constructors_name_what_is_wrong(call, error, text):
    with pytest.raises(error, match=text):
        call()


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: sn.eigsh(LINE, 2, which="SM"), ValueError, "'SA' gives the same"),
        (lambda: sn.eigsh(LINE, np.ones((6, 2))), TypeError, "first guesses as x0"),
        # In these places SciPy has sigma and atol.
        (lambda: sn.eigsh(LINE, 2, None, 0.0), TypeError, "which"),
        (lambda: sn.lstsq(LINE, np.ones(6), 0, 1e-6), ValueError, "x0"),
        (
            lambda: sn.Solver(LINE, preconditioner="multigrid", block_size=3),
            ValueError,
            "Multigrid with a block_size of 3",
        ),
        (lambda: sn.abs(sn.csr(LINE)), TypeError, "own methods"),
        (lambda: sn.sum(LINE), TypeError, "toarray"),
        (lambda: sn.vector_norm(sn.solve(LINE, np.ones(6))), TypeError, "is its x"),
        (lambda: sn.csr(([1, 2, 3], [0, 1, 2])), ValueError, r"\(data, \(row, col\)\)"),
        (lambda: sn.csr(LINE).tocsr(), AttributeError, "leave the call out"),
        (lambda: sn.sparse.csr_matrix, AttributeError, "element-wise"),
        (lambda: sn.random.default_rng(0).shuffle(SQUARE.copy(), 2), ValueError, "no axis 2"),
    ],
)
def test_habits_from_scipy_are_answered_with_what_to_do(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_an_array_can_be_a_seed():
    assert_same(sn.random.default_rng(sn.array(5)).random(3), sn.random.default_rng(5).random(3))


def test_pad_takes_arrays_as_widths_and_nothing_twice():
    for widths in ([1, 2], 1, [[1, 2], [0, 3]]):
        assert_same(sn.pad(SQUARE, sn.array(widths)), np.pad(SQUARE, widths))
    with pytest.raises(TypeError, match="mode is given twice"):
        sn.pad(SQUARE, 1, "edge", mode="wrap")
    with pytest.raises(TypeError, match="value is given twice"):
        sn.pad(SQUARE, 1, value=1, constant_values=2)


def test_a_fused_function_may_round_and_divide_its_numbers():
    scale = sn.fuse(lambda x, k: x * (divmod(7, k)[0] + math.trunc(k)))
    for k, factor in [(2, 5), (3.5, 5.0), (7, 8)]:
        assert_same(scale(SQUARE, k), SQUARE * factor)


def test_blocks_and_shapes_may_be_any_sequence():
    assert_same(sn.sparse.block_diag([1.0, (2, 3)]).to_dense(), [[1.0, 0, 0], [0, 2, 3]])
    assert sn.sparse.spdiags(np.ones((1, 4)), [0], np.array([3, 4])).shape == (3, 4)
    with pytest.raises(ValueError, match="indices: a length is negative"):
        sn.indices((2, -1))
