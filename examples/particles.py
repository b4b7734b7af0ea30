"""Soft discs that repel each other in a periodic box.

Each step sorts the particles into cells as wide as a disc, so that each meets only those in
the nine cells around it.
"""

import sennit as sn

PARTICLES, CELLS, STEPS = 1_000, 40, 40  # the box is CELLS by CELLS, and a disc is 1 across
STIFFNESS, DT = 50.0, 0.005

shifts = sn.arange(-1, 2)
neighbourhood = sn.stack(sn.meshgrid(shifts, shifts), axis=-1).reshape(9, 2)


@sn.fuse
def cell_number(cell: sn.Array) -> sn.Array:
    return cell[..., 0] % CELLS * CELLS + cell[..., 1] % CELLS


@sn.fuse
def repulsion(here: sn.Array, there: sn.Array) -> tuple[sn.Array, sn.Array]:
    """The force on the first of each pair, and its half of the pair's energy."""
    gap = here - there
    gap -= CELLS * sn.round(gap / CELLS)
    distance = sn.hypot(gap[..., :1], gap[..., 1:])
    overlap = sn.where(distance > 0, sn.maximum(1 - distance, 0), 0)  # 0 for a particle and itself
    force = sn.where(overlap > 0, STIFFNESS * overlap * gap / distance, 0)
    return force, STIFFNESS * overlap**2 / 4


def forces_and_energy(positions: sn.Array) -> tuple[sn.Array, sn.Array]:
    cells = sn.floor(positions).astype(sn.int64)
    numbers = cell_number(cells)
    order = sn.argsort(numbers)
    counts = sn.bincount(numbers, minlength=CELLS**2)
    starts = sn.cumulative_sum(counts, include_initial=True)

    # Each cell around a particle is a run of the sorted order, and each member makes a pair.
    around = cell_number(cells[:, None] + neighbourhood).ravel()
    lengths = counts[around]
    run = sn.repeat(sn.arange(len(around)), lengths)
    place_in_run = sn.arange(len(run)) - sn.cumulative_sum(lengths, include_initial=True)[run]
    first, second = run // 9, order[starts[around[run]] + place_in_run]

    pair_forces, pair_energies = repulsion(positions[first], positions[second])
    forces = sn.zeros_like(positions)
    sn.put(forces, first, pair_forces, axis=0, reduce="add")
    return forces, pair_energies.sum()


positions = sn.random.default_rng(0).uniform(0, CELLS, (PARTICLES, 2))
velocities = sn.zeros_like(positions)
forces, energy_before = forces_and_energy(positions)
assert sn.allclose(forces, repulsion(positions[:, None], positions)[0].sum(axis=1))  # all pairs

for _ in range(STEPS):  # velocity Verlet
    velocities += DT / 2 * forces
    positions += DT * velocities
    forces, potential = forces_and_energy(positions)
    velocities += DT / 2 * forces

energy = potential + (velocities**2).sum() / 2
print(f"energy {energy_before:.1f} before, and {energy:.1f} after {STEPS} steps on {energy.device}")
assert abs(energy / energy_before - 1) < 0.01
