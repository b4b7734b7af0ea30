"""Large copies, as fractions of the roof."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

import sennit as sn
from bench import copy_peers
from bench.moves import Move, check_same, random_array, random_moves, read_moves
from bench.report import Table
from bench.run import Run

_UNIT = "fraction of the roof"


def _measure(run: Run, name: str, moves: Iterable[Move], with_peers: bool) -> Table:
    table = Table(name, _UNIT)
    peers = run.chosen(copy_peers.installed(run.device)) if with_peers else {}
    for move in run.each(moves, lambda move: move.name):
        host = random_array(move.shape, move.source)
        source = host.to(run.device)
        view = move.view(source)
        out = sn.ones(move.pad_to or view.shape, move.target, run.device)
        move.run(view, out)
        # A GPU is checked against the CPU, which is far quicker than NumPy on these.
        if run.watch.on_cpu:
            expected = move.expected(host.numpy())
        else:
            move.run(move.view(host), expected := sn.empty(out.shape, out.dtype, "cpu"))
        check_same(move.name, out, expected)

        traffic = view.nbytes + out.nbytes
        table.add(
            move.name,
            "Sennit",
            run.watch.fraction(run.watch.work(partial(move.run, view, out)), traffic),
        )
        for peer, prepare in peers.items():
            if work := prepare(move, source, out):
                table.add(move.name, peer, run.watch.fraction(work, traffic))
    return table


def copies(run: Run) -> Iterator[Table]:
    yield _measure(run, "copies", read_moves("copy_cases.tsv"), with_peers=True)


def transpositions(run: Run) -> Iterator[Table]:
    yield _measure(run, "transpositions", read_moves("ttc_cases.tsv"), with_peers=False)


def random(run: Run) -> Iterator[Table]:
    yield _measure(run, "random", random_moves(200), with_peers=False)


def twins(run: Run) -> Iterator[Table]:
    """Views as outputs, and the pad modes, beside the same copy into a contiguous array."""
    table = Table("twins", "speed over the plain twin's")
    shapes = {"float32": (8000, 8000), "uint8": (64, 2000, 2000), "float16": (512, 500, 512)}
    for dtype, shape in run.each(shapes.items(), lambda item: item[0]):
        host = random_array(shape, dtype)
        source = host.to(run.device)
        widths = [(0, 0)] * (len(shape) - 2) + [(3, 3)] * 2
        frame = sn.pad(source, widths)
        inside = frame[..., 3:-3, 3:-3]

        def rate(call: partial[object], out: sn.Array, read: int = source.nbytes) -> float:
            return run.watch.fraction(run.watch.work(call), read + out.nbytes)

        plain = sn.empty(shape, dtype, run.device)
        for case, view in {
            "transposed": source.reshape(*shape[:-2], shape[-1], -1).mT,
            "plain": source,
        }.items():
            twin = rate(partial(sn.copy, view, plain), plain)
            table.add(
                f"{dtype} {case} into a view",
                "Sennit",
                rate(partial(sn.copy, view, inside), inside) / twin,
            )
            check_same(case, inside, plain)
        for mode in ("constant", "edge", "reflect", "symmetric", "wrap"):
            table.add(
                f"{dtype} pad {mode}",
                "Sennit",
                rate(partial(sn.pad, source, widths, frame, mode=mode), frame) / twin,
            )
            check_same(mode, frame, sn.pad(host, widths, mode=mode))
    yield table
