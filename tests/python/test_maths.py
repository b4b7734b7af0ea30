"""Every element-wise function against NumPy, special values included."""

import itertools

import numpy as np
import pytest
import scipy.special
from helpers import TYPES, assert_same, is_simulated

import sennit as sn

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# The documented errors in ulps. What is not listed is exact.
ULPS = {"pow": 16, "erf": 16, "logaddexp": 8, "atan2": 6}
ULPS |= dict.fromkeys(["tan", "atan", "tanh", "atanh"], 5)
ULPS |= dict.fromkeys(["acos", "acosh", "asin", "asinh", "cos", "cosh", "sin", "sinh"], 4)
ULPS |= dict.fromkeys(["exp", "expm1", "hypot", "log", "log10", "log1p", "log2"], 4)
COMPLEX_ULPS = 16

FUNCTIONS = [
    name for name in sn.__all__ if "Array API standard." in (getattr(sn, name).__doc__ or "")
]
FUNCTIONS.append("erf")


def numpy_function(name):
    return scipy.special.erf if name == "erf" else getattr(np, name)


def is_binary(name):
    return "x2" in getattr(sn, name).__doc__


def telling_values(dtype):
    random = np.random.default_rng(0)
    if dtype == "bool":
        return np.array([False, True])
    if "int" in dtype:
        limits = np.iinfo(dtype)
        small = np.array([0, 1, 2, 3, 7, 31, 32, 63, 64, -1, -2, -7]).astype(dtype)
        wide = random.integers(limits.min, limits.max, 9, dtype, endpoint=True)
        return np.concatenate([small, wide, np.array([limits.min, limits.max], dtype)])
    if "complex" in dtype:
        parts = [0.0, -0.0, 0.3, -0.7, 1, -1, 2.5, -40, np.inf, -np.inf, np.nan]
        return np.array([complex(x, y) for x in parts for y in parts], dtype)
    limits = np.finfo(dtype)
    edges = [0, 0.5, 1, 1.5, 2, 2.5, 3, limits.tiny, limits.smallest_subnormal, limits.max, np.inf]
    spread = random.standard_normal(24) * np.logspace(-3, 2, 24)
    return np.array([*edges, *np.negative(edges), np.nan, *spread], dtype)


def expected_values(name, x, y):
    """NumPy's result, computed in a wider type where it is not exact. None if NumPy refuses."""
    operands = (x, y) if is_binary(name) else (x,)
    if name == "pow" and x.dtype.kind == "i":
        return np.where(
            (y < 0) & (abs(x.astype(float)) != 1), 0, x ** (y & (np.iinfo(y.dtype).max))
        )
    try:
        result = numpy_function(name)(*operands)
    except TypeError:
        return None
    if name in ("erf", "reciprocal") and x.dtype.kind in "biu":
        return (
            scipy.special.erf(x.astype(float)).astype(np.sin(x).dtype) if name == "erf" else 1 / x
        )
    if name in ("round", "conj") and x.dtype == bool:
        return x
    if name == "nextafter":  # for float16, NumPy does not return the second of two equal zeros
        return np.where(x == y, y, result).astype(result.dtype)
    if result.dtype.kind in "fc" and (name in ULPS or x.dtype.kind == "c"):
        wider = np.complex128 if x.dtype.kind == "c" else np.float64
        dtype = x.dtype if name == "erf" else result.dtype
        return numpy_function(name)(*(each.astype(wider) for each in operands)).astype(dtype)
    return result


