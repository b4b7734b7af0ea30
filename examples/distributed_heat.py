"""Heat spreading on a torus, across ranks: mpirun -n 4 python distributed_heat.py"""

import sennit as sn


@sn.fuse
def step(u: sn.Array) -> sn.Array:
    inner = u[1:-1, 1:-1]
    return inner + 0.2 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * inner)


comm = sn.distributed.Communicator()
grid = (comm.size // 2, 2) if comm.size % 2 == 0 else (comm.size, 1)
halo = sn.distributed.Halo(comm, grid, width=1, periodic=True)

# Each rank has 128 x 128 points, inside one layer of ghosts. One corner starts hot.
now, later = sn.zeros((130, 130)), sn.zeros((130, 130))
if halo.coordinates == (0, 0):
    now[1:17, 1:17] = 100

for _ in range(200):
    halo.exchange(now)
    step(now, out=later[1:-1, 1:-1])
    now, later = later, now

# Heat has crossed into other ranks' blocks, and none is lost.
heat = comm.sum(sn.sum(now[1:-1, 1:-1]).item())
hottest = comm.max(sn.max(now[1:-1, 1:-1]).item())
assert abs(heat / (100 * 16 * 16) - 1) < 1e-12
if comm.rank == 0:
    print(f"the hottest point has cooled to {hottest:.2f}")
