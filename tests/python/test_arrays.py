"""Arrays, views, copy and pad against NumPy."""

import copy
import pickle

import numpy as np
import pytest
from helpers import TYPES, assert_same, for_all, run_python, shapes, small_numbers
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

import sennit as sn


def test_indexing_reads_and_writes_as_numpy_does(device):
    @for_all(device, st.data(), shapes)
    def check(data, shape):
        expected = np.arange(np.prod(shape, dtype=int), dtype=np.int32).reshape(shape)
        array = sn.asarray(expected, device=device, copy=True)
        index = data.draw(basic_indices(shape, allow_newaxis=True))
        assert_same(array[index], expected[index])
        value = data.draw(st.sampled_from([7, -expected[index]]))
        array[index] = value
        expected[index] = value
        assert_same(array, expected)


def test_copy_permutes_converts_and_scales(device):
    @for_all(device, st.data(), shapes, st.sampled_from(TYPES[1:]), st.sampled_from(TYPES))
    def check(data, shape, source, target):
        if "complex" in source:
            target = "complex128"
        values = small_numbers(shape, source)
        axes = data.draw(st.permutations(range(len(shape))))
        scale = data.draw(st.sampled_from([1, 2]))
        result = sn.copy(sn.asarray(values, device=device).permute(axes), dtype=target, scale=scale)
        assert result.is_contiguous and result.device == device
        exact = values.transpose(axes).astype(complex if "complex" in source else float)
        assert_same(result, np.asarray(exact * scale).astype(target))


def test_pad_matches_numpy(device):
    modes = st.sampled_from(["constant", "edge", "reflect", "symmetric", "wrap"])
    pair = st.tuples(st.integers(0, 12), st.integers(0, 12))

    @for_all(device, st.data(), st.lists(st.integers(1, 6), min_size=1, max_size=3), modes)
    def check(data, shape, mode):
        values = np.arange(np.prod(shape), dtype=np.int16).reshape(shape)
        each_axis = st.lists(pair, min_size=len(shape), max_size=len(shape))
        widths = data.draw(st.integers(0, 3) | pair | each_axis)
        assert_same(
            sn.pad(sn.asarray(values, device=device), widths, mode=mode),
            np.pad(values, widths, mode),
        )


def test_joins_and_views(device):
    values = small_numbers((2, 3), "float32")
    a = sn.asarray(values, device=device)
    assert_same(sn.concat([a, a[:, :1]], axis=1), np.concatenate([values, values[:, :1]], 1))
    assert_same(sn.stack(a, axis=-1), values.T)
    assert_same(sn.flip(a, 0).reshape(3, -1), values[::-1].reshape(3, -1))
    assert_same(sn.squeeze(sn.broadcast_to(a[0], (1, 2, 3))), values[[0, 0]])
    assert_same(a.view("uint8"), values.view(np.uint8))
    assert a.T.strides == (1, 3) and len(a) == 2


def test_creation(device):
    assert_same(sn.zeros((2, 1), "int8", device), np.zeros((2, 1), np.int8))
    assert_same(sn.ones(2, device=device), np.ones(2))
    assert_same(sn.full((), 1 + 2j, device=device), 1 + 2j)
    assert_same(sn.arange(4, device=device), np.arange(4))
    assert_same(sn.arange(1, 2, 0.3, device=device), 1 + 0.3 * np.arange(4))
    assert sn.empty((2, 3), float, device, order="F").strides == (1, 2)
    assert sn.full((), 2**64 - 1, device=device).item() == 2**64 - 1


def test_out_is_returned_itself():
    out = np.full((2, 3), 9, np.float16)
    assert sn.copy([[2, 4]], out, scale=0.5, fill=-1) is out
    assert out.tolist() == [[1, 2, -1], [-1, -1, -1]]


