"""What the probe adds to a step, from interleaved runs with it and without."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from typing import Callable, Mapping, Sequence

from gpu_check.bench import Bench
from gpu_check.stage import Missed, Skipped
from gpu_check.stages.resnet import job_for, step_ms, timed_run

FEWEST_PAIRS = 3
MOST_PAIRS = 9


@dataclass(frozen=True)
class Case:
    name: str
    options: Mapping[str, object]
    target: float
    share: float  # Of the stage's time that is left when it begins.


def interleave(time_step: Callable[[bool], float], time_left: Callable[[], float]) -> list[float]:
    """The overhead in each pair of runs. The order alternates, so that a drifting clock cancels."""
    overheads: list[float] = []
    pair_s = 0.0
    while len(overheads) < FEWEST_PAIRS or (len(overheads) < MOST_PAIRS and time_left() > 1.5 * pair_s):
        before = time_left()
        first = len(overheads) % 2 == 1
        times = {probe: time_step(probe) for probe in (first, not first)}
        overheads.append(times[True] / times[False] - 1)
        pair_s = max(pair_s, before - time_left())
    return overheads


def judge(case: Case, overheads: Sequence[float]) -> tuple[bool, str]:
    median = statistics.median(overheads)
    spread = f"{len(overheads)} pairs, {min(overheads):+.1%} to {max(overheads):+.1%}"
    return median < case.target, f"{case.name} {median:+.2%} ({spread}; target under {case.target:.0%})"


def measure(bench: Bench, case: Case) -> list[float]:
    reserved_s = bench.seconds_left() * (1 - case.share)
    runs: list[float] = []

    def time_step(probe: bool) -> float:
        # Timed algorithms might differ between the two runs of a pair.
        options = {**case.options, "time_convolutions": "false"}
        runs.append(step_ms(timed_run(bench, f"{case.name}-{len(runs)}", options, probe)))
        return runs[-1]

    overheads = interleave(time_step, lambda: bench.seconds_left() - reserved_s)
    bench.figures[case.name] = {"options": case.options, "step_ms": runs, "overheads": overheads}
    return overheads


def check(bench: Bench) -> str:
    steps = 10 if bench.machine.rehearsal else 200
    launch_bound = {
        "model": "small-inception",
        "batch_per_device": 1,
        "steps": steps,
        "warmup_steps": steps // 4,
    }
    cases = [Case("launch-bound", launch_bound, 0.05, 0.3), Case("resnet50", job_for(bench.machine), 0.01, 1)]
    verdicts = [judge(case, measure(bench, case)) for case in cases]
    shown = "; ".join(text for _, text in verdicts)
    if bench.machine.rehearsal:
        raise Skipped(f"the cpu back end needs its probe, so this is only noise: {shown}")
    if not all(met for met, _ in verdicts):
        raise Missed(shown)
    return shown
