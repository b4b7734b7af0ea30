""".npz archives, against NumPy and SciPy."""

import io
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import scipy.sparse as sp
from helpers import assert_same, run_python
from matrices import assert_matrix, random_entries

import sennit as sn

MATRIX = random_entries(np.random.default_rng(1), (6, 9), "complex64", 0.4)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.npz"


def npy_bytes(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "bsr", "dia"])
def test_each_of_scipy_s_formats_is_read(path, kind, compressed):
    for a in (MATRIX, sp.csr_matrix(MATRIX.real.astype("int8")), sp.csr_array((6, 0), dtype=bool)):
        saved = a.tobsr((2, 3)) if kind == "bsr" else a.asformat(kind)
        sp.save_npz(path, saved, compressed)
        expected = sp.csr_array(saved.astype(a.dtype if a.dtype.kind == "c" else "float64"))
        assert_matrix(sn.load_sparse(path).canonical(), expected)
        assert_same(sn.load(path) + False, a.toarray() + False)


def test_other_spellings_of_scipy_s_files(path):
    a = MATRIX.tocoo()
    np.savez(path, format="coo", shape=a.shape, data=a.data, coords=np.uint16(a.coords))
    assert_matrix(sn.load_sparse(path).canonical(), MATRIX)
    np.savez(path, format=b"csr", shape=(1, 3), data=[5.0, 9], indices=[2, 7], indptr=[0, 1])
    assert sn.load(path).tolist() == [[0, 0, 5]]
    assert sn.load(path, name="indices").tolist() == [2, 7]


@pytest.mark.parametrize("compressed", [False, True])
def test_scipy_reads_a_saved_matrix(path, device, compressed):
    sn.save(path, sn.csr(MATRIX, device=device).optimize().H, compressed=compressed)
    loaded = sp.load_npz(path)
    assert isinstance(loaded, sp.csr_array)
    assert_matrix(sn.csr(loaded), MATRIX.conj().T.tocsr())
    methods = {member.compress_type for member in zipfile.ZipFile(path).infolist()}
    assert methods == {zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED}


def test_arrays_go_both_ways(path, device):
    arrays = {"p": np.zeros(500), "q": np.int16([7, 8]), "é/f": np.eye(3, 2).T, "none": np.ones(0)}
    for write in (np.savez, np.savez_compressed):
        write(path, **arrays)
        for name, array in arrays.items():
            assert_same(sn.load(path, name=name), array)
    for write in (sn.savez, sn.savez_compressed):
        write(path, 5, **{name: sn.array(each, device=device) for name, each in arrays.items()})
        with np.load(path) as loaded:
            assert sorted(loaded) == sorted(["arr_0", *arrays])
            for name, array in arrays.items():
                assert_same(loaded[name], array)
    sn.save(path, sn.ones(2, "bfloat16", device))
    assert sn.load(path).dtype == "bfloat16"
    assert sn.load_sparse(path, "float32").shape == (2, 1)


