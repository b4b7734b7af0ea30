"""Jobs under Open MPI's and MPICH's own launchers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, is_simulated, run_python
from systems import laplacian, noise

import sennit as sn

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"],
    "mpich": ["mpiexec.mpich"],
}
LIBRARIES = {"openmpi": "libmpi.so.40", "mpich": "libmpich.so.12"}
each_mpi = pytest.mark.parametrize("mpi", LAUNCHERS)


def launch(mpi, ranks, *arguments, **environment):
    if not shutil.which(LAUNCHERS[mpi][0]):
        pytest.skip(f"{mpi} is not installed")
    # Unbuffered, Python writes a line in pieces, which the launcher may mix with another rank's.
    settings = {"SENNIT_DEVICE": "cpu", "MPI4PY_MPIABI": mpi, "PYTHONUNBUFFERED": "", **environment}
    return subprocess.run(
        [*LAUNCHERS[mpi], "-n", str(ranks), sys.executable, *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in settings.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )


def output_of(job):
    assert job.returncode == 0, job.stdout
    return job.stdout


def run_tests(mpi, ranks, folder, *options, **environment):
    if mpi == "mpich" and environment.get("USE_MPI4PY"):
        # mpi4py's wheel asks for MPICH's library by a name that Debian does not give it.
        for library in Path("/usr/lib").glob(f"*/{LIBRARIES[mpi]}"):
            (folder / "libmpi.so.12").symlink_to(library)
        environment["LD_LIBRARY_PATH"] = folder
    tests = ROOT / "tests/python/on_ranks.py"
    arguments = ["-m", "pytest", "-xq", "-p", "no:cacheprovider", tests, *options]
    output_of(launch(mpi, ranks, *arguments, SHARED_FOLDER=folder, **environment))


@pytest.mark.parametrize(
    ("mpi", "ranks", "mpi4py"),
    [
        ("openmpi", 1, ""),
        ("openmpi", 2, "1"),
        ("openmpi", 4, ""),
        ("mpich", 1, "1"),
        ("mpich", 3, ""),
        ("mpich", 4, "1"),
    ],
)
def test_jobs_agree_with_serial_results(tmp_path, mpi, ranks, mpi4py):
    run_tests(mpi, ranks, tmp_path, USE_MPI4PY=mpi4py, SENNIT_TEST_DEVICES="cpu")


def test_ranks_share_a_gpu(tmp_path, device):
    if device == "cpu":
        pytest.skip("the CPU is tested on more ranks")
    chosen = device.partition(":")[0]
    if is_simulated(device):
        chosen += " and (sums or shape0 or cg-jacobi or diffusion or halo)"
    run_tests("openmpi", 3, tmp_path, "-k", chosen, SENNIT_TEST_DEVICES=device)


def test_both_libraries_give_the_same_bits(tmp_path):
    digests = set()
    for mpi in LAUNCHERS:
        run_tests(mpi, 3, tmp_path, "-k", "repeat_their_bits")
        digests.add((tmp_path / "digest").read_text())
    assert len(digests) == 1


@pytest.mark.parametrize("name", ["distributed_poisson.py", "distributed_heat.py"])
def test_examples_on_four_ranks(name):
    output_of(launch("mpich", 4, ROOT / "examples" / name))


@each_mpi
def test_the_command_prints_once_and_writes_one_file(tmp_path, mpi):
    whole, b = laplacian(50), noise(2500, 2)
    a, rhs, x = (tmp_path / name for name in ("a.mtx", "b.npy", "x.npy"))
    sn.save(a, whole)
    np.save(rhs, b)
    report = output_of(launch(mpi, 4, "-m", "sennit", "solve", a, rhs, "-o", x))
    assert report.count("result ") == 1 and "3 more ranks" in report and "multigrid" in report
    np.testing.assert_allclose(whole @ np.load(x), b, atol=1e-6)

    sn.save(a, whole[:, :30])
    report = output_of(
        launch(mpi, 3, "-m", "sennit", "solve", a, "-o", tmp_path / "x.mtx", "--json")
    )
    assert json.loads(report)["method"] == "lsmr"
    np.testing.assert_allclose(sn.load(tmp_path / "x.mtx").numpy().ravel(), np.ones(30), atol=1e-6)

    failed = launch(mpi, 3, "-m", "sennit", "solve", a, a.with_name("absent.npy"))
    assert failed.returncode != 0 and failed.stdout.count("sennit: ") == 1, failed.stdout
    assert output_of(launch(mpi, 2, "-m", "sennit", "solve", a, "--alone")).count("result ") == 2


@each_mpi
def test_another_librarys_launcher_is_refused(mpi):
    other = LIBRARIES["mpich" if mpi == "openmpi" else "openmpi"]
    if not all(shutil.which(launcher[0]) for launcher in LAUNCHERS.values()):
        pytest.skip("this needs both libraries")
    job = launch(
        mpi,
        2,
        "-c",
        "import sennit; sennit.distributed.Communicator()",
        SENNIT_MPI=other,
        OMPI_ALLOW_RUN_AS_ROOT=1,
    )
    assert job.returncode != 0 and "the launcher started 2 ranks" in job.stdout


@pytest.mark.parametrize("start", ["", "from mpi4py import MPI"])
def test_a_rank_that_dies_between_calls_ends_the_job(start):
    lines = [
        "import sennit",
        "comm = sennit.distributed.Communicator()",
        "1 / comm.rank",
        "comm.sum(1)",
    ]
    code = "\n".join([start, *lines])
    job = launch("openmpi", 2, "-c", code)
    assert job.returncode != 0 and "ZeroDivisionError" in job.stdout


def test_ranks_share_out_the_cores():
    code = "import sennit as sn; sn.distributed.Communicator(); print(sn._core._set_threads(1))"
    alone = int(output_of(launch("mpich", 1, "-c", code)))
    assert output_of(launch("mpich", 2, "-c", code)).split() == [str(max(alone // 2, 1))] * 2


def test_mpi_is_not_needed_until_it_is_asked_for():
    code = """
        import sennit as sn
        assert "libmpi" not in open("/proc/self/maps").read()
        try:
            sn.distributed.Communicator()
        except sn.DeviceError as error:
            print(error)
    """
    assert "install Open MPI or MPICH" in run_python(code, SENNIT_MPI="/absent/libmpi.so")
