"""Clusters points by Lloyd's algorithm, seeded by k-means++. The points never leave the device."""

import sennit as sn

POINTS, CLUSTERS, DIMENSIONS = 20_000, 6, 8


@sn.fuse
def nearest(points: sn.Array, centres: sn.Array) -> tuple[sn.Array, sn.Array]:
    """Each point's nearest centre, and its squared distance. The differences are never stored."""
    distances = ((points[:, None] - centres) ** 2).sum(axis=-1)
    return distances.argmin(axis=1), distances.min(axis=1)


rng = sn.random.default_rng(0)
true_centres = rng.uniform(-30, 30, (CLUSTERS, DIMENSIONS), "float32")
noise = rng.standard_normal((POINTS, DIMENSIONS), "float32")
points = true_centres[rng.integers(CLUSTERS, size=POINTS)] + noise

# Each further centre is a point that is likely to be far from those before it.
centres = sn.tile(rng.choice(points), (CLUSTERS, 1))
for i in range(1, CLUSTERS):
    _, distances = nearest(points, centres)
    centres[i] = rng.choice(points, p=distances / distances.sum())

for iteration in range(1, 100):  # noqa: B007
    labels, distances = nearest(points, centres)
    sums = sn.zeros_like(centres)
    sn.put(sums, labels, points, axis=0, reduce="add")
    counts = sn.bincount(labels, minlength=CLUSTERS).astype("float32")[:, None]
    previous, centres = centres, sn.where(counts > 0, sums / counts, centres)
    if sn.array_equal(centres, previous):
        break

error = nearest(true_centres, centres)[1].max() ** 0.5
print(f"{iteration} iterations on {points.device}; mean squared distance {distances.mean():.2f}")
print(f"every true centre is within {error:.3f} of one that was found")
assert error < 0.2
