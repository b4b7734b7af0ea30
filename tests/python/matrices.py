"""Sparse matrices in each form that an operation must take, and SciPy as their oracle."""

import numpy as np
import scipy.sparse as sp

import sennit as sn

FORMS = ["canonical", "scrambled", "transposed", "adjoint", "optimized", "optimized.T", "int64"]


def random_entries(rng, shape, dtype="float64", density=None):
    """A canonical matrix of small whole numbers, so that sums are exact, with uneven rows."""
    density = rng.choice([0, 0.05, 0.3, 1]) if density is None else density
    stored = rng.random(shape) < density * 2 * rng.random((shape[0], 1))
    row, col = np.nonzero(stored)
    values = rng.integers(-3, 4, len(row)).astype(dtype)
    if np.iscomplexobj(values):
        values += 1j * rng.integers(-2, 3, len(row))
    return sp.csr_array((values, (row, col)), shape=shape)


def scrambled(rng, a):
    """Coordinates in a random order, with about half of the entries split in two."""
    a = a.tocoo()
    split = rng.random(a.nnz) < 0.5
    order = rng.permutation(a.nnz + split.sum())
    values = np.concatenate([a.data - split, np.ones(split.sum(), a.dtype)])
    row, col = (np.concatenate([x, x[split]])[order] for x in (a.row, a.col))
    return values[order], (row, col)


def in_form(rng, a, device, form=None):
    form = form or rng.choice(FORMS)
    if form == "canonical":
        return sn.csr(a, device=device, copy=True)
    if form == "int64":
        parts = (a.data, a.indices.astype("int64"), a.indptr.astype("int64"))
        return sn.csr(tuple(sn.array(part, device=device) for part in parts), a.shape)
    if form == "scrambled":
        return sn.csr(scrambled(rng, a), a.shape, device=device)
    inner = rng.choice(["canonical", "scrambled"])
    if form == "optimized":
        return in_form(rng, a, device, inner).optimize()
    if form == "adjoint":
        return in_form(rng, a.conj().T.tocsr(), device, inner).H
    turned = in_form(rng, a.T.tocsr(), device, inner)
    return (turned.optimize() if form == "optimized.T" else turned).T


def stored(a):
    """Ones where the matrix has entries."""
    return sp.csr_array((np.ones(a.nnz), a.indices, a.indptr), shape=a.shape)


def assert_matrix(actual, values, places=None, tolerance=0):
    """`actual` is canonical, equals `values`, and has entries exactly where `places` has."""
    places = sp.csr_array(values if places is None else places).sorted_indices()
    assert (actual.shape, actual.dtype) == (values.shape, values.dtype)
    np.testing.assert_array_equal(actual.indptr.numpy(), places.indptr)
    np.testing.assert_array_equal(actual.indices.numpy(), places.indices)
    difference = abs(actual.to_scipy() - values).data
    assert (difference <= tolerance * abs(values.data).max(initial=0)).all()
    assert actual.has_canonical_format
