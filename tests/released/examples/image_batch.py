"""Turns decoded frames into a network's input: planar, float16, scaled and padded, in one pass."""

import numpy as np

import sennit as sn

frames = np.random.default_rng(0).integers(0, 256, (8, 224, 224, 3), np.uint8)

# The bytes cross to the device as they are, and are rearranged there.
batch = sn.empty((8, 3, 256, 256), sn.float16)
sn.copy(frames.transpose(0, 3, 1, 2), batch, scale=1 / 255, fill=0)

np.testing.assert_allclose(batch[5, 1, :224, :224].numpy(), frames[5, :, :, 1] / 255, rtol=1e-3)
print(f"{batch.shape} {batch.dtype} on {batch.device}")
