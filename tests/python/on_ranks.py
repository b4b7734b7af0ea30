"""Tests that all the ranks of a job run at once. test_distributed.py starts them."""

import hashlib
import os
import pickle
import signal
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from helpers import assert_same, is_simulated
from systems import grid_matrix, laplacian, noise, sample_types

import sennit as sn

if os.environ.get("USE_MPI4PY"):
    from mpi4py import MPI

    comm = sn.distributed.Communicator(MPI.COMM_WORLD)
else:
    comm = sn.distributed.Communicator()

FOLDER = Path(os.environ["SHARED_FOLDER"])
is_last = comm.rank == comm.size - 1
several = pytest.mark.skipif(comm.size == 1, reason="it needs several ranks")


def own_slice(n, unit=1):
    """The parts are uneven. From three ranks on, the second is empty."""
    weights = np.array([3, 0, 5, 2] if comm.size > 2 else [3, 5])
    starts = np.cumsum([0, *np.resize(weights, comm.size)])
    starts = starts * (n // unit) // starts[-1] * unit
    return slice(*starts[comm.rank : comm.rank + 2])


def share(whole, device="cpu", unit=1, **options):
    rows = sp.csr_array(whole)[own_slice(whole.shape[0], unit)]
    return sn.distributed.csr(rows, comm, device, **options)


def rows_of(a, whole):
    return sn.asarray(whole[slice(*a.row_range)], device=a.device)


def columns_of(a, whole):
    return rows_of(a.T, whole)


def joined(part):
    return comm.gather(part).numpy()


def assert_agreed(*numbers):
    table = joined(np.array([numbers], float))
    assert (table == table[0]).all()


def on_first_rank(write):
    if comm.rank == 0:
        write()
    comm.sum(0)


def random_matrix(rows, columns, dtype="float64"):
    a = sp.random_array((rows, columns), density=0.1, rng=1, format="csr").astype(dtype)
    a.data = noise(a.nnz, dtype=dtype)
    return a


def test_sums_maxima_and_gathers(device):
    ranks = np.arange(comm.size)
    assert comm.sum(comm.rank) == ranks.sum() and type(comm.sum(1)) is int
    assert comm.sum(0 if comm.rank else 0.5) == 0.5
    assert comm.max(-comm.rank - 1.0) == -1
    assert np.isnan(comm.max(np.nan if is_last else 1.0))
    x = sn.asarray(np.array([[1, -comm.rank, 100]], np.int8), device=device)
    assert_same(comm.sum(x.T), np.array([[comm.size], [-ranks.sum()], [100 * comm.size]]))
    assert_same(comm.max(x), np.array([[1, 0, 100]], np.int8))
    assert comm.sum(x).device == device
    assert_same(comm.gather(comm.rank), ranks)
    assert_same(
        comm.gather(sn.full((comm.rank, 2), comm.rank, "int32", device)),
        np.repeat(ranks, 2 * ranks).reshape(-1, 2).astype(np.int32),
    )


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.parametrize("shape", [(57, 57), (40, 71), (3, 2), (0, 4)])
def test_products(device, shape, dtype):
    sample_types(device, dtype)
    whole = random_matrix(*shape, dtype)
    plain = share(whole, device)
    assert (plain.shape, plain.nnz, plain.dtype, plain.device) == (shape, whole.nnz, dtype, device)
    for a in (plain, plain.optimize()):
        for view, expected in (
            (a, whole),
            (a.T, whole.T),
            (a.H, whole.conj().T),
            (a.H.T, whole.conj()),
        ):
            assert (
                view.local_rows().to_scipy() != sp.csr_array(expected)[slice(*view.row_range)]
            ).nnz == 0
            for columns in ((), (3,)):
                x = noise(view.shape[1], *columns, dtype=dtype)
                np.testing.assert_allclose(
                    joined(view @ columns_of(view, x)), expected @ x, atol=1e-5
                )
    x, y = noise(shape[1], dtype=dtype), noise(shape[0], dtype=dtype, seed=1)
    out = sn.copy(rows_of(plain, y))
    assert sn.matmul(plain, columns_of(plain, x), out, alpha=2, beta=-1) is out
    np.testing.assert_allclose(joined(out), 2 * whole @ x - y, atol=1e-5)
    np.testing.assert_allclose(joined(rows_of(plain, y) @ plain), y @ whole, atol=1e-5)


def test_a_product_may_overwrite_its_operand():
    whole, x = random_matrix(30, 30), noise(30)
    a = share(whole)
    part = x[slice(*a.row_range)].copy()
    sn.matmul(a, part, part)
    np.testing.assert_allclose(joined(part), whole @ x)


def test_a_rank_without_columns():
    whole = sp.csr_array([[1.0, 0], [0, 2], [3, 4], [5, 0]])
    a = share(whole, columns=2 if is_last else 0)
    assert a.column_range == ((0, 2) if is_last else (0, 0))
    assert joined(a @ columns_of(a, np.array([1.0, 10]))).tolist() == [1, 20, 43, 5]
    assert joined(a.T @ rows_of(a, np.ones(4))).tolist() == [9, 6]


@pytest.mark.parametrize("sum_duplicates", [False, True])
def test_new_values_come_in_the_order_of_the_old(device, sum_duplicates):
    own = own_slice(20)
    rng = np.random.default_rng(comm.rank)
    shape = (own.stop - own.start, 20)
    places = (np.repeat(np.arange(shape[0]), 15)[::-1], rng.integers(0, 20, 15 * shape[0]))
    old, new = rng.random((2, 15 * shape[0]))
    a = sn.distributed.csr((old, places), comm, device, shape=shape, sum_duplicates=sum_duplicates)
    x = noise(20)
    transposed = a.T
    transposed @ rows_of(a, x)
    a.update_values(sn.asarray(new, device=device))
    whole = joined(sp.coo_array((new, places), shape).toarray())
    np.testing.assert_allclose(joined(a @ rows_of(a, x)), whole @ x)
    np.testing.assert_allclose(joined(transposed @ rows_of(a, x)), whole.T @ x)


@several
def test_columns_past_two_to_the_32():
    width = 2**32 + 1000
    places = ([0, 0], [comm.rank, width - 1 - comm.rank])
    a = sn.distributed.csr(([1.0, 2.0], places), comm, shape=(1, width), dtype="float32")
    assert a.shape == (comm.size, width) and comm.max(a.column_range[1]) == width
    assert a.local_rows().indices.tolist() == places[1]
    # Only the pages of the operand that are touched take up memory.
    first, end = a.column_range
    x = np.zeros(end - first, np.float32)
    x[: comm.size] = np.arange(comm.size) if first == 0 else 0
    x[-comm.size :] = 10 * np.arange(comm.size)[::-1] if end == width else 0
    assert (a @ x).tolist() == [21 * comm.rank]


def solved(whole, a, b, **options):
    result = sn.solve(a, rows_of(a, b), **options)
    assert_agreed(result.iterations, result.residual, result.converged)
    true = np.max(np.linalg.norm(b - whole @ joined(result.x), axis=0) / np.linalg.norm(b, axis=0))
    assert result.residual == pytest.approx(
        true, rel=0.05, abs=1e-6 if b.dtype == "complex64" else 1e-14
    )
    assert result.converged, result.status
    return result


@pytest.mark.parametrize(
    "preconditioner", ["none", "jacobi", "block_jacobi", "chebyshev", "ilu", "multigrid"]
)
@pytest.mark.parametrize("method", ["cg", "minres", "bicgstab", "gmres"])
def test_every_method_and_preconditioner(device, method, preconditioner):
    if is_simulated(device) and (method, preconditioner) != ("cg", "jacobi"):
        pytest.skip("one pair is enough where kernels compile slowly")
    for dtype, columns in [("float64", ()), ("complex64", (2,))][
        : 1 if is_simulated(device) else 2
    ]:
        whole = grid_matrix(dtype, hermitian=method in ("cg", "minres"))
        b = noise(whole.shape[0], *columns, dtype=dtype)
        options = {"method": method, "preconditioner": preconditioner}
        result = solved(whole, share(whole, device), b, **options)
        if preconditioner in ("none", "jacobi", "multigrid"):
            assert result.iterations <= 1.2 * sn.solve(whole, b, **options).iterations + 2


def test_a_rank_without_rows():
    whole = laplacian(4, 1)
    rows = whole[[0, 1, 2] if comm.rank == 0 else []]
    a = sn.distributed.csr(sp.vstack([rows, whole[[3]]]) if is_last else rows, comm)
    np.testing.assert_allclose(
        joined(sn.solve(a, rows_of(a, np.array([0.0, 0, 0, 5]))).x), [1, 2, 3, 4]
    )


def elastic_system():
    """Two unknowns at each node, which are coupled."""
    whole = sp.csr_array(sp.kron(laplacian(50), [[2.0, 1], [1, 2]]))
    return whole, np.tile(np.eye(2), (2500, 1))


@pytest.mark.parametrize("kind", ["diffusion", "convection", "blocks", "shuffled", "singular"])
def test_multigrid_spans_the_ranks(device, kind):
    if is_simulated(device):
        pytest.skip("its kernels are tested on one rank")
    whole, modes = (
        laplacian(110, neumann=kind == "singular", wind=0.5 * (kind == "convection")),
        None,
    )
    if kind == "blocks":
        whole, modes = elastic_system()
    if kind == "shuffled":
        order = np.random.default_rng(0).permutation(whole.shape[0])
        whole = whole[order][:, order]
    b = whole @ noise(whole.shape[0])
    unit = 1 if modes is None else 2
    method = "bicgstab" if kind == "convection" else "cg"
    serial = sn.solve(whole, b, method=method, preconditioner=sn.Multigrid(unit, modes))
    own = sp.csr_array(whole)[own_slice(whole.shape[0], unit)]
    a = sn.distributed.csr(own, comm, device)
    chosen = sn.Multigrid(unit, None if modes is None else rows_of(a, modes))
    assert (
        solved(whole, a, b, method=method, preconditioner=chosen).iterations
        <= 1.3 * serial.iterations
    )

    solver = sn.Solver(a, method=method, preconditioner=chosen)
    if comm.size > 1 and kind == "diffusion":
        levels = solver.describe().splitlines()[3:]
        assert ["replicated" in line for line in levels[:2] + levels[-1:]] == [False, False, True]
    solver.update_values(sn.asarray(3 * own.data, device=device))
    result = solver.solve(rows_of(a, b))
    assert result.iterations <= 1.3 * serial.iterations
    np.testing.assert_allclose(3 * whole @ joined(result.x), b, atol=1e-5)


def test_least_squares_and_eigenpairs(device):
    if is_simulated(device):
        pytest.skip("its kernels are tested on one rank")
    whole, b = random_matrix(150, 40), noise(150)
    a = share(whole, device)
    result = sn.lstsq(a, rows_of(a, b), damp=0.5)
    assert result.converged
    np.testing.assert_allclose(joined(result.x), sn.lstsq(whole, b, damp=0.5).x.numpy(), atol=1e-6)

    whole, mass = grid_matrix(), sp.diags(np.linspace(1, 2, 121))
    pairs = sn.eigsh(share(whole, device), 3, M=share(mass, device), preconditioner="jacobi")
    assert pairs.converged
    assert_agreed(*pairs.values.tolist())
    np.testing.assert_allclose(pairs.values.numpy(), sn.eigsh(whole, 3, M=mass).values.numpy())
    vectors = joined(pairs.vectors)
    np.testing.assert_allclose(vectors.T @ mass @ vectors, np.eye(3), atol=1e-8)


@several
@pytest.mark.parametrize(
    ("method", "each"), [("cg", 2), ("minres", 3), ("bicgstab", 3), ("gmres", 3)]
)
def test_a_group_of_dot_products_takes_one_collective(method, each):
    a = share(laplacian(60))

    def reductions(iterations):
        before = comm._ranks.reductions()
        sn.solve(a, rows_of(a, noise(3600)), method=method, maxiter=iterations)
        return comm._ranks.reductions() - before

    assert 0 < reductions(25) - reductions(5) <= 20 * each


def test_one_ranks_callback_stops_them_all():
    a = share(laplacian(30))
    result = sn.solve(
        a, rows_of(a, noise(900)), callback=(lambda i, _: i == 3) if is_last else None
    )
    assert (result.status, result.iterations) == ("stopped", 3)


def test_a_warning_reaches_every_rank():
    a = share(sp.diags([*np.ones(19), 0.0]) + sp.eye(20, k=1) + sp.eye(20, k=-1))
    with pytest.warns(RuntimeWarning, match="diagonal has a zero"):
        sn.Solver(a, method="gmres", preconditioner="multigrid")


def test_runs_repeat_their_bits():
    """test_distributed.py compares the digests of two jobs."""
    whole = laplacian(70)
    a = share(whole)
    x = joined(sn.solve(a, rows_of(a, noise(4900)), preconditioner="multigrid").x)
    on_first_rank(lambda: (FOLDER / "digest").write_text(hashlib.sha256(x.tobytes()).hexdigest()))
    assert_same(joined(sn.solve(a, rows_of(a, noise(4900)), preconditioner="multigrid").x), x)


class Fault(Exception):
    pass


def fail_at(step, error):
    def callback(iteration, residual):
        if iteration == step:
            raise error

    return callback


def test_an_error_on_one_rank_raises_on_all():
    whole = laplacian(20)
    a = share(whole)
    b = rows_of(a, noise(400))
    bad = lambda wrong, right: wrong if is_last else right  # noqa: E731
    rows = lambda column: ([1.0], ([0], [column]))  # noqa: E731
    calls = [
        (ValueError, "column 9", lambda: sn.distributed.csr(rows(bad(9, 0)), comm, shape=(1, 4))),
        (TypeError, "str", lambda: a @ bad("text", b)),
        (ValueError, "shape", lambda: a @ bad(b[1:], b)),
        (ValueError, "elements", lambda: sn.solve(a, bad(b[1:], b))),
        (ValueError, "nonsense", lambda: sn.solve(a, b, method=bad("nonsense", "cg"))),
        (
            ValueError,
            "entries",
            lambda: a.update_values(np.ones(bad(1, whole[slice(*a.row_range)].nnz))),
        ),
        (
            MemoryError,
            "spent",
            lambda: sn.solve(a, b, callback=bad(fail_at(4, MemoryError("spent")), None)),
        ),
        (
            bad(Fault, RuntimeError),
            "own",
            lambda: sn.solve(a, b, callback=bad(fail_at(2, Fault("own")), None)),
        ),
        (
            KeyboardInterrupt,
            None,
            lambda: sn.solve(
                a, b, callback=lambda *_: is_last and os.kill(os.getpid(), signal.SIGINT)
            ),
        ),
        (
            FileNotFoundError,
            "absent",
            lambda: sn.distributed.load_sparse(FOLDER / "absent.mtx", comm),
        ),
    ]
    for kind, words, call in calls:
        with pytest.raises(kind, match=words):
            call()
        np.testing.assert_allclose(joined(a @ b), whole @ noise(400))
    solved(whole, a, noise(400))


@several
def test_ctrl_c_ends_a_solve_that_has_no_callback():
    a = share(laplacian(100_000, 1))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.1 if is_last else 0)
        sn.lstsq(a, rows_of(a, noise(100_000)), rtol=1e-14, maxiter=10**9)
    signal.signal(signal.SIGALRM, previous)
    assert comm.sum(1) == comm.size


