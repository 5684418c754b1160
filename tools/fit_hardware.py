#!/usr/bin/env python3
"""Checks the shipped hardware profiles against published throughputs, and refits them.

The CSV has the columns machine, model, batch_per_device, aggregation, framework, devices and
samples_per_s. Every prediction is one `scalescope run`, anchored on the matching one-device row.
It needs Python 3.10 or later.
"""

from __future__ import annotations

import argparse
import csv
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROUNDS = 4
NOISE = 0.03  # How closely one published row can be trusted.

Overrides = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Row:
    machine: str
    model: str
    batch: int
    aggregation: str
    framework: str
    devices: int
    samples_per_s: float
    anchor: float | None = None

    def series(self) -> tuple[str, str, int, str, str]:
        return (self.machine, self.model, self.batch, self.aggregation, self.framework)


@dataclass(frozen=True)
class Unknown:
    """A figure to fit, and what was plausible beforehand: `start`, give or take `spread`."""

    name: str
    start: float
    spread: float
    is_share: bool = False  # A share lies from 0 to 1. For a rate, `spread` is a factor.

    def at(self, spreads: float) -> float:
        if self.is_share:
            return min(max(self.start + spreads * self.spread, 0.0), 1.0)
        return self.start * math.pow(self.spread, spreads)

    def clamp(self, spreads: float) -> float:
        if not self.is_share:
            return min(max(spreads, -3.0), 3.0)
        return min(max(spreads, -self.start / self.spread), (1 - self.start) / self.spread)


def rate(name: str, start: float) -> Unknown:
    return Unknown(name, start, 2.0)


SLOWDOWN = Unknown("shared_slowdown", 0.03, 0.05, is_share=True)
INTERFERENCE = Unknown("collective_interference", 0.5, 0.5, is_share=True)
NO_PEER_BUS = rate("bus_gbs", 4)

# What no data sheet or all-reduce log tells about each machine. Nothing here depends on a model.
UNKNOWNS: dict[str, list[Unknown]] = {
    "a100-pcie-x8": [SLOWDOWN],
    "a100-sxm-x8": [SLOWDOWN],
    "v100-sxm-x8": [SLOWDOWN],
    "k80-x8": [SLOWDOWN, rate("host_memory_gbs", 30), rate("shared_host_gbs", 12)],
    "p100-sxm-x8": [SLOWDOWN, INTERFERENCE, rate("host_memory_gbs", 60), rate("cross_group_gbs", 10)],
    "rtx2080ti-x8-a": [SLOWDOWN, INTERFERENCE, NO_PEER_BUS],
    "rtx2080ti-x8-b": [SLOWDOWN, INTERFERENCE, NO_PEER_BUS, rate("cross_group_gbs", 4)],
    "rtx3070-x4": [SLOWDOWN, INTERFERENCE, NO_PEER_BUS],
    "rtx3090-x8": [SLOWDOWN, INTERFERENCE, rate("shared_bus_gbs", 8)],
}


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return [
            Row(
                line["machine"],
                line["model"],
                int(line["batch_per_device"]),
                line["aggregation"],
                line["framework"],
                int(line["devices"]),
                float(line["samples_per_s"]),
            )
            for line in csv.DictReader(file)
        ]


def anchored(rows: Sequence[Row]) -> list[Row]:
    """The rows on several devices that have a one-device row to stand on."""
    anchors = {row.series(): row.samples_per_s for row in rows if row.devices == 1}
    return [
        replace(row, anchor=anchors[row.series()])
        for row in rows
        if row.devices > 1 and row.series() in anchors
    ]


@cache
def predict(program: Path, row: Row, overrides: Overrides, quick: bool) -> float:
    command = [str(program), "run", "data-parallel", "--backend", "sim", "--hardware", row.machine]
    options = [f"model={row.model}", f"batch_per_device={row.batch}", f"aggregation={row.aggregation}"]
    for option in options + (["steps=1", "warmup_steps=1"] if quick else []):
        command += ["--set", option]
    for name, value in overrides:
        command += ["--hardware", f"{name}={value}"]
    if row.anchor is not None:
        command += ["--anchor", str(row.anchor)]
    with tempfile.TemporaryDirectory() as folder:
        command += ["--devices", str(row.devices), "--out", folder, "--json", "-"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)}\n{result.stderr}")
    return float(json.loads(result.stdout)["runs"][0]["samples_per_s"])


def errors(program: Path, rows: Iterable[Row], overrides: Overrides = ()) -> list[float]:
    return [abs(predict(program, row, overrides, False) / row.samples_per_s - 1) for row in rows]


def dot(left: Sequence[float], right: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))


