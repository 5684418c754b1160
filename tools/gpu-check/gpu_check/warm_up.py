"""Reads the libraries from a cold disk and fills the compilers' caches, so that no stage pays for that."""

from __future__ import annotations

import contextlib

from gpu_check.bench import Bench
from gpu_check.runs import CONTROL
from gpu_check.stage import Skipped

LIMIT_S = 110


def warm_up(bench: Bench) -> str:
    """It judges nothing: whatever fails here fails again in a stage."""
    commands = [bench.run_command("engine", "data-parallel", CONTROL, "--devices", "1")]
    with contextlib.suppress(Skipped):
        commands += [bench.pytorch_command("train.py", way, "--steps", "3") for way in ("eager", "compiled")]
    processes = [bench.start(command, bench.machine.one_gpu()) for command in commands]
    return f"{[process.wait() for process in processes].count(0)} of {len(processes)} programs ran"
