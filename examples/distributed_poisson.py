"""Poisson's equation on a cube, across ranks: mpirun -n 4 python distributed_poisson.py"""

import numpy as np

import sennit as sn

comm = sn.distributed.Communicator()
side = 40
n = side**3

# Each rank assembles its own rows. Their columns are those of the whole matrix.
own = sn.arange(n * comm.rank // comm.size, n * (comm.rank + 1) // comm.size)
place = sn.stack([own // side**2, own // side % side, own % side])
rows, columns, values = [own], [own], [sn.full(own.shape, 6.0)]
for axis, stride in enumerate((side**2, side, 1)):
    for step in (-1, 1):
        linked = own[(place[axis] + step >= 0) & (place[axis] + step < side)]
        rows.append(linked)
        columns.append(linked + step * stride)
        values.append(sn.full(linked.shape, -1.0))
entries = (sn.concat(values), (sn.concat(rows) - own[0], sn.concat(columns)))
a = sn.distributed.csr(entries, comm, shape=(len(own), n))

# A product of sines is an eigenvector, so the exact solution is known.
angle = np.pi / (side + 1)
b = sn.prod(sn.sin(angle * (place + 1)), axis=0)
solver = sn.Solver(a, preconditioner="multigrid")
result = solver.solve(b)
error = comm.max(sn.max(abs(result.x * 6 * (1 - np.cos(angle)) - b)).item())

assert result.converged and error < 1e-6
if comm.rank == 0:
    print(solver.describe())
    print(f"{result.iterations} iterations; the largest error is {error:.1e}")
