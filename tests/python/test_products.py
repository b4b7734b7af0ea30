"""Dense products against NumPy."""

import numpy as np
import pytest
from helpers import TYPES, assert_same, for_all, is_simulated, run_python
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import sennit as sn


def numbers(shape, dtype, seed=0):
    """Small whole numbers, whose sums are exact in any order."""
    rng = np.random.default_rng(seed)
    values = rng.integers(0 if np.dtype(dtype).kind in "ub" else -2, 3, (2, *shape))
    return np.asarray(values[0] + 1j * values[1] if "complex" in dtype else values[0]).astype(dtype)


def exact_product(a, b):
    """NumPy's, rounded once to the promoted type."""
    dtype = (sn.zeros(1, a.dtype, "cpu") * sn.zeros(1, b.dtype, "cpu")).dtype
    wide = "complex128" if "complex" in dtype else "float64"
    product = np.asarray(a.astype(wide) @ b.astype(wide)) + 0
    return sn.copy(product.astype("int64") if "int" in dtype else product, dtype=dtype).numpy()


def assert_equal(actual, expected):
    """A BLAS may give either zero."""
    assert_same(actual + False if actual.dtype != "bool" else actual, expected)


def laid_out(host, layout, device):
    """The same values, row-major, column-major, reversed, or with gaps between the rows."""
    array = sn.asarray(host, device=device)
    if layout == "F" and host.ndim >= 2:
        return sn.copy(array.mT).mT
    if layout == "reversed":
        return sn.flip(sn.copy(sn.flip(array)))
    if layout == "gaps":
        return sn.pad(array, 1)[(slice(1, -1),) * host.ndim]
    return array


layouts = st.sampled_from(["C", "C", "F", "reversed", "gaps"])


def test_matmul_broadcasts_and_promotes_as_numpy_does(device):
    shapes = mutually_broadcastable_shapes(signature=np.matmul.signature, min_side=0, max_side=5)
    types = st.sampled_from(TYPES)

    def check(shape, a_type, b_type, a_layout, b_layout):
        a, b = numbers(shape.input_shapes[0], a_type), numbers(shape.input_shapes[1], b_type, 1)
        product = laid_out(a, a_layout, device) @ laid_out(b, b_layout, device)
        assert_equal(product, exact_product(a, b))

    for_all(device, shapes, types, types, layouts, layouts)(check)


def test_matmul_at_every_kind_of_size(device):
    lengths = st.sampled_from([1, 2, 3, 4, 8, 13, 16, 17, 64, 100, 259, 1024, 5001, 70_000])
    sizes = st.tuples(st.sampled_from([(), (), (3,), (2, 5)]), lengths, lengths, lengths).filter(
        lambda size: np.prod(size[0]) * np.prod(size[1:]) < 3e6
    )

    def check(size, dtype, a_layout, b_layout):
        batch, m, k, n = size
        a, b = numbers((*batch, m, k), dtype), numbers((*batch[-1:], k, n), dtype, 1)
        product = laid_out(a, a_layout, device) @ laid_out(b, b_layout, device)
        assert_equal(product, exact_product(a, b))

    for_all(device, sizes, st.sampled_from(TYPES), layouts, layouts)(check)


def test_matmul_scales_and_adds_into_any_view(device):
    sizes = st.sampled_from([(3, 2, 3), (300, 40, 2), (2, 9000, 3), (40, 30, 50), (1, 200, 90)])
    types = st.sampled_from(["int32", "float16", "float32", "float64", "complex64"])

    def check(size, dtype, layout, alpha, beta):
        m, k, n = size
        a, b, old = numbers((m, k), dtype), numbers((k, n), dtype, 1), numbers((m, n), dtype, 2)
        out = laid_out(old.copy(), layout, device)
        if beta == 0 and dtype != "int32":
            out[...] = float("nan")
        operands = sn.asarray(a, device=device), sn.asarray(b, device=device)
        assert sn.matmul(*operands, out, alpha=alpha, beta=beta) is out
        assert_equal(out, alpha * exact_product(a, b) + beta * old + 0)

    for_all(device, sizes, types, layouts, st.sampled_from([1, -2]), st.sampled_from([0, 1, 3]))(
        check
    )


