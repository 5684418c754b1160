"""Runs the stages in turn. Each has its share of the time, and what those before it have left."""

from __future__ import annotations

import argparse
import os
import signal
import tempfile
import time
from pathlib import Path
from typing import Callable, Sequence, TextIO

from gpu_check import warm_up
from gpu_check.bench import Bench
from gpu_check.machine import Machine, with_package
from gpu_check.results import (
    Outcome,
    exit_status,
    pack_fixtures,
    pack_traces,
    summary_line,
    verdict_of,
    write_results,
)
from gpu_check.stage import Stage
from gpu_check.stages import STAGES


def run_stage(stage: Stage, limit_s: float, machine: Machine, work: Path, log: TextIO) -> Outcome:
    started = time.monotonic()
    bench = Bench(machine, work / stage.name, limit_s)
    log.write(f"==== {stage.name}\n")
    try:
        verdict, reason = verdict_of(lambda: stage.check(bench))
    finally:
        log.write(bench.close())
        log.flush()
    return Outcome(stage.name, verdict, reason, time.monotonic() - started, bench.figures)


def run_stages(
    stages: Sequence[Stage],
    chosen: Sequence[str],
    machine: Machine,
    out: Path,
    prepare: Callable[[Bench], str] = warm_up.warm_up,
) -> list[Outcome]:
    """The first stage always runs. The results are whole after each stage."""
    outcomes: list[Outcome] = []

    def write() -> None:
        waiting = [Outcome(each.name, "skip", "the check was stopped") for each in stages[len(outcomes) :]]
        write_results(out, outcomes + waiting, machine.backend)

    with tempfile.TemporaryDirectory() as folder, (out / "log.txt").open("w") as log:
        work = Path(folder)
        write()
        print("Warming up", flush=True)
        warmed = run_stage(Stage("warm-up", 0, prepare), warm_up.LIMIT_S, machine, work, log)
        print(f"{warmed.seconds:.0f} s, not counted: {warmed.reason}", flush=True)
        chosen = [stages[0].name, *chosen]
        left_s = sum(stage.share_s for stage in stages if stage.name not in chosen)
        for stage in stages:
            if machine.backend_missing:
                outcomes.append(Outcome(stage.name, "skip", "the back end does not load"))
            elif stage.name not in chosen:
                outcomes.append(Outcome(stage.name, "skip", "not chosen"))
            else:
                outcomes.append(run_stage(stage, left_s + stage.share_s, machine, work, log))
                left_s = max(0.0, left_s + stage.share_s - outcomes[-1].seconds)
            print(outcomes[-1].line(), flush=True)
            write()
            pack_fixtures(work, out / "fixtures.tar.gz")
        if left_out := pack_traces(work, out / "traces.tar.gz"):
            print(f"The {left_out} largest traces are left out of traces.tar.gz")
    return outcomes


def main(words: Sequence[str]) -> int:
    names = [stage.name for stage in STAGES]
    parser = argparse.ArgumentParser(prog="run", description="Check scalescope on this machine's GPU.")
    parser.add_argument("--home", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--out",
        type=Path,
        default=os.environ.get("OUT") or "gpu-check-results",
        help="the folder for results (default: $OUT, or gpu-check-results)",
    )
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="skip the other stages")
    parser.add_argument("--backend", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses the check")
    arguments = parser.parse_args(words)
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder for results: {error}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    home = arguments.home.resolve()
    machine = Machine(home, arguments.backend, with_package(os.environ, home))
    try:
        outcomes = run_stages(STAGES, arguments.only, machine, arguments.out)
    except KeyboardInterrupt:
        return 130
    print(f"{summary_line(outcomes, machine.rehearsal)}\nResults: {arguments.out}")
    return exit_status(outcomes)