@several
def test_ranks_that_disagree_are_told():
    a = share(laplacian(6))
    b = rows_of(a, noise(36))
    halos = [sn.distributed.Halo(comm, grid) for grid in ((comm.size, 1), (1, comm.size))]
    for call in (
        lambda: sn.distributed.csr(sp.eye(2, 5 + comm.rank), comm),
        lambda: sn.distributed.csr(sp.eye(2, dtype="float32" if is_last else "float64"), comm),
        lambda: sn.solve(a, b, method="cg" if is_last else "gmres"),
        lambda: sn.solve(a, b, preconditioner="ilu" if is_last else "multigrid"),
        lambda: sn.solve(a, b, rtol=10.0**-comm.rank),
        lambda: a @ sn.stack([b] * (1 + comm.rank), axis=1),
        lambda: (a.T if is_last else a) @ b,
        lambda: halos[is_last].exchange(np.zeros((6, 6))),
        lambda: comm.sum(np.ones(1 + comm.rank)),
        lambda: (comm.sum if is_last else comm.max)(np.ones(2)),
    ):
        with pytest.raises(ValueError, match="the ranks disagree"):
            call()


def test_misuse_is_named():
    a = share(laplacian(3))
    with pytest.raises(TypeError, match="Communicator"):
        sn.distributed.csr(sp.eye(2), None)
    with pytest.raises(TypeError, match="only dense"):
        a @ a
    with pytest.raises(TypeError, match="local_rows"):
        pickle.dumps(a)
    with pytest.raises(ValueError, match="columns in all"):
        share(laplacian(3), columns=1)
    with pytest.raises(ValueError, match="does not have"):
        sn.distributed.Halo(comm, (comm.size, 2))


