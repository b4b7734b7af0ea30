"""Lines of everyday NumPy, which must give the same with Sennit imported in its place.

Run as a script, it checks every n-th line on the default device. A line's value is that of its last
statement.
"""

import ast
import sys
import traceback

import numpy

import sennit

PRELUDE = """
x = np.array([3.0, -1.5, 4.0, 1.0, -5.25, 9.0, 2.0, 6.5])
a = np.array([[1.0, 7.0, 3.0], [4.0, 2.0, 6.0], [9.0, 8.0, 5.0], [0.5, 1.5, 11.0]])
k = np.array([2, 0, 1, 2, 2, 0, 3, 1])
gaps = np.array([[1.0, np.nan, 3.0], [np.nan, np.nan, 6.0]])
"""

LINES = """
np.array([[1, 2], [3, 4]], dtype=np.float32)
np.array([x.min(), x.max(), 0.5]), np.array([x, 2 * x]), np.array(range(3))
np.zeros((2, 3), dtype=int), np.ones(4, bool), np.full((2, 2), np.pi)
np.zeros(2, "f4"), np.array([1, 2], dtype="int"), x.astype("<c16")
np.zeros_like(a), np.ones_like(k), np.full_like(x, 7), np.empty_like(a).shape
np.eye(3), np.eye(2, 4, k=1, dtype=int), np.identity(2)
np.arange(10).reshape(2, -1), np.arange(0, 1, 0.25), np.linspace(0, 1), np.logspace(0, 2, 3)
X, Y = np.meshgrid(np.linspace(-1, 1, 3), np.arange(2.0)); X += 1; np.hypot(X, Y)
np.diag(a), np.diag(x[:3]), np.diag(x[:2], -1), a.diagonal(1), np.trace(a)
np.triu(a), np.tril(a, -1)
np.fill_diagonal(a, 0); a
x.sum(), a.sum(axis=0), a.sum(1, keepdims=True), np.sum(a, 0), (x > 0).sum()
a.mean(), a.mean(0), a.std(axis=0, ddof=1), np.var(x), np.mean(k, dtype=np.float32)
(a - a.mean(axis=0)) / a.std(axis=0)
x.max(), a.min(axis=1), x.argmax(), a.argmin(0), np.amax(a), np.ptp(a, axis=0), x.prod()
(x > 0).all(), (a > 8).any(axis=1), np.count_nonzero(k)
np.median(x), np.median(a, axis=0)
np.percentile(x, 90), np.percentile(a, [25, 75], axis=0), np.quantile(k, 0.3)
np.average(a, axis=0, weights=[1, 2, 3, 4]), np.average(x, weights=k)
np.nansum(gaps), np.nanmean(gaps, axis=1), np.nanmax(gaps, axis=1), np.nanstd(gaps), np.nanmin(gaps)
np.nan_to_num(gaps), gaps[~np.isnan(gaps)]
np.cov(a.T), np.cov(x, k), np.corrcoef(a, rowvar=False), np.corrcoef(x, k)[0, 1]
x.cumsum(), np.cumsum(a, axis=1), np.cumprod(k + 1), a.cumsum()
np.diff(x), np.diff(a, axis=0), np.diff(x, 2), np.diff(k, prepend=0)
np.gradient(x, 0.5), np.gradient(a), np.gradient(x, np.arange(8.0) ** 2)
np.trapezoid(x, dx=0.1), np.trapezoid(a, np.array([0.0, 1.0, 3.0]))
np.interp(x, np.array([0.0, 2.0, 6.5]), np.array([1.0, 5.0, -1.0])), np.polyval([1, -2, 3], x)
x[x > 0], a[a[:, 0] > 1], x[(x > 0) & (x < 5)]
x[x < 0] = 0; x
x[k], a[[0, 2]], a[:, [2, 0]], a[np.arange(4), k[:4]], a.take([1, 5])
x[k[:3]] += 1; x
x[:, np.newaxis] * x[None, ::-2]
np.where(x > 0, x, 0), np.where(x > 2), np.nonzero(k), np.flatnonzero(x < 0), np.argwhere(a > 6)
np.unravel_index(a.argmax(), a.shape)
np.sort(x), np.sort(a, axis=0), x.argsort(), x[np.argsort(-x)[:3]], np.argsort(k, kind="stable")
x.sort(); x
np.unique(k), np.unique(k, return_counts=True), np.isin(k, [0, 3])
np.searchsorted(np.sort(x), 2.5), np.digitize(x, [0, 2, 4]), np.digitize(x, [4, 2, 0], right=True)
np.bincount(k), np.bincount(k, weights=x), np.histogram(x, bins=4)
a @ a.T, a.dot(x[:3]), np.dot(x, x), np.outer(x[:2], x[:3]), np.cross(a[0], a[1]), np.cross(a, a[0])
a.T, a.transpose(), a.transpose(1, 0), np.transpose(a[None], (2, 0, 1)), a.swapaxes(0, 1)
a.ravel(), a.T.flatten(), np.ravel(a), np.squeeze(a[:1]), np.expand_dims(x, 1), a[None].squeeze()
b = a.flatten(); b[0] = 99; c = x.copy(); c += 1; a, x
np.concatenate([x, x[:2]]), np.concatenate((a, a), axis=1), np.concatenate(([0], k))
np.vstack([a, x[:3]]), np.hstack([x, 1.0]), np.hstack((a, a)), np.column_stack([x, k])
np.stack([x, x], axis=-1), np.append(x, [1, 2]), np.append(a, a[:1], axis=0)
np.split(x, 4), np.split(a, [1], axis=1), np.array_split(x, 3)
np.tile(k[:2], 3), np.tile(a, (2, 1)), np.repeat(x[:2], 3), a.repeat(2, axis=0)
np.roll(x, 2), np.roll(a, (1, -1), axis=(0, 1)), np.roll(a, 1)
np.flip(x), np.fliplr(a), np.flipud(a), np.rot90(a), np.rot90(a, -1)
np.pad(x, 1), np.pad(a, 1, "edge"), np.pad(k, (1, 0), constant_values=-1)
np.atleast_2d(x), np.atleast_1d(x[0]), np.ascontiguousarray(a.T)
x.astype(int), k.astype(np.float32) / 2, np.float32(0.5) * x.astype("float32"), np.int32(x)
np.round(x / 3, 2), (x / 7).round(1), np.around(x), np.round(k * 25, -1), np.floor(x)
np.clip(x, 0, 5), x.clip(min=0), np.maximum(x, 0), np.fmax(gaps, 2), np.absolute(x)
np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi), np.power(2, k), np.mod(k, 2), divmod(x, 2), np.fmod(x, 2)
np.arctan2(x, 2), np.degrees(np.arccos(x / 10)), np.sin(np.deg2rad(x)), np.exp2(x)
z = x + 1j * k; z.conj(), np.angle(z), abs(z), z.real
e = np.exp(a - a.max(axis=1, keepdims=True)); e / e.sum(axis=1, keepdims=True)
np.sqrt(((a[:, None] - a[None]) ** 2).sum(-1))
a * [1, 0, -1], x / x.sum(), x - np.mean([1, 2])
np.allclose(x, x + 1e-9), np.allclose(x, 0), np.isclose(x, 4, atol=1), np.array_equal(x, x.copy())
len(a), a.shape, a.ndim, a.size, a.itemsize, a.dtype == np.float64, a.dtype.kind, np.shape(a)
f"{x.mean():.3f}", round(x.std(), 2), int(k.max()), float(x[0]), x.tolist(), 4.0 in x, 8 in k
np.zeros(k.max() + 1), list(range(k[0])), [row.sum() for row in a], sum(x), max(x)
np.finfo(np.float32).eps, np.iinfo(k.dtype).max, np.dtype("int8").itemsize
isinstance(x, np.ndarray), np.size(a, 0), np.ndim(3.0)
a.flat[::4] = 0; a, a.flat[5]
x.fill(2); np.copyto(a, x[:3]); a
rng = np.random.default_rng(0); rng.random((2, 3)).shape, rng.normal(0, 1, size=5).dtype == float
rng = np.random.default_rng(0); np.sort(rng.permutation(5)), rng.integers(3, 4, size=2)
rng = np.random.default_rng(); rng.shuffle(x); np.sort(x), np.sort(rng.choice(k, 8, replace=False))
""".strip().splitlines()


def value_of(line, module):
    names = {"np": module}
    *statements, last = ast.parse(PRELUDE + line).body
    exec(compile(ast.Module(statements, []), line, "exec"), names)
    return eval(compile(ast.Expression(last.value), line, "eval"), names)


def assert_alike(actual, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(actual, sennit.Array):
        assert actual.device == sennit.default_device()
        rtol = 1e-6 if actual.dtype == "float32" else 1e-12
        numpy.testing.assert_allclose(actual.numpy(), expected, rtol, atol=1e-14, strict=True)
    else:
        assert not isinstance(expected, numpy.ndarray) and actual == expected, (actual, expected)


def main(step):
    failures = 0
    for line in LINES[::step]:
        try:
            assert_alike(value_of(line, sennit), value_of(line, numpy))
        except Exception:
            failures += 1
            print(line, traceback.format_exc(limit=-2), sep="\n")
    return failures


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])) > 0)
