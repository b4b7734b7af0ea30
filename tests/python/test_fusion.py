"""Fused functions, reductions, selection and generators."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.stats
from helpers import assert_same, is_simulated, run_python

import sennit as sn


def on(device, *arrays):
    return [sn.asarray(array, device=device) for array in arrays]


def random_view(random, shape, dtype, device):
    """The same permuted, stepped and broadcast view in NumPy and on the device."""
    shape = [1 if random.random() < 0.15 else n for n in shape]
    order = random.permutation(len(shape)) if random.random() < 0.4 else np.arange(len(shape))
    steps = [int(random.choice([1, 1, 1, -1, 2])) for _ in shape]
    skips = [int(random.random() < 0.2) for _ in shape]
    stored = [shape[axis] * abs(steps[axis]) + skips[axis] for axis in order]
    host = random.integers(-4, 5, stored).astype(dtype)
    index = (
        tuple(slice(skip, None) for skip in skips),
        tuple(slice(None, None, step) for step in steps),
    )
    back = tuple(map(int, np.argsort(order)))
    return host.transpose(back)[index[0]][index[1]], sn.asarray(host, device=device).permute(back)[
        index[0]
    ][index[1]]


def random_expression(random, operands, depth):
    """A function of a namespace and the operands. Small whole numbers keep every result exact."""
    if depth == 0:
        k = int(random.integers(operands))
        return lambda xp, args: args[k]
    f, g = (random_expression(random, operands, int(random.integers(depth))) for _ in range(2))
    return [
        lambda xp, args: f(xp, args) + g(xp, args),
        lambda xp, args: f(xp, args) * g(xp, args) - 1,
        lambda xp, args: xp.maximum(f(xp, args), -g(xp, args)),
        lambda xp, args: xp.where(f(xp, args) > 0, g(xp, args), 2),
        lambda xp, args: f(xp, args) - xp.max(g(xp, args), axis=-1, keepdims=True),
    ][random.integers(5)]


def test_random_expressions_over_random_views(device):
    random = np.random.default_rng(0)
    for _ in range(400 if device == "cpu" else 6 if is_simulated(device) else 60):
        rank = int(random.integers(1, 5))
        size = random.choice([50, 3000, 400_000])
        shape = [max(1, round(size**share)) for share in random.dirichlet(np.ones(rank))]
        if random.random() < 0.5:
            shape[-1] = -(-shape[-1] // 8) * 8
        dtypes = random.choice(["float32", "float32", "float64", "int16", "int64"], 3)
        hosts, arrays = zip(*(random_view(random, shape, t, device) for t in dtypes), strict=True)
        f = random_expression(random, 3, 3)
        axes = tuple(int(axis) for axis in np.flatnonzero(random.random(rank) < 0.5))

        def results(xp, *args, f=f, axes=axes):
            value = f(xp, args)
            return value, xp.sum(value % 3, axis=axes), xp.min(value, axis=axes, keepdims=True)

        chosen = slice(0, 1) if random.random() < 0.4 else slice(int(random.integers(2)), 3)
        fused = sn.fuse(lambda *args, results=results, chosen=chosen: results(sn, *args)[chosen])
        for actual, expected in zip(fused(*arrays), results(np, *hosts)[chosen], strict=True):
            np.testing.assert_array_equal(actual.numpy(), expected, strict=True)


REDUCTIONS = ["sum", "prod", "min", "max", "mean", "var", "std", "any", "all", "argmin", "argmax"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float32", "bool", "int8", "uint32", "float64", "complex128"])
def test_reductions(device, dtype):
    if is_simulated(device) and dtype != "float32":
        pytest.skip("a sample of the types is enough where kernels compile slowly")
    host = np.random.default_rng(0).integers(0, 3, (7, 37, 3, 2)) / 2 + 0.5
    host = (host[..., 0] + 1j * host[..., 1] / 8 if "complex" in dtype else host[..., 0]).astype(
        dtype
    )
    if "float" in dtype:
        host[2, 5:7, 1] = np.nan
    names = [n for n in REDUCTIONS if "complex" not in dtype or n[-3:] not in ("min", "max")]
    for axis in (1,) if is_simulated(device) else (None, 0, 1, -1):
        fused = sn.fuse(lambda x, axis=axis: [getattr(sn, name)(x, axis=axis) for name in names])
        for name, actual in zip(names, fused(sn.asarray(host, device=device)), strict=True):
            expected = np.asarray(getattr(np, name)(host, axis=axis))
            assert actual.dtype == expected.dtype, name
            np.testing.assert_allclose(actual.numpy(), expected, rtol=1e-5, err_msg=name)


def test_dot_products_norms_and_empty_axes():
    a, b = np.arange(6).reshape(2, 3) * (1 + 2j), np.array([1j, -2, 0])
    assert_same(sn.vecdot(a, b), np.vecdot(a, b))
    for order in (2, 1, 0, np.inf, -np.inf, 3):
        np.testing.assert_allclose(
            sn.vector_norm(a, axis=1, ord=order), np.linalg.vector_norm(a, axis=1, ord=order)
        )
    np.testing.assert_allclose(sn.var(a, correction=1), np.var(a, ddof=1))
    nothing = np.zeros((2, 0))
    for name in ("sum", "prod", "any", "all"):
        assert_same(getattr(sn, name)(nothing, axis=1), getattr(np, name)(nothing, axis=1))
    assert math.isnan(sn.mean(nothing))
    with pytest.raises(ValueError, match="max: there are no elements"):
        sn.max(nothing)
    with pytest.raises(ValueError, match="sum: axis 1 is repeated"):
        sn.sum(a, axis=(1, -1))


def test_fuse_takes_outputs_that_overlap_its_inputs(device):
    a, b = on(device, np.arange(600.0), np.ones(600))
    assert sn.fuse(lambda a, b: (b, a + 1))(a, b, out=(a, b)) == (a, b)
    assert_same(sn.stack([a, b]), [np.ones(600), np.arange(1.0, 601)])
    sn.fuse(lambda u: u[2:] + u[:-2])(b, out=b[1:-1])
    assert_same(b[1:-1], 2 * np.arange(2.0, 600))
    sn.fuse(lambda x: (x - sn.mean(x), sn.sum(x)))(a[1:], out=(a[1:], a[0]))
    assert a[:2].tolist() == [599, 0]
    with pytest.raises(ValueError, match="two of the outputs may share memory"):
        sn.fuse(lambda x: (x, -x))(a, out=(b, b[::-1]))


def test_numbers_are_arguments_until_their_value_is_needed():
    traces = []

    @sn.fuse
    def step(x, dt, count=1):
        traces.append(dt)
        for _ in range(count):
            x = x + dt / 2 * x
        return x

    x = np.ones(2, np.float32)
    assert [step(x, dt).tolist()[0] for dt in (2.0, 4.0, 6.0)] == [2, 3, 4]
    assert len(traces) == 1
    assert [step(x, 2.0, count=n).tolist()[0] for n in (2, 3, 2)] == [4, 8, 4]
    assert [
        sn.fuse(lambda x, a: x * math.sqrt(a) if a > 0 else x)(x, a).tolist()[0] for a in (9, -1)
    ] == [3, 1]


def test_a_changing_number_compiles_once(device):
    code = f"""
        import sennit as sn
        step = sn.fuse(lambda x, dt: x + dt * x)
        x = sn.empty(64, "float32", "{device}")
        for dt in range(20):
            step(x, dt / 2, out=x)"""
    log = run_python(code, SENNIT_LOG=1)
    assert log.count("compiled map") + log.count("loading map") == (device != "cpu")


def test_variables_outside_the_function_stay_current():
    factor, table = 2, sn.ones(2, device="cpu")
    scaled = sn.fuse(lambda x: x * factor + table * 10)
    assert scaled(np.ones(2)).tolist() == [12, 12]
    table[0] = 0
    assert scaled(np.ones(2)).tolist() == [2, 12]
    factor = 3
    assert scaled(np.ones(2)).tolist() == [3, 13]


def test_views_and_nesting_inside_a_function():
    x = np.arange(12.0).reshape(3, 4)
    inner = sn.fuse(lambda x: (x * x).T[::-1])
    result = sn.fuse(lambda x: inner(x).reshape(-1)[1:] + sn.sum(x, axis=0)[2])(x)
    assert_same(result, (x * x).T[::-1].reshape(-1)[1:] + 18)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if sn.sum(x) > 0 else -x, "cannot branch on one.*use sennit.where"),
        (lambda x: np.asarray(x), "traced before its arrays have values"),
        (lambda x: x.__iadd__(1), "cannot change its argument"),
        (lambda x: x.__setitem__(0, 1), "cannot assign to elements"),
        (lambda x: None, "must return its results"),
    ],
)
def test_fuse_explains_what_it_cannot_do(function, message):
    with pytest.raises(TypeError, match=message):
        sn.fuse(function)(np.ones(2))
    assert sn.add(np.ones(1), 1).tolist() == [2]


def test_large_expressions(device):
    def chain(x):
        for _ in range(500):
            x = (x + 1) % 7
        return x

    assert sn.fuse(chain)(*on(device, np.arange(5, dtype="u4"))).tolist() == [3, 4, 5, 6, 0]
    arrays = on(device, *(np.full(5, i) for i in range(100)))
    assert sn.fuse(lambda *args: sum(args))(*arrays).tolist() == [4950] * 5
    cube = np.arange(2.0**12).reshape([2] * 12)
    turned = sn.fuse(
        lambda x: sum(x.permute([*range(k, 12), *range(k)][:: (-1) ** k]) for k in range(9))
    )
    assert_same(
        turned(*on(device, cube)),
        sum(cube.transpose([*range(k, 12), *range(k)][:: (-1) ** k]) for k in range(9)),
    )


def test_take_and_put(device):
    host = np.arange(24.0).reshape(2, 4, 3)
    x, indices = on(device, host, np.array([[3, -4], [1, 1]]))
    assert_same(sn.take(x, indices, axis=1), np.take(host, indices.numpy(), axis=1))
    row = x[0, :, 0]
    assert sn.take(row, [9, -9, -1], mode="clip").tolist() == [9, 0, 9]
    assert sn.take(row, [9, -9, 1], mode="drop").tolist() == [0, 0, 3]
    with pytest.raises(IndexError, match="index 4, at position 1, is outside axis 0 of length 4"):
        sn.put(row, [0, 4], 7)
    sn.put(row, [1, 9, 1, -1], [5.0, 6, 7, 8], mode="drop")
    assert row.tolist() == [0, 7, 6, 8]
    sn.put(row, [3, 2, 1, 0], row)
    assert row.tolist() == [8, 6, 7, 0]
    many = np.random.default_rng(0).integers(0, 50, 100_000)
    expected = np.zeros(50)
    expected[many] = np.arange(100_000.0)
    table = sn.zeros(50, device=device)
    sn.put(table, *on(device, many, np.arange(100_000.0)))
    assert_same(table, expected)


def test_generators(device):
    assert_same(sn.linspace(-1, 2, 7, device=device), np.linspace(-1, 2, 7))
    assert sn.linspace(0, 1j, 2, device=device, endpoint=False).tolist() == [0, 0.5j]
    uniform = sn.random.uniform(100_000, 1, "float32", device)
    assert_same(uniform, sn.random.uniform((100, 1000), 1, "float32", "cpu").reshape(-1))
    assert scipy.stats.kstest(uniform.numpy(), "uniform").pvalue > 0.01
    normal = sn.random.normal(100_000, 2, device=device).numpy()
    np.testing.assert_allclose(normal, sn.random.normal(100_000, 2, device="cpu"), atol=1e-13)
    assert scipy.stats.kstest(normal, "norm").pvalue > 0.01
    # Philox4x32-10's published answer for a zero counter and key starts 6627e8d5 e169c58d.
    assert float(sn.random.uniform((), 0, device=device)) == (0xE169C58D6627E8D5 >> 11) / 2**53


def test_what_a_function_reaches_stays_current():
    config, table, weights = SimpleNamespace(k=1), {"shift": [0]}, np.ones(1)
    inner = sn.fuse(lambda x: x * config.k)
    outer = sn.fuse(lambda x: inner(x) + table["shift"][0])
    weighted = sn.fuse(lambda x: x * weights + 2 * weights)
    x = np.ones(1)
    assert (outer(x).item(), weighted(x).item()) == (1, 3)
    config.k = 2
    assert outer(x).item() == 2
    table["shift"][0], weights[0] = 10, 5
    assert (outer(x).item(), weighted(x).item()) == (12, 15)


def test_a_value_from_an_earlier_trace_is_refused():
    kept = {}
    centred = sn.fuse(lambda x: x - kept.setdefault("mean", sn.mean(x)))
    centred(np.zeros(1000))
    with pytest.raises(TypeError, match="after the function returned"):
        centred(np.zeros(2))


def test_in_place_operators_do_as_they_do_outside():
    def through_another_name(x):
        total = other = x * 2
        other += np.float64(1)
        return total

    def through_a_view(x):
        total = x * 2
        view = total[1:]
        view += 1
        return total

    assert_same(sn.fuse(through_another_name)(np.ones(2, "f4")), np.full(2, 3, "f4"))
    with pytest.raises(TypeError, match="cannot change a view"):
        sn.fuse(through_a_view)(np.ones(2))


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (lambda x, k: x * 2**k, [0, -1, 0]),
        (lambda x, k: x * k, [2, np.int64(2), 2.0, np.float32(2), True]),
        (lambda x, k: x * (k + 1), [1, np.int32(1)]),
        (lambda x, c: x * c[0], [(2,), (2.0,), (0.0,), (-0.0,)]),
        (lambda x, k: x > k, [1, -(2**40), 2**63]),
    ],
)
def test_each_kind_of_argument_gets_its_own_trace(function, arguments):
    x, fused = np.array([100], "int8"), sn.fuse(function)
    for argument in arguments:
        assert_same(fused(x, argument), function(x, argument))
        assert_same(function(sn.asarray(x), argument), function(x, argument))


def test_arguments_that_are_no_arrays():
    def logistic(x, rate):
        for _ in range(700):
            rate = 2 * rate * (1 - rate)
        return x * rate

    assert sn.fuse(logistic)(np.ones(1), 0.3).item() == pytest.approx(0.5)
    ramp = sn.fuse(lambda x, n, t: sn.astype(x + sn.arange(n, device="cpu"), t))
    assert_same(ramp(np.ones(1), 2, np.dtype("f4")), np.array([1, 2], "f4"))
    with pytest.raises(TypeError, match="cannot take this dict"):
        ramp(np.ones(1), {}, None)


def test_a_reduction_takes_no_output_of_another_shape():
    with pytest.raises(ValueError, match=r"max: the result has shape \(\), but the output has"):
        sn.max(np.ones(3), np.ones(3))


def test_an_axis_may_stand_where_numpy_has_it():
    a = np.arange(6.0).reshape(2, 3)
    assert_same(sn.sum(a, 1), a.sum(1))
    assert_same(sn.max(a, (0, 1)), a.max())
    assert_same(sn.take(a, [1, 1], 0), a.take([1, 1], 0))
    assert_same(sn.concat([a, a], 1), np.concatenate([a, a], 1))
    assert_same(sn.stack([a, a], np.int64(-1)), np.stack([a, a], -1))
    with pytest.raises(TypeError, match="sum: the axis is given twice"):
        sn.sum(a, 0, axis=1)


def test_high_norms_stay_in_range():
    for size in (1e-3, 100):
        norm = sn.vector_norm(np.array([size, 0], "f4"), ord=20)
        assert norm.item() == pytest.approx(size)


def test_a_repeated_reduction_minds_its_layout_and_options():
    host = np.arange(24.0).reshape(4, 6) ** 2
    for view in (host[:2, :3], host[2:, 3:], host[::2, ::2], host[:3, :2].T, host[:2, :3] > 4):
        for options in ({}, {"axis": 0}, {"axis": 1}, {"axis": 1, "keepdims": True}, {"ddof": 1}):
            expected = np.var(view, **options)
            np.testing.assert_allclose(sn.var(view, **options), expected, strict=True)
            out = np.empty(expected.shape, "float32")
            np.testing.assert_allclose(sn.std(view, out, **options), np.sqrt(expected), rtol=1e-6)
