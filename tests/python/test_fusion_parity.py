"""Number arguments, and the functions that are written in Python, fused against plain."""

from collections import deque

import numpy as np
import pytest
import scipy.sparse.linalg
from helpers import assert_same

import sennit as sn

THIRD = np.float32(1 / 3)

NUMBERS = {
    "a product": (lambda x, k: x * (THIRD * k), 0.1, 0.2),
    "a type": (lambda x, k: x.astype(sn.result_type(x, k)), 1, 2),
    "a narrow sum": (lambda x, k: x * (np.uint8(20) + k), 100, 7),
    "a comparison": (lambda x, k: x * (np.float32(0.1) == k), 0.1, 0.2),
    "a derived comparison": (lambda x, k: x * (k * np.float32(1) == k), 0.1, 0.2),
    "a ufunc": (lambda x, k: x * np.maximum(THIRD, k), 0.1, 0.7),
    "a ufunc's keyword": (lambda x, k: x * np.add(THIRD, k, dtype="float16"), 0.1, 0.7),
    "another function": (lambda x, k: x * np.where(True, k, THIRD)[()], 0.1, 0.7),
    "a function's keyword": (lambda x, k: x * np.clip(THIRD, a_min=0, a_max=k), 0.1, 0.7),
    "an array": (lambda x, k: x * (np.ones(3, "float32") * k).sum(), 0.1, 0.2),
    "an array on the right": (lambda x, k: x * (k * np.ones(3, "float32")).sum(), 0.1, 0.2),
    "a deque": (lambda x, k: x * np.stack(deque([k, k])).sum(), 0.1, 0.2),
    "a modulus": (lambda x, k: x * pow(k, 2, 5) + pow(k, k, k + 1), 3, 4),
    "booleans": (lambda x, k: x * (k + k) + (2 * k) + ~k, np.True_, np.False_),
    "text": (lambda x, k: x * len(str(k)), THIRD, np.float32(2)),
}

SHAPES = {
    "quantile": lambda x, k: sn.quantile(x, k / 4),
    "percentile": lambda x, k: sn.percentile(x, [25, 75]),
    "array": lambda x, k: sn.array([x, x + k]),
    "nested array": lambda x, k: sn.array([[x[0], k], (2, 3)], "float32"),
    "split": lambda x, k: sn.split(x, [1])[1],
    "split by NumPy's": lambda x, k: sn.split(x, np.array([1, 2]))[1],
    "array_split": lambda x, k: sn.array_split(x, [k])[0],
    "diag": lambda x, k: sn.diag(x, k - 1),
    "diag below": lambda x, k: sn.diag(x > 1, -k),
    "diag of nothing": lambda x, k: sn.diag(x[:0], k),
    "digitize": lambda x, k: sn.digitize(x, [0, k, 3]),
    "digitize, falling": lambda x, k: sn.digitize(x, (3, k, 0), right=True),
    "nbytes": lambda x, k: x * sn.broadcast_to(x, (2, 3)).nbytes,
}


def assert_parity(function, x, first, second):
    fused = sn.fuse(function)
    # Only the first call traces with a stand-in for a number whose value is needed.
    for k in (first, first, second, first):
        assert_same(fused(x, k), function(x, k).numpy())


@pytest.mark.parametrize("name", NUMBERS)
def test_a_number_argument_acts_as_the_number(device, name):
    function, *values = NUMBERS[name]
    assert_parity(function, sn.asarray([1, 2, 4], "float32", device), *values)


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8"])
@pytest.mark.parametrize("name", SHAPES)
def test_results_of_known_shape_are_fused(device, name, dtype):
    assert_parity(SHAPES[name], sn.asarray([4, 1, 2], dtype, device), 1, 2)


def test_fused_digitize_still_checks_its_edges():
    with pytest.raises(ValueError, match="rise or fall"):
        sn.fuse(lambda x: sn.digitize(x, [1, 3, 2]))(np.ones(3))


@pytest.mark.parametrize("step", [np.int8(100), np.uint8(200), np.float16(40000)])
def test_gradient_takes_a_narrow_spacing(step):
    x = np.array([1, 2, 4], "float32")
    for gradient in (sn.gradient, sn.fuse(sn.gradient)):
        assert_same(gradient(x, step), np.gradient(x, float(step)))


def test_narrow_integer_arguments_do_not_wrap():
    y = np.ones(2, "float32")
    for trapezoid in (sn.trapezoid, sn.fuse(sn.trapezoid)):
        assert_same(trapezoid(y, np.array([-100, 100], "int8")), np.float32(200))
        assert_same(trapezoid(y, np.array([3, 1], "uint8")), np.float32(-2))
    assert_same(sn.diag(np.ones(100), np.int8(100)), np.diag(np.ones(100), 100))
    x = np.arange(300.0)
    assert_same(sn.cov(x, ddof=np.int8(1)), sn.cov(x).numpy())


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_complex_operator_solves_for_a_real_b(dtype):
    a, b = np.array([[2, 1j], [-1j, 3]], dtype), np.array([1, 2], "float32")
    solution = sn.solve(scipy.sparse.linalg.aslinearoperator(a), b, x0=b)
    assert solution and solution.x.dtype == dtype
    np.testing.assert_allclose(solution.x.numpy(), np.linalg.solve(a, b), rtol=1e-4)
    with pytest.raises(TypeError, match="make b complex"):
        sn.solve(lambda x: a @ x.numpy(), b)