@pytest.mark.parametrize(
    "name", ["a.mtx", "a.mtx.gz", "csr.npz", "csc.npz", "coo.npz", "bsr.npz", "dense.npy"]
)
def test_files_are_shared_out_by_entries(name):
    whole = sp.random_array((600, 500), density=0.3, rng=0, format="csr")
    whole = sp.csr_array(sp.vstack([whole[:300], sp.eye(300, 500)]))
    path = FOLDER / name
    if name.endswith(".npz"):
        on_first_rank(lambda: sp.save_npz(path, whole.asformat(name[:3]), compressed=False))
    else:
        on_first_rank(lambda: sn.save(path, whole.toarray() if name == "dense.npy" else whole))
    a = sn.distributed.load_sparse(path, comm, block_size=3)
    assert a.shape == whole.shape and a.row_range[0] % 3 == 0
    rows = a.local_rows().to_scipy()
    assert (rows != whole[slice(*a.row_range)]).nnz == 0
    assert rows.nnz < 1.1 * a.nnz / comm.size


def test_files_with_symmetry_duplicates_and_faults():
    path = FOLDER / "small.mtx"
    text = "%%MatrixMarket matrix coordinate integer symmetric\n3 3 4\n3 1 2\n2 2 1\n3 1 5\n3 3 4\n"
    on_first_rank(lambda: path.write_text(text))
    with pytest.raises(ValueError, match="3 rows are no multiple"):
        sn.distributed.load_sparse(path, comm, block_size=2)
    a = sn.distributed.load_sparse(path, comm, dtype="float32")
    if comm.size > 1:
        with pytest.raises(ValueError, match="disagree"):
            sn.Solver(a.T if comm.rank == 0 else a)
    assert_same(joined(a.local_rows().to_dense()), np.float32([[0, 0, 7], [0, 1, 0], [7, 0, 4]]))
    on_first_rank(lambda: path.write_text(text.replace("3 3 4\n", "3 3 5\n", 1)))
    with pytest.raises(ValueError, match="ends after 4"):
        sn.distributed.load_sparse(path, comm)
    for words, indices, indptr in [
        ("column 3", [3], [0, 1, 1]),
        ("indptr", [0], [0, 1, 0]),
        ("indptr", [0], [0, 1, 2]),
    ]:
        members = {
            "data": [1.0],
            "indices": indices,
            "indptr": indptr,
            "shape": [2, 2],
            "format": "csr",
        }
        on_first_rank(lambda members=members: np.savez(FOLDER / "bad.npz", **members))
        with pytest.raises(ValueError, match=f"bad.npz.*{words}"):
            sn.distributed.load_sparse(FOLDER / "bad.npz", comm)


