"""NumPy's spellings, against NumPy."""

import copy

import numpy as np
import pytest
from helpers import assert_same, for_all, is_simulated, run_script
from hypothesis import strategies as st

import sennit as sn
from sennit import _hints

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def test_everyday_lines(device):
    run_script("everyday.py", 12 if is_simulated(device) else 1, SENNIT_DEVICE=device)


def assert_near(actual, expected):
    np.testing.assert_allclose(actual.numpy(), expected, 1e-12, 1e-12, strict=True)


@st.composite
def samples(draw):
    """An array with ties and perhaps NaNs, and axes of it."""
    shape = draw(st.lists(st.integers(1, 5), min_size=1, max_size=3))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    values = random.integers(-4, 5, shape) / 3
    values[random.random(shape) < draw(st.sampled_from([0, 0.2, 0.9]))] = np.nan
    axis = st.integers(-len(shape), len(shape) - 1)
    return values, draw(st.none() | axis | st.just(tuple(range(0, len(shape), 2))))


def test_statistics():
    @for_all("cpu", samples(), st.booleans(), st.sampled_from([0.5, 1, [0, 0.3], [[0.75]]]))
    def _(sample, keepdims, q):
        values, axis = sample
        for name, more in (
            *((name, {}) for name in ("nansum", "nanmean", "nanmin", "nanmax", "nanvar", "ptp")),
            ("nanstd", {"ddof": 1}),
            ("quantile", {"q": q}),
            ("average", {"weights": np.nan_to_num(values) + 2}),
        ):
            ours, theirs = (
                getattr(module, name)(values, axis=axis, keepdims=keepdims, **more)
                for module in (sn, np)
            )
            assert_near(ours, theirs)


def test_interpolation():
    points = st.lists(st.integers(-5, 5), min_size=1, max_size=6).map(sorted)

    @for_all("cpu", points, st.sampled_from([None, 9.0]))
    def _(xp, end):
        x, fp = np.array([*np.arange(-6, 6, 0.5), np.inf, -np.inf]), np.cos(np.arange(len(xp)))
        assert_near(sn.interp(x, xp, fp, end, end), np.interp(x, xp, fp, end, end))


def test_element_wise_functions(device):
    values = np.array([0, -0.0, 0.5, -2.5, 7, 1e30, np.inf, -np.inf, np.nan], "float32")
    x, y = (np.array(each) for each in np.broadcast_arrays(values[:, None], values))
    unary = ("angle", "deg2rad", "rad2deg", "exp2", "nan_to_num")

    def everything(xp, x, y):
        results = [getattr(xp, name)(x) for name in unary]
        results += [getattr(xp, name)(x, y) for name in ("fmax", "fmin", "fmod", "isclose")]
        return [*results, xp.isclose(x, y, 0.5, 1, True), xp.nan_to_num(x, nan=1, neginf=2)]

    fused = sn.fuse(lambda x, y: everything(sn, x, y))
    results = fused(sn.asarray(x, device=device), sn.asarray(y, device=device))
    for actual, expected in zip(results, everything(np, x, y), strict=True):
        np.testing.assert_allclose(actual.numpy(), expected, 1e-6, strict=True)


def test_other_names_give_the_same():
    x = np.array([0.25, 1.0])
    for name in sn.__all__:
        function = getattr(sn, name)
        if "of this name in NumPy" in (function.__doc__ or ""):
            operand = x.astype("int16") + 2 if "shift" in name or name[-3:] in ("not", "ert") else x
            operands = [operand, operand[::-1]][: 1 + ("x2" in function.__doc__)]
            assert_near(function(*operands), getattr(np, name)(*operands))


def test_rounding_to_decimals(device):
    values = np.array([0.125, -2.675, 1250.0, 1350.0, -0.001, np.nan, np.inf])
    x = sn.asarray(values, device=device)
    for decimals in (2, -2):
        np.testing.assert_array_equal(sn.round(x, decimals), np.round(values, decimals))
    # NumPy overflows on these, and takes integers through float64.
    assert sn.round(sn.asarray([1e308, 0.0], device=device), 400).tolist() == [1e308, 0]
    assert sn.round(sn.asarray([1e308, np.inf], device=device), -400).tolist() == [0, np.inf]
    whole = [5, 15, 25, -15, -25, -26, 2**62 + 1]
    for decimals in (-1, -18, -30):
        rounded = sn.round(sn.asarray(whole, device=device), decimals)
        assert rounded.tolist() == [round(each, decimals) for each in whole]
    out = sn.empty_like(x)
    assert sn.round(x, out) is out and out[1].item() == -3


def test_methods_and_functions_trace(device):
    def function(xp, a):
        centred = (a - a.mean(axis=0)).transpose().copy().clip(-2, 2).round(1)
        total = xp.zeros_like(centred)
        for row in xp.unstack(xp.triu(a)):
            total += row[:, None]
        return xp.diff(total + centred).ravel().astype("float32"), a.diagonal().max()

    values = np.arange(12.0).reshape(3, 4)
    results = sn.fuse(lambda a: function(sn, a))(sn.asarray(values, device=device))
    for actual, expected in zip(results, function(np, values), strict=True):
        assert actual.device == device
        assert_same(actual, expected)


def test_lists_and_host_numbers_follow_the_other_operands(device):
    x, two = sn.ones(2, "float32", device), sn.asarray(2, "float32")
    for result, expected in (
        (x * two, [2, 2]),
        (sn.where([True, False], two, x), [2, 1]),
        (sn.broadcast_arrays(two[None], x)[0], [2, 2]),
        (x + sn.broadcast_to(two, 2), [3, 3]),
        (sn.concat([[0], x]), [0, 1, 1]),
        (sn.array([[x[0], 2], x]), [[1, 2], [1, 1]]),
    ):
        assert (result.device, result.tolist()) == (device, expected)
    assert sn.array(x).device == copy.deepcopy(x).device == device
    if device != "cpu":
        with pytest.raises(ValueError, match="another on cpu"):
            x + sn.asarray([1, 2])


def test_numpys_own_functions_still_give_numpys_arrays(device):
    values = np.arange(6.0).reshape(2, 3)
    x = sn.asarray(values, device=device)
    for call in (
        lambda a: np.sum(a, where=values > 1),
        lambda a: np.mean(a=a, axis=0),
        lambda a: np.moveaxis(a, 0, 1),
        lambda a: np.concatenate([a, values]),
        lambda a: np.clip(a, 1, 2),
        *(np.amax, np.argmax, np.around, np.cumsum, np.squeeze, np.std, np.transpose, np.shape),
    ):
        assert type(call(x)) is type(call(values))
        np.testing.assert_array_equal(call(x), call(values))
    with pytest.raises(TypeError):
        np.copyto(x, values)


def test_a_missing_name_is_answered_with_what_to_use():
    x = sn.ones(1, device="cpu")
    for owner, table in (
        (sn, _hints._FUNCTIONS),
        (sn.random, _hints._RANDOM),
        (sn.random.default_rng(0, "cpu"), _hints._GENERATOR),
    ):
        for names, advice in table.items():
            for name in names.split():
                with pytest.raises(AttributeError) as error:
                    getattr(owner, name)
                assert str(error.value).endswith(f"'{name}'; {advice}")
        with pytest.raises(AttributeError, match=r"no attribute 'unheard_of'$"):
            _ = owner.unheard_of
    with pytest.raises(AttributeError, match="not on a CUDA device"):
        _ = x.__cuda_array_interface__
