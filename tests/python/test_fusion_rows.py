"""Chains of reductions and their uses, which run with each row kept on chip."""

import re

import numpy as np
import pytest
from helpers import is_simulated, run_python

import sennit as sn


def softmax(xp, x, axis):
    e = xp.exp(x - xp.max(x, axis=axis, keepdims=True))
    return (e / xp.sum(e, axis=axis, keepdims=True),)


def log_sum_exp(xp, x, axis):
    top = xp.max(x, axis=axis, keepdims=True)
    return (xp.log(xp.sum(xp.exp(x - top), axis=axis)) + xp.squeeze(top, axis),)


def standardized(xp, x, axis):
    """It also returns what the rows share, and weighs by an operand that they all read."""
    mean, spread = xp.mean(x, axis=axis, keepdims=True), xp.std(x, axis=axis, keepdims=True)
    return (x - mean) / (spread + 0.5) * x[:1], xp.squeeze(mean, axis), xp.argmax(x, axis=axis)


def check(device, function, x, axis, tolerance=2e-5):
    found = sn.fuse(lambda a: function(sn, a, axis))(x)
    wanted = function(np, x.numpy().astype("float64"), axis)
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(
            ours.numpy().astype(float),
            theirs,
            tolerance,
            tolerance * 1e-3 if function is softmax else tolerance,
        )


def noise(device, shape, dtype="float32"):
    return sn.astype(sn.random.normal(shape, 1, "float32", device) * 3, dtype)


@pytest.mark.parametrize("function", [softmax, log_sum_exp, standardized])
def test_rows_of_every_length(device, function):
    lengths = [3, 10, 21, 64, 77, 512, 1000, 1027, 3072, 12_000, 20_001, 50_257, 100_000]
    if is_simulated(device):
        lengths = [10, 1100] if function is not log_sum_exp else [9001]
    for length in lengths:
        check(device, function, noise(device, (7 if is_simulated(device) else 133, length)), -1)


def test_other_types_axes_and_layouts(device):
    x = noise(device, (6, 5, 24))
    check(device, softmax, x, 1)
    check(device, softmax, x[::-1, :, 1::2], (0, 2))
    if not is_simulated(device):
        check(device, softmax, x, (0, 1, 2))
        check(device, standardized, x.permute(2, 0, 1), 0)
        check(device, standardized, noise(device, (300, 640), "float64"), -1, 1e-12)
        check(device, standardized, noise(device, (300, 640), "bfloat16"), -1, 1e-2)
        check(device, log_sum_exp, noise(device, (5000, 40)), 0)


def test_outputs_that_overlap_the_input(device):
    function = sn.fuse(lambda a: softmax(sn, a, -1)[0])
    for shift in (0, 1):
        x = noise(device, (301, 10))
        wanted = softmax(np, x.numpy()[:300], -1)[0]
        function(x[:300], out=x[shift : shift + 300])
        np.testing.assert_allclose(x.numpy()[shift : shift + 300], wanted, 1e-5)


def test_a_row_that_reads_other_rows_results(device):
    def mixed(xp, x, axis):
        sums = xp.sum(x, axis=axis, keepdims=True)
        return x + sums[::-1], x + sums.T

    check(device, mixed, noise(device, (12, 12)), -1)


def test_each_chain_takes_one_pass(device):
    # The CPU needs no tiles for an array that is in its cache anyway.
    rows = 70_000 if device == "cpu" else 7
    code = f"""
    import sennit as sn
    x = sn.empty(({rows}, 10), "float32", "{device}")
    def softmax(x):
        e = sn.exp(x - x.max(axis=-1, keepdims=True))
        return e / e.sum(axis=-1, keepdims=True)
    sn.fuse(softmax)(x)
    sn.var(x, axis=-1)
    """
    assert len(re.findall("(?:instructions|passes) over", run_python(code, SENNIT_LOG=1))) == 2


def test_the_spread_survives_an_outlier_in_first_place_and_a_large_mean(device):
    x = np.random.default_rng(0).normal(1e6, 1, 300_000).astype("float32")
    for first in (1e6, -1e9):
        x[0] = first
        assert float(sn.var(sn.asarray(x, device=device))) == pytest.approx(
            x.var(dtype=float), 2e-7
        )
        rows = x.reshape(-1, 1000)
        found = sn.var(sn.asarray(rows, device=device), axis=1).numpy()
        np.testing.assert_allclose(found, rows.var(1, float), 1e-6)


