"""Fused programs with views, reductions and shared values: their results and their cost."""

import re

import numpy as np
import pytest
from helpers import assert_same, is_simulated, run_python

import sennit as sn


def random_view(random, shape):
    rank = len(shape)
    choice = random.integers(6) if rank > 0 else 5
    if choice == 0:
        order = tuple(map(int, random.permutation(rank)))
        return lambda xp, x: xp.permute_dims(x, order)
    if choice == 1:
        steps = [int(random.choice([1, 1, -1, 2, -3])) for _ in shape]
        starts = [int(random.integers(n)) if n and random.random() < 0.3 else None for n in shape]
        index = tuple(slice(a, None, step) for a, step in zip(starts, steps, strict=True))
        return lambda xp, x: x[index]
    if choice == 2:
        axis = int(random.integers(rank))
        return lambda xp, x: xp.flip(x, axis)
    if choice == 3:
        size = int(np.prod(shape))
        first = int(random.choice([n for n in range(1, 13) if size % n == 0]))
        target = [(size,), (first, size // first), (size // first, 1, first)][random.integers(3)]
        return lambda xp, x: xp.reshape(x, target)
    if choice == 4 and shape[0] > 0:
        row = int(random.integers(shape[0]))
        return lambda xp, x: x[row]
    return lambda xp, x: xp.broadcast_to(x, (2, *shape)) if rank < 4 else x


def random_step(random, values):
    """A function of a namespace and the earlier values. Small integers keep each result exact."""
    i = max(random.integers(len(values), size=3))
    shape = values[i].shape
    choice = random.integers(10)
    if choice < 3:
        view = random_view(random, shape)
        return lambda xp, v: view(xp, v[i])
    if choice == 3 and values[i].size > 0:
        axes = tuple(int(axis) for axis in np.flatnonzero(random.random(len(shape)) < 0.5))
        name, keepdims = random.choice(["sum", "max"]), bool(random.integers(2))
        return lambda xp, v: getattr(xp, name)(v[i], axis=axes, keepdims=keepdims) % 11
    if choice == 4 and shape and shape[0] > 2:
        return lambda xp, v: (v[i][2:] - 2 * v[i][1:-1] + v[i][:-2]) % 13
    if choice == 5 and shape:
        return lambda xp, v: v[i] - v[i][::-1] % 5
    if choice == 6:
        return lambda xp, v: xp.imag((v[i] + 1j) * (v[i] % 3 + 2j) * (1 - 1j)) % 17

    def broadcasts(other):
        return all(a == b or b == 1 for a, b in zip(shape[::-1], other.shape[::-1], strict=False))

    fitting = [j for j, each in enumerate(values) if each.ndim <= len(shape) and broadcasts(each)]
    j = random.choice(fitting)
    return lambda xp, v: (v[i] * v[j] + xp.where(v[j] > 3, v[i], 1)) % 7


def test_random_programs_agree_with_their_unfused_runs(device):
    random = np.random.default_rng(0)
    for _ in range(600 if device == "cpu" else 5 if is_simulated(device) else 25):
        shape = random.choice([1, 2, 3, 4, 6, 10, 40], random.integers(1, 4))
        hosts = [random.integers(0, 9, each).astype(float) for each in (shape, shape[-1:])]
        hosts.append(np.asfortranarray(hosts[0] + 1))
        values, steps = list(hosts), []
        for _ in range(random.integers(3, 40 if device == "cpu" else 16)):
            steps.append(random_step(random, values))
            values.append(np.asarray(steps[-1](np, values)))
        wanted = [-1, *random.integers(len(values), size=random.integers(4))]

        def program(*arguments, steps=steps, wanted=wanted):
            known = list(arguments)
            for step in steps:
                known.append(step(sn, known))
            return [known[k] for k in wanted]

        arrays = [sn.asarray(each, device=device) for each in hosts]
        results = [sn.fuse(program)(*arrays), *([program(*arrays)] if device == "cpu" else [])]
        for result in results:
            for actual, k in zip(result, wanted, strict=True):
                np.testing.assert_array_equal(actual.numpy(), values[k], strict=True)


def work_of(program, steps, shape=(4000,)):
    """The passes of a fused program, and its instructions for each element of the input."""
    log = run_python(
        f"""
        import sennit as sn
        def program(x, y):
            for i in range({steps}):
                {program}
            return x
        x = sn.empty({shape}, device="cpu")
        x[...] = 1
        sn.fuse(program)(x, x[0])""",
        SENNIT_LOG=1,
    )
    passes = re.findall(r"cpu: (\d+) instructions over (\(.*?\))", log)
    work = sum(int(count) * np.prod(eval(over)) for count, over in passes)
    return len(passes), work / np.prod(shape)


@pytest.mark.parametrize(
    "program",
    [
        "x = x[1:-1] + 0.1 * (x[2:] - 2 * x[1:-1] + x[:-2])",
        "x = x / sn.max(x) + x[::-1]",
        "x = sn.sin(x) / sn.sum(x)",
        "x = (x + 1)[::-1]",
        "a = sn.exp(-x); x = (a + 1)[1:] * (a + 2)[:-1]",
    ],
)
def test_work_grows_in_proportion_to_the_steps(program):
    for steps in (20, 200):
        passes, work = work_of(program, steps)
        assert 0 < passes <= 3 * steps and work <= 20 * steps


def test_one_view_of_a_costly_value_stays_in_its_pass():
    assert work_of("x = sn.exp(sn.sin(x)).reshape(40, -1).T[::2]", 1)[0] == 1
    assert work_of("e = sn.exp(x - sn.max(x)); x = e / sn.sum(e)", 1, (200,))[0] == 3


def test_a_softmax_stores_its_exponentials_only_if_they_stay_in_cache():
    softmax = "e = sn.exp(x - sn.max(x)); x = e / sn.sum(e)"
    stored, recomputed = (work_of(softmax, 1, (length,))[1] for length in (50_000, 5_000_000))
    assert stored + 1 < recomputed


def test_a_variance_reads_its_input_once(device):
    code = f"""
        import sennit as sn
        sn.var(sn.random.uniform((64, 1 << 15), 1, "float32", "{device}"), axis=1)"""
    passes = re.findall(
        r"(?:instructions|passes) over \(64, 32768\)", run_python(code, SENNIT_LOG=1)
    )
    assert len(passes) == 1


def test_slow_functions_of_a_broadcast_operand_are_computed_once():
    assert work_of("x = x * sn.sin(sn.cos(sn.exp(y)))", 1, (500, 100))[1] < 4


def test_a_shared_value_that_is_too_large_to_store_is_recomputed():
    def corners(column, row):
        table = sn.exp(sn.sin(column * row) + sn.cos(column - row))
        return table[0, :2] + table[-1, :2] + table[:2, 0] + table[:2, -1]

    line = np.zeros(1_000_000)
    np.testing.assert_allclose(sn.fuse(corners)(line[:, None], line), [4 * np.e] * 2)


def test_many_outputs_that_overlap_the_inputs(device):
    host = np.arange(60.0 * 4).reshape(60, 4)
    table = sn.asarray(host, device=device, copy=True)
    sn.fuse(lambda t: [t[(i + 7) % 60] + 1 for i in range(60)])(table, out=list(table))
    assert_same(table, np.roll(host, -7, axis=0) + 1)
    with pytest.raises(ValueError, match="two of the outputs may share memory"):
        sn.fuse(lambda t: list(t[i] for i in range(60)))(table, out=[*list(table)[1:], table[31]])
