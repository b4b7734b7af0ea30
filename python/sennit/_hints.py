"""What to use in place of well-known names that Sennit lacks.

Array has no such advice, since a `__getattr__` would slow every call of its methods.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

_ON_THE_HOST = "use NumPy's on x.numpy(), which copies from a GPU"

# Each key holds names that share their advice.
_FUNCTIONS = {
    "linalg": "use vector_norm, matmul, vecdot, tensordot, outer, cross, trace, diagonal, or solve "
    f"for a sparse system; for factorisations, {_ON_THE_HOST}",
    "norm": "use vector_norm",
    "fft convolve correlate polyfit polynomial unwrap histogram2d histogramdd": _ON_THE_HOST,
    "testing": "numpy.testing takes Sennit's arrays",
    "ma": "use where, a boolean index, or nansum and its kin",
    "einsum": "use matmul or tensordot, or multiply and sum inside sennit.fuse",
    "matrix asmatrix": "use array, and @ for products",
    "asanyarray frombuffer": "use asarray",
    "fromiter fromfunction": "use array on a list, or compute from arange",
    "loadtxt genfromtxt fromfile": "read it with NumPy, and pass the result to sennit.array",
    "savetxt": "use save, or pass the arrays to NumPy's function",
    "rint": "use round",
    "fix": "use trunc",
    "fabs": "use abs",
    "divmod": "use Python's divmod",
    "cbrt": "use sign(x) * abs(x) ** (1 / 3)",
    "product": "use prod",
    "trapz": "use trapezoid",
    "in1d": "use isin",
    "intersect1d setdiff1d union1d": "use unique, with isin or concat",
    "partition argpartition": "use top_k, or sort and argsort",
    "lexsort": "use argsort, which is stable, on each key in turn",
    "nanargmax nanargmin nanprod nancumsum": "replace the NaNs with where or nan_to_num first",
    "nanmedian nanquantile nanpercentile": "use median or quantile on x[~isnan(x)]",
    "select choose piecewise heaviside": "use where",
    "putmask place": "use x[mask] = values",
    "put_along_axis": "assign through index arrays: x[rows[:, None], indices] = values",
    "delete": "use a boolean index, or concat of slices",
    "insert block r_ c_ dstack row_stack": "use concat, stack, hstack or vstack",
    "hsplit vsplit dsplit": "use split, with an axis",
    "tri": "use tril of ones",
    "diag_indices": "use fill_diagonal or diagonal, or index each axis with arange(n)",
    "geomspace": "use logspace",
    "rollaxis": "use moveaxis",
    "resize": "use reshape, tile or pad",
    "vectorize frompyfunc apply_along_axis nditer": "write it on whole arrays, inside sennit.fuse",
    "errstate seterr": "Sennit never warns of NaNs or overflow, so leave it out",
    "set_printoptions printoptions": "use NumPy's, which Sennit's arrays obey",
    "issubdtype floating integer number complexfloating iscomplexobj isrealobj": "use isdtype",
    "isscalar": "use ndim(x) == 0",
    "promote_types": "use result_type",
    "float float_ double": "use float64",
    "single": "use float32",
    "half": "use float16",
    "int": "use int64",
    "complex complex_": "use complex128",
    "NaN NAN": "use nan",
    "Inf Infinity infty": "use inf",
    "asnumpy": "use x.numpy()",
}

_RANDOM = {
    "seed RandomState get_state set_state": "there is no global state; use rng = default_rng(seed)",
    "rand random random_sample": "use default_rng(seed).random(shape)",
    "randn standard_normal": "use default_rng(seed).standard_normal(shape)",
    "randint integers": "use default_rng(seed).integers(low, high, shape)",
    "choice permutation shuffle exponential lognormal": "it is a method of default_rng(seed)",
}

_GENERATOR = {
    "rand random_sample": "use random(shape)",
    "randn": "use standard_normal(shape)",
    "randint": "use integers",
    "beta binomial chisquare dirichlet gamma multinomial multivariate_normal poisson": "draw with "
    "NumPy, and pass the result to sennit.array",
}

_MATRIX = {
    "sum_duplicates sort_indices sorted_indices": "use canonical(), which returns a new matrix",
    "eliminate_zeros prune": "use without_zeros(), which returns a new matrix",
    "setdiag": "add sennit.sparse.diags(values - matrix.diagonal()), which gives a new matrix",
    "resize": "index it, or join it with sennit.sparse.block",
    "has_sorted_indices": "use has_canonical_format",
    "tocsr": "it is CSR already, so leave the call out, or use canonical() to sum duplicates",
    "tocsc tolil todok asformat format": "it is always CSR; use to_scipy() for other formats",
    "tocoo row col": "use to_coo(), which gives (data, (row, col))",
    "nonzero": "use without_zeros().to_coo()[1]",
    "size": "use nnz",
    "max min": "reduce canonical().data, which leaves out the zeros that are not stored",
    "todense A": "use to_dense()",
    "conjugate": "use conj()",
    "getnnz": "use nnz, or sennit.diff(matrix.indptr) for each row's",
    "count_nonzero": "use without_zeros().nnz",
    "getrow getcol": "index it with square brackets",
    "trace": "use diagonal().sum()",
    "mean": "divide sum() by the number of elements",
    "real imag sqrt sign": "apply the function to canonical().data, and use with_values",
}

_SPARSE = {
    "csr_array csr_matrix csc_array csc_matrix coo_array coo_matrix": "use sennit.csr, and @ for "
    "products, since * is element-wise",
    "lil_array lil_matrix dok_array dok_matrix": "entries cannot be assigned; collect them, and "
    "call sennit.csr((data, (row, col)), shape)",
    "eye_array": "use eye",
    "diags_array": "use diags",
    "bmat block_array": "use block",
    "load_npz": "use sennit.load_sparse",
    "save_npz": "use sennit.save",
    "isspmatrix": "use issparse",
    "find": "use matrix.without_zeros().to_coo(), which gives (data, (row, col))",
    "linalg": "use sennit.solve, sennit.lstsq or sennit.eigsh",
    "random random_array rand": "pass random coordinates to sennit.csr",
}


def _refusal(owner: str, table: dict[str, str]) -> Callable[[str], NoReturn]:
    advice = {name: f"; {text}" for names, text in table.items() for name in names.split()}

    def refuse(name: str) -> NoReturn:
        raise AttributeError(f"{owner} has no attribute {name!r}{advice.get(name, '')}")

    return refuse


missing_function = _refusal("module 'sennit'", _FUNCTIONS)
missing_random_function = _refusal("module 'sennit.random'", _RANDOM)
missing_distribution = _refusal("'Generator' object", _GENERATOR)
missing_matrix_method = _refusal("'SparseMatrix' object", _MATRIX)
missing_sparse_function = _refusal("module 'sennit.sparse'", _SPARSE)
