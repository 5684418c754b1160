"""The step of ResNet-50 against eager PyTorch, at each precision that the GPU has."""

from __future__ import annotations

from typing import Any, Mapping

from gpu_check.bench import Bench
from gpu_check.machine import Machine
from gpu_check.stage import Missed, require


def job_for(machine: Machine) -> dict[str, object]:
    batch, side, steps = (2, 32, 2) if machine.rehearsal else (64, 224, 12)
    return {
        "model": "resnet50",
        "model.side": side,
        "batch_per_device": batch,
        "dataset_size": 4 * batch,
        "steps": steps,
        "warmup_steps": 3,
    }


def timed_run(bench: Bench, out: str, options: Mapping[str, object], probe: bool) -> Any:
    probe = probe or bench.machine.rehearsal  # Without it the cpu back end times no step.
    run = bench.train(out, "data-parallel", options, "--devices", "1", "--probe", "on" if probe else "off")[0]
    # Without CUPTI a run goes on untraced, which would make the probe look free.
    require(
        not probe or run["ledger"][0]["recorded"]["kernel"] > 0, "the probe was on, but recorded no kernel"
    )
    return run


def step_ms(run: Any) -> float:
    return float(run["step_ns"]["median"]) / 1e6


def time_ours(bench: Bench, job: Mapping[str, object]) -> dict[str, float]:
    """At the default precision, and in fp32 if that is another."""
    usual = timed_run(bench, "usual", job, probe=False)
    times = {usual["config"]["precision"]: step_ms(usual)}
    if "fp32" not in times:
        times["fp32"] = step_ms(timed_run(bench, "fp32", {**job, "precision": "fp32"}, probe=False))
    return times


def judge(ours: Mapping[str, float], theirs: Mapping[str, float]) -> str:
    shown = "; ".join(f"{name}: {ours[name]:.1f} ms a step, PyTorch {theirs[name]:.1f}" for name in ours)
    if any(ours[name] > theirs[name] for name in ours):
        raise Missed(f"slower than eager PyTorch. {shown}")
    return shown


def check(bench: Bench) -> str:
    job = job_for(bench.machine)
    sizes = [f"--batch={job['batch_per_device']}", f"--side={job['model.side']}", f"--steps={job['steps']}"]
    command = bench.pytorch_command("resnet50.py", *sizes, "--out", "pytorch.json")
    ours = time_ours(bench, job)
    bench.figures.update(options=job, scalescope_ms=ours)
    bench.start([*command, *ours], bench.machine.one_gpu()).succeed()
    theirs = bench.figures["pytorch_ms"] = bench.read("pytorch.json")
    return judge(ours, theirs)
