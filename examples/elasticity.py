"""Bends a cantilever of hexahedra under its own weight, by CG with multigrid.

Multigrid is told that a node has three unknowns, and how the beam could move without straining.
scikit-fem assembles the system, and beam theory checks the sag of the tip.
"""

import numpy as np
import skfem
from skfem.models.elasticity import lame_parameters, linear_elasticity

import sennit as sn

LENGTH, YOUNG = 8.0, 1e4
across = np.linspace(0, 1, 7)
mesh = skfem.MeshHex.init_tensor(np.linspace(0, LENGTH, 65), across, across)
basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementHex1()), intorder=3)
stiffness = linear_elasticity(*lame_parameters(YOUNG, 0.3)).assemble(basis)
weight = skfem.LinearForm(lambda v, _: -v[2]).assemble(basis)

is_free = mesh.p[0] > 0
points = mesh.p.T[is_free]
translations = [np.tile(axis, len(points)) for axis in np.eye(3)]
rotations = [np.cross(axis, points).ravel() for axis in np.eye(3)]

free = sn.array(np.repeat(is_free, 3))
a = sn.csr(stiffness, device=free.device)[free][:, free]
multigrid = sn.Multigrid(block_size=3, near_null_space=np.column_stack(translations + rotations))
solver = sn.Solver(a, preconditioner=multigrid)
result = solver.solve(sn.array(weight)[free])
print(solver.describe())

sag = -float(result.x[2::3].min())
theory = LENGTH**4 / (8 * YOUNG / 12)
print(f"{result.iterations} iterations; the tip sags {sag:.3f}, and beam theory says {theory:.3f}")
assert result.converged and result.iterations < 40 and abs(sag / theory - 1) < 0.05
