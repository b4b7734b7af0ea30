"""Finds the lowest tones of a round drum: K u = lambda M u, by LOBPCG with multigrid.

The exact tones are the zeros of Bessel's functions.
"""

import numpy as np
import scipy.special
import skfem
from skfem.models.poisson import laplace, mass

import sennit as sn

basis = skfem.Basis(skfem.MeshTri.init_circle(6), skfem.ElementTriP1())
inner = sn.array(basis.complement_dofs(basis.get_dofs()))
stiffness, inertia = (
    sn.csr(form.assemble(basis), device=inner.device)[inner][:, inner] for form in (laplace, mass)
)

result = sn.eigsh(stiffness, 6, M=inertia, preconditioner="multigrid")
tones = sn.sqrt(result.values).numpy()

# A mode with nodal diameters comes twice, turned by half their angle.
exact = np.sort(np.concatenate([scipy.special.jn_zeros(abs(n), 2) for n in range(-2, 3)]))[:6]
print(f"{result.iterations} iterations: {tones.round(3)}, where theory has {exact.round(3)}")
assert result.converged and np.allclose(tones, exact, rtol=2e-3)
