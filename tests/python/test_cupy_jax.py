"""CuPy and JAX arrays."""

import os

import numpy as np
import pytest

import sennit as sn

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture
def cupy(cuda):
    return pytest.importorskip("cupy")


class OnlyInterface:
    def __init__(self, source):
        self.source = source
        self.__cuda_array_interface__ = source.__cuda_array_interface__


def test_cupy_arrays_are_shared_both_ways(cupy):
    values = cupy.arange(6, dtype="float32")
    for source in (values[::-1], OnlyInterface(values[::-1])):
        array = sn.asarray(source, copy=False)
        assert array.strides == (-1,) and sn.copy(array).tolist() == [5, 4, 3, 2, 1, 0]
    assert cupy.asarray(array).data.ptr == values[::-1].data.ptr
    assert cupy.from_dlpack(sn.asarray(values)).data.ptr == values.data.ptr
    assert not hasattr(sn.asarray([1]), "__cuda_array_interface__")


def test_misaligned_cuda_memory_is_copied_or_refused(cupy):
    source = OnlyInterface(cupy.arange(9, dtype="uint8")[1:])
    source.__cuda_array_interface__.update(typestr="<u4", shape=(2,))
    assert sn.copy(source).tolist() == [0x04030201, 0x08070605]
    with pytest.raises(ValueError, match="not aligned"):
        sn.copy(0, source)


def test_calls_follow_cupys_stream(cupy):
    wait = cupy.RawKernel(
        'extern "C" __global__ void wait() { for (auto t = clock64(); clock64() - t < 1e8;); }',
        "wait",
    )
    src, out = cupy.zeros((2, 4096))
    for copy in (sn.copy, lambda a, b: cupy.copyto(b, cupy.asarray(sn.copy(a)))):
        for value in (1, 7):
            cupy.cuda.Device().synchronize()
            with cupy.cuda.Stream(non_blocking=True):
                wait((1,), (1,), ())
                src.fill(value)
                copy(src, out)
                assert set(out.tolist()) == {value}


def test_cupy_sparse_matrices(cupy):
    import cupyx.scipy.sparse

    matrix = cupyx.scipy.sparse.csr_matrix(cupy.array([[0.0, 2], [3, 4]]))
    for source in (matrix, matrix.tocsc(), matrix.tocoo()):
        assert (sn.csr(source) @ cupy.array([1.0, 10])).tolist() == [20, 43]
    shared = sn.csr(matrix)
    matrix.data *= 2
    assert (shared @ cupy.array([1.0, 10])).tolist() == [40, 86]


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e4m3fn"])
def test_jax_arrays_are_shared_and_never_written(request, platform, dtype):
    if platform == "cuda":
        request.getfixturevalue("cuda")
    jax = pytest.importorskip("jax")
    values = np.arange(6).reshape(2, 3).astype(dtype)
    source = jax.device_put(values, jax.devices(platform)[0]) * 2
    array = sn.asarray(source, copy=False)
    assert (array.dtype, array.device.backend) == (dtype, platform)
    result = jax.numpy.from_dlpack(sn.copy(array.T))
    assert result.device == source.device and np.array_equal(result, source.T)
    with pytest.raises(ValueError, match="read-only"):
        sn.copy(values, source)