def fit(program: Path, rows: Sequence[Row], unknowns: Sequence[Unknown]) -> Overrides:
    """Gauss-Newton on the logarithms of the errors, with each figure drawn towards its start."""

    def values(point: Sequence[float]) -> Overrides:
        return tuple((each.name, float(f"{each.at(x):.3g}")) for each, x in zip(unknowns, point, strict=True))

    def misses(point: Sequence[float]) -> list[float]:
        predicted = [predict(program, row, values(point), True) for row in rows]
        return [math.log(p / row.samples_per_s) / NOISE for p, row in zip(predicted, rows, strict=True)]

    def slope(point: list[float], index: int) -> list[float]:
        step = -0.2 if point[index] > 0 else 0.2
        moved = [x + step * (at == index) for at, x in enumerate(point)]
        return [(b - a) / step for a, b in zip(misses(point), misses(moved), strict=True)]

    tried = [[0.0] * len(unknowns)]
    for _ in range(ROUNDS):
        point, left = list(tried[-1]), misses(tried[-1])
        slopes = [slope(point, index) for index in range(len(unknowns))]
        # The linear problem is solved one figure at a time, which keeps each within its bounds.
        for index in list(range(len(unknowns))) * 500:
            column, old = slopes[index], point[index]
            point[index] = unknowns[index].clamp(old - (dot(column, left) + old) / (dot(column, column) + 1))
            left = [miss + (point[index] - old) * each for miss, each in zip(left, column, strict=True)]
        if math.dist(point, tried[-1]) < 0.03:
            break
        tried.append(point)
    return values(min(tried, key=lambda point: dot(misses(point), misses(point)) + dot(point, point)))


def left_out_errors(program: Path, rows: Sequence[Row], unknowns: Sequence[Unknown]) -> list[float]:
    """Each model's rows, as predicted by a fit to the machine's other models."""
    found: list[float] = []
    for model in sorted({row.model for row in rows}):
        overrides = fit(program, [row for row in rows if row.model != model], unknowns)
        found += errors(program, (row for row in rows if row.model == model), overrides)
    return found


def refit(program: Path, machine: str, rows: Sequence[Row]) -> None:
    path = ROOT / "scenarios" / "hardware" / f"{machine}.json"
    profile = json.loads(path.read_text(encoding="utf-8"))
    figures = profile.pop("figures")
    models = " and ".join(sorted({row.model for row in rows}))
    alone = [row for row in rows if row.devices == 1]
    for subset, unknowns, where in (
        (alone, [rate("matrix_tflops", figures["matrix_tflops"]["value"])], "one GPU"),
        (anchored(rows), UNKNOWNS[machine], "several GPUs"),
    ):
        for name, value in fit(program, subset, unknowns):
            figures[name] = {"value": value, "source": f"fitted to the published {models} on {where}"}
    head = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in profile.items())
    lines = ",\n".join(f"    {json.dumps(name)}: {json.dumps(figure)}" for name, figure in figures.items())
    path.write_text(f'{{\n{head}  "figures": {{\n{lines}\n  }}\n}}\n', encoding="utf-8")


def print_line(name: str, columns: Sequence[Sequence[float]]) -> None:
    cells = " | ".join(f"{statistics.mean(each):.1%}" if each else "" for each in columns)
    print(f"| {name} | {len(columns[0])} | {cells} |", flush=True)


def print_errors(program: Path, rows: Sequence[Row], leave_out: bool) -> None:
    print("| Machine | Rows | Shipped profile | One model left out | Linear scaling |\n|---|---|---|---|---|")
    totals: list[list[float]] = [[], [], []]
    for machine in sorted({row.machine for row in rows}):
        own = [row for row in rows if row.machine == machine]
        columns = [
            errors(program, own),
            left_out_errors(program, own, UNKNOWNS.get(machine, [])) if leave_out else [],
            [abs((row.anchor or 0) * row.devices / row.samples_per_s - 1) for row in own],
        ]
        print_line(machine, columns)
        totals = [total + column for total, column in zip(totals, columns, strict=True)]
    print_line("All", totals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "scalescope")
    parser.add_argument("--machine", action="append", help="only this machine; may be repeated")
    parser.add_argument("--no-leave-out", action="store_true", help="skip the slow column")
    parser.add_argument("--write", action="store_true", help="refit scenarios/hardware/; then rebuild")
    arguments = parser.parse_args()
    try:
        rows = read_rows(arguments.csv)
    except (OSError, KeyError, TypeError, ValueError) as error:
        parser.error(f"cannot read {arguments.csv}: {error!r}")
    rows = [row for row in rows if not arguments.machine or row.machine in arguments.machine]
    if not anchored(rows):
        parser.error("no row on several devices has a one-device row to be anchored on")
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} does not exist; run ./dev build")
    if not arguments.write:
        print_errors(arguments.program, anchored(rows), not arguments.no_leave_out)
        return
    for machine in sorted({row.machine for row in rows} & UNKNOWNS.keys()):
        refit(arguments.program, machine, [row for row in rows if row.machine == machine])


if __name__ == "__main__":
    main()
