"""Reductions whose answers fit a type, although their plain sums would not."""

from fractions import Fraction

import numpy as np
import pytest
from helpers import is_simulated

import sennit as sn


def statistics(x, axis=None):
    return [function(x, axis=axis) for function in (sn.mean, sn.var, sn.std, sn.vector_norm)]


def test_the_ends_of_float32(device):
    def on(values):
        return sn.asarray(np.array(values, "float32"), device=device)

    assert sn.vector_norm(on([3e30, 4e30])).item() == pytest.approx(5e30)
    assert sn.vector_norm(on([3e-30, 4e-30])).item() == pytest.approx(5e-30, rel=1e-6, abs=0)
    assert sn.std(on([-4e18, -2e18, 2e18, 4e18] * 50)).item() == pytest.approx(3.16227766e18)
    assert sn.std(on([-3e38, 3e38, 3e38])).item() == pytest.approx(2.828427e38)
    for value in (2e38, float(np.finfo("float32").max)):
        for count in (4, 1001):
            assert sn.mean(on([value] * count)).item() == pytest.approx(value)
            assert sn.var(on([value] * count)).item() == 0


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "bfloat16"])
@pytest.mark.parametrize(("length", "axis"), [(3, 1), (8, 0), (50, 0), (60_000, 1)])
def test_each_row_has_its_own_scale(device, dtype, length, axis):
    if is_simulated(device) and (dtype, length) not in [("float32", 50), ("float64", 3)]:
        pytest.skip("a sample is enough where kernels compile slowly")
    highest = 1022 if dtype == "float64" else 126
    exponents = np.r_[np.linspace(4 - highest, highest, 37).astype(int), 0]
    unit = np.random.default_rng(0).uniform(0.25, 1, (2, length))
    unit = (unit[0] - 1j * unit[1] if "complex" in dtype else unit[0]).astype(dtype)
    unit = unit.astype(complex if "complex" in dtype else float)
    rows = (2.0 ** exponents[:, None] * unit).astype(dtype)
    x = sn.asarray(np.ascontiguousarray(rows if axis == 1 else rows.T), device=device)

    exact = [(unit.mean(), 1), (unit.var(), 2), (unit.std(), 1), (np.linalg.norm(unit), 1)]
    tolerance = {"float64": 1e-13, "bfloat16": 1e-2}.get(dtype, 1e-5)
    results = sn.fuse(statistics)(x, axis)
    for result, (value, power) in zip(results, exact, strict=True):
        for actual, exponent in zip(result.tolist(), exponents.tolist(), strict=True):
            size = np.log2(abs(value)) + power * exponent
            if size > highest + 2.01:
                assert abs(actual) == np.inf
            elif -highest < size < highest + 1.99:
                ratio = float(Fraction(abs(actual)) / Fraction(2) ** (power * exponent))
                assert ratio == pytest.approx(abs(value), rel=tolerance)


@pytest.mark.parametrize("length", [2, 100])
def test_special_values_stay_special(device, length):
    x = np.zeros((4, length), "float32")
    x[:, 0] = [0, np.inf, -np.inf, np.nan]
    mean, variance, _, norm = statistics(sn.asarray(x, device=device), axis=1)
    np.testing.assert_array_equal(mean.numpy(), x[:, 0])
    np.testing.assert_array_equal(variance.numpy(), [0, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(norm.numpy(), abs(x[:, 0]))