def test_sums_are_wider_than_narrow_operands(device):
    ones = sn.ones(5000, "float16", device)
    assert (ones @ ones).item() == 5000
    wide = sn.matmul(ones[:4099], ones[:4099], sn.empty((), "float32", device))
    assert wide.item() == 4099
    truths = sn.ones(256, "bool", device)
    assert (truths @ truths).item() is True
    large = sn.full((1, 2), 2**62 + 1, "int64", device)
    assert (large @ [[1], [2]]).item() == 3 * (2**62 + 1) - 2**64


def test_large_float32_products_keep_all_their_bits(device):
    side = 64 if is_simulated(device) else 512
    a = np.random.default_rng(0).normal(size=(side, side + 8)).astype("float32")
    x = sn.asarray(a, device=device)
    expected = a.astype("float64") @ a.T.astype("float64")
    # TF32 would be a hundred times further off.
    assert np.abs((x @ x.T).numpy() - expected).max() < 2e-6 * side
    assert_same(x @ x.T, (x @ x.T).numpy())


def test_matmul_reads_its_operands_before_it_writes(device):
    host = numbers((5, 5), "float32")
    a = same = sn.asarray(host.copy(), device=device)
    a @= a
    assert a is same
    assert_equal(a, host @ host + 0)


def test_other_libraries_and_sparse_matrices_meet_dense_ones():
    host = numbers((3, 3), "float64")
    a = sn.asarray(host)
    for product in (host @ a, a @ host, a @ sn.csr(host), host.tolist() @ a, sn.dot(sn.csr(a), a)):
        np.testing.assert_array_equal(product, host @ host)


def test_an_unaligned_operand_and_output():
    def unaligned(values):
        array = np.zeros(values.nbytes + 1, "uint8")[1:].view(values.dtype).reshape(values.shape)
        array[...] = values
        return array

    host = numbers((20, 20), "float64")
    out = sn.matmul(unaligned(host), host, unaligned(host), beta=1)
    np.testing.assert_array_equal(out, host @ host + host)


@pytest.mark.parametrize("axes", [0, 1, 2, ([0, 2], [1, 0]), (-1, 1), ([], [])])
def test_tensordot(axes):
    a, b = numbers((3, 3, 3), "int32"), numbers((3, 3, 2), "float32", 1)
    assert_equal(sn.tensordot(a, b, axes=axes), np.tensordot(a, b, axes) + 0)


def test_dot_and_outer(device):
    for first, second in [((), (2,)), ((3,), (3,)), ((2, 3), (3,)), ((2, 4, 3), (5, 3, 2))]:
        a, b = numbers(first, "int64"), numbers(second, "int64", 1)
        x, y = sn.asarray(a, device=device), sn.asarray(b, device=device)
        assert_same(sn.dot(x, y), np.dot(a, b))
        assert_same(sn.outer(x, y), np.outer(a, b))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "3 columns meet 2 rows", lambda a: a @ a),
        (ValueError, "each needs an axis", lambda a: a @ 2),
        (ValueError, "do not broadcast", lambda a: sn.stack([a] * 2) @ sn.stack([a.T] * 3)),
        (ValueError, r"shape \(2, 2\), but the output has", lambda a: sn.matmul(a, a.T, a)),
        (ValueError, "so it needs one", lambda a: sn.matmul(a, a.T, beta=1)),
        (TypeError, "take real or imag", lambda a: sn.matmul(a, a.T, a[:, :2], alpha=1j)),
        (TypeError, "cannot take", lambda a: sn.astype(a, "int8").__imatmul__(a.T @ a)),
        (ValueError, "do not match", lambda a: sn.tensordot(a, a, axes=1)),
        (ValueError, "is repeated", lambda a: sn.tensordot(a, a, axes=([0, 0], [0, 1]))),
        (ValueError, "cannot be negative", lambda a: sn.tensordot(a, a, axes=-1)),
    ],
)
def test_bad_products_are_refused(error, message, call):
    with pytest.raises(error, match=message):
        call(sn.ones((2, 3), device="cpu"))


@pytest.mark.parametrize(("setting", "uses_blas"), [("", True), ("none", False)])
def test_the_cpu_uses_numpys_blas_unless_told_otherwise(setting, uses_blas):
    log = run_python(
        """
        import sennit as sn
        a = sn.ones((300, 300), "complex64", "cpu") * 1j
        assert sn.all(a @ a == -300) and sn.all(a.imag @ a.imag == 300)
        """,
        SENNIT_LOG=1,
        SENNIT_BLAS=setting,
    )
    assert ("using the BLAS of" in log and "numpy" in log) == uses_blas
