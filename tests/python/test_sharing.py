"""Memory shared with NumPy and through the protocols."""

import array
import ctypes
import gc
import weakref

import numpy as np
import pytest
from helpers import TYPES, assert_same, small_numbers

import sennit as sn


class OnlyDLPack:
    def __init__(self, source):
        self.__dlpack__ = source.__dlpack__
        self.__dlpack_device__ = source.__dlpack_device__


class LegacyDLPack(OnlyDLPack):
    def __init__(self, source):
        super().__init__(source)
        self.__dlpack__ = lambda stream=None: source.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", TYPES)
def test_numpy_round_trip_shares_memory(dtype):
    values = small_numbers((3, 4), dtype)[::-1, ::2]
    for back in (sn.asarray(values, copy=False).numpy(), np.asarray(sn.asarray(values))):
        assert (back.dtype, back.strides, back.ctypes.data) == (
            values.dtype,
            values.strides,
            values.ctypes.data,
        )
    sn.copy(np.ones((), dtype), values)
    assert_same(values, np.ones((3, 2), dtype))


@pytest.mark.parametrize("protocol", [OnlyDLPack, LegacyDLPack])
def test_dlpack_shares_both_ways(protocol):
    values = np.arange(4, dtype=np.uint32)
    assert sn.copy(protocol(values[::-1])).tolist() == [3, 2, 1, 0]
    sn.copy(values[::-1], protocol(values))
    assert np.shares_memory(np.from_dlpack(protocol(sn.asarray(values)[1:])), values)
    assert values.tolist() == [3, 2, 1, 0]


def test_dlpack_carries_every_type_on_every_device(device):
    for dtype in TYPES:
        a = sn.asarray(small_numbers(4, dtype), device=device)
        b = sn.asarray(OnlyDLPack(a[1:]))
        assert (b.dtype, b.device) == (dtype, device)
        a[1:] = np.ones(3, dtype)
        assert_same(b, np.ones(3, dtype))


def test_a_negative_stride_is_exported_as_a_flagged_copy():
    view = sn.arange(3, device="cpu")[::-1]
    assert np.from_dlpack(view).tolist() == [2, 1, 0]
    with pytest.raises(BufferError, match="negative stride"):
        view.__dlpack__(copy=False)
    with pytest.raises(ValueError, match="in place"):
        sn.copy(0, OnlyDLPack(view))


def test_read_only_travels_with_the_array():
    values = np.arange(3)
    values.flags.writeable = False
    for out in (values, OnlyDLPack(values), sn.asarray(values)[1:], b"abc"):
        with pytest.raises(ValueError, match="read-only"):
            sn.copy(0, out)
    assert not np.from_dlpack(sn.asarray(values)).flags.writeable
    assert not sn.asarray(values).numpy().flags.writeable
    assert not np.shares_memory(np.from_dlpack(LegacyDLPack(sn.asarray(values))), values)


def test_what_cannot_be_shared_is_copied_or_refused():
    records = np.zeros(3, [("flag", "u1"), ("value", "<f4")])
    records["value"] = [1, 2, 3]
    cases = [
        (np.array([1, 2, 3], ">f4"), "byte order"),
        (np.array([1 + 2j, 3], ">c16")[::-1], "byte order"),
        (records["value"], "no multiple of its element"),
    ]
    for values, cause in cases:
        assert sn.copy(values).tolist() == values.tolist()
        with pytest.raises(ValueError, match=f"output cannot be used in place.*{cause}"):
            sn.copy(0, values)
        with pytest.raises(ValueError, match=cause):
            sn.asarray(values, copy=False)


def test_any_buffer_or_array_interface_works():
    class Wrapper:
        def __init__(self, get):
            self.get = get

        def __array__(self, dtype=None, copy=None):
            return self.get()

    backing = np.zeros(2)
    unaligned = np.zeros(9, np.uint8)[1:].view(np.float32)
    for out in (array.array("h", [0, 0]), bytearray(2), (ctypes.c_double * 2)(), unaligned):
        assert list(sn.copy((1, 2), out)) == [1, 2]
    sn.copy(5, Wrapper(lambda: backing))
    assert backing.tolist() == [5, 5]
    with pytest.raises(ValueError, match="makes a copy"):
        sn.copy(5, Wrapper(backing.copy))
    assert memoryview(sn.arange(4, dtype="int16", device="cpu")[::-2]).tolist() == [3, 1]


def test_an_owner_lives_as_long_as_any_view():
    values = np.arange(4)
    watcher = weakref.ref(values)
    view = np.from_dlpack(sn.asarray(values)[1:])
    unused_capsule = sn.asarray(values).__dlpack__()
    del values, unused_capsule
    gc.collect()
    assert watcher() is not None and view.tolist() == [1, 2, 3]
    del view
    assert watcher() is None


def test_what_means_more_than_its_bytes_is_refused(device):
    class Subclass(np.ma.MaskedArray):
        pass

    class Holder:
        def __array__(self, dtype=None, copy=None):
            return masked

    masked = np.ma.array([1.0, 2.0], mask=[True, False]).view(Subclass)
    x = sn.zeros(2, device=device)
    for value in (masked, np.ma.masked, [masked], [[1.0, np.ma.masked]], Holder()):
        for use in (sn.asarray, x.__add__, lambda value: x.__setitem__(..., value)):
            with pytest.raises(TypeError, match="no masked arrays"):
                use(value)
    for value in (np.datetime64(1, "ns"), np.timedelta64(1, "ns"), np.ma.masked):
        for use in (sn.asarray, x.__add__, lambda value: sn.full(1, value, device=device)):
            with pytest.raises(TypeError):
                use(value)
    assert x.tolist() == [0, 0]


@pytest.mark.parametrize("dtype", TYPES)
def test_a_numpy_scalar_keeps_its_type(device, dtype):
    scalar = np.dtype(dtype).type(1)
    assert_same(sn.asarray(scalar, device=device), scalar)
    sn.asarray(scalar)[...] = 0
    assert scalar == 1
    with pytest.raises(ValueError, match="read-only"):
        sn.copy(0, scalar)


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless += [endless, endless]
    np.ma.array(0)  # lists are searched only once NumPy's masked arrays are loaded
    with pytest.raises(ValueError, match="at most 32 axes"):
        sn.asarray(endless)
