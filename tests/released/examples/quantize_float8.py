"""Quantises weights to float8, by a scale that is found on the device and never leaves it."""

import sennit as sn

LARGEST = 448  # of float8_e4m3fn


@sn.fuse
def quantize(weights: sn.Array) -> tuple[sn.Array, sn.Array]:
    scale = sn.max(abs(weights)) / LARGEST
    return sn.astype(weights / scale, sn.float8_e4m3fn), scale


@sn.fuse
def relative_error(weights: sn.Array, codes: sn.Array, scale: sn.Array) -> sn.Array:
    return sn.vector_norm(codes * scale - weights) / sn.vector_norm(weights)


weights = sn.random.normal((2048, 2048), seed=0, dtype=sn.float32)
codes, scale = quantize(weights)

error = relative_error(weights, codes, scale).item()
assert error < 2**-4  # half of the last of three fraction bits
print(f"{weights.nbytes >> 20} MiB became {codes.nbytes >> 20} MiB, with an error of {error:.1%}")