def mismatches(name, actual, expected, x, y):
    if expected.dtype.kind not in "fc":
        return actual != expected
    limits = np.finfo(expected.dtype)
    if x.dtype.kind != "c":
        # logaddexp adds two terms, which may cancel.
        size = np.maximum(abs(expected), 1 if name == "logaddexp" else 0)
        allowed = ULPS.get(name, 0) * np.maximum(
            limits.eps * size.astype(float), limits.smallest_subnormal
        )
        close = np.isfinite(expected) & (abs(actual.astype(float) - expected) <= allowed)
        if name not in ("minimum", "maximum"):
            close &= (expected != 0) | (actual != 0) | (np.signbit(actual) == np.signbit(expected))
        return ~(
            close
            | (np.isinf(expected) & (actual == expected))
            | (np.isnan(actual) & np.isnan(expected))
        )
    finite = np.isfinite(expected)
    # pow's exponent magnifies the error of its logarithm, and log's real part cancels near 1.
    size = abs(expected) * (1 + abs(y * np.log(x)) if name == "pow" else 1) + ("log" in name)
    wrong = finite & ~(
        abs(actual - expected) <= np.nan_to_num(COMPLEX_ULPS * limits.eps * size) + limits.tiny
    )
    if is_binary(name) or name in ("reciprocal", "square", "sign", "expm1"):
        # The standard leaves these open at infinities and NaNs.
        return wrong & np.isfinite(x) & (np.isfinite(y) | (not is_binary(name)))
    for part in (np.real, np.imag):
        a, b = part(actual), part(expected)
        same = np.isclose(a, b, rtol=1e-5, atol=0, equal_nan=True)
        wrong |= ~finite & ~(same | (np.isnan(expected) & (abs(a) == abs(b))))
    return wrong


def is_refused(name, x):
    try:
        getattr(sn, name)(*[x[:0]] * (1 + is_binary(name)))
    except TypeError:
        return True
    return False


@pytest.mark.parametrize("dtype", [t for t in TYPES if "float8" not in t and t != "bfloat16"])
def test_every_function(device, dtype):
    if is_simulated(device) and dtype not in ("int16", "uint64", "float32", "complex64"):
        pytest.skip("a sample of the types is enough where kernels compile slowly")
    values = telling_values(dtype)
    x, y = (np.array(each) for each in np.broadcast_arrays(values[:, None], values))
    expected = {name: expected_values(name, x, y) for name in FUNCTIONS}
    names = [name for name in FUNCTIONS if not is_refused(name, x)]
    # The standard does not order complex numbers.
    ordering = {"less", "less_equal", "greater", "greater_equal", "minimum", "maximum", "erf"}
    refused = {name for name in FUNCTIONS if name not in names and expected[name] is not None}
    assert refused == (ordering if "complex" in dtype else set())
    names = [name for name in names if expected[name] is not None]

    @sn.fuse
    def everything(a, b):
        return [getattr(sn, name)(*((a, b) if is_binary(name) else (a,))) for name in names]

    results = everything(sn.asarray(x, device=device), sn.asarray(y, device=device))
    failures = []
    for name, result in zip(names, results, strict=True):
        actual = result.numpy()
        assert actual.dtype == expected[name].dtype, name
        wrong = mismatches(name, actual, expected[name], x, y)
        if wrong.any():
            found = (each[wrong][0] for each in (x, y, actual, expected[name]))
            failures.append(
                "{}({}, {}) is {}, not {}".format(name, *found) + f" and {wrong.sum() - 1} more"
            )
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("first", [t for t in TYPES if "float8" not in t and t != "bfloat16"])
def test_types_promote_as_in_numpy(first):
    a = np.ones(2, first)
    for other in [np.ones(2, t) for t in TYPES if "float8" not in t and t != "bfloat16"] + [
        True,
        2,
        2.5,
        2j,
    ]:
        assert_same(sn.asarray(a) * other, a * other)
        assert_same(other / sn.asarray(a) if np.isscalar(other) else sn.divide(other, a), other / a)


def test_narrow_floats_compute_in_float32_unless_cast(device):
    x = sn.full(3, 2048, "float16", device)
    assert sn.fuse(lambda x: x + 1 - x)(x).tolist() == [1, 1, 1]
    assert sn.fuse(lambda x: sn.astype(x + 1, "float16") - x)(x).tolist() == [0, 0, 0]
    assert (x * sn.ones(3, "bfloat16", device)).dtype == "float32"
    assert float(sn.nextafter(sn.ones((), "float8_e4m3fn", device), 9)) == 1.125


def test_integers_compare_exactly_and_numbers_must_fit():
    large = np.array([2**63 + 1, 2**53 + 1, 0], np.uint64)
    signed = np.array([-1, 2**53, 0])
    for name in ("less", "less_equal", "greater", "equal", "not_equal"):
        for a, b in ((large, signed), (signed, large), (np.ones(1, "u1"), -1)):
            assert_same(getattr(sn, name)(a, b), getattr(np, name)(a, b))
    with pytest.raises(ValueError, match="300 is outside the range of uint8"):
        sn.ones(1, "uint8", "cpu") + 300


