"""Scans, sorts, searches, sets and compactions, against NumPy."""

import numpy as np
import pytest
from helpers import TYPES, assert_same, for_all, is_simulated
from hypothesis import strategies as st

import sennit as sn

NAN, INF = np.nan, np.inf
REAL_TYPES = [name for name in TYPES if "complex" not in name]
# Around the sizes of a network, a group's rows, a batch and a tile.
LENGTHS = [1, 2, 3, 7, 17, 18, 64, 65, 257, 1000, 4352, 4353, 8193, 20011, 70001]


def sampled(device, names, few):
    """A simulated GPU compiles slowly, so it gets few types."""
    return few if is_simulated(device) else names


def values(shape, dtype, seed, spread="bits"):
    """Any bit patterns, or few distinct numbers, or those with zeros and NaNs of both signs."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        parts = values((*shape, 2), f"float{4 * dtype.itemsize}", seed, spread)
        return parts.view(dtype)[..., 0]
    if spread == "bits" and dtype.kind != "b":
        size = int(np.prod(shape)) * dtype.itemsize
        return rng.integers(0, 256, size, np.uint8).view(dtype).reshape(shape)
    if spread == "special" and dtype.kind not in "biu":
        return rng.choice([0.0, -0.0, NAN, -NAN, 1, -2, 3, 448], shape).astype(dtype)
    few = rng.integers(-3, 4, shape)
    return (np.sort(few, None).reshape(shape) if spread == "sorted" else few).astype(dtype)


def comparable(x):
    """NumPy's own types, since ml_dtypes' sorts do not order NaNs."""
    with np.errstate(invalid="ignore"):
        return x.astype(np.float32) if x.dtype.kind not in "biuc" and x.itemsize < 4 else x


def stable_order(x, axis=-1, descending=False):
    x = comparable(x)
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


@st.composite
def arrays(draw, device, names=TYPES, spreads=("bits", "few", "special", "sorted")):
    """An array, and an axis of it that may be long."""
    names = sampled(device, names, ["float32"])
    others = draw(st.lists(st.sampled_from([1, 2, 3, 19, 40]), max_size=2))
    lengths = sampled(device, LENGTHS, [18, 1000, 4353, 20011])
    length = draw(st.sampled_from([n for n in lengths if n * np.prod(others) < 150_000]))
    axis = draw(st.integers(len(others) if is_simulated(device) else 0, len(others)))
    shape = (*others[:axis], length, *others[axis:])
    dtype, spread = draw(st.sampled_from(names)), draw(st.sampled_from(spreads))
    return values(shape, dtype, draw(st.integers(0, 999)), spread), axis


def test_sorts_are_stable_and_keep_every_bit(device):
    def check(case, descending):
        x, axis = case
        order = stable_order(x, axis, descending)
        ours = sn.asarray(x, device=device)
        assert_same(sn.argsort(ours, axis, descending=descending).to("cpu"), order)
        assert_same(
            sn.sort(ours, axis, descending=descending).to("cpu"), np.take_along_axis(x, order, axis)
        )

    for_all(device, arrays(device), st.booleans())(check)


def test_top_k_is_the_start_of_a_stable_sort(device):
    def check(case, fraction, mode):
        x, axis = case
        k = int(x.shape[axis] ** fraction)
        order = np.take(stable_order(x, axis, mode == "largest"), range(k), axis)
        result = sn.top_k(sn.asarray(x, device=device), k, axis, mode)
        assert_same(result.indices.to("cpu"), order)
        assert_same(result.values.to("cpu"), np.take_along_axis(x, order, axis))

    modes = st.sampled_from(["largest", "smallest"])
    for_all(device, arrays(device), st.floats(0, 1), modes)(check)
    for spread in ("bits", "special", "sorted"):
        check((values((2, 150_001), "float32", 1, spread), 1), 0.3, "smallest")


def test_scans_of_small_integers_are_exact(device):
    def check(case, include_initial):
        x, axis = case
        ours = sn.cumulative_sum(
            sn.asarray(x, device=device), axis, include_initial=include_initial
        )
        expected = np.cumulative_sum(comparable(x), axis=axis, include_initial=include_initial)
        if comparable(x).dtype != x.dtype:
            expected = sn.astype(expected, x.dtype).numpy()
        np.testing.assert_array_equal(ours.to("cpu").numpy(), expected, strict=True)

    for_all(device, arrays(device, TYPES, ["few"]), st.booleans())(check)


@pytest.mark.parametrize("shape", [(40_000,), (300, 70), (20_000, 3)])
def test_products(device, shape):
    rng = np.random.default_rng(0)
    for dtype in sampled(device, ["float32", "float64", "complex64", "complex128"], ["float64"]):
        x = np.exp(rng.normal(0, 0.01, shape) * (1 + 1j if "complex" in dtype else 1)).astype(dtype)
        ours = sn.cumprod(sn.asarray(x, device=device), 0).to("cpu").numpy()
        np.testing.assert_allclose(ours, np.cumprod(x, 0), rtol=1e4 * np.finfo(dtype).eps)
    if is_simulated(device):
        return
    odd = values(shape, "int64", 0) | 1
    assert_same(sn.cumprod(sn.asarray(odd, device=device), 0).to("cpu"), np.cumprod(odd, 0))


def test_a_product_overflows_only_if_the_whole_does(device):
    x = np.tile([2.0**-1000, 2.0**1000, 2.0**1000, 2.0**-1000], 9000)[:-1]
    for terms in (x, np.r_[1, x], np.r_[0, np.full(40_000, 1e300)]):
        assert_same(sn.cumprod(sn.asarray(terms, device=device)).to("cpu"), np.cumprod(terms))


def test_a_narrow_scan_does_not_stall(device):
    assert float(sn.cumulative_sum(sn.full(6000, 0.5, "float16", device))[-1]) == 3000


@pytest.mark.parametrize("shape", [(1_000_000,), (100_000, 7)])
def test_a_sum_never_falls_and_ignores_zeros(device, shape):
    rng = np.random.default_rng(0)
    x = rng.random(shape, np.float32) * (rng.random(shape) < 0.5)
    ours = sn.asarray(x, device=device)
    sums = sn.cumulative_sum(ours, 0).to("cpu").numpy()
    steps = np.diff(sums, axis=0)
    assert steps.min() == 0 and not steps[x[1:] == 0].any()
    np.testing.assert_allclose(sums, np.cumsum(x, 0, np.float64), rtol=1e-5)
    assert_same(sn.cumulative_sum(ours, 0).to("cpu"), sums)


def test_scans_of_views_and_into_other_types():
    x = values((5, 6, 7), "int32", 0)
    for view in (x.T, x[::-1, 1:], x.transpose(1, 0, 2), x[:0]):
        for axis in (None, 0, 1, -1):
            assert_same(sn.cumsum(view, axis), np.cumsum(view, axis))
    assert_same(sn.cumsum(x, 1, "int8"), np.cumsum(x, 1, np.int8))
    assert_same(sn.cumsum(np.array([0.7, 1.7]), dtype="int64"), np.array([0, 1]))
    assert_same(sn.cumulative_prod(np.zeros(0), include_initial=True), np.ones(1))


def test_sets(device):
    def check(case, equal_nan):
        x = case[0]
        if x.dtype.kind == "c":
            # NumPy picks no particular one of the complex NaNs.
            x = np.where(np.isnan(x), x.dtype.type(NAN), x)
        ours = sn.asarray(x, device=device)
        _, first, inverse, counts = np.unique(comparable(x), True, True, True, equal_nan=equal_nan)
        distinct = x.ravel()[first]
        result = sn.unique(ours, True, True, True) if equal_nan else sn.unique_all(ours)
        for part, expected in zip(result, (distinct, first, inverse, counts), strict=True):
            assert_same(part.to("cpu"), expected)
        result = sn.unique(ours, return_counts=True) if equal_nan else sn.unique_counts(ours)
        for part, expected in zip(result, (distinct, counts), strict=True):
            assert_same(part.to("cpu"), expected)

    for_all(device, arrays(device), st.booleans())(check)


@pytest.mark.parametrize("shape", [(200, 2), (3, 50, 2), (0, 2)])
def test_unique_slices(shape):
    x = values(shape, "int64", 0, "few")
    for axis in range(x.ndim if x.size else 1):
        expected = np.unique(x, True, True, True, axis)
        for part, each in zip(sn.unique(x, True, True, True, axis), expected, strict=True):
            assert_same(part, each)


def test_searches(device):
    def check(case, side):
        x = case[0]
        pool = x.ravel()[::3][:5000]
        ordered = pool[stable_order(pool)]
        ours = sn.asarray(x, device=device)
        found = sn.searchsorted(sn.asarray(ordered, device=device), ours, side)
        assert_same(found.to("cpu"), np.searchsorted(comparable(ordered), comparable(x), side))
        inside = sn.isin(ours, sn.asarray(pool, device=device), invert=side == "left")
        assert_same(inside.to("cpu"), np.isin(comparable(x), comparable(pool)) ^ (side == "left"))

    sides = st.sampled_from(["left", "right"])
    for_all(device, arrays(device, REAL_TYPES), sides)(check)


def test_searches_with_numbers_and_mixed_types():
    x = np.array([3, 1, 2], np.uint8)
    assert sn.searchsorted(x, [2.5, 0], sorter=[1, 2, 0]).numpy().tolist() == [2, 0]
    assert [int(sn.searchsorted(np.sort(x), v)) for v in (-1, 2, 2.5, 300)] == [0, 1, 2, 3]
    assert [bool(sn.isin(v, x)) for v in (3, 259, -253)] == [True, False, False]
    assert sn.isin(x, 1).numpy().tolist() == [False, True, False]
    assert sn.isin(x, []).numpy().tolist() == [False] * 3
    large = np.array([2**63 - 1, 2**63 - 2, 2**64 - 1], np.uint64)
    assert sn.isin(large, np.array([2**63 - 1, -1])).numpy().tolist() == [True, False, False]
    assert sn.isin(np.array([1j, 1, NAN]), [1j, NAN]).numpy().tolist() == [True, False, False]


def test_compactions(device):
    def check(case, density, start):
        x, axis = case
        mask = np.random.default_rng(0).random(x.shape) < density
        ours, our_mask = (sn.asarray(each, device=device) for each in (x, mask))
        assert_same(sn.extract(our_mask, ours).to("cpu"), x[mask])
        for part, expected in zip(sn.nonzero(our_mask), np.nonzero(mask), strict=True):
            assert_same(part.to("cpu"), expected)
        flat = comparable(x).ravel()[start:]
        assert_same(sn.flatnonzero(ours.reshape(-1)[start:]).to("cpu"), np.flatnonzero(flat))
        if not is_simulated(device):
            counts = sn.count_nonzero(ours, axis).to("cpu")
            with np.errstate(invalid="ignore"):  # NumPy warns of signalling NaNs
                assert_same(counts, np.count_nonzero(comparable(x) != 0, axis))

    densities = st.sampled_from([0, 0.01, 0.5, 1])
    for_all(device, arrays(device), densities, st.integers(0, 1))(check)


def test_repeat_compress_and_median(device):
    x = values((6, 5), "float32", 0, "few")
    ours = sn.asarray(x, device=device)
    for repeats, axis in [(2, None), (0, 1), ([3], 0), ([0, 2, 0, 1, 9], -1)]:
        assert_same(sn.repeat(ours, repeats, axis).to("cpu"), np.repeat(x, repeats, axis))
    assert_same(sn.compress([1, 0, 0, 1, 1], ours, 1).to("cpu"), x[:, [0, 3, 4]])
    x[2, 3] = NAN
    for axis in (None, 0, 1, (1, 0)):
        middle = sn.median(sn.asarray(x, device=device), axis, keepdims=axis == 0)
        np.testing.assert_array_equal(
            middle.to("cpu").numpy(), np.median(x, axis, keepdims=axis == 0), strict=True
        )


def test_medians_at_the_limits():
    assert float(sn.median(np.array([1, 2], np.int8))) == 1.5
    for value in (1.7e308, 5e-324, INF):
        assert float(sn.median(np.array([value, value]))) == value


def test_nans_and_zeros_have_one_order(device):
    def array(elements, dtype="float32"):
        return sn.asarray(np.array(elements, dtype), device=device)

    def check(actual, expected):
        np.testing.assert_array_equal(actual.to("cpu").numpy(), expected)

    check(sn.argsort(array([2, -NAN, 0, -INF, NAN, -0.0, INF])), [3, 2, 5, 0, 6, 1, 4])
    check(sn.top_k(array([INF, NAN, 5, -1, INF]), 2).values, [NAN, INF])
    check(sn.top_k(array([INF, NAN, 5, -1, INF]), 2, mode="smallest").values, [-1, 5])
    distinct = sn.unique_counts(array([3, NAN, -1, 3, NAN], "float16"))
    check(distinct.values, [-1, 3, NAN, NAN])
    check(distinct.counts, [1, 2, 1, 1])
    for side, places in (("left", [1, 3, 3]), ("right", [3, 3, 4])):
        check(sn.searchsorted(array([1, 2, 2, NAN]), array([2, INF, NAN]), side=side), places)


def test_empty_arrays(device):
    x = sn.zeros((0, 3), "float32", device)
    assert sn.sort(x, 0).shape == sn.argsort(x).shape == sn.cumsum(x, 1).shape == (0, 3)
    assert [part.shape for part in sn.unique_all(x)] == [(0,), (0,), (0, 3), (0,)]
    assert [part.shape for part in (*sn.nonzero(x), *sn.top_k(x, 2))] == [(0,)] * 2 + [(0, 2)] * 2
    assert sn.searchsorted(x[:, 0], [1.0]).to("cpu").numpy().tolist() == [0]
    assert sn.repeat(x, [], 0).shape == (0, 3)


X = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: sn.cumulative_sum(X), ValueError, "an axis must be given"),
        (lambda: sn.cumsum(X, dtype="bool"), TypeError, "not bool"),
        (lambda: sn.cumsum(X * 1j, dtype="float32"), TypeError, "complex"),
        (lambda: sn.sort(X, 2), ValueError, "axis 2"),
        (lambda: sn.sort(X, kind="bogo"), ValueError, "kind"),
        (lambda: sn.top_k(X, 4), ValueError, "k is 4"),
        (lambda: sn.top_k(X, 1, mode="most"), ValueError, "mode"),
        (lambda: sn.searchsorted(X, 1), ValueError, "must be a vector"),
        (lambda: sn.searchsorted(X[0], 1, sorter=[0, 1]), ValueError, "sorter"),
        (lambda: sn.searchsorted(X[0], 1, sorter=[0, 1, 3]), IndexError, "index 3"),
        (lambda: sn.isin(1, 2), TypeError, "must be an array"),
        (lambda: sn.nonzero(X[0, 0]), ValueError, "without axes"),
        (lambda: sn.extract([True, False], X[0]), IndexError, "condition has shape"),
        (lambda: sn.compress([True, False], X, 1), IndexError, "length 3"),
        (lambda: sn.repeat(X, -1), ValueError, "negative"),
        (lambda: sn.repeat(X, [1, -1], 0), ValueError, "negative"),
        (lambda: sn.repeat(X, [2**63 - 1] * 2, 0), ValueError, "2\\^56"),
        (lambda: sn.repeat(X, [1.0, 2.0], 0), TypeError, "integers"),
        (lambda: sn.repeat(X, [1, 2], 1), ValueError, "length 3"),
        (lambda: sn.median(X, (0, 0)), ValueError, "repeated"),
    ],
)
def test_refusals(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_count_nonzero_fuses():
    assert int(sn.fuse(lambda x: sn.count_nonzero(x > 0) + 1)(X)) == 7


def test_more_than_two_to_the_32_elements(cuda):
    if sn.device(cuda).memory < 64 * 2**30:
        pytest.skip("this needs 64 GiB")
    size = 2**32 + 5
    x = sn.zeros(size, "uint8", cuda)
    x[7], x[size - 2] = 200, 9
    assert sn.flatnonzero(x).to("cpu").numpy().tolist() == [7, size - 2]
    assert sn.cumsum(x, dtype="uint8")[-3:].to("cpu").numpy().tolist() == [200, 209, 209]
    assert sn.sort(x)[-3:].to("cpu").numpy().tolist() == [0, 9, 200]
    assert sn.top_k(x, 3).indices.to("cpu").numpy().tolist() == [7, size - 2, 0]
    assert sn.argsort(x)[-3:].to("cpu").numpy().tolist() == [size - 1, size - 2, 7]
