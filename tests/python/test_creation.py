"""New arrays, against NumPy."""

import itertools

import numpy as np
import pytest
from helpers import assert_same

import sennit as sn


def test_a_range_that_heads_for_its_stop_holds_its_start(device):
    for stop, step in ((1, np.inf), (1e-300, 1e300), (-1, -np.inf), (-1e-300, -1e300)):
        assert sn.arange(0, stop, step, device=device).tolist() == [0]
        assert sn.arange(0, stop, -step, device=device).tolist() == []
        assert sn.arange(stop, stop, step, device=device).tolist() == []
    for bounds in ((0, np.inf, 1), (0, np.nan, 1), (0, 1, np.nan), (0, np.inf, np.inf)):
        with pytest.raises(ValueError, match="no length"):
            sn.arange(*bounds, device=device)


def test_a_range_may_span_more_than_the_largest_float(device):
    large = 2.0**1023
    expected = [-1.5 * large, -0.5 * large, 0.5 * large, 1.5 * large]
    assert sn.arange(-1.5 * large, 1.75 * large, large, device=device).tolist() == expected
    assert sn.linspace(-1.5 * large, 1.5 * large, 4, device=device).tolist() == expected


def test_ranges_have_the_same_bits_on_every_device(device):
    at = np.arange(10_007)
    assert_same(sn.arange(0.3, 1001, 0.1, device=device)[: at.size], 0.3 + at * 0.1)
    assert_same(sn.arange(0.3, 1001, 0.1, "float32", device), (0.3 + at * 0.1).astype("float32"))
    assert_same(sn.linspace(0.3, 7, at.size, device=device), np.linspace(0.3, 7, at.size))
    lowest, step = -(2**63), 2**62 + 1
    assert sn.arange(lowest, 2**63 - 1, step, device=device).tolist() == list(
        range(lowest, 2**63 - 1, step)
    )
    assert_same(sn.arange(255, -1, -5, "uint8", device), np.arange(255, -1, -5).astype("uint8"))


def test_joined_types_do_not_depend_on_their_order(device):
    for types in (("uint16", "int16", "float32"), ("uint8", "int8", "float16")):
        for order in itertools.permutations(types):
            arrays = [sn.ones(1, each, device) for each in order]
            assert_same(sn.concat(arrays), np.ones(3, types[-1]))
            assert_same(sn.stack(arrays), np.ones((3, 1), types[-1]))
