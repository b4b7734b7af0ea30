"""The Array API standard, against array-api-strict, which implements it and nothing more."""

import inspect

import array_api_strict as strict
import ml_dtypes
import numpy as np
import pytest
from helpers import TYPES, assert_same, for_all, is_simulated, run_script, shapes, small_numbers
from hypothesis import strategies as st

import sennit as sn

STANDARD_TYPES = list(strict.__array_namespace_info__().dtypes())
seeds = st.integers(0, 2**32)


def test_every_name_of_the_standard_is_there():
    own = {"linalg", "fft", "Device", "ArrayAPIStrictFlags"}
    names = {name for name in strict.__all__ if "strict" not in name} - own
    assert len(names) > 150 and not names - set(dir(sn))
    members = vars(type(strict.ones(1))).items()
    names = {name for name, each in members if inspect.isfunction(each) or type(each) is property}
    names = {name for name in names if name[0] != "_" or name[1] == "_"}
    assert len(names) > 60 and names - set(dir(sn.Array)) <= {"__buffer__", "__release_buffer__"}
    assert not hasattr(sn, "linalg") and not hasattr(sn, "fft")


def test_every_keyword_of_the_standard_is_taken():
    for name in strict.__all__:
        if not inspect.isfunction(getattr(strict, name)) or "strict" in name:
            continue
        ours = inspect.signature(getattr(sn, name)).parameters
        for parameter in inspect.signature(getattr(strict, name)).parameters.values():
            if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                assert parameter.name in ours, (name, parameter.name)


def test_signatures_can_be_inspected():
    for owner in (sn, sn.Array, sn.SparseMatrix):
        for name, value in vars(owner).items():
            if type(value).__name__ in ("nb_func", "nb_method"):
                assert "kwargs" not in inspect.signature(value).parameters, name
    assert inspect.signature(sn.zeros).parameters["order"].default == "C"
    assert list(inspect.signature(sn.Array.to).parameters)[:2] == ["self", "device"]
    assert next(iter(inspect.signature(sn.ones(1).to).parameters)) == "device"


def test_an_array_names_its_namespace(device):
    x = sn.ones(2, device=device)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is sn
    with pytest.raises(ValueError, match="versions"):
        x.__array_namespace__(api_version="2020.10")
    assert x.to_device(device) is x and x.to_device("cpu").device == "cpu"
    assert sn.fuse(lambda x: x.__array_namespace__().exp(x - 1))(x).tolist() == [1, 1]


def test_inspection(device):
    info, model = sn.__array_namespace_info__(), strict.__array_namespace_info__()
    assert device in info.devices() and info.default_device() == sn.default_device()
    assert info.capabilities().keys() == model.capabilities().keys()
    assert sn.empty((1,) * info.capabilities()["max dimensions"], device=device).size == 1
    assert info.default_dtypes(device=device)["real floating"] == sn.zeros(1, device=device).dtype
    for kind in (None, "bool", "integral", "numeric", ("unsigned integer", "complex floating")):
        assert info.dtypes(device=device, kind=kind).keys() == model.dtypes(kind=kind).keys()


@pytest.mark.parametrize("dtype", [t for t in TYPES if t != "bool"])
def test_limits(dtype):
    if "int" in dtype:
        ours, theirs, names = sn.iinfo(dtype), np.iinfo(dtype), []
    else:
        ours, theirs = sn.finfo(sn.ones(1, dtype, "cpu")), ml_dtypes.finfo(np.dtype(dtype))
        names = ["eps", "smallest_normal", "smallest_subnormal", "tiny"]
    for name in ["bits", "max", "min", *names]:
        assert getattr(ours, name) == np.array(getattr(theirs, name)).item(), name
    assert ours.dtype == theirs.dtype
    with pytest.raises(TypeError, match="is not a"):
        (sn.finfo if "int" in dtype else sn.iinfo)(dtype)


