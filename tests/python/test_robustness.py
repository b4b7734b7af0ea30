"""Threads, forks, the kernel cache and memory."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import assert_same, finish, run_python, start_python

import sennit as sn

TRANSPOSE = """
    import os, sennit as sn
    a = sn.asarray(b"abcdef").reshape(2, 3).to(os.environ["DEVICE"])
    assert bytes(sn.copy(a.T).to("cpu")) == b"adbecf"
"""


def skip_on_cpu(device):
    if device == "cpu":
        pytest.skip("only for GPUs")


def test_eight_threads(device):
    matrix = sn.csr(np.tri(300), device=device)

    def work(seed):
        values = np.random.default_rng(seed).integers(0, 9, (300, 300)).astype(float)
        for _ in range(20):
            a = sn.copy(sn.asarray(values, device=device).T)
            assert_same(a, values.T)
            assert_same(matrix @ a[0], np.cumsum(values[:, 0]))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_other_threads_run_during_a_call(tmp_path):
    # The load cannot return until this thread, which needs the GIL, has written the file.
    run_python(
        """
        import os, threading, time, sennit as sn
        path = os.environ["PIPE"]
        os.mkfifo(path)
        reader = threading.Thread(target=lambda: sn.load(path))
        reader.start()
        time.sleep(0.2)
        with open(path, "w") as pipe:
            pipe.write("%%MatrixMarket matrix array real general\\n1 1\\n1\\n")
        reader.join()
        """,
        PIPE=tmp_path / "pipe",
    )


def test_a_fork_after_cpu_work():
    run_python("""
        import multiprocessing, numpy as np, sennit as sn
        a = np.arange(4_000_000.0).reshape(2000, 2000)
        def work(_):
            return np.array_equal(sn.copy(a.T), a.T)
        assert work(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert all(pool.map(work, range(4)))
    """)


def test_a_fork_after_a_gpu_started_gets_an_error(device):
    skip_on_cpu(device)
    output = run_python(
        TRANSPOSE
        + """
    if os.fork() == 0:
        try:
            sn.copy(a)
        except sn.DeviceError as error:
            print(error, sn.copy(b"cpu works").size, flush=True)
        os._exit(0)
    os.wait()
    """,
        DEVICE=device,
        PYTHONWARNINGS="ignore::DeprecationWarning",  # one about forking may come last
    )
    assert "forked" in output and output.endswith("9\n")


def test_the_kernel_cache_in_any_state(device, tmp_path):
    skip_on_cpu(device)
    cache = tmp_path / "cache"
    environment = {"DEVICE": device, "SENNIT_CACHE_DIR": cache, "SENNIT_LOG": 1}
    processes = [start_python(TRANSPOSE, **environment) for _ in range(16)]
    assert sum("compiled" in finish(process) for process in processes) == 1
    (entry,) = cache.iterdir()
    assert "compiled" not in run_python(TRANSPOSE, **environment)

    os.truncate(entry, entry.stat().st_size // 2)
    assert "compiled" in run_python(TRANSPOSE, **environment)

    entry.unlink()
    cache.chmod(0o500)
    assert "compiled" in run_python(TRANSPOSE, **environment)
    # Permissions do not stop root, but nobody can make a folder here.
    environment["SENNIT_CACHE_DIR"] = "/proc/sennit"
    assert "not updated" in run_python(TRANSPOSE, **environment)


def test_running_out_of_device_memory(device):
    skip_on_cpu(device)
    held = []
    with pytest.raises(MemoryError):
        for _ in range(20):
            held.append(sn.empty(sn.device(device).memory // 16, "uint8", device))
    held.clear()
    assert sn.ones(3, "uint8", device).tolist() == [1, 1, 1]
    sn.release_memory(device)


def resident_bytes():
    gc.collect()
    with open("/proc/self/statm") as status:
        return int(status.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_memory_stays_flat(device):
    values = np.ones((8, 8), np.float32)
    a = sn.asarray(values, device=device)

    def work(calls):
        for i in range(calls):
            sn.copy(sn.asarray(values).T, values.copy())
            sn.copy(a.T).__dlpack__(max_version=(1, 0))
            if i % 1000 == 0:
                sn.synchronize(device)

    work(5_000)
    before = resident_bytes()
    work(100_000)
    assert resident_bytes() - before < 4 << 20


def test_the_default_device_in_a_child_forked_after_the_devices_were_listed():
    output = run_python("""
        import os, sennit as sn
        sn.devices()
        if os.fork() == 0:
            print(sn.default_device() != "cpu" or sn.ones(3).tolist() == [1, 1, 1], flush=True)
            os._exit(0)
        os.wait()""")
    assert output.endswith("True\n")


LIMIT_MEMORY = """
    import resource, numpy as np, scipy.sparse as sp, sennit as sn

    def leave_only(megabytes):
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), -1))
"""


def test_the_pool_gives_way_to_small_allocations():
    code = """
    sn.empty(64 << 20, "uint8", "cpu")
    leave_only(4)
    print(len([sn.empty(1 << 20, "uint8", "cpu") for _ in range(40)]))"""
    assert run_python(LIMIT_MEMORY + code) == "40\n"


def test_a_solve_goes_on_without_the_memory_to_optimise():
    code = """
    a = sp.diags([-1.0] * 20 + [41] + [-1] * 20, range(-20, 21), (200_000,) * 2, "csr")
    solver, b = sn.Solver(a, preconditioner=None, rtol=1e-12), np.ones(200_000)
    solver.solve(0 * b)
    sn.release_memory("cpu")
    leave_only(20)
    print(solver.solve(b).converged)"""
    log = run_python(LIMIT_MEMORY + code, SENNIT_LOG=1, SENNIT_THREADS=1)
    assert "the matrix stays plain" in log and "True" in log.splitlines()


def test_openmp_binding_leaves_all_the_cores():
    code = """
        import ctypes, os
        cores = os.sched_getaffinity(0)
        ctypes.CDLL("libgomp.so.1")
        assert len(os.sched_getaffinity(0)) == 1
        import sennit as sn
        sn.ones(1 << 24, device="cpu")
        masks = [os.sched_getaffinity(int(task)) for task in os.listdir("/proc/self/task")]
        print(len(masks), len(cores) == 1 or cores in masks)"""
    unbound = run_python("""
        import os, sennit as sn
        sn.ones(1 << 24, device="cpu")
        print(len(os.listdir("/proc/self/task")), True)""")
    assert run_python(code, OMP_PROC_BIND="true") == unbound
