"""The examples, and the code in the README and the docs."""

import os
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from helpers import ROOT

import sennit as sn

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language, pages=PAGES):
    return [
        code
        for page in pages
        for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
    ]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Those that the docs speak of."""
    monkeypatch.chdir(tmp_path)
    np.save("frames.npy", np.ones((2, 224, 224, 3), np.uint8))
    sn.save("a.mtx.gz", scipy.sparse.diags([-1.0, 3.0, -1.0], [-1, 0, 1], (50, 50)))
    np.save("x.npy", np.ones(50))


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_examples(example):
    subprocess.run([sys.executable, example], check=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks("python", [page])], ids=lambda page: page.name
)
def test_python_code(page):
    has_cuda_torch = not sn.unavailable_reason("cuda") and find_spec("torch")
    parts = [c for c in blocks("python", [page]) if has_cuda_torch or "import torch" not in c]
    # A process of its own, since some pages start MPI.
    Path("page.py").write_text("\n".join(parts))
    subprocess.run([sys.executable, "page.py"], check=True)


def test_commands():
    lines = [
        line for code in blocks("sh") for line in code.splitlines() if line.startswith("sennit ")
    ]
    assert lines
    for line in lines:
        subprocess.run([sys.executable, "-m", *shlex.split(line, comments=True)], check=True)


def test_cpp_code():
    if "SENNIT_BUILD_DIR" not in os.environ:
        pytest.skip("SENNIT_BUILD_DIR is not set")
    prelude = "#include <sennit/sennit.hpp>\nnamespace sn = sennit;\n"
    body = "".join(f"{{\n{code.removeprefix(prelude)}}}\n" for code in blocks("cpp"))
    Path("docs.cpp").write_text(f"{prelude}int main() {{\n{body}}}\n")
    library = Path(os.environ["SENNIT_BUILD_DIR"], "libsennit.a")
    others = [f"-l{name}" for name in ("hwy_contrib", "hwy", "fmt", "zip", "z")]
    subprocess.run(
        ["c++", "-std=c++20", f"-I{ROOT}/include", "docs.cpp", library, *others], check=True
    )
    subprocess.run(["./a.out"], check=True)


def test_c_code():
    if "SENNIT_BUILD_DIR" not in os.environ:
        pytest.skip("SENNIT_BUILD_DIR is not set")
    folder = os.environ["SENNIT_BUILD_DIR"]
    flags = [f"-I{ROOT}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lsennit_c", "-lm"]
    assert blocks("c")
    for code in blocks("c"):
        Path("docs.c").write_text(code)
        subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "docs.c", *flags], check=True)
        subprocess.run(["./a.out"], check=True)