def test_where_clip_and_operators_in_place(device):
    x = sn.arange(6, dtype="float32", device=device)
    assert sn.where(x % 2 == 0, x, -1).tolist() == [0, -1, 2, -1, 4, -1]
    assert sn.clip(x, 1, 3.5).tolist() == [1, 1, 2, 3, 3.5, 3.5]
    x[1:] += x[:-1]
    assert x.tolist() == [0, 1, 3, 5, 7, 9]
    whole = sn.arange(3, device=device)
    with pytest.raises(TypeError, match="cannot update int64 in place with a float64"):
        whole *= 0.5
    with pytest.raises(ValueError, match=r"add: cannot broadcast shapes \(6,\) and \(3,\)"):
        x + whole
    if device != "cpu":
        with pytest.raises(ValueError, match="and another on cpu"):
            x + np.ones(6)


def test_integers_meet_numbers_outside_their_range():
    for dtype in ("uint8", "int32", "uint32", "int64", "uint64"):
        x = np.array([0, np.iinfo(dtype).max], dtype)
        for number in (-1, 2**40, 2**63):
            assert (sn.asarray(x) < number).tolist() == (x < number).tolist()
    assert sn.clip(np.array([0, 200], "uint8"), -1, 300).tolist() == [0, 200]
    assert sn.clip(np.array([1], "int8"), np.array([200])).tolist() == [127]
    with pytest.raises(TypeError, match="cannot hold these bounds"):
        sn.clip(np.arange(3), 0.5)
    with pytest.raises(ValueError, match="300"):
        sn.zeros(1, "uint8", "cpu")[:] = [300]


@pytest.mark.parametrize("name", ["hypot", "atan2", "copysign", "logaddexp", "nextafter"])
def test_two_integer_types_each_become_a_float(device, name):
    for types in (("uint16", "int16"), ("int8", "uint8")):
        a, b = (np.array([3, 4], each) for each in types)
        actual = getattr(sn, name)(sn.asarray(a, device=device), sn.asarray(b[::-1], device=device))
        expected = getattr(np, name)(a, b[::-1])
        assert actual.dtype == expected.dtype
        np.testing.assert_allclose(actual, expected, rtol=4 * np.finfo(expected.dtype).eps)


def test_every_binary_function_has_numpys_type():
    types = [t for t in TYPES if "float8" not in t and t != "bfloat16"]
    for name in filter(is_binary, FUNCTIONS):
        for a, b in itertools.product([np.ones(0, t) for t in types], repeat=2):
            try:
                actual = getattr(sn, name)(a, b)
            except TypeError:
                continue
            assert actual.dtype == getattr(np, name)(a, b).dtype, (name, a.dtype, b.dtype)


def test_a_numpy_scalar_on_the_left_leaves_the_array_on_its_device(device):
    x = sn.ones(2, "float32", device)
    for result, expected in (
        (np.sqrt(4.0) * x, np.full(2, 2.0)),
        (np.float32(3) - x, np.full(2, 2, "float32")),
        (np.int8(0) < x, np.ones(2, bool)),
    ):
        assert (type(result), result.device) == (sn.Array, device)
        assert_same(result, expected)
    assert type(np.ones(2) * x) is np.ndarray


def test_a_result_with_no_axes_formats_and_rounds_as_a_number(device):
    x = sn.asarray([1.0, 2.14159], device=device)
    assert f"{sn.sum(x):.3f} {sn.argmax(x):03d} {x}" == f"3.142 001 {x!r}"
    assert (round(sn.sum(x), 2), repr(round(sn.sum(x)))) == (3.14, "3")
    with pytest.raises(TypeError, match="only an array with no axes"):
        format(x, ".3f")


def test_a_random_call_in_another_form_is_told_the_right_ones():
    for args, keywords in (([(3,)], {}), ([0, 1, 5], {}), ([0.0, 1.0], {}), ([0, 1], {"size": 3})):
        with pytest.raises(TypeError, match=r"seed=0.*default_rng"):
            sn.random.normal(*args, **keywords)
