"""The Generator: its distributions, its state and its errors."""

import collections
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.stats
from helpers import assert_same, is_simulated

import sennit as sn

COUNT = 20_000
# The seeds are fixed, so a test that passes once always does.
LEAST_P_VALUE = 1e-3


def test_reals_follow_their_distributions(device):
    rng = sn.random.default_rng(1, device)
    for values, distribution in (
        (rng.random(COUNT), scipy.stats.uniform()),
        (rng.uniform(-2, 5, COUNT, "float32"), scipy.stats.uniform(-2, 7)),
        (rng.standard_normal(COUNT), scipy.stats.norm()),
        (rng.normal(3, 0.5, COUNT), scipy.stats.norm(3, 0.5)),
        (rng.lognormal(1, 0.5, COUNT), scipy.stats.lognorm(0.5, scale=np.e)),
        (rng.exponential(4, COUNT), scipy.stats.expon(scale=4)),
    ):
        assert values.device == device
        assert scipy.stats.kstest(values.numpy(), distribution.cdf).pvalue > LEAST_P_VALUE


def test_parameters_broadcast():
    rng = sn.random.default_rng(1, "cpu")
    assert rng.normal().shape == () and rng.uniform([0, 1], [[2], [3]]).shape == (2, 2)
    values = rng.normal([0, 100], np.array([1, 0]), (COUNT, 2), "float16")
    assert values.dtype == "float16"
    np.testing.assert_allclose([values.mean(0), values.std(0)], [[0, 100], [1, 0]], atol=0.03)
    assert sn.isfinite(rng.uniform(-1e308, 1e308, 9)).all()


def assert_equally_likely(outcomes, kinds):
    counts = collections.Counter(outcomes)
    assert len(counts) == kinds
    assert scipy.stats.chisquare(list(counts.values())).pvalue > LEAST_P_VALUE


