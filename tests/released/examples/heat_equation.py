"""Heat spreading from a hot square in a plate with cold edges: a stencil from shifted views."""

import sennit as sn


@sn.fuse
def step(u: sn.Array, dt: float) -> sn.Array:
    inner = u[1:-1, 1:-1]
    return inner + dt * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * inner)


now, later = sn.zeros((512, 512), sn.float32), sn.zeros((512, 512), sn.float32)
now[224:288, 224:288] = 100

# Each step is one pass. The changing dt is an argument, so nothing compiles after the first.
for i in range(500):
    step(now, min(0.01 * (i + 1), 0.24), out=later[1:-1, 1:-1])
    now, later = later, now

# No heat has reached the edges yet.
assert abs(sn.sum(now).item() / (100 * 64 * 64) - 1) < 1e-4
print(f"the hottest point has cooled to {sn.max(now).item():.2f}")
