"""Gathers, sorts, products and random numbers inside a fused function, against the plain one."""

import math

import numpy as np
import pytest
import scipy.sparse
from helpers import assert_same, is_simulated, small_numbers

import sennit as sn

FORTIES = sn.csr(np.full((1, 64), 40, "float16"))
CASES = {
    "take": lambda x, i: sn.take(x + 1, i, axis=1) * 2,
    "roll": lambda x, i: sn.roll(x, 2, 0) + sn.roll(x * x, (-1, 9), (0, 1))[::-1],
    "sort": lambda x, i: sn.sort(-abs(x - 3), axis=0) + sn.argsort(abs(x), descending=True),
    "matmul": lambda x, i: (x + 1) @ x.T - (x @ x[0])[:, None],
    "concat": lambda x, i: sn.concat([-x[:, 4:], x[:, :4], x[:, :1]], axis=1) * 2,
    "a reshaped sort": lambda x, i: sn.sort(x).reshape(-1),
    "a product with a new axis": lambda x, i: (x @ x[0])[:, None],
    "take, clip": lambda x, i: sn.take(x, i * 5, axis=0, mode="clip"),
    "take, drop": lambda x, i: sn.take(x[::-1], i * 2, axis=0, mode="drop").sum(axis=-1),
    "take of a take": lambda x, i: x[i][:, :, i[0]].reshape(-1)[1::2],
    "take of a sum": lambda x, i: x.sum(axis=0)[i] + x.max(axis=1)[i],
    "take of nothing": lambda x, i: sn.take(x, i[:0], axis=1),
    "take_along_axis": lambda x, i: (
        sn.take_along_axis(x[:2], i, 1) + sn.take_along_axis(x, i[0], None)
    ),
    "two index arrays": lambda x, i: x[i, i[::-1]] + x[1:, i[0]][0],
    "a list of indices": lambda x, i: x[[3, 0]],
    "flat roll": lambda x, i: sn.roll(x.T, 3) + 1,
    "stack": lambda x, i: sn.stack([x, x + 1, x[::-1]], axis=-1),
    "concat of many": lambda x, i: sn.concat([x + k for k in range(30)] + [x[:0]]) - 1,
    "concat of two types": lambda x, i: sn.concat([x[:2], i], axis=1),
    "scans": lambda x, i: (
        sn.cumsum(x + 1)[::7] + sn.cumulative_sum(x, axis=0, include_initial=True)[1:, 0]
    ),
    "top_k": lambda x, i: sum(sn.top_k(abs(x - 3), 2)),
    "others": lambda x, i: (
        sn.tile(x + 1, 2) + sn.repeat(x, 2, axis=1) + sn.outer(x[:, 0], x[0]).sum()
    ),
    "search": lambda x, i: sn.searchsorted(sn.sort(abs(x[0])), abs(x)) + sn.isin(i, i[0]).sum(),
    "chained steps": lambda x, i: sn.cumsum(sn.sort(abs(x @ x.T))[:, ::-1] + x[:, :5], axis=1),
    "pad, converting": lambda x, i: sn.pad(x, 1, dtype="complex128", scale=2) + 1,
    "pad and stencil": lambda x, i: (
        (p := sn.pad(x, 1, value=3))[2:, 1:-1] + p[:-2, 1:-1] - p[1:-1, 2:]
    ),
} | {
    f"pad, {mode}, {width}": lambda x, i, m=mode, w=width: sn.pad(x, ((1, w), (w, 0)), mode=m) + 1
    for mode in ("constant", "edge", "reflect", "symmetric", "wrap")
    for width in (3, 16)
}


@pytest.mark.parametrize("dtype", ["float32", "int8", "float16", "complex128"])
@pytest.mark.parametrize("name", CASES)
def test_it_gives_what_the_plain_function_does(device, name, dtype):
    if is_simulated(device) and (dtype != "float32" or name not in list(CASES)[:5]):
        pytest.skip("a sample is enough where kernels compile slowly")
    x = sn.asarray(small_numbers((5, 7), dtype), device=device)
    if "complex" in dtype:
        x = x * 1j if name in ("sort", "top_k", "search", "chained steps") else x + 1j * x[::-1]
    i = sn.asarray([[4, 0, -1], [2, 2, -5]], "int16", device)
    try:
        wanted = CASES[name](x, i)
    except TypeError:
        with pytest.raises(TypeError):
            sn.fuse(CASES[name])(x, i)
        return
    found = sn.fuse(CASES[name])(x, i)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(found.numpy(), wanted.numpy(), 2e-3 if dtype == "float16" else 1e-7)


@pytest.mark.parametrize("name", ["roll", "take", "matmul"])
def test_an_output_may_be_the_array_that_is_read(device, name):
    function = {
        "roll": lambda x, i: sn.roll(x, 1, 0) + x,
        "take": lambda x, i: sn.take(x, i, axis=0, mode="clip"),
        "matmul": lambda x, i: x @ x,
    }[name]
    x = sn.asarray(small_numbers((300, 300), "float32"), device=device)
    i = sn.arange(300, device=device)[::-1]
    wanted = function(x, i)
    assert_same(sn.fuse(function)(x, i, out=x), wanted.numpy())


