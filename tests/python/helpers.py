import os
import subprocess
import sys
import textwrap
from pathlib import Path

import ml_dtypes  # noqa: F401  (teaches NumPy the narrow types' names)
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import sennit as sn

ROOT = Path(__file__).resolve().parents[2]
TYPES = [str(t) for t in sn.DType]


def is_simulated(device):
    return any(word in sn.device(device).description for word in ("pthread", "cpu-"))


def for_all(device, *strategies):
    """Runs a property at once. A simulated GPU compiles slowly, so it gets fewer examples."""
    examples = 200 if device == "cpu" else 5 if is_simulated(device) else 40
    return lambda check: settings(max_examples=examples)(given(*strategies)(check))()


def small_numbers(shape, dtype, seed=0):
    """Values that every type holds exactly."""
    return np.random.default_rng(seed).integers(0, 8, shape).astype(dtype)


shapes = st.lists(st.integers(0, 9), max_size=4).map(tuple)


def assert_same(actual, expected):
    actual = sn.asarray(actual).numpy()
    expected = np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()


def start_python(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, **{name: str(value) for name, value in environment.items()}},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    output = process.communicate(timeout=600)[0]
    assert process.returncode == 0, output
    return output


def run_python(code, **environment):
    return finish(start_python(code, **environment))


def run_script(name, *arguments, **environment):
    """One of this folder's files, in a process of its own."""
    argv = [str(Path(__file__).with_name(name)), *map(str, arguments)]
    code = f"import runpy, sys; sys.argv = {argv}; runpy.run_path(sys.argv[0], None, '__main__')"
    return run_python(code, **environment)