@pytest.mark.parametrize("periodic", [False, True, (True, False)])
@pytest.mark.parametrize("width", [1, (2, 1)])
def test_halos_fill_their_corners_too(device, width, periodic):
    grid = (2, 2) if comm.size == 4 else (1, comm.size)
    halo = sn.distributed.Halo(comm, grid, width, periodic)
    assert halo.coordinates == np.unravel_index(comm.rank, grid)
    widths, wraps = np.broadcast_to(width, 2), np.broadcast_to(periodic, 2)
    starts = [np.cumsum([0, *range(3, 3 + count)]) for count in grid]
    whole = noise(starts[0][-1], starts[1][-1], 2, dtype="float32")
    for axis in range(2):
        padding = [(widths[axis],) * 2 if each == axis else (0, 0) for each in range(3)]
        whole = np.pad(whole, padding, "wrap" if wraps[axis] else "constant")
    own = tuple(
        slice(s[i], s[i + 1] + 2 * w)
        for s, i, w in zip(starts, halo.coordinates, widths, strict=True)
    )
    inner = tuple(slice(w, -w) for w in widths)
    block = sn.zeros(whole[own].shape[::-1], "float32", device).transpose()
    block[inner] = sn.asarray(whole[own][inner], device=device)
    halo.exchange(block)
    assert_same(block, whole[own])


