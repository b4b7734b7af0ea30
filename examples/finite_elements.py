"""Solves -div(k grad u) = 1 on an L-shaped plate with linear triangles, holding u = xy on its edge.

The matrix is assembled, constrained and solved on the device, for two conductivities k. scikit-fem
makes the mesh, and checks the answers.
"""

import numpy as np
import skfem
from skfem.helpers import dot, grad

import sennit as sn

mesh = skfem.MeshTri.init_lshaped().refined(5)
points, triangles = sn.array(mesh.p.T), sn.array(mesh.t.T)
nodes = len(points)

# The gradient of a corner's basis function is the opposite edge, turned and over twice the area.
corners = points[triangles]
edges = sn.roll(corners, -1, axis=1) - sn.roll(corners, 1, axis=1)
areas = abs(edges[:, 0, 0] * edges[:, 1, 1] - edges[:, 0, 1] * edges[:, 1, 0]) / 2
local = edges @ edges.mT / (4 * areas[:, None, None])

places = sn.repeat(triangles, 3, axis=1).ravel(), sn.tile(triangles, (1, 3)).ravel()
stiffness = sn.csr((local.ravel(), places), (nodes, nodes), sum_duplicates=True)
load = sn.bincount(triangles.ravel(), sn.repeat(areas / 3, 3), nodes)

free = sn.ones(nodes, "bool")
free[sn.array(mesh.boundary_nodes())] = False


def reference(conductivity: np.ndarray) -> np.ndarray:
    basis = skfem.Basis(mesh, skfem.ElementTriP1())
    form = skfem.BilinearForm(lambda u, v, _: conductivity[:, None] * dot(grad(u), grad(v)))
    system = form.assemble(basis), skfem.LinearForm(lambda v, _: v).assemble(basis)
    return skfem.solve(*skfem.condense(*system, x=mesh.p.prod(axis=0), D=mesh.boundary_nodes()))


for contrast in (1, 50):
    conductivity = sn.where(corners[:, :, 0].mean(axis=1) < -0.5, float(contrast), 1.0)
    # The structure stays, so the new values are added up in one pass.
    stiffness.update_values((conductivity[:, None, None] * local).ravel())

    u = sn.where(free, 0.0, points[:, 0] * points[:, 1])
    result = sn.solve(
        stiffness[free][:, free], (load - stiffness @ u)[free], method="cg", rtol=1e-10
    )
    u[free] = result.x

    error = abs(u.numpy() - reference(conductivity.numpy())).max()
    print(f"contrast {contrast}: {result.iterations} iterations, {error:.0e} from scikit-fem")
    assert result.converged and error < 1e-7
