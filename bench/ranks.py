"""Jobs of several ranks under Open MPI, against one process that has all the cores."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from bench import hypre
from bench.multigrid import large_systems
from bench.report import Table
from bench.run import Run

_CORES = len(os.sched_getaffinity(0))
_MEASURES = ("product", "CG", "multigrid")


def _job(run: Run, ranks: int, task: str, *arguments: object) -> Any:
    launcher = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    command = [
        *launcher,
        "-n",
        str(ranks),
        sys.executable,
        "-m",
        "bench.rank",
        task,
        json.dumps(arguments),
    ]
    environment = os.environ | {"SENNIT_DEVICE": str(run.device), "OMP_NUM_THREADS": "1"}
    output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output.splitlines()[-1])


def ranks(run: Run) -> Iterator[Table]:
    lone = Table("one_rank", "speed over the serial calls'")
    many = Table("ranks", f"speed of {_CORES} ranks over one that has all the cores")
    sizes = Table("rank_iterations", "multigrid's iterations", higher_is_better=False)
    totals = Table("rank_multigrid", "milliseconds to set up and solve", higher_is_better=False)
    with_hypre = run.watch.on_cpu and run.wants("hypre") and hypre.LIBRARY is not None
    for name, system in large_systems(run):
        folder = run.cache / name
        folder.mkdir(exist_ok=True)
        a = system.matrix
        arrays = {
            "data": a.data,
            "indices": a.indices,
            "indptr": a.indptr,
            "vector0": system.rhs,
            "vector1": system.near_null_space,
        }
        for stem, array in arrays.items():
            if array is not None:
                np.save(folder / stem, array)
        task = ("system", str(folder), run.watch.rounds, system.symmetric, system.block_size)
        one, several = _job(run, 1, *task, False), _job(run, _CORES, *task, with_hypre)
        for measure in _MEASURES:
            lone.add(name, measure, one[f"serial {measure}"] / one[measure])
            many.add(name, measure, one[measure] / several[measure])
        sizes.add(name, "one rank", one["iterations"])
        sizes.add(name, f"{_CORES} ranks", several["iterations"])
        totals.add(name, "Sennit", 1e3 * several["multigrid"])
        if with_hypre:
            totals.add(name, "hypre", 1e3 * several["hypre"])
    yield from (lone, many, sizes, totals, totals.relative_to("hypre"))


def weak_scaling(run: Run) -> Iterator[Table]:
    table = Table("weak_scaling", "with a million unknowns on each rank", higher_is_better=False)
    for count in (2**power for power in range(1, max(_CORES, 4).bit_length())):
        figures = _job(run, count, "growth", 100)
        print(figures.pop("levels"))
        for name, value in figures.items():
            table.add(f"{count} ranks", name, value)
    yield table