def test_a_bad_index_raises_before_anything_is_written(device):
    x, i = sn.arange(4.0, device=device), sn.asarray([0, 1, 9, 2], device=device)
    out = (sn.zeros_like(x), sn.zeros_like(x))
    with pytest.raises(IndexError, match="index 9, at position 2"):
        sn.fuse(lambda x, i: (x + 1, x[i + 0]))(x, i, out=out)
    assert not out[0].any() and not out[1].any()


def test_a_sparse_matrix_is_read_at_each_call(device):
    host = scipy.sparse.csr_array(small_numbers((6, 6), "float64"))
    a, x = sn.csr(host, device=device), sn.arange(6.0, device=device)
    captured = sn.fuse(lambda x: x - 2 * (a @ (x + 1)) + x @ a)
    passed = sn.fuse(lambda m, x: m @ x)
    for scale in (1, 3):
        a.update_values(sn.asarray(host.data * scale, device=device))
        v = x.numpy()
        assert_same(captured(x), v - 2 * scale * (host @ (v + 1)) + scale * (v @ host))
        assert_same(passed(a, x), scale * (host @ v))
    assert_same(passed(a.T, x), 3 * (host.T @ v))


def test_random_numbers_follow_their_seed_and_their_generator(device):
    def dropout(x, seed):
        return sn.where(sn.random.uniform(x.shape, seed, x.dtype, x.device) < 0.25, 0, x)

    x, fused = sn.ones(1000, "float32", device), sn.fuse(dropout)
    for seed in (1, 2, 2**63 + 5):
        assert_same(fused(x, seed), dropout(x, seed).numpy())
    ours, twin = (sn.random.default_rng(7, device) for _ in range(2))
    jitter = sn.fuse(lambda x: x * ours.random(x.shape, "float32"))
    for _ in range(3):
        assert_same(jitter(x), twin.random(1000, "float32").numpy())


@pytest.mark.parametrize(
    "function",
    [lambda x: x[x > 0], sn.nonzero, sn.unique_values, sn.bincount, lambda x: sn.repeat(x, x)],
)
def test_a_result_whose_size_depends_on_the_data_is_refused(function):
    with pytest.raises(TypeError, match="the size of its result depends on the data"):
        sn.fuse(function)(np.ones(3, int))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x @ x, r"\(2, 3\)"),
        (lambda x: sn.sort(x, axis=2), "axis 2"),
        (lambda x: sn.concat([x, x.T]), "differ outside axis 0"),
        (lambda x: sn.pad(x, ((1, 1),) * 3), "3 widths"),
        (lambda x: sn.take(x, x, axis=0), "must be integers"),
    ],
)
def test_bad_arguments_get_the_plain_functions_errors(function, message):
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        sn.fuse(function)(np.ones((2, 3)))


def test_joining_many_small_arrays(device):
    for dtype, axis in [("float32", 0), ("uint8", 1)]:
        parts = [
            small_numbers((4, 8) if axis == 0 else (3, 1 + k % 5), dtype, k) for k in range(70)
        ]
        ours = [sn.asarray(part, device=device) for part in parts]
        ours[9] = sn.copy(ours[9].T).T
        assert_same(sn.concat(ours, axis=axis), np.concatenate(parts, axis))
    rows = sn.asarray(small_numbers((40, 8), "float32"), device=device)
    wanted = rows.numpy()[::-1].copy()
    assert_same(sn.stack(list(rows)[::-1], rows), wanted)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: sn.isin(x, k / 10),
        lambda x, k: sn.isin(k / 10, x),
        lambda x, k: sn.isin(x, 0.1),
        lambda x, k: sn.searchsorted(x, k / 10, side="right"),
        lambda x, k: sn.searchsorted(x[::-1], 0.1, "right", sn.argsort(-x)),
        lambda x, k: sn.repeat(x, k),
        lambda x, k: sn.dot(x, k / 10),
        lambda x, k: sn.tensordot(x, k / 10, axes=0),
        lambda x, k: x * (math.floor(k + 2**53) % 2 + math.ceil(k / 2)),
    ],
)
def test_a_step_takes_numbers_as_the_plain_call_does(function):
    x = sn.asarray(np.float32([0.1, 0.2, 0.3]))
    fused = sn.fuse(function)
    for k in (1, 2, 3):
        assert_same(fused(x, k), function(x, k).numpy())


@pytest.mark.parametrize(
    "function",
    [
        lambda x: sn.matmul(x, x, alpha=0.125),
        lambda x: sn.matmul(x.astype("int8"), x.astype("int8"), alpha=0.5),
        lambda x: sn.matmul(FORTIES, x, alpha=0.125),
        lambda x: sn.asarray(x) + sn.asarray(x, "float32") + sn.asarray(x, copy=True),
        lambda x: x[:3] * sn.asarray([1, 2, 3], "float32") * sn.asarray(np.float64(2), "int8"),
        lambda x: sn.copy(x, dtype="int8", scale=4) + sn.copy(x),
    ],
)
def test_scaling_and_converting_as_the_plain_call_does(function):
    x = sn.full(64, 40, "float16", "cpu")
    assert_same(sn.fuse(function)(x), function(x).numpy())


def test_a_converted_array_is_read_again_on_each_call():
    table = np.arange(3)
    fused = sn.fuse(lambda x: x + sn.asarray(table, "float32"))
    for _ in range(2):
        table += 1
        assert_same(fused(np.zeros(3, "float32")), table.astype("float32"))
