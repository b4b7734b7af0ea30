"""Ranks a graph's nodes, entry (i, j) being a link from i to j: pagerank.py [FILE]"""

import sys
from pathlib import Path

import sennit as sn

DAMPING = 0.85


@sn.fuse
def next_ranks(ranks: sn.Array, received: sn.Array, links: sn.Array) -> tuple[sn.Array, sn.Array]:
    # A node that links to none shares its rank among all.
    stranded = sn.sum(sn.where(links == 0, ranks, 0))
    new = DAMPING * received + (DAMPING * stranded + 1 - DAMPING) / ranks.size
    return new, sn.sum(abs(new - ranks))


path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("links.mtx")
graph = sn.load_sparse(path).to(sn.default_device()).optimize()
nodes = graph.shape[0]
links = graph @ sn.ones(nodes)
share = sn.where(links == 0, 0, 1 / links)

ranks = sn.full(nodes, 1 / nodes)
for _ in range(200):
    ranks, change = next_ranks(ranks, graph.T @ (ranks * share), links)
    if change.item() < 1e-10:
        break

assert abs(sn.sum(ranks).item() - 1) < 1e-9
print(f"node {sn.argmax(ranks).item() + 1} of {nodes} leads, with {sn.max(ranks).item():.4f}")
