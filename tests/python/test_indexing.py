"""Indexing with arrays and masks, scatters and counting, against NumPy."""

import numpy as np
import pytest
from helpers import TYPES, assert_same, for_all, is_simulated, small_numbers
from hypothesis import strategies as st

import sennit as sn

INDEX_TYPES = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
UFUNCS = {"add": np.add, "min": np.minimum, "max": np.maximum}
seeds = st.integers(0, 2**32)


def on(device, *arrays):
    moved = [sn.asarray(array, device=device, copy=True) for array in arrays]
    return moved[0] if len(moved) == 1 else moved


def random_view(rng, host, device):
    """The same values on a device, in memory that is permuted, reversed or has gaps."""
    order = rng.permutation(host.ndim).tolist()
    steps = rng.choice([1, 1, 2, -1], host.ndim).tolist()
    memory = sn.zeros([host.shape[i] * abs(steps[i]) for i in order], host.dtype, device)
    view = memory.permute(np.argsort(order).tolist())[tuple(slice(None, None, s) for s in steps)]
    return sn.copy(host, view)


def random_indices(rng, length, shape, dtype=None):
    dtype = np.dtype(dtype or rng.choice(INDEX_TYPES))
    limit = min(length, np.iinfo(dtype).max)
    return rng.integers(-limit if dtype.kind == "i" else 0, limit, shape).astype(dtype)


def random_key(rng, shape):
    """A key with at least one array, whose arrays broadcast together."""
    count = int(rng.integers(0, 5))
    has_mask = rng.random() < 0.4
    key, axis = [], 0
    while axis < len(shape):
        kind = rng.choice(["array", "array", "mask", "slice", "integer", "new"])
        length = shape[axis]
        if kind == "mask" and has_mask:
            covered = shape[axis : axis + int(rng.integers(0, 3))]
            size = int(np.prod(covered))
            key.append(rng.permutation(np.arange(size) < (count if count <= size else 1)))
            key[-1] = key[-1].reshape(covered)
            axis += len(covered) - 1
        elif kind == "array" and length > 0:
            key.append(random_indices(rng, length, [(count,), (2, 1), (1,)][rng.integers(3)]))
        elif kind == "integer" and length > 0:
            key.append(int(rng.integers(-length, length)))
        elif kind == "new":
            key.append(None)
            axis -= 1
        else:
            key.append(slice(int(rng.integers(-2, 2)), None, int(rng.choice([1, 2, -1]))))
        axis += 1
    slices = [i for i, item in enumerate(key) if isinstance(item, slice)]
    if slices and rng.random() < 0.4:
        key[rng.choice(slices)] = ...
    elif rng.random() < 0.3:
        key = key[: rng.integers(len(key) + 1)]
    return tuple(key) if any(isinstance(item, np.ndarray) for item in key) else (*key, True)


def test_keys_read_and_write_as_numpys_do(device):
    def check(seed):
        rng = np.random.default_rng(seed)
        shape = tuple(rng.choice([0, 1, 2, 3, 4, 5, 5, 40], rng.integers(0, 5)).tolist())
        expected = np.asarray(small_numbers(shape, rng.choice(TYPES), seed))
        x = random_view(rng, expected, device)
        key = random_key(rng, shape)
        ours = tuple(
            on(device, item) if isinstance(item, np.ndarray) and rng.random() < 0.7 else item
            for item in key
        )
        try:
            selected = expected[key]
        except IndexError:
            with pytest.raises(IndexError):
                x[ours]
            return
        assert_same(x[ours], selected)
        value_shape = [n if rng.random() < 0.7 else 1 for n in selected.shape]
        values = small_numbers(value_shape[rng.integers(2) :], expected.dtype, seed + 1)
        x[ours] = on(device, values)
        # The order in which NumPy writes equal indices is not promised, so this spells it out.
        places = np.arange(expected.size).reshape(shape)[key]
        written = np.broadcast_to(values, places.shape)
        for place, value in zip(places.flat, written.flat, strict=True):
            expected.flat[place] = value
        assert_same(x, expected)

    for_all(device, seeds)(check)
    if device == "cpu":
        for seed in range(2000):
            check(seed)