def test_an_archive_that_was_zipped_again_on_a_mac(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("x.npy", npy_bytes([1.5]))
        archive.writestr("__MACOSX/._x.npy", "attributes")
        archive.writestr("notes.txt", "")
    assert sn.load(path).tolist() == [1.5]


def test_a_name_is_needed_and_must_exist(path):
    np.savez(path, x=[1], y=[2])
    with pytest.raises(ValueError, match=r"'x', 'y'.*give the name"):
        sn.load(path)
    with pytest.raises(ValueError, match=r"no array 'z', only .*'x', 'y'"):
        sn.load(path, name="z")
    np.save(path.with_suffix(".npy"), [1])
    with pytest.raises(ValueError, match=r"only a \.npz"):
        sn.load(path.with_suffix(".npy"), name="x")


def test_bad_members_are_refused_by_name(path):
    np.savez(path, good=[1], objects=np.array([{}]))
    with pytest.raises(ValueError, match=r"'objects'.*pickled"):
        sn.load(path, name="objects")
    assert sn.load(path, name="good").tolist() == [1]

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bomb.npy", npy_bytes([1.0]) + bytes(10**7))
    with pytest.raises(ValueError, match=r"'bomb'.*8 bytes, but 10000008 follow"):
        sn.load(path)
    # The directory now agrees with the header, and only inflating shows the lie.
    contents = bytearray(path.read_bytes())
    size = contents.rindex(b"PK\1\2") + 24
    for claim, text in [(len(npy_bytes([1.0])), "'bomb'"), (2**31, "more than its")]:
        struct.pack_into("<I", contents, size, claim)
        path.write_bytes(contents)
        with pytest.raises(ValueError, match=text):
            sn.load(path)


@pytest.mark.parametrize("compressed", [False, True])
def test_damage_is_refused_or_harmless(path, compressed):
    sp.save_npz(path, MATRIX, compressed)
    whole = path.read_bytes()
    flipped = (whole[:i] + bytes([whole[i] ^ 0x41]) + whole[i + 1 :] for i in range(len(whole)))
    refusals = 0
    for contents in (*flipped, *(whole[:i] for i in range(1, len(whole), 37))):
        path.write_bytes(contents)
        try:
            assert_matrix(sn.load_sparse(path).canonical(), MATRIX)
        except ValueError as error:
            assert path.name in str(error)
            refusals += 1
    assert refusals > len(whole) // 3


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"indices": [0, 3]}, "entry 1 has column 3"),
        ({"indptr": [0, 2, 1]}, "indptr falls"),
        ({"indptr": [0.0, 1, 2]}, "indptr must be integers"),
        ({"shape": (2, 3, 4)}, "has 3 axes"),
        ({"shape": (2, 2**60)}, r"0 to 2\^48"),
        ({"format": "lil"}, "'lil' is not one of"),
        ({"format": "coo"}, "no array 'row'"),
        ({"format": "bsr"}, "data must have 3 axes"),
        ({"format": "bsr", "data": np.ones((2, 1, 2))}, "do not tile"),
    ],
)
def test_a_wrong_matrix_is_refused(path, change, text):
    parts = {
        "format": "csr",
        "shape": (2, 3),
        "data": [1, 2],
        "indices": [0, 2],
        "indptr": [0, 1, 2],
    }
    np.savez(path, **parts | change)
    with pytest.raises(ValueError, match=f"a.npz.*{text}"):
        sn.load_sparse(path)


def test_a_failed_save_leaves_the_old_file(path):
    sn.save(path, np.ones(3))
    path.chmod(0o640)
    run_python(f"""
        import resource, signal, numpy, pytest, sennit
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        with pytest.raises(OSError, match="a.npz: File too large"):
            sennit.savez({str(path)!r}, x=numpy.ones(10_000))
    """)
    assert sn.load(path).tolist() == [1, 1, 1]
    sn.save(path, np.ones(1))
    assert list(path.parent.iterdir()) == [path] and path.stat().st_mode & 0o777 == 0o640


def test_the_command_reads_and_writes_archives(tmp_path):
    def sennit(*arguments):
        command = [sys.executable, "-m", "sennit", *arguments, "--device", "cpu"]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)

    a = sp.diags_array([-1.0, 3.0, -2.0], offsets=[-1, 0, 1], shape=(9, 9))
    sp.save_npz(tmp_path / "a.npz", a)
    np.savez(tmp_path / "many.npz", b=a @ np.arange(9), c=[1])
    assert "entries      25" in sennit("info", "a.npz").stdout
    sennit("copy", "many.npz", "b.npz", "--name", "b")
    sennit("solve", "a.npz", "b.npz", "-o", "x.npz")
    np.testing.assert_allclose(np.load(tmp_path / "x.npz")["arr_0"], range(9), atol=1e-6)
    sennit("copy", "a.npz", "t.mtx", "--axes", "1,0")
    sennit("copy", "t.mtx", "t.npz")
    assert_same(sp.load_npz(tmp_path / "t.npz").toarray(), a.T.toarray())
