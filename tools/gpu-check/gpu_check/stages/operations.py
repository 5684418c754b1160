"""Every operation, collective and ordering rule against the reference: the back ends' own test suite."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass

from gpu_check.bench import Bench
from gpu_check.process import Process
from gpu_check.stage import Failed, require

# Only these need several blocks and passes of our kernels.
LARGE_CASES = tuple(
    f"LargeOps.{kind}" for kind in ("BatchNorms", "Histograms", "Losses", "Poolings", "TransformerLayers")
)
# It passes over TF32 on a GPU that has none, and the cpu back end's suite lacks it.
PRECISION_CASE = "Precisions."


@dataclass(frozen=True)
class Tally:
    passed: list[str]
    failed: list[str]
    skipped: list[str]


def tally_of(output: str) -> Tally:
    """From what GoogleTest prints as it goes, since a suite that is cut short writes no file."""
    ends = re.findall(r"^\[ +(OK|FAILED|SKIPPED) +\] ([^\s,]+).* \(\d+ ms\)$", output, re.MULTILINE)
    return Tally(*([name for end, name in ends if end == wanted] for wanted in ("OK", "FAILED", "SKIPPED")))


def suite_program(bench: Bench) -> str:
    name = "engine_test" if bench.machine.rehearsal else "cuda_gpu_test"
    return str(bench.machine.home / "scalescope" / "bin" / name)


def suite_env() -> dict[str, str]:
    """What the wheel's command tells the program, and so nothing tells the suite."""
    return {"SCALESCOPE_NVIDIA_WHEELS": os.pathsep.join(os.path.join(entry, "nvidia") for entry in sys.path)}


def judge_suite(bench: Bench, process: Process, name: str, needed: tuple[str, ...]) -> Tally:
    try:
        process.succeed()
        ending = None
    except Failed as failure:
        ending = failure
    tally = tally_of(process.output())
    bench.figures[name] = {"passed": len(tally.passed), "failed": tally.failed, "skipped": tally.skipped}
    require(not tally.failed, f"{len(tally.failed)} tests failed, such as {', '.join(tally.failed[:3])}")
    require(ending is None, f"after {len(tally.passed)} tests had passed, {ending}")
    for case in needed:
        require(any(case in test for test in tally.passed), f"no test of {case} ran")
    return tally


def check(bench: Bench) -> str:
    needed = LARGE_CASES if bench.machine.rehearsal else (*LARGE_CASES, PRECISION_CASE)
    tally = judge_suite(bench, bench.start([suite_program(bench)], suite_env()), "tests", needed)
    return f"{len(tally.passed)} tests passed; {len(tally.skipped)} do not apply here and did not run"