def skewed_indices(rng, length, count):
    kind = rng.choice(["uniform", "sorted", "skewed", "one"])
    if kind == "skewed":
        return rng.zipf(1.3, count) % length
    indices = np.full(count, length // 2) if kind == "one" else rng.integers(-length, length, count)
    return np.sort(indices) if kind == "sorted" else indices


def test_take_and_put_at_every_size(device):
    def check(seed):
        rng = np.random.default_rng(seed)
        length, count = rng.choice([1, 7, 300, 9000, 150_000], 2).tolist()
        others = [[], [], [3], [8], [2, 5]][rng.integers(5 if max(length, count) < 10**5 else 3)]
        axis = int(rng.integers(len(others) + 1))
        dtype = str(rng.choice(TYPES))
        host = small_numbers([*others[:axis], length, *others[axis:]], dtype, seed)
        x = random_view(rng, host, device) if rng.random() < 0.3 else on(device, host)
        indices = skewed_indices(rng, length, count).astype(rng.choice(["int32", "int64"]))
        taken = np.take(host, indices, axis)
        assert_same(sn.take(x, on(device, indices), axis=axis), taken)

        reduce = rng.choice([None, "add", "add"] + ([] if "complex" in dtype else ["min", "max"]))
        values = small_numbers(taken.shape if rng.random() < 0.8 else (), dtype, seed + 1)
        mode = str(rng.choice(["raise", "clip", "drop"]))
        sn.put(x, on(device, indices), on(device, values), axis=axis, mode=mode, reduce=reduce)
        key = (slice(None),) * axis + (indices,)
        exact = "complex128" if "complex" in dtype else "int64"
        expected = host.astype(exact)
        if reduce is None:
            expected[key] = values.astype(exact)
        else:
            UFUNCS[reduce].at(expected, key, values.astype(exact))
        assert_same(x, sn.copy(expected, dtype=dtype))

    for_all(device, seeds)(check)


def test_take_along_axis(device):
    def check(seed):
        rng = np.random.default_rng(seed)
        shape = rng.choice([1, 2, 5, 70], rng.integers(1, 4))
        axis = int(rng.integers(-len(shape), len(shape)))
        host = small_numbers(shape, rng.choice(TYPES), seed)
        wanted = [rng.choice([1, n if n > 1 else 3]) for n in shape]
        wanted[axis] = rng.choice([0, 4, 90])
        indices = random_indices(rng, shape[axis], wanted)
        result = sn.take_along_axis(random_view(rng, host, device), on(device, indices), axis=axis)
        assert_same(result, np.take_along_axis(host, indices, axis))

    for_all(device, seeds)(check)


def test_indices_are_read_before_they_are_overwritten(device):
    a = on(device, [1, 2, 3, 4, 0])
    a[a] = [10, 20, 30, 40, 50]
    assert a.tolist() == [50, 10, 20, 30, 40]
    a[[4, 3, 2, 1, 0]] = a
    assert a.tolist() == [40, 30, 20, 10, 50]
    b = on(device, [2, 0, 1])
    assert sn.take(b, b, b).tolist() == [1, 2, 0]


def test_slices_after_a_mask(device):
    x, mask = on(device, np.arange(24).reshape(2, 2, 2, 3), [[False, True], [True, False]])
    assert x[mask, :, :1].tolist() == [[[6], [9]], [[12], [15]]]


def test_narrow_indices_do_not_narrow_positions(device):
    values = np.arange(10_000)
    x = sn.zeros(3, "int64", device)
    sn.put(x, *on(device, (values % 3).astype("int16"), values), reduce="add")
    assert x.tolist() == [16668333, 16661667, 16665000]


@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_one_busy_bin(device, dtype):
    count = 10**5 if is_simulated(device) else 10**7
    x = sn.zeros(100_000, dtype, device)
    sn.put(x, sn.full(count, 7, "int32", device), sn.ones(count, dtype, device), reduce="add")
    assert x[7].item() == sn.sum(x).item() == count


def test_bincount_of_nothing(device):
    assert_same(sn.bincount(sn.empty(0, "int32", device), minlength=3), np.zeros(3, "int64"))
    assert sn.bincount([]).shape == (0,)


def test_everyday_keys(device):
    x = on(device, np.arange(6))
    x[x > 3] = 0
    x[[0, 0, 1]] += 10
    x[np.array([False, False, True, True, False, False])] = [7, 8]
    assert x.tolist() == [10, 11, 7, 8, 0, 0]
    assert x[[]].shape == (0,)
    assert x[range(2)].tolist() == [10, 11]
    assert x[True].shape == (1, 6)
    assert x[np.int64(1)].shape == ()


def test_a_mask_leaves_the_other_bits_alone(device):
    bits = np.array([0x7D01, 0x8000, 0xFFFF], "uint16")
    x = on(device, bits).view("float16")
    x[[False, True, False]] = 1
    assert x.view("uint16").tolist() == [0x7D01, 0x3C00, 0xFFFF]


def test_modes_with_a_reduction(device):
    indices = on(device, np.array([0, 2**63, 5, 1, 1], "uint64"))
    for dtype in ("int64", "float32"):
        for mode, expected in (("drop", [1, 2, 0]), ("clip", [1, 2, 2])):
            x = sn.zeros(3, dtype, device)
            sn.put(x, indices, 1, 0, mode, reduce="add")
            assert x.tolist() == expected


def test_a_nan_wins_min_and_max(device):
    for reduce, last in (("min", -1), ("max", 5)):
        x = on(device, [np.nan, 1, 2])
        sn.put(x, [0, 1, 1, 2, 2], [3, np.nan, 4, 5, -1], reduce=reduce)
        np.testing.assert_array_equal(x.numpy(), [np.nan, np.nan, last])


def test_narrow_sums_do_not_stall(device):
    for length in (1, 200_000):
        x = sn.zeros(length, "float16", device)
        sn.put(x, sn.zeros(6000, "int32", device), 0.5, reduce="add")
        assert x[0].item() == 3000


def test_float_sums_repeat_their_bits(device):
    rng = np.random.default_rng(0)
    indices, weights = rng.zipf(1.5, 200_000) % 1000, rng.normal(size=200_000)
    operands = on(device, indices, weights)
    first = sn.bincount(*operands)
    np.testing.assert_allclose(first.numpy(), np.bincount(indices, weights), atol=1e-9)
    assert_same(sn.bincount(*operands), first.numpy())


def test_bincount(device):
    def check(seed):
        rng = np.random.default_rng(seed)
        length, count = rng.choice([1, 7, 300, 9000, 150_000], 2).tolist()
        host = np.abs(skewed_indices(rng, length, count))
        dtype = rng.choice([*INDEX_TYPES, "bool"])
        host = (host if dtype == "bool" else host % min(np.iinfo(dtype).max, 2**31)).astype(dtype)
        weights = small_numbers(count, "float32", seed) if rng.random() < 0.3 else None
        expected = np.bincount(host.astype("int64"), weights, 5)
        assert_same(sn.bincount(random_view(rng, host, device), weights, 5), expected)

    for_all(device, seeds)(check)


def test_histogram(device):
    def check(seed):
        rng = np.random.default_rng(seed)
        # Tenths fall on edges, where rounding decides.
        host = rng.integers(-30, 90, rng.choice([0, 1, 4000])) / rng.choice([1, 10])
        host = host.astype(rng.choice(["float32", "float64", "int16"])).reshape(-1, 1)
        options = {"bins": [1, 10, 30, 1000, [-1, 0.3, 0.3, 2, 7]][rng.integers(5)]}
        if rng.random() < 0.5:
            options["range"] = (-0.7, 5.3)
        if rng.random() < 0.3:
            options["weights"] = small_numbers(host.shape, "float64", seed)
        counts, edges = sn.histogram(on(device, host), **options)
        expected_counts, expected_edges = np.histogram(host, **options)
        assert_same(edges, expected_edges)
        assert_same(counts, expected_counts)

    for_all(device, seeds)(check)
    host = np.array([0.5, np.nan, 1, np.inf, 3, 4])
    density, _ = sn.histogram(on(device, host), 4, (0, 4), density=True)
    assert_same(density, np.histogram(host, 4, (0, 4), density=True)[0])


@pytest.mark.parametrize(
    ("error", "message", "key", "values"),
    [
        (IndexError, r"mask of shape \(2,\) does not match axis 0", [True, False], 1),
        (IndexError, "index 3, at position 1, is outside axis 0 of length 3", [0, 3], 1),
        (IndexError, "index -5, at position 1, is outside axis 1", ([0, 1], [0, -5]), [1, 2]),
        (IndexError, "index 4, at position 0, is outside axis 1", ([0], [4]), 1),
        (IndexError, "do not broadcast together", ([0, 1], [0, 1, 2]), 1),
        (IndexError, "integers or bools, not float64", [0.0], 1),
        (IndexError, "3 indices for shape", ([0], 0, 0), 1),
        (IndexError, "only one ellipsis", (..., [0], ...), 1),
        (ValueError, "cannot broadcast values", [0, 1], [1, 2, 3]),
        (ValueError, "cannot broadcast values", [True, False, True], np.ones((3, 4))),
        (ValueError, "300 is outside the range of int8", [0], 300),
        (TypeError, "take real or imag", [0], 1j),
    ],
)
def test_a_bad_key_is_refused_before_anything_is_written(device, error, message, key, values):
    x = sn.zeros((3, 4), "int8", device)
    with pytest.raises(error, match=message):
        x[key] = values
    assert not x.numpy().any()
    if error is IndexError:
        with pytest.raises(error, match=message):
            x[key]


@pytest.mark.parametrize("reduce", [None, "add"])
@pytest.mark.parametrize(("dtype", "length"), [("int64", 3), ("int64", 10**5), ("float32", 3)])
def test_a_late_bad_index_leaves_the_array_as_it_was(device, dtype, length, reduce):
    x, values = sn.zeros(length, dtype, device), sn.ones(3000, dtype, device)
    indices = on(device, np.append(np.arange(2999) % 3, length))
    with pytest.raises(IndexError, match="at position 2999"):
        sn.put(x, indices, values, reduce=reduce)
    with pytest.raises(IndexError, match="at position 2999"):
        sn.take(x, indices, values)
    assert not x.numpy().any()
    assert values.numpy().all()


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "it has -2", lambda: sn.bincount([1, -2])),
        (ValueError, "too large", lambda: sn.bincount(np.array([2**63], "uint64"))),
        (TypeError, "must hold integers", lambda: sn.bincount([1.0])),
        (ValueError, "must be a vector", lambda: sn.bincount([[1]])),
        (ValueError, "weights have shape", lambda: sn.bincount([1, 2], [1.0])),
        (ValueError, "not finite", lambda: sn.histogram([1, np.nan])),
        (ValueError, "runs backwards", lambda: sn.histogram([1], range=(2, 1))),
        (ValueError, "must rise", lambda: sn.histogram([1], [2, 1])),
        (ValueError, "cannot tell 10 bins", lambda: sn.histogram([1, 1 + 2e-16])),
        (ValueError, "from 1 to", lambda: sn.histogram([1], 0)),
        (ValueError, "reduce must be one of", lambda: sn.put(np.ones(1), [0], 1, reduce="mean")),
        (TypeError, "no order", lambda: sn.put(np.ones(1, complex), [0], 1, reduce="min")),
        (TypeError, "be combined", lambda: sn.put(np.ones(1, int), [0], [0.5], reduce="add")),
        (IndexError, "do not broadcast", lambda: sn.take_along_axis(np.eye(2), [[0]] * 3)),
        (ValueError, "have 1 axes", lambda: sn.take_along_axis(np.eye(2), [0])),
    ],
)
def test_bad_arguments_are_refused(error, message, call):
    with pytest.raises(error, match=message):
        call()
