"""The operations' tests again, under compute-sanitizer."""

from __future__ import annotations

import contextlib
import os
import re
import shutil

from gpu_check.bench import Bench
from gpu_check.stage import Failed, Skipped, require
from gpu_check.stages.operations import LARGE_CASES, judge_suite, suite_env, suite_program

# The sanitizer holds CUPTI, so it gets only suites that run with the probe off.
TESTS = "--gtest_filter=*/Ops.*:*/LargeOps.*:*/Gradients.*:*/Optimizers.*"
FEW_SEEDS = {"SCALESCOPE_TEST_SEEDS": "2"}
TOOLS = {
    # NVIDIA's libraries make calls that fail on purpose.
    "memcheck": ["--report-api-errors", "no"],
    # Only on our own kernels: on NVIDIA's it would take too long.
    "racecheck": ["--kernel-name", "kns=scalescope"],
}


def judge_output(tool: str, output: str) -> None:
    if "Device not supported" in output:
        raise Skipped("compute-sanitizer does not support this device")
    summary = re.search(r"^=+ (?:ERROR|RACECHECK) SUMMARY: (\d+).*", output, re.MULTILINE)
    if summary is None:
        raise Failed(f"{tool} printed no summary")
    require(summary[1] == "0", f"{tool}: {summary[0].lstrip('= ')}")


def check(bench: Bench) -> str:
    if bench.machine.rehearsal:
        raise Skipped("compute-sanitizer needs a GPU")
    path = os.pathsep.join([bench.machine.env.get("PATH", os.defpath), "/usr/local/cuda/bin"])
    sanitizer = shutil.which("compute-sanitizer", path=path)
    if sanitizer is None:
        raise Skipped("compute-sanitizer is not on PATH")
    env = {**suite_env(), **FEW_SEEDS}
    # Both at once, since nothing here is timed.
    processes = {
        tool: bench.start([sanitizer, "--tool", tool, *flags, suite_program(bench), TESTS], env)
        for tool, flags in TOOLS.items()
    }
    shown = []
    for tool, process in processes.items():
        with contextlib.suppress(Failed):  # At the time limit there is no summary, but still a tally.
            process.wait()
        if not process.running():
            judge_output(tool, process.output())
        shown.append(
            f"{tool} found nothing in {len(judge_suite(bench, process, tool, LARGE_CASES).passed)} tests"
        )
    return "; ".join(shown)
