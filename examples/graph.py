"""Cleans up a random graph, ranks its vertices and counts its triangles, all on the device."""

import numpy as np

import sennit as sn

VERTICES, LINKS, DAMPING = 2000, 30_000, 0.85

# Cubing makes a few vertices far busier than the rest.
rng = sn.random.default_rng(0)
source, target = (rng.random((2, LINKS)) ** 3 * VERTICES).astype("int32")
links = sn.csr((1.0, (source, target)), (VERTICES, VERTICES))

# Each edge counts once, whatever its direction, and no vertex links to itself.
lower = sn.sparse.tril(links + links.T, -1)
lower = lower.with_values(sn.ones(lower.nnz))
graph = lower + lower.T

degrees = graph.sum(axis=1)
steps = (graph / sn.maximum(degrees, 1)[:, None]).T.optimize()
rank = sn.full(VERTICES, 1 / VERTICES)
for _ in range(100):
    followed = DAMPING * (steps @ rank)
    # Those who do not follow an edge, or have none to follow, jump anywhere.
    rank = followed + (1 - followed.sum()) / VERTICES

# A triangle is a falling path of two edges whose ends are joined by a third.
triangles = int((lower @ lower * lower).sum())

print(f"{lower.nnz} edges, {triangles} triangles; first are {sn.top_k(rank, 3).indices.tolist()}")
dense = graph.to_dense().numpy()
assert triangles == np.sum(dense @ dense * dense) / 6
exact = np.linalg.solve(
    np.eye(VERTICES) - DAMPING * dense / np.maximum(dense.sum(axis=0), 1), np.ones(VERTICES)
)
assert np.allclose(rank.numpy(), exact / exact.sum())