def test_a_short_sum_inside_another_reduction(device):
    points, centres = noise(device, (500, 3)), noise(device, (9, 3)) + 1
    nearest = sn.fuse(lambda p, c: sn.sum((p[:, None] - c) ** 2, axis=-1).min(axis=1))
    wanted = ((points.numpy()[:, None] - centres.numpy()) ** 2).sum(axis=-1).min(axis=1)
    np.testing.assert_allclose(nearest(points, centres).numpy(), wanted, 1e-5)


def test_many_short_rows_of_every_length(device):
    for length in [6] if is_simulated(device) else [2, 3, 5, 6, 15, 17, 21, 33, 50, 127]:
        for dtype, tolerance in {"float32": 2e-5, "float64": 1e-12, "bfloat16": 1e-2}.items():
            x = noise(device, (400_000 // length + 1, length), dtype)
            check(device, standardized if dtype == "float32" else softmax, x, -1, tolerance)


def test_the_nearest_of_many_centres(device):
    points, centres = noise(device, (140_001, 2)), noise(device, (70, 2)) + 1
    nearest = sn.fuse(lambda p, c: sn.sum((p[:, None] - c) ** 2, axis=-1).argmin(axis=1))
    wanted = ((points.numpy()[:, None] - centres.numpy()) ** 2).sum(axis=-1).argmin(axis=1)
    np.testing.assert_array_equal(nearest(points, centres).numpy(), wanted)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "uint32", "uint64"])
@pytest.mark.parametrize("shape", [(1, 65_537), (33, 2048), (3, 5, 4999)])
def test_the_first_extremes_of_long_rows_on_the_cpu(dtype, shape):
    rng = np.random.default_rng(0)
    ties = rng.integers(0, 900, shape)
    cases = [ties, ties * 0, np.arange(ties.size).reshape(shape), ties.astype(dtype) - 450]
    if np.dtype(dtype).kind == "f":
        odd = np.array([np.nan, np.inf, -np.inf])[ties % 3]
        cases += [np.where(rng.random(shape) < 3e-4, odd, ties), (ties - 450) * 0.0]
    both = sn.fuse(lambda x: (sn.argmax(x, axis=-1), sn.argmin(x, axis=-1), sn.argmax(x)))
    for x in (case.astype(dtype) for case in cases):
        for view in (x, x[::-1]):
            found = both(sn.asarray(view, device="cpu"))
            wanted = (view.argmax(-1), view.argmin(-1), view.argmax())
            for ours, theirs in zip(found, wanted, strict=True):
                np.testing.assert_array_equal(ours.numpy(), theirs)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_large_arrays_of_64_bits(device, axis):
    if is_simulated(device) and axis != 0:
        pytest.skip("compiling the kernels takes long")
    rng = np.random.default_rng(0)
    shape = (7, 300_007) if axis == 1 else (30_011, 71)
    ties = rng.integers(-3000, 3000, shape)
    holes = np.where(rng.random(shape) < 1e-5, np.nan, ties)
    rising = np.arange(ties.size).reshape(shape) + 2.0**40
    for x in (ties, holes, rising):
        ours = sn.asarray(x, device=device)
        np.testing.assert_array_equal(sn.argmax(ours, axis=axis).numpy(), x.argmax(axis))
        np.testing.assert_array_equal(
            sn.argmin(ours[::-1], axis=axis).numpy(), x[::-1].argmin(axis)
        )

    bump = np.zeros(shape)
    bump[
        shape[0] * 15 // 32 : shape[0] * 17 // 32 + 1, shape[1] * 15 // 32 : shape[1] * 17 // 32
    ] = 1
    for x in (ties, rising, bump + rng.random(shape) / 100, ties * 1j + rising):
        exact = x.astype(np.result_type(x, np.longdouble)).std(axis).astype(float)
        for scale in (1, 2.0**-700, 2.0**900):
            found = sn.std(sn.asarray(x * scale, device=device), axis=axis).numpy()
            np.testing.assert_allclose(found, exact * scale, 1e-14)
    assert not sn.var(sn.full(shape, 1e300, device=device), axis=axis).numpy().any()
