"""Each way to install, from a copy of the sources, used from a folder outside them."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | {
    "CMAKE_CXX_COMPILER_LAUNCHER": str(ROOT / "scripts/cached"),
    # Python would choose another name for the same compiler, and so miss the cached objects.
    "CXX": os.environ.get("CXX", "c++"),
    "CMAKE_GENERATOR": "Ninja",
    "CMAKE_BUILD_PARALLEL_LEVEL": str(len(os.sched_getaffinity(0))),
    "SKBUILD_BUILD_DIR": "build/wheel",
    "SENNIT_DEVICE": "cpu",
}


def run(*command, cwd=None, status=0):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=ENVIRONMENT,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert done.returncode == status, done.stdout[-6000:]
    return done.stdout


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("build", ".*", "__pycache__"))
    return copy


def check_python_install(tmp_path, *what):
    target = tmp_path / "installed"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, *what)
    with_path = ("env", f"PYTHONPATH={target}")
    code = "import sennit as sn; print(sn.__file__, sn.copy(sn.arange(3)[::-1]).tolist())"
    output = run(*with_path, sys.executable, "-c", code, cwd="/")
    assert output == f"{target}/sennit/__init__.py [2, 1, 0]\n"
    assert run(*with_path, target / "bin/sennit", "devices", cwd="/").startswith("cpu")
    return target


def test_a_wheel_built_from_an_sdist(source, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    assert wheel.stat().st_size < 15e6
    assert {"sennit/_core.pyi", "sennit/py.typed"} <= set(zipfile.ZipFile(wheel).namelist())
    target = check_python_install(tmp_path, wheel)
    (module,) = target.glob("sennit/_core*.so")
    outside = {
        line.split(".so")[0].strip()
        for line in run("ldd", module).splitlines()
        if "=>" in line and str(target) not in line
    }
    # libzip needs the last two, as Python's own ssl and bz2 modules do.
    system = {"libc", "libm", "libz", "libstdc++", "libgcc_s", "libcrypto", "libbz2"}
    assert outside <= system


def test_pip_from_a_folder(source, tmp_path):
    check_python_install(tmp_path, "--no-build-isolation", source)


def test_pip_from_git(source, tmp_path):
    run("git", "init", "-q", source)
    run("git", "add", ".", cwd=source)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "-qm.",
        cwd=source,
    )
    check_python_install(tmp_path, "--no-build-isolation", f"git+file://{source}")


def test_a_missing_package_is_named(source):
    output = run(
        "cmake",
        "-S",
        source,
        "-B",
        source / "build/a",
        "-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON",
        status=1,
    )
    assert "apt-get install libhwy-dev" in output


def check_cmake_user(folder, finding, *options):
    folder.mkdir(exist_ok=True)
    shutil.copy(ROOT / "examples/image_batch.cpp", folder)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(user CXX)
        {finding}
        add_executable(user image_batch.cpp)
        target_link_libraries(user PRIVATE sennit::sennit)""")
    run("cmake", "-S", folder, "-B", folder / "build/a", *options)
    run("cmake", "--build", folder / "build/a")
    assert "1 inside, 0 outside" in run(folder / "build/a/user", cwd="/")


def check_c_and_fortran_users(folder, prefix):
    def package(*options):
        return run("pkg-config", *options, next(prefix.rglob("sennit.pc"))).split()

    header = (prefix / "include/sennit/sennit.h").read_text()
    module = Path(*package("--variable=fortran_source"))
    exported = run("nm", "-D", "--defined-only", "-j", next(prefix.rglob("libsennit_c.so.1")))
    assert set(exported.split()) == set(re.findall(r" (sennit_\w+)\((?!\*)", header))
    assert all(f" {name}(" in module.read_text() for name in exported.split())

    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", *package("--cflags", "--libs")]
    run("cc", "-std=c99", ROOT / "examples/poisson.c", *strict, "-o", folder / "c")
    run(
        "gfortran",
        "-std=f2018",
        module,
        ROOT / "examples/poisson.f90",
        *strict,
        "-o",
        "fortran",
        cwd=folder,
    )
    assert "iterations" in run(folder / "c")
    assert run("mpiexec.mpich", "-n", "3", folder / "c", "--mpi").count("iterations") == 1
    assert run(folder / "fortran").startswith("converged after")


@pytest.mark.parametrize("shared", ["OFF", "ON"])
def test_cmake_install(source, tmp_path, shared):
    build, prefix = source / "build/a", tmp_path / "prefix"
    run("cmake", "-S", source, "-B", build, f"-DBUILD_SHARED_LIBS={shared}")
    run("cmake", "--build", build)
    run("cmake", "--install", build, "--prefix", prefix)
    shutil.rmtree(source)
    assert run(prefix / "bin/sennit", "--version").startswith("sennit ")
    check_cmake_user(
        tmp_path / "user", "find_package(sennit REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    check_c_and_fortran_users(tmp_path, prefix)
    if shared == "ON":
        symbols = run("nm", "-DC", "--defined-only", "-j", next(prefix.rglob("libsennit.so")))
        headers = "".join(path.read_text() for path in prefix.rglob("*.hpp"))
        for symbol in (each for each in symbols.splitlines() if not each.startswith("sennit_")):
            name = re.match(r"(?:[a-z ]+ for )?sennit::([\w:~]+)", symbol)
            assert name and all(part.lstrip("~") in headers for part in name[1].split("::")), symbol


def test_add_subdirectory(source, tmp_path):
    # Without a build type, which must not be forced on the enclosing project.
    check_cmake_user(tmp_path, f"add_subdirectory({source.name})")
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (tmp_path / "build/a/CMakeCache.txt").read_text()
