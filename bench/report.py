"""Results as tables and charts."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Table:
    """One figure for each case and contender."""

    name: str
    unit: str
    higher_is_better: bool = True
    rows: dict[str, dict[str, float]] = field(default_factory=dict)

    def add(self, case: str, contender: str, value: float) -> None:
        self.rows.setdefault(case, {})[contender] = value

    def add_best(self, case: str, contender: str, value: float) -> None:
        """For a contender that has several ways to do a case."""
        best = max if self.higher_is_better else min
        self.add(case, contender, best(value, self.rows.get(case, {}).get(contender, value)))

    def relative_to(self, peer: str) -> Table:
        """Sennit's figures over a peer's."""
        table = Table(f"{self.name}_over_{peer.replace('.', '_')}", f"speed over {peer}'s")
        for case, row in self.rows.items():
            for contender, value in row.items():
                if contender.startswith("Sennit") and peer in row:
                    ratio = value / row[peer]
                    table.add(case, contender, ratio if self.higher_is_better else 1 / ratio)
        return table

    def columns(self) -> dict[str, list[float]]:
        columns: dict[str, list[float]] = {}
        for row in self.rows.values():
            for contender, value in row.items():
                columns.setdefault(contender, []).append(value)
        return columns

    def summary(self) -> dict[str, dict[str, float]]:
        columns = self.columns()
        ranked = {c: sorted(v, reverse=not self.higher_is_better) for c, v in columns.items()}
        summary = {"geometric mean": {c: statistics.geometric_mean(v) for c, v in columns.items()}}
        if len(self.rows) >= 100:
            summary["5th percentile"] = {c: v[len(v) // 20] for c, v in ranked.items()}
        return summary | {"worst": {c: v[0] for c, v in ranked.items()}}

    def markdown(self) -> str:
        contenders = list(self.columns())
        lines = [["case", *contenders], ["---", *["---:"] * len(contenders)]]
        for case, row in (self.rows | {f"**{k}**": v for k, v in self.summary().items()}).items():
            lines.append([case, *(f"{row[c]:.2f}" if c in row else "" for c in contenders)])
        body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"## {self.name}: {self.unit}\n\n{body}\n"

    def chart(self, path: Path, title: str) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9, 1.6 + 0.2 * len(self.rows)), layout="constrained")
        axes = figure.subplots()
        for contender in self.columns():
            points = [
                (row[contender], y) for y, row in enumerate(self.rows.values()) if contender in row
            ]
            ours = contender.startswith("Sennit")
            axes.scatter(
                [x for x, _ in points],
                [y for _, y in points],
                label=contender,
                marker="o" if ours else "x",
                s=36 if ours else 18,
            )
        axes.set_yticks(range(len(self.rows)), list(self.rows), fontsize=8)
        axes.set_ylim(len(self.rows) - 0.5, -0.5)
        axes.set_xlim(left=0)
        axes.set(xlabel=self.unit, title=f"{self.name}, {title}")
        axes.grid(alpha=0.3)
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
        figure.savefig(path, dpi=90)
