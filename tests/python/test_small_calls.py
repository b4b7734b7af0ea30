"""Calls that reuse a kept plan, and that read NumPy's arrays from their own fields."""

import ml_dtypes
import numpy as np
import pytest

import sennit as sn


@pytest.mark.parametrize("letter", "?bBhHiIlLqQefdFD")
def test_numpy_arrays_of_every_type_and_layout(letter):
    base = (np.arange(60) % 7).astype(letter).reshape(5, 12)
    records = np.zeros((5, 12), [("gap", "u1"), ("value", letter)])
    records["value"] = base
    swapped = base.astype(base.dtype.newbyteorder())
    for x in (base, base.T, base[::-2, 1::3], base[:0], base[2, 3, ...], records["value"], swapped):
        for found, wanted in ((sn.multiply(x, x), x * x), (sn.copy(x), x)):
            assert found.numpy().dtype == base.dtype
            np.testing.assert_array_equal(found.numpy(), wanted)


def test_another_packages_type_is_not_taken_for_numpys_own():
    for kind in (ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn):
        x = np.array([1, 2, 3], kind)
        assert sn.add(x, x).dtype == np.dtype(kind).name
        assert sn.add(x, x).tolist() == [2, 4, 6]


def test_a_result_outlives_its_operands():
    results = [sn.copy(np.full(9, i)) for i in range(50)]
    results += [sn.positive(np.full(9, i)) for i in range(50)]
    assert [int(each[8]) for each in results] == 2 * list(range(50))


def test_a_read_only_numpy_output_is_refused():
    out = np.zeros(3)
    out.flags.writeable = False
    for call in (sn.copy, sn.negative):
        with pytest.raises(ValueError, match="read-only"):
            call(np.ones(3), out)
    assert not out.any()


def test_one_plan_serves_any_overlap_and_any_layout_of_its_output(device):
    for place in (slice(0, 20), slice(1, 21), slice(20, 40), slice(0, 40, 2), slice(19, None, -1)):
        wanted = np.arange(40.0)
        x = sn.copy(sn.asarray(wanted, device=device))
        sn.multiply(x[:20], 3.0, x[place])
        x[place] += x[:20]
        sn.where(x[20:], x[:20], 5.0, x[place])
        wanted[place] = wanted[:20] * 3
        wanted[place] += wanted[:20]
        wanted[place] = np.where(wanted[20:], wanted[:20], 5)
        np.testing.assert_array_equal(x.numpy(), wanted)


def test_copies_between_overlapping_numpy_views():
    x = np.arange(9)
    sn.copy(x[:-1], x[1:])
    sn.add(x[:-1], x[:-1], x[1:])
    assert x.tolist() == [0, 0, 0, 2, 4, 6, 8, 10, 12]


def test_a_kept_update_still_checks_each_number():
    x = sn.zeros(3, "int8", "cpu")
    x += 100
    with pytest.raises(ValueError, match="outside the range of int8"):
        x += 300
    with pytest.raises(TypeError, match="cannot update int8 in place"):
        x += 0.5
    assert x.tolist() == [100] * 3
