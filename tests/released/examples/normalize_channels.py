"""Gives each colour channel of an image batch mean 0 and variance 1, and makes the batch planar."""

import numpy as np

import sennit as sn


@sn.fuse
def normalize(images: sn.Array) -> sn.Array:
    x = sn.astype(images, sn.float32)
    x = (x - sn.mean(x, axis=(0, 1, 2))) / sn.std(x, axis=(0, 1, 2))
    return sn.astype(x, sn.float16).permute(0, 3, 1, 2)


frames = np.random.default_rng(0).integers(0, [256, 128, 64], (8, 224, 224, 3), np.uint8)
batch = normalize(sn.asarray(frames, device=sn.default_device()))

planes = batch.numpy().astype(float)
np.testing.assert_allclose(planes.mean(axis=(0, 2, 3)), 0, atol=1e-3)
np.testing.assert_allclose(planes.std(axis=(0, 2, 3)), 1, atol=1e-3)
print(f"{batch.shape} {batch.dtype} on {batch.device}")
