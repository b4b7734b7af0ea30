"""Sorts, sparse products and multigrid under threads, forks, Ctrl-C and a shortage of memory."""

from helpers import run_python

JOBS = """
    import os, numpy as np, scipy.sparse as sp, sennit as sn

    device = os.environ.get("DEVICE", "cpu")
    line = sp.diags([-1.0, 2, -1], [-1, 0, 1], (int(os.environ["SIDE"]),) * 2)
    a = sn.csr(sp.kronsum(line, line), device=device)
    b = sn.ones(a.shape[0], "float64", device)
    keys = sn.random.default_rng(1, device).random(4 * a.shape[0])
    jobs = [
        lambda: sn.argsort(keys),
        lambda: (a @ a).data,
        lambda: sn.solve(a, b, preconditioner="multigrid").x,
    ]

    def result(number):
        return jobs[number % len(jobs)]().numpy().tobytes()

    expected = [result(number) for number in range(len(jobs))]
"""


def test_threads(device):
    code = """
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(result, range(12))) == expected * 4"""
    run_python(JOBS + code, DEVICE=device, SIDE=60)


def test_forks_while_another_thread_works():
    code = """
    import signal, threading
    done = threading.Event()

    def work():
        while not done.is_set():
            assert [result(number) for number in range(3)] == expected

    worker = threading.Thread(target=work)
    worker.start()
    statuses = []
    for number in range(30):
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(result(number) != expected[number % 3])
        statuses.append(os.wait()[1])
        if any(statuses):
            break
    done.set()
    worker.join()
    assert not any(statuses), statuses"""
    run_python(JOBS + code, SIDE=150)


def test_ctrl_c_at_any_moment(device):
    code = """
    import signal
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for number in range(24):
        try:
            signal.setitimer(signal.ITIMER_REAL, 1e-5 * 1.4**number)
            while True:
                result(number)
        except KeyboardInterrupt:
            assert result(number) == expected[number % 3]"""
    run_python(JOBS + code, DEVICE=device, SIDE=60)


def test_real_exhaustion_at_many_points():
    code = """
    import resource
    for number in range(len(jobs)):
        failures = 0
        while True:
            sn.release_memory("cpu")
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + ((1 + 2 * failures) << 20), -1))
            try:
                answer = jobs[number]()
                break
            except MemoryError:
                failures += 1
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        assert failures > 1
        assert answer.numpy().tobytes() == result(number) == expected[number]"""
    # Without these, the C library would reuse its heap, and need no new address space.
    run_python(JOBS + code, SIDE=500, MALLOC_ARENA_MAX=1, MALLOC_MMAP_THRESHOLD_=65536)
