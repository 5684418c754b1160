"""Small traces of jobs with a planted cause, which `explain` must name. They are kept, whatever it says."""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from functools import partial
from typing import Any, Mapping

from gpu_check.bench import Bench
from gpu_check.parts import run_parts
from gpu_check.recording import record, under_torchrun
from gpu_check.results import FIXTURES
from gpu_check.stage import Skipped, require

MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class Fixture:
    name: str
    cause: str
    culprits: list[int]
    options: Mapping[str, object] | None = None  # Of data-parallel. With none, it is planted.py's job.


SMALL = {"model.width": 32, "batch_per_device": 32, "steps": 8, "dataset_size": 64}
SLOW_LOADER = {"data_format": "jpeg", "source_size": 640, "loader_workers": 0}
EVERY_SUMMARY = {"model": "wide-cnn", "batch_per_device": 4, "steps": 8, "summary_every": 1}
ALL = (
    Fixture("engine-input-bound", "input-bound", [0], {**SMALL, **SLOW_LOADER}),
    Fixture("engine-summary-overhead", "summary-overhead", [0], EVERY_SUMMARY),
    Fixture("pytorch-input-bound", "input-bound", [0]),
    Fixture("pytorch-launch-bound", "launch-bound", [0]),
    Fixture("pytorch-host-sync", "host-sync", [0]),
    Fixture("pytorch-slow-copies", "slow-copies", [0]),
    Fixture("pytorch-straggler", "straggler", [1]),
)


def make(bench: Bench, fixture: Fixture) -> None:
    if fixture.options is not None:
        bench.train(fixture.name, "data-parallel", fixture.options, "--devices", "1")
        return
    script = bench.pytorch_command("planted.py", fixture.cause)
    record(bench, fixture.name, under_torchrun(script) if fixture.cause == "straggler" else script)


def require_named(run: Any, fixture: Fixture) -> None:
    found = [(finding["cause"], finding["culprits"]) for finding in run["findings"]]
    require(
        found[:1] == [(fixture.cause, fixture.culprits)],
        f"the verdict is {run['verdict']} with {found}, not {fixture.cause} of {fixture.culprits} first",
    )


def keep_and_explain(bench: Bench, fixture: Fixture) -> str:
    """`explain` reads the copy, which has the traces alone."""
    make(bench, fixture)
    kept = bench.folder / FIXTURES / fixture.name
    kept.mkdir(parents=True)
    size = 0
    for trace in (bench.folder / fixture.name).glob("*.scope"):
        size += trace.stat().st_size
        shutil.copy(trace, kept)
    report = f"{fixture.name}.json"
    bench.start([bench.program("scalescope"), "explain", str(kept), "--json", report]).succeed()
    run = bench.read(report)["runs"][0]
    label = {"cause": fixture.cause, "culprits": fixture.culprits, "backend": bench.machine.backend}
    kept.with_suffix(".expected").write_text(
        json.dumps({**label, "gpu": bench.machine.gpu.get("name")}) + "\n"
    )
    require(size <= MOST_BYTES, f"its traces take {size} bytes, too many to keep")
    if bench.machine.rehearsal and fixture.options is None:
        raise Skipped(f"{run['steps']} steps were found, and the cause needs a GPU")
    require_named(run, fixture)
    return f"named, from {size // 1000} kB"


def check(bench: Bench) -> str:
    # One at a time, since a cause is a matter of timing.
    run_parts(bench, {fixture.name: partial(keep_and_explain, bench, fixture) for fixture in ALL}, at_once=1)
    return f"explain names the planted cause of all {len(ALL)} traces"