def test_types_promote_as_in_numpy():
    types = st.lists(st.sampled_from([*STANDARD_TYPES, "float16"]), min_size=1, max_size=4)

    @for_all("cpu", types, st.lists(st.sampled_from([True, 1, 1.0, 1j]), max_size=2))
    def _(types, numbers):
        given = [sn.ones(1, types[0], "cpu"), *numbers, *map(sn.DType, types[1:])]
        assert sn.result_type(*given) == np.result_type(*types, *numbers)
        assert sn.can_cast(given[0], types[-1]) == np.can_cast(types[0], types[-1])
        for kind in ("integral", "real floating", "numeric", ("bool", "complex floating")):
            assert sn.isdtype(given[0].dtype, kind) == np.isdtype(np.dtype(types[0]), kind)

    assert sn.result_type(a="int8", b=np.uint8) == sn.int16
    with pytest.raises(ValueError, match="a kind is"):
        sn.isdtype(sn.int8, "whole")


def axis_of(draw, x):
    return draw(st.integers(-x.ndim, x.ndim - 1))


def axes_of(draw, rank, count=None):
    count = draw(st.integers(0, rank)) if count is None else count
    return tuple(
        axis - rank * draw(st.booleans()) for axis in draw(st.permutations(range(rank)))[:count]
    )


def moveaxis(draw, x):
    source = axes_of(draw, x.ndim)
    destination = axes_of(draw, x.ndim, len(source))
    return lambda xp, x: xp.moveaxis(x, source, destination)


def expand_dims(draw, x):
    count = draw(st.integers(0, 3))
    axes = axes_of(draw, x.ndim + count, count)
    return lambda xp, x: xp.expand_dims(x, axis=axes)


def roll(draw, x):
    axes = axes_of(draw, x.ndim) or None
    shifts = st.integers(-20, 20)
    shift = draw(shifts | st.tuples(*[shifts] * len(axes)) if axes else shifts)
    return lambda xp, x: xp.roll(x, shift, axis=axes)


def tile(draw, x):
    counts = tuple(draw(st.lists(st.integers(0, 3), max_size=5)))
    return lambda xp, x: xp.tile(x, counts)


def unstack(draw, x):
    axis = axis_of(draw, x)
    return lambda xp, x: xp.unstack(x, axis=axis)


def triangles(draw, x):
    k = draw(st.integers(-10, 10))
    return lambda xp, x: (xp.tril(x, k=k), xp.triu(x, k=k))


def diff(draw, x):
    axis, n, ends = axis_of(draw, x), draw(st.integers(1, 6)), draw(st.booleans())
    return lambda xp, x: xp.diff(x, axis=axis, n=n, **({"prepend": x, "append": x} if ends else {}))


def broadcast(draw, x):
    other = (2, *(draw(st.sampled_from([1, length])) for length in x.shape))
    return lambda xp, x: xp.broadcast_arrays(x, xp.ones(other, dtype=x.dtype, device=x.device))


def meshgrid(draw, x):
    indexing, count = draw(st.sampled_from(["xy", "ij"])), draw(st.integers(0, 3))
    return lambda xp, x: xp.meshgrid(
        *(xp.reshape(x, (x.size,))[: min(i + 2, x.size)] for i in range(count)), indexing=indexing
    )


def creation(draw, x):
    rows, columns, k = (draw(st.integers(least, 6)) for least in (0, 0, -6))
    return lambda xp, x: (
        xp.eye(rows, columns, k=k, dtype=x.dtype, device=x.device),
        xp.zeros_like(x),
        xp.ones_like(x, dtype=xp.int8),
        xp.full_like(x, 3),
        xp.concat([x, x], axis=None) if x.ndim else x,
    )


