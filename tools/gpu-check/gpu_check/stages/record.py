"""`record` on an unmodified PyTorch script sees the kernels that torch.profiler sees in a separate run."""

from __future__ import annotations

from typing import Any

from gpu_check.bench import Bench
from gpu_check.stage import Skipped, require

STEPS = 12
WARM_UP_STEPS = 2  # As `record` counts them.


def count_in_profile(profile: Any, category: str) -> int:
    return sum(event.get("cat") == category for event in profile["traceEvents"])


def compare_kernels(run: Any, profiled_kernels: int) -> str:
    require(profiled_kernels > 0, "torch.profiler saw no kernel")
    recorded = sum(row["recorded"]["kernel"] for row in run["ledger"])
    both = f"record saw {recorded} kernels and torch.profiler {profiled_kernels}"
    require(recorded == profiled_kernels, both)
    return f"{both}; {run['steps']} steps were marked"


def check(bench: Bench) -> str:
    script = bench.pytorch_command("train.py", "--steps", str(STEPS))
    bench.start([bench.program("scalescope"), "record", "--out", "recorded", "--", *script]).succeed()
    bench.start([*script, "--profile", "profile.json"]).succeed()
    run = bench.read("recorded/report.json")["runs"][0]
    profile = bench.read("profile.json")
    expected = STEPS - WARM_UP_STEPS
    require(run["steps"] == expected, f"record found {run['steps']} steps after the warm-up, not {expected}")
    if bench.machine.rehearsal:
        operators = count_in_profile(profile, "cpu_op")
        raise Skipped(
            f"no kernels to count; record found {run['steps']} steps, torch.profiler {operators} operators"
        )
    return compare_kernels(run, count_in_profile(profile, "kernel"))