def test_types_and_devices_are_their_names():
    a = sn.asarray([1.0], np.float32)
    assert a.dtype == "float32" and a.dtype == np.float32 and a.dtype is sn.float32
    assert np.dtype(a.dtype) == np.float32 and f"{a.dtype}" == "float32"
    assert [t.itemsize for t in sn.DType] == [np.dtype(name).itemsize for name in TYPES]
    assert [str(sn.empty(0, t, "cpu").dtype) for t in sn.DType] == TYPES
    assert a.device == "cpu" and {a.device: 1}["cpu"] == 1 and str(sn.devices()[0]) == "cpu"


def test_repr_shows_the_edges_of_a_large_array(device):
    assert repr(sn.asarray([[1, 2]], "bfloat16", device)) == (
        f"sennit.Array([[1., 2.]], dtype=bfloat16, device={device})"
    )
    text = repr(sn.broadcast_to(sn.arange(10**6, device=device), (10**6, 10**6)))
    assert "999999]" in text and "..." in text and "shape=(1000000, 1000000)" in text


def test_pickling(device):
    for dtype in ("bfloat16", "complex64"):
        for shape in ((), (0, 2), (2, 3)):
            values = small_numbers(shape, dtype)
            array = sn.asarray(values, device=device).T
            for restored in (pickle.loads(pickle.dumps(array)), copy.deepcopy(array)):
                assert restored.device == device and not restored.read_only
                assert_same(restored, values.T)
    assert pickle.loads(pickle.dumps((sn.device(device), sn.int8))) == (device, "int8")


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "cannot broadcast", lambda a: sn.copy(a, np.empty(5))),
        (ValueError, "mode must be one of", lambda a: sn.pad(a, 1, mode="mean")),
        (ValueError, "out of bounds", lambda a: sn.asarray([300], "uint8")),
        (
            ValueError,
            "300 is outside the range of int8",
            lambda a: a.view("int8").__setitem__(0, 300),
        ),
        (ValueError, "needs a copy", lambda a: sn.asarray(a, "int8", copy=False)),
        (ValueError, "not a device name", lambda a: a.to("gpu")),
        (IndexError, "outside axis 0", lambda a: a[10**30]),
        (TypeError, "integers, slices", lambda a: a[1.0]),
        (TypeError, "integers, slices", lambda a: a["name"]),
        (TypeError, "unknown type", lambda a: sn.copy(a, dtype="float128")),
        (TypeError, "take real or imag", lambda a: sn.copy([1j], dtype=float)),
        (TypeError, "scale must be real", lambda a: sn.copy(a, scale=1j)),
        (TypeError, "output must be an array", lambda a: sn.copy(a, [0, 0, 0])),
        (TypeError, "array of numbers", lambda a: sn.copy("text")),
        (TypeError, "masked", lambda a: sn.copy(np.ma.array([1], mask=[True]))),
        (FileNotFoundError, "missing.npy", lambda a: sn.load("missing.npy")),
        (MemoryError, "out of memory", lambda a: sn.empty(2**55, "int8", "cpu")),
    ],
)
def test_errors_name_their_cause(error, message, call):
    with pytest.raises(error, match=message):
        call(sn.arange(3, device="cpu"))


def test_files_go_both_ways_with_numpy(tmp_path):
    path = tmp_path / "a.npy"
    for dtype in TYPES:
        values = small_numbers((2, 3), dtype).T
        sn.save(path, values)
        assert_same(sn.asarray(np.load(path)), values)
        np.save(path, values)
        if dtype.startswith(("bfloat", "float8")):
            with pytest.raises(ValueError, match="pass their type"):
                sn.load(path)
        assert_same(sn.load(path, dtype), values)


def test_importing_touches_no_gpu_and_no_other_library():
    run_python("""
        import sys, sennit
        sennit.copy(b"abc")
        assert not {"numpy", "scipy", "torch", "cupy", "jax"} & set(sys.modules)
        maps = open("/proc/self/maps").read()
        assert "libcuda" not in maps and "libOpenCL" not in maps and "nvrtc" not in maps
    """)


def test_everything_public_is_documented():
    for name in sn.__all__:
        lines = getattr(sn, name).__doc__.strip().splitlines()
        assert any(line and not line.startswith(f"{name}(") for line in lines), name