LEAST_RANKS = {unstack: 1, diff: 1, triangles: 2}
CALLS = [moveaxis, expand_dims, roll, tile, unstack, triangles, diff, broadcast, meshgrid, creation]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__name__)
def test_manipulation_agrees_with_the_reference(device, call):
    if is_simulated(device) and call not in (roll, triangles, diff):
        pytest.skip("it is made of views and plain copies")
    ranked = shapes.filter(lambda shape: len(shape) >= LEAST_RANKS.get(call, 0))
    types = st.sampled_from(
        ["int16"] if is_simulated(device) else sorted({*STANDARD_TYPES} - {"bool"})
    )

    @for_all(device, ranked, types, seeds, st.data())
    def _(shape, dtype, seed, data):
        values = small_numbers(shape, dtype, seed)
        x = sn.flip(sn.asarray(np.flip(values), device=device))
        function = call(data.draw, x)
        actual, expected = function(sn, x), function(strict, strict.asarray(values))
        if not isinstance(expected, tuple):
            actual, expected = (actual,), (expected,)
        assert type(actual) is tuple
        for ours, theirs in zip(actual, expected, strict=True):
            assert ours.device == device
            assert_same(ours, np.from_dlpack(theirs))


def test_rolling_many_axes(device):
    values = small_numbers((2, 3, 2, 3, 2), "int16")
    x = sn.asarray(values, device=device)
    assert_same(sn.roll(x, 1, range(5)), np.roll(values, 1, range(5)))
    assert_same(sn.roll(x, (1, 2**62), (1, 1)), np.roll(values, 2, 1))


def test_copies_are_made_only_as_asked(device):
    x = sn.zeros((2, 3), "int16", device)
    shared = [sn.reshape(x, (6,), copy=False), sn.astype(x, "int16", copy=False), sn.from_dlpack(x)]
    copied = [sn.reshape(x, (6,), copy=True), sn.astype(x, "int16"), sn.from_dlpack(x, copy=True)]
    x[...] = 1
    assert [each.numpy().sum() for each in shared + copied] == [6, 6, 6, 0, 0, 0]
    assert sn.astype(x, "float32", device="cpu").device == "cpu"
    assert sn.from_dlpack(np.ones(2), device=device).device == device
    with pytest.raises(ValueError, match="needs a copy"):
        sn.reshape(x.T, (6,), copy=False)
    if device != "cpu":
        with pytest.raises(BufferError, match="needs a copy"):
            sn.from_dlpack(x, device="cpu", copy=False)


def test_bad_arguments_are_named():
    x = sn.ones((2, 3), device="cpu")
    for call, error, cause in (
        (lambda: sn.expand_dims(x, 3), IndexError, "no axis 3"),
        (lambda: sn.expand_dims(x, (0, -4)), ValueError, "appears twice"),
        (lambda: sn.moveaxis(x, (0, 1), 0), ValueError, "cannot move"),
        (lambda: sn.roll(x, (1, 2, 3), (0, 1)), ValueError, "do not match"),
        (lambda: sn.tile(x, -1), ValueError, "cannot repeat"),
        (lambda: sn.tile(x, 2**62), ValueError, "cannot repeat"),
        (lambda: sn.tril(x[0]), ValueError, "under two axes"),
        (lambda: sn.diff(x, -1), ValueError, "cannot be -1"),
        (lambda: sn.broadcast_shapes((2, 3), (4,)), ValueError, "cannot broadcast"),
        (lambda: sn.meshgrid(x, indexing="yx"), ValueError, "'xy', 'ij'"),
        (lambda: sn.std(x, ddof=1, correction=1), ValueError, "one of them"),
        (lambda: sn.array([300], "i1"), ValueError, "300"),
        (lambda: sn.ones(1, ">f4", "cpu"), TypeError, "unknown type '>f4'"),
        (lambda: sn.from_dlpack([1]), AttributeError, "asarray"),
    ):
        with pytest.raises(error, match=cause):
            call()


def test_complex_special_values(device):
    z = sn.asarray([complex(1e30, np.inf), complex(1e30, np.nan), complex(-0.0, 0)], device=device)
    for result in (sn.exp(z).numpy(), sn.expm1(z).numpy()):
        assert np.isnan(result[:2].view(float)).all() and not np.signbit(result[2].real)
    assert not sn.signbit(sn.tanh(sn.asarray(complex(np.inf, 2), device=device)).imag)


def test_libraries_that_are_written_against_the_standard(device):
    step = 19 if is_simulated(device) else 1
    run_script("clients.py", step, SENNIT_DEVICE=device, SCIPY_ARRAY_API=1)
