"""Runs the stages in turn, each within its time limit."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Sequence, TextIO

from gpu_check.bench import Bench
from gpu_check.machine import Machine, with_wheels
from gpu_check.results import Outcome, exit_status, pack_traces, summary_line, write_results
from gpu_check.stage import Failed, Skipped, Stage
from gpu_check.stages import STAGES


def run_stage(stage: Stage, machine: Machine, work: Path, log: TextIO) -> Outcome:
    started = time.monotonic()
    bench = Bench(machine, work / stage.name, stage.limit_s)
    log.write(f"==== {stage.name}\n")
    try:
        outcome = Outcome(stage.name, "pass", stage.check(bench))
    except Skipped as reason:
        outcome = Outcome(stage.name, "skip", str(reason))
    except Failed as reason:
        outcome = Outcome(stage.name, "fail", str(reason))
    except Exception as error:  # noqa: BLE001 - such as a report that lacks a field; the next stages still run
        traceback.print_exc(file=log)
        outcome = Outcome(stage.name, "fail", f"{type(error).__name__}: {error}")
    finally:
        log.write(bench.close())
        log.flush()
    return Outcome(stage.name, outcome.verdict, outcome.reason, time.monotonic() - started, bench.figures)


def run_stages(stages: Sequence[Stage], chosen: Sequence[str], machine: Machine, out: Path) -> list[Outcome]:
    """The first stage always runs, and the others need it. The results are whole after each stage."""
    outcomes: list[Outcome] = []
    with tempfile.TemporaryDirectory() as work, (out / "log.txt").open("w") as log:
        for stage in stages:
            waiting = [
                Outcome(each.name, "skip", "the check was stopped") for each in stages[len(outcomes) :]
            ]
            write_results(out, outcomes + waiting, machine.backend)
            if outcomes and outcomes[0].verdict != "pass":
                outcomes.append(Outcome(stage.name, "skip", f"it needs the {stages[0].name} stage"))
            elif outcomes and stage.name not in chosen:
                outcomes.append(Outcome(stage.name, "skip", "not chosen"))
            else:
                outcomes.append(run_stage(stage, machine, Path(work), log))
            print(outcomes[-1].line(), flush=True)
        write_results(out, outcomes, machine.backend)
        if left_out := pack_traces(Path(work), out / "traces.tar.gz"):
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
    machine = Machine(arguments.home.resolve(), arguments.backend, with_wheels(os.environ, sys.path))
    try:
        outcomes = run_stages(STAGES, arguments.only, machine, arguments.out)
    except KeyboardInterrupt:
        return 130
    print(f"{summary_line(outcomes, machine.rehearsal)}\nResults: {arguments.out}")
    return exit_status(outcomes)