def test_integers_are_even_over_any_range(device):
    rng = sn.random.default_rng(2, device)
    # Scaling 64 random bits to the third of these would make one residue twice as likely.
    for low, high, dtype in ((-3, 3, "int8"), (0, 3 * 2**62, "uint64"), (-(2**40), 2**41, "int64")):
        values = rng.integers(low, high, COUNT, dtype)
        assert (values.dtype, values.device) == (dtype, device)
        assert_equally_likely((each % 3 for each in values.tolist()), 3)
        assert_equally_likely(((each - low) * 6 // (high - low) for each in values.tolist()), 6)
    assert_equally_likely(
        (each >> 62 for each in rng.integers(2**64, None, 99, "uint64").tolist()), 4
    )
    assert set(rng.integers(254, 255, 99, "uint8", endpoint=True).tolist()) == {254, 255}
    assert set(rng.integers(2, size=99, dtype=bool).tolist()) == {False, True}


def test_every_order_is_as_likely():
    rng = sn.random.default_rng(3, "cpu")
    assert_equally_likely((tuple(rng.permutation(4).tolist()) for _ in range(2400)), 24)
    assert_equally_likely((tuple(rng.choice(4, 2, False).tolist()) for _ in range(1200)), 12)
    letters = list("abcdefgh")
    rng.shuffle(letters)
    assert letters != sorted(letters) == list("abcdefgh")
    firsts = [rng.choice(3, 2, False, [0.2, 0, 0.8]).tolist() for _ in range(1000)]
    assert firsts.count([0, 2]) + firsts.count([2, 0]) == 1000 and 160 < firsts.count([0, 2]) < 240


def test_choices_and_shuffles_take_whole_slices(device):
    if is_simulated(device):
        pytest.skip("it is made of sorts, scans and gathers, which compile slowly")
    rng = sn.random.default_rng(4, device)
    p = [0, 0.5, 0.125, 0.375, 0]
    counts = np.bincount(rng.choice(5, COUNT, p=p).numpy(), minlength=5)
    assert counts[0] == counts[4] == 0
    assert scipy.stats.chisquare(counts[1:4], COUNT * np.array(p[1:4])).pvalue > LEAST_P_VALUE
    values = np.arange(60).reshape(3, 20)
    x = sn.asarray(values, device=device, copy=True)
    results = [rng.permutation(x, axis=1), rng.choice(values, 20, False, [0.05] * 20, axis=1), x]
    rng.shuffle(x, axis=1)
    for result in results:
        assert result.device == device and result.tolist() != values.tolist()
        assert_same(result.numpy()[:, np.argsort(result.numpy()[0])], values)


def test_a_seed_gives_the_same_everywhere_and_each_draw_differs(device):
    def draws(rng):
        return [rng.random(5), rng.random(5), rng.integers(9, size=5), rng.permutation(9)]

    here, on_cpu = (draws(sn.random.default_rng(7, each)) for each in (device, "cpu"))
    for pair in zip(here, on_cpu, strict=True):
        assert_same(*pair)
    firsts = [here[0], here[1], sn.random.uniform(5, 7, device="cpu")]
    if not is_simulated(device):
        firsts += [
            sn.random.default_rng(seed, device).random(5) for seed in (8, None, None, [7, 1], 2**70)
        ]
    assert len({each for values in firsts for each in values.tolist()}) == 5 * len(firsts)


def test_the_state_is_in_the_object():
    rng = sn.random.default_rng(5, "cpu")
    rng.normal(size=3)
    twin = pickle.loads(pickle.dumps(rng))
    assert sn.random.default_rng(rng) is rng
    with ThreadPoolExecutor(4) as threads:
        shared = sorted(threads.map(lambda _: rng.random(999)[0].item(), range(64)))
    assert shared == sorted(twin.random().item() for _ in range(64))
    with pytest.raises(TypeError, match="do it outside"):
        sn.fuse(lambda x: x + rng.permutation(1))(np.ones(1))


def test_bad_parameters_are_named():
    rng = sn.random.default_rng(0, "cpu")
    for call, error, cause in (
        (lambda: rng.normal(0, -1), ValueError, "scale cannot be -1"),
        (lambda: rng.normal([0, 1], size=1), ValueError, "does not broadcast to size"),
        (lambda: rng.random(3, int), TypeError, "not int64"),
        (lambda: rng.random(-1), ValueError, "-1"),
        (lambda: rng.integers(3, 3), ValueError, "none from 3 to 3"),
        (lambda: rng.integers(257, dtype="uint8"), ValueError, "uint8 cannot hold"),
        (lambda: rng.integers(0.5), TypeError, "must be integers"),
        (lambda: rng.permutation(-1), ValueError, "cannot be -1"),
        (lambda: rng.choice(0), ValueError, "cannot take 1 of 0"),
        (lambda: rng.choice(2, 3, replace=False), ValueError, "without replacing"),
        (lambda: rng.choice(2, p=[1]), ValueError, "for 2 items"),
        (lambda: rng.choice(2, p=[2, -1]), ValueError, "negative"),
        (lambda: rng.choice(2, p=[1, 1]), ValueError, "sum to 2"),
        (lambda: rng.choice(2, 2, False, [1, 0]), ValueError, "fewer than 2"),
        (lambda: sn.random.default_rng(-1), ValueError, "non-negative"),
    ):
        with pytest.raises(error, match=cause):
            call()


def test_a_generators_numbers_do_not_depend_on_how_they_are_shared_out(device):
    for draw in ("random", "standard_normal"):
        reference = getattr(sn.random.default_rng(5, "cpu"), draw)(4099, "float32").numpy()
        for size in (4096, 4099, (3, 7)):
            found = getattr(sn.random.default_rng(5, device), draw)(size, "float32").numpy().ravel()
            np.testing.assert_allclose(
                found, reference[: found.size], atol=0 if draw == "random" else 2e-6
            )
    pairs = sn.random.default_rng(6, "cpu").standard_normal((200_000, 4), "float32").numpy()
    for values in (pairs, pairs**2):
        assert abs(np.corrcoef(values.T) - np.eye(4)).max() < 0.01
    assert scipy.stats.kstest(pairs.ravel(), "norm").pvalue > 1e-3
