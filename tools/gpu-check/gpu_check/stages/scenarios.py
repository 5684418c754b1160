"""Every scenario and fix, with several logical devices on one GPU. It is not a scaling measurement."""

from __future__ import annotations

import math
from typing import Any

from gpu_check.bench import Bench
from gpu_check.stage import require

DEVICES = {"small-batch": "2", "summary-overhead": "1", "cpu-embedding": "2", "tower-alternation": "3"}
BRIEF = {"steps": 3, "warmup_steps": 1}
CONTROL = {**BRIEF, "global_batch": 64}


def require_same_loss(run: Any, reference: Any) -> None:
    loss, expected = (each["quality"]["last_batch_loss"] for each in (run, reference))
    require(math.isclose(loss, expected, rel_tol=1e-3), f"{run['name']}: the loss is {loss}, not {expected}")


def require_whole(run: Any, scenario: str) -> None:
    name = f"{scenario}, {run['name']}"
    require(all(row["recorded"]["kernel"] > 0 for row in run["ledger"]), f"{name}: a device shows no kernel")
    for defect in ("dropped_records", "kernel_without_launch", "missing_duration"):
        require(run["defects"][defect] == 0, f"{name}: {run['defects'][defect]} x {defect}")
    if run["source"] == "cuda" and run["devices"] > 1:
        require(any("1 GPU" in note for note in run["notes"]), f"{name}: no note says that a GPU was shared")


def check(bench: Bench) -> str:
    control = bench.train("control", "data-parallel", CONTROL, "--devices", "1,2,4")
    references = bench.train("reference", "data-parallel", CONTROL, "--devices", "1,2,4", "--backend", "cpu")
    for run, reference in zip(control, references):
        require_whole(run, "data-parallel")
        require_same_loss(run, reference)
    runs = len(control)
    for scenario, devices in DEVICES.items():
        for run in bench.train(scenario, scenario, BRIEF, "--devices", devices, "--fix", "all"):
            require_whole(run, scenario)
            runs += 1
    return f"{runs} runs, and the loss on 1, 2 and 4 devices is the cpu back end's. Not a scaling measurement"
