"""The command at the end of its memory, its disk and its reader's patience."""

import gzip
import os
import subprocess
import sys

import numpy as np
import pytest

BANNER = b"%%MatrixMarket matrix coordinate real general\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", np.arange(100_000.0))
    (tmp_path / "out.npy").write_text("old")
    yield tmp_path
    assert (tmp_path / "out.npy").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} <= {"in.npy", "out.npy", "input"}


def refusal(*arguments, file_size=1 << 40, stdout=subprocess.DEVNULL):
    limits = ["prlimit", f"--as={1 << 30}", f"--fsize={file_size}"]
    done = subprocess.run(
        [*limits, sys.executable, "-B", "-m", "sennit", *arguments, "--device", "cpu"],
        env={**os.environ, "SENNIT_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"},
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert done.returncode == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("start", "repeated", "message"),
    [
        (b"", b"\0", "input"),
        (BANNER, b"%\n", "comments"),
        (BANNER, b" ", "line"),
        (BANNER + b"2 2 1\n", b"\n", "blanks"),
        (BANNER + b"2 2 1\n", b"1 1 1\n", "promises 1"),
        (BANNER + b"2 2 300000000\n", b"1 1 1\n", "memory"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", b" ", "header"),
    ],
)
def test_a_gzip_that_expands_and_expands(folder, start, repeated, message):
    member = gzip.compress(repeated * ((16 << 20) // len(repeated)))
    (folder / "input").write_bytes(gzip.compress(start) + member * 500)
    assert message in refusal("copy", "input", "out.npy")


@pytest.mark.parametrize("shape", [(2**62, 4), (2**32, 2**32), (0, 2**62, 2**62), (2**64,)])
def test_a_file_whose_shape_overflows(folder, shape):
    header = str({"descr": "<f8", "fortran_order": False, "shape": shape}).encode()
    (folder / "input").write_bytes(b"\x93NUMPY\x01\x00" + bytes([len(header), 0]) + header)
    assert refusal("copy", "input", "out.npy").startswith("sennit: input: ")


def test_a_shape_that_overflows():
    shape = f"{2**40},{2**40},100000"
    assert "limit" in refusal("copy", "in.npy", "out.npy", "--shape", shape)


def test_a_failed_allocation():
    assert "out of memory" in refusal("copy", "in.npy", "out.npy", "--shape", "2000,100000")


@pytest.mark.parametrize("name", ["out.npy", "new.npy.gz", "new.mtx"])
def test_a_file_that_cannot_grow(name):
    assert f"cannot write {name}" in refusal("copy", "in.npy", name, file_size=1000)


def test_a_full_disk_and_a_closed_pipe():
    with open("/dev/full", "w") as full:
        assert "No space left" in refusal("info", "in.npy", stdout=full)
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in refusal("info", "in.npy", stdout=writer)
    os.close(writer)
