"""Writes the files in `data`. test_released.py says what each must hold."""

import pickle
import sys
from pathlib import Path

import numpy as np

import sennit as sn

folder = Path(sys.argv[1])
values = sn.asarray(np.arange(12.0).reshape(3, 4) / 2, device="cpu")
arrays = {str(dtype): sn.astype(values, dtype)[::-1, 1::2] for dtype in sn.DType}
arrays |= {"scalar": values[1, 1], "empty": values[:0]}

entries = ([1.0, 2, 3, 4], [2, 0, 2, 1], [0, 3, 3, 4])
plain = sn.csr(entries, (3, 4), device="cpu")
matrices = {
    "plain": plain,
    "transposed": plain.T,
    "optimized": plain.optimize(),
    "bfloat16": sn.csr(entries, (3, 4), dtype="bfloat16", device="cpu"),
    "adjoint": sn.csr((np.array(entries[0]) * 1j, *entries[1:]), (3, 4), device="cpu").H,
}
stored = {
    "arrays": arrays,
    "matrices": matrices,
    "types": list(sn.DType),
    "device": sn.device("cpu"),
}
for protocol in (2, 5):
    (folder / f"protocol{protocol}.pickle").write_bytes(pickle.dumps(stored, protocol))
on_opencl = (values.to("opencl:0"), plain.to("opencl:0"), sn.device("opencl:0"))
(folder / "opencl.pickle").write_bytes(pickle.dumps(on_opencl))

for name in ("bfloat16", "float8_e4m3fn", "float8_e5m2"):
    sn.save(folder / f"{name}.npy", sn.astype(values, name))

streams = {
    f"{kind} {dtype} {seed}": getattr(sn.random, kind)((3, 11), seed, dtype, "cpu").numpy()
    for kind in ("uniform", "normal")
    for dtype in ("float16", "float32", "float64")
    for seed in (0, 2**63 + 12345)
}
np.savez(folder / "random.npz", **streams)
