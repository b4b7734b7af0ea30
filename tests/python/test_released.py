"""What users stored with the first release, and the programs that they wrote for it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, assert_same

import sennit as sn

RELEASED = ROOT / "tests/released"
VALUES = np.arange(12.0).reshape(3, 4) / 2
MATRIX = np.array([[2.0, 0, 4, 0], [0, 0, 0, 0], [0, 4, 0, 0]])


def unpickled(name):
    return pickle.loads((RELEASED / f"data/{name}.pickle").read_bytes())


@pytest.mark.parametrize("protocol", [2, 5])
def test_pickles_open_whole(protocol):
    stored = unpickled(f"protocol{protocol}")
    assert stored["device"] == sn.device("cpu")
    assert len(stored["types"]) == 17
    for dtype in stored["types"]:
        assert dtype is sn.DType(str(dtype))
        assert_same(stored["arrays"][str(dtype)], VALUES.astype(str(dtype))[::-1, 1::2])
    assert_same(stored["arrays"]["scalar"], VALUES[1, 1])
    assert_same(stored["arrays"]["empty"], VALUES[:0])

    matrices = stored["matrices"]
    assert [name for name, each in matrices.items() if each.is_optimized] == ["optimized"]
    assert [part.tolist() for part in matrices["plain"].to_csr()] == [
        [1, 2, 3, 4],
        [2, 0, 2, 1],
        [0, 3, 3, 4],
    ]
    assert_same(matrices["optimized"].to_dense(), MATRIX)
    assert_same(matrices["transposed"].to_dense(), MATRIX.T)
    assert_same(matrices["bfloat16"].to_dense(), MATRIX.astype("bfloat16"))
    np.testing.assert_array_equal(matrices["adjoint"].to_dense(), -1j * MATRIX.T, strict=True)


def test_pickles_from_a_gpu_go_back_to_it():
    if reason := sn.unavailable_reason("opencl"):
        pytest.skip(reason)
    array, matrix, device = unpickled("opencl")
    assert array.device == matrix.device == device == "opencl:0"
    assert_same(array, VALUES)
    assert_same(matrix.to_dense(), MATRIX)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats_keep_their_files(name, tmp_path):
    path = RELEASED / f"data/{name}.npy"
    assert_same(sn.load(path), VALUES.astype(name))
    sn.save(tmp_path / "again.npy", sn.load(path))
    assert (tmp_path / "again.npy").read_bytes() == path.read_bytes()


def test_seeds_give_the_same_numbers(device):
    streams = np.load(RELEASED / "data/random.npz")
    assert len(streams) == 12
    for name, expected in streams.items():
        kind, dtype, seed = name.split()
        actual = getattr(sn.random, kind)((3, 11), int(seed), dtype, device)
        if kind == "uniform":
            assert_same(actual, expected)
        else:
            # Processors and devices differ in the last bits of `log` and `cos`.
            tolerance = 16 * float(np.finfo(dtype).eps)
            np.testing.assert_allclose(actual.numpy(), expected, tolerance, tolerance, strict=True)


@pytest.mark.parametrize("example", sorted(RELEASED.glob("examples/*.py")), ids=lambda p: p.name)
def test_its_examples_run_unchanged(example, tmp_path):
    subprocess.run([sys.executable, example], check=True, cwd=tmp_path)
