"""Every way in which a .npy header may spell a type."""

import numpy as np
import pytest
from helpers import TYPES, assert_same

import sennit as sn

LETTERS = [order + letter for order in ("", "<", ">", "|", "=") for letter in np.typecodes["All"]]
NAMES = [name for name, kind in np.sctypeDict.items() if kind.__module__ == "numpy" and name != "a"]


@pytest.mark.parametrize("descr", LETTERS + NAMES)
def test_a_type_is_read_as_numpy_reads_it(descr, tmp_path):
    header = f"{{'descr': {descr!r}, 'fortran_order': False, 'shape': (2,)}}\n".encode()
    path = tmp_path / "a.npy"
    path.write_bytes(b"\x93NUMPY\x01\x00" + bytes([len(header), 0]) + header)
    dtype = np.dtype(descr)
    if dtype.name not in TYPES:
        with pytest.raises(ValueError, match="type"):
            sn.load(path)
        return
    with path.open("ab") as file:
        file.write(np.array([0, 3]).astype(dtype).tobytes())
    assert_same(sn.load(path), np.load(path).astype(dtype.name))
