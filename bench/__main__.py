"""Runs benchmark suites, and writes each one's table and chart."""

from __future__ import annotations

import argparse
import dataclasses
import json
import statistics
import tempfile
from pathlib import Path

import sennit as sn
from bench import (
    algebra,
    copies,
    dense,
    everyday,
    expressions,
    fitting,
    growth,
    multigrid,
    overheads,
    products,
    ranks,
    real_systems,
    selection,
    solves,
    sorting,
    threads,
)
from bench.run import Run
from bench.timing import Stopwatch
from sennit import _core

SUITES = {
    suite.__name__: suite
    for suite in (
        copies.copies,
        copies.transpositions,
        copies.random,
        copies.twins,
        overheads.calls,
        overheads.allocating,
        overheads.transfers,
        overheads.first_calls,
        products.products,
        products.columns,
        products.transposed,
        products.real,
        products.packing,
        products.scaling,
        products.reading,
        algebra.algebra,
        algebra.spgemm,
        algebra.reassembly,
        expressions.expressions,
        everyday.everyday,
        solves.solves,
        multigrid.multigrid,
        multigrid.small_multigrid,
        multigrid.right_sides,
        growth.growth,
        real_systems.real_systems,
        ranks.ranks,
        ranks.weak_scaling,
        fitting.least_squares,
        fitting.eigenpairs,
        selection.selection,
        dense.dense,
        sorting.scans,
        sorting.sorts,
        threads.threads,
        overheads.small_calls,
    )
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("--device", help="by default the first GPU")
    parser.add_argument("--cases", default="", help="a pattern that case names must contain")
    parser.add_argument("--peers", default="", help="a pattern that peers' names must contain")
    parser.add_argument("--rounds", type=int, default=3, help="timings of which the median counts")
    parser.add_argument("--seed", type=int, default=0, help="for the shapes in everyday")
    parser.add_argument("--avx2", action="store_true", help="keep the CPU from using AVX-512")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="for the results")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir()) / "sennit-bench",
        help="for generated matrices",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suites: {', '.join(unknown)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if arguments.avx2:
        _core._forgo_avx512()
    device = sn.device(arguments.device) if arguments.device else sn.default_device()
    run = Run(
        Stopwatch(device, arguments.rounds),
        arguments.cases,
        arguments.peers,
        arguments.cache,
        arguments.seed,
    )
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name in arguments.suites or SUITES:
        for table in SUITES[name](run):
            if not table.rows:
                continue
            title = f"{device} ({device.description})"
            for kind, roofs in {
                "roof": run.watch.roofs,
                "read-only": run.watch.reading_roofs,
            }.items():
                if roofs:
                    title += f", {kind} {statistics.median(roofs) / 1e9:.0f} GB/s"
            text = f"{table.markdown()}\n{title}\n"
            print(text, flush=True)
            stem = arguments.output / f"{table.name}-{device.backend}"
            stem.with_suffix(".md").write_text(text)
            stem.with_suffix(".json").write_text(
                json.dumps(dataclasses.asdict(table) | {"title": title})
            )
            table.chart(stem.with_suffix(".png"), title)


if __name__ == "__main__":
    main()
