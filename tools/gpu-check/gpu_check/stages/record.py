"""`record` on unmodified PyTorch scripts, in the ways that people train."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

from gpu_check.bench import Bench
from gpu_check.parts import SIDE_BY_SIDE, in_a_line, run_parts
from gpu_check.recording import events_of, record, under_torchrun
from gpu_check.runs import recorded, require_no_defects
from gpu_check.stage import Skipped, require

STEPS = 30
WARM_UP_STEPS = 2  # As `record` counts them.
# Where Python cannot mark the steps, a few at either end may be lost or gained.
STEPS_IN_DOUBT = 4
UNMARKED = ("steps_inferred", "steps_marked_in_part")
GAUGES = {"utilization_percent", "memory_bytes", "power_watts"}


def script(bench: Bench, way: str, *arguments: str) -> list[str]:
    return bench.pytorch_command("train.py", way, "--steps", str(STEPS), *arguments)


def require_steps(run: Any, expected: int, doubt: int = 0) -> None:
    require(abs(run["steps"] - expected) <= doubt, f"record found {run['steps']} steps, not {expected}")


def require_gpu(bench: Bench, run: Any) -> None:
    if bench.machine.rehearsal:
        raise Skipped(f"{run['steps']} steps were found, and the rest needs a GPU")


def require_described(run: Any, events: Any, gpu_name: str) -> None:
    names = [row["name"] for row in run["ledger"]]
    require(set(names) == {gpu_name}, f"the GPU is called {names}, not {gpu_name}")
    missing = GAUGES - {event["name"] for event in events if event["ph"] == "C"}
    require(not missing, f"the trace has no {', '.join(sorted(missing))}")


def compare_kernels(run: Any, profile: Any) -> str:
    profiled = sum(event.get("cat") == "kernel" for event in profile["traceEvents"])
    require(profiled > 0, "torch.profiler saw no kernel")
    both = f"record saw {recorded(run, 'kernel')} kernels and torch.profiler {profiled}"
    require(recorded(run, "kernel") == profiled, both)
    return both


def require_groups(events: Any, gathered_bytes: int) -> None:
    """The script's all-gather runs on a communicator that was split from the first."""
    collectives = [event for event in events if event.get("cat") == "collective"]
    sizes = {event["args"].get("group_size") for event in collectives}
    require(sizes == {2}, f"the collectives have the group sizes {sizes or 'of none'}, not 2")
    gathers = {event["args"].get("bytes") for event in collectives if "gather" in event["name"].lower()}
    require(gathered_bytes in gathers, f"the all-gathers have {gathers or 'no'} bytes, not {gathered_bytes}")


def check_eager(bench: Bench) -> str:
    recording = record(bench, "eager", script(bench, "eager"))
    run = recording.run
    require_steps(run, STEPS - WARM_UP_STEPS)
    require_no_defects(run)
    batch = recording.facts["batch"]
    require(run["global_batch"] == batch, f"record found a batch of {run['global_batch']}, not {batch}")
    events = events_of(bench, "eager")
    bench.start(script(bench, "eager", "--profile", "profile.chrome"), bench.machine.one_gpu()).succeed()
    profile = bench.read("profile.chrome")
    require_gpu(bench, run)
    require_described(run, events, recording.facts["device"])
    waits = [
        edge for event in events for edge in event.get("args", {}).get("after", ()) if edge["kind"] == "wait"
    ]
    bench.figures["waits_between_streams"] = len(waits)  # Some versions of CUPTI are not asked for them.
    return compare_kernels(run, profile)


def check_ranks(bench: Bench) -> str:
    recording = record(bench, "ranks", under_torchrun(script(bench, "ranks")))
    run = recording.run
    require_steps(run, STEPS - WARM_UP_STEPS)
    batch = 2 * recording.facts["batch"]
    require(
        run["global_batch"] == batch, f"record found a global batch of {run['global_batch']}, not {batch}"
    )
    require_gpu(bench, run)
    require_no_defects(run)
    ranks = [row["rank"] for row in run["ledger"] if row["recorded"]["collective"]]
    require(ranks == [0, 1], f"the ranks with collectives are {ranks}")
    events = events_of(bench, "ranks")
    require_described(run, events, recording.facts["device"])
    require_groups(events, recording.facts["gathered_bytes"])
    return f"{recorded(run, 'collective')} collectives in groups of 2"


def check_captured(bench: Bench) -> str:
    if bench.machine.rehearsal:
        raise Skipped("a graph needs a GPU")
    run = record(bench, "captured", script(bench, "captured")).run
    require_steps(run, STEPS, STEPS_IN_DOUBT)
    require_no_defects(run, but=UNMARKED)
    require(run["ledger"][0]["buckets_ns"]["compute"] > 0, "the steps hold no kernel")
    return f"{run['steps']} steps"


def check_compiled(bench: Bench) -> str:
    run = record(bench, "compiled", script(bench, "compiled")).run
    require_steps(run, STEPS - WARM_UP_STEPS, STEPS_IN_DOUBT)
    require_gpu(bench, run)
    require_no_defects(run, but=UNMARKED)
    kernels = [event["name"] for event in events_of(bench, "compiled") if event.get("cat") == "kernel"]
    require(any("triton" in name for name in kernels), "the trace has none of Triton's kernels")
    return f"{run['steps']} steps"


def check_window(bench: Bench) -> str:
    """Records one second from the middle of a training, while work is queued at both ends."""
    started = time.time()
    bench.start([*script(bench, "eager"), "--facts", "trial.json"], bench.machine.one_gpu()).succeed()
    delay_s = 1.5 * (bench.read("trial.json")["trained_at"] - started) + 1
    endless = script(bench, "eager", "--until", str(time.time() + delay_s + 2))
    recording = record(bench, "window", endless, "--delay", f"{delay_s:.1f}", "--duration", "1")
    run, made = recording.run, recording.facts["steps"]
    require(0 < run["steps"] < made - WARM_UP_STEPS, f"record found {run['steps']} of {made} steps")
    # The calls behind the first work came before the recording.
    require_no_defects(run, but=("kernel_without_launch", "wait_without_record"))
    require_gpu(bench, run)
    require(recorded(run, "kernel") > 0, "the trace has no kernel")
    return f"{run['steps']} of {made} steps"


def check(bench: Bench) -> str:
    checks = (check_eager, check_ranks, check_window, check_compiled, check_captured)
    parts = {each.__name__[len("check_") :]: partial(each, bench) for each in checks}
    return in_a_line(run_parts(bench, parts, SIDE_BY_SIDE))