@several
def test_blocks_that_do_not_meet_are_left_alone():
    block = np.full((4, 5 + is_last), float(comm.rank))
    with pytest.raises(ValueError, match="must agree"):
        sn.distributed.Halo(comm, (comm.size, 1)).exchange(block)
    assert (block == comm.rank).all()


@pytest.mark.skipif(not os.environ.get("USE_MPI4PY"), reason="it needs mpi4py")
def test_a_part_of_the_job_and_the_callers_own_messages():
    half = MPI.COMM_WORLD.Split(comm.rank % 2)
    pending = half.isend("mine", (half.rank + 1) % half.size)
    assert sn.distributed.Communicator(half).sum(1) == half.size
    assert sn.distributed.Communicator(MPI._handleof(half)).size == half.size
    assert half.recv() == "mine"
    pending.wait()
    with pytest.raises(ValueError, match="null"):
        sn.distributed.Communicator(MPI.COMM_NULL)
    with pytest.raises(ValueError, match="not a C handle"):
        sn.distributed.Communicator(3)
    if comm.size > 1:
        between = half.Create_intercomm(0, MPI.COMM_WORLD, 1 - comm.rank % 2)
        with pytest.raises(TypeError, match="intercommunicator"):
            sn.distributed.Communicator(MPI._handleof(between))
