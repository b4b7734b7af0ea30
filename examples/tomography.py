"""Recovers an image from noisy projections, by least squares with a penalty on its gradient.

The projector is assembled on the device: at each angle, a pixel falls between two detectors.
"""

import sennit as sn

SIDE, ANGLES, DETECTORS = 64, 60, 96
axis = sn.arange(SIDE, dtype="float64") - (SIDE - 1) / 2
x, y = (each.ravel() for each in sn.meshgrid(axis, axis))
image = sn.exp(-(((x / 24) ** 2 + (y / 18) ** 2) ** 2)) - sn.exp(-((x - 8) ** 2 + y**2) / 20) / 2

turn = sn.arange(ANGLES)[:, None]
angle = turn * (sn.pi / ANGLES)
position = x * sn.cos(angle) + y * sn.sin(angle) + (DETECTORS - 1) / 2
ray = turn * DETECTORS + sn.astype(sn.floor(position), "int64")
share = position - sn.floor(position)
entries = (
    sn.stack([1 - share, share]).ravel(),
    (sn.stack([ray, ray + 1]).ravel(), sn.tile(sn.arange(SIDE**2), 2 * ANGLES)),
)
projector = sn.csr(entries, (ANGLES * DETECTORS, SIDE**2))
measured = projector @ image + sn.random.default_rng(0).normal(0, 0.3, projector.shape[0])

step, same = sn.sparse.diags([-1.0, 1.0], [0, 1], (SIDE - 1, SIDE)), sn.sparse.eye(SIDE)
gradient = sn.sparse.vstack([sn.sparse.kron(step, same), sn.sparse.kron(same, step)])
errors = []
for smoothness in (0.3, 10):
    a = sn.sparse.vstack([projector, smoothness * gradient])
    result = sn.lstsq(a, sn.concat([measured, sn.zeros(gradient.shape[0])]), rtol=1e-6)
    errors.append(float(sn.vector_norm(result.x - image) / sn.vector_norm(image)))
    print(f"smoothness {smoothness}: {result.iterations} iterations, {errors[-1]:.1%} error")
    assert result.converged
assert errors[1] < min(0.05, errors[0])
